package suite

import (
	"fmt"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func f64(name string, rows, cols int) Input { return f32(name, rows, cols).of(matrix.Float64) }

func solvers(s sizer) []Workload {
	var rows []Workload
	for _, size := range []int{768, 1536, 4096} {
		for _, row := range squareRows(s.long(size)) {
			row.Name = fmt.Sprint(row.Name, "-", size)
			rows = append(rows, row)
		}
	}
	x := f64("X", s.long(1_200_000), s.short(90))
	return append(rows, Workload{
		Name: "lstsq-tall", Target: 1, Job: job("lstsq(X, y)", "128MiB", x, f64("y", x.Rows, 1)),
		Peers: whole("np.linalg.lstsq(X, y)[0]"),
	}, Workload{
		// The normal equations are half the arithmetic, and lose twice the digits.
		Name: "lstsq-normal", Target: 0.5, Job: job("lstsq(X, y)", "128MiB", x, f64("y", x.Rows, 1)),
		Peers: whole("np.linalg.solve(gram(X), X.T @ y)"),
	})
}

// squareRows compute all the vectors that they ask for, but keep only those of the largest
// values. The others' values are so close that rounding decides too many digits to compare them.
func squareRows(n int) []Workload {
	a := f64("A", n, n)
	decomposing := func(name string, target float64, results, step, kept, script string) Workload {
		j := job(kept, "1GiB", a)
		j.Steps = map[string]string{results: step}
		return Workload{Name: name, Job: j, Target: target, Peers: whole(script), UpToSign: true}
	}
	// This much on the diagonal makes A well conditioned, and its lower triangle positive definite.
	shift := int(4 * math.Sqrt(float64(n)))
	solving := func(name, arguments string, inputs ...Input) Workload {
		return Workload{
			Name: name, Target: 0.67, Job: job(fmt.Sprintf("%s(A + %d * eye(%d)%s)", name, shift, n, arguments), "1GiB", inputs...),
			Peers: []Peer{{Name: NumPy, Script: fmt.Sprintf("np.linalg.%s(shifted(A, %d)%s)", name, shift, arguments)}},
		}
	}
	return []Workload{
		decomposing("eigh", 0.5, "w, V", "eigh(A)", "V[:, -8:]", "np.linalg.eigh(A)[1][:, -8:]"),
		decomposing("eigh-top", 1, "w, V", fmt.Sprintf("eigh(A, k=%d)", min(128, n)), "V[:, :8]", "np.linalg.eigh(A)[1][:, :-9:-1]"),
		decomposing("svd", 0.67, "U, s, Vt", "svd(A)", "U[:, :8]", "np.linalg.svd(A)[0][:, :8]"),
		solving("solve", ", B", a, f64("B", n, 16)), solving("inv", "", a), solving("cholesky", "", a),
	}
}
