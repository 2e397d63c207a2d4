package solve_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/compute/solve"
)

// hard is matrices that are known to trouble decompositions. Those that are banded stay so for
// Eigh, which reads the lower triangle, and for SVD, which gets the upper one.
func hard(rng *rand.Rand, rows, cols int, symmetric bool) map[string]func() *mat.Dense {
	n := float64(max(rows, cols))
	elements := func(at func(i, j int) float64) func() *mat.Dense {
		return func() *mat.Dense { return build(rows, cols, at) }
	}
	values := func(value func(i int) float64) func() *mat.Dense {
		return func() *mat.Dense { return withValues(rng, rows, cols, symmetric, value) }
	}
	band := func(diagonal, beside func(i int) float64) func() *mat.Dense {
		return elements(func(i, j int) float64 {
			return when(i == j, diagonal(i)) + when(symmetric && i == j+1 || !symmetric && j == i+1, beside(min(i, j)))
		})
	}
	constant := func(x float64) func(int) float64 { return func(int) float64 { return x } }
	wild := func(int) float64 {
		return when(rng.IntN(8) > 0, rng.NormFloat64()*math.Pow(10, -40*rng.Float64()*rng.Float64()))
	}
	glued := func(glue float64) func() *mat.Dense {
		return band(func(i int) float64 { return math.Abs(float64(i%21 - 10)) }, func(i int) float64 { return max(glue, when(i%21 < 20, 1)) })
	}
	return map[string]func() *mat.Dense{
		"normal":       elements(func(int, int) float64 { return rng.NormFloat64() }),
		"huge":         elements(func(int, int) float64 { return 1e305 * rng.NormFloat64() }),
		"minute":       elements(func(int, int) float64 { return 1e-305 * rng.NormFloat64() }),
		"zero":         elements(func(int, int) float64 { return 0 }),
		"ones":         elements(func(int, int) float64 { return 1 }),
		"sparse":       elements(func(int, int) float64 { return when(rng.Float64() < 1.5/n, 1) }),
		"hilbert":      elements(func(i, j int) float64 { return 1 / float64(i+j+1) }),
		"graded down":  elements(func(i, j int) float64 { return rng.NormFloat64() * math.Pow(10, -160*float64(i+j)/n) }),
		"graded up":    elements(func(i, j int) float64 { return rng.NormFloat64() * math.Pow(10, 20*float64(i+j)/n) }),
		"repeated":     values(func(i int) float64 { return float64(i%3 - 1) }),
		"clustered":    values(func(i int) float64 { return 1 + 3*epsilon*float64(i) }),
		"two clusters": values(func(i int) float64 { return float64(i%2) + 1e-13*rng.Float64() }),
		"low rank":     values(func(i int) float64 { return when(i < 3, 1+float64(i)) }),
		"geometric":    values(func(i int) float64 { return math.Pow(10, -20*float64(i)/n) }),
		"identity":     band(constant(1), constant(0)),
		"diagonal":     band(func(int) float64 { return float64(rng.IntN(7) - 3) }, constant(0)),
		"shift":        band(constant(0), constant(1)),
		"laplacian":    band(constant(2), constant(-1)),
		"weak joints":  band(constant(1), constant(1e-14)),
		"weak middle":  band(constant(1e-3), constant(1)),
		"wild band":    band(wild, wild),
		"wilkinson":    band(func(i int) float64 { return math.Abs(float64(i) - (n-1)/2) }, constant(1)),
		"glued":        glued(1e-8),
		"barely glued": glued(1e-14),
	}
}

// eachHard runs test on each hard matrix of some sizes.
func eachHard(t *testing.T, symmetric bool, sizes [][2]int, test func(r rig, a *mat.Dense)) {
	r := newRig(t, 3)
	for name := range hard(nil, 0, 0, symmetric) {
		t.Run(name, func(t *testing.T) {
			r.TB = t
			for seed, size := range sizes {
				test(r, hard(seeded(seed), size[0], size[1], symmetric)[name]())
			}
		})
	}
}

// slack is how many roundings a decomposition of that size may be off by.
func slack(a *mat.Dense) float64 {
	rows, cols := a.Dims()
	return epsilon * (16 + 2*float64(max(rows, cols)))
}

func (r rig) checkOrthonormal(v mat.Matrix, bound float64) {
	r.Helper()
	_, k := v.Dims()
	r.near("VᵀV", r.times(v.T(), v), identity(k), bound)
}

func (r rig) checkSigns(v mat.Matrix) {
	r.Helper()
	_, k := v.Dims()
	for j := range k {
		column := mat.Col(nil, j, v)
		if !(slices.MaxFunc(column, func(x, y float64) int { return cmp.Compare(math.Abs(x), math.Abs(y)) }) > 0) {
			r.Fatalf("the largest element of vector %d is not positive", j)
		}
	}
}

func byColumn(values *mat.Dense) func(i, j int) float64 {
	return func(_, j int) float64 { return values.At(0, j) }
}

func mirrored(a *mat.Dense) *mat.Dense {
	n, _ := a.Dims()
	return build(n, n, func(i, j int) float64 { return a.At(max(i, j), min(i, j)) })
}

func checkEigh(r rig, a *mat.Dense) {
	n, _ := a.Dims()
	all := r.run(solve.Problem{Kind: solve.Eigh}, a)
	top := r.run(solve.Problem{Kind: solve.Eigh, K: (n + 2) / 3}, a)
	for _, result := range [][]*mat.Dense{all, top} {
		w, v := result[0], result[1]
		r.near("A·V", r.times(mirrored(a), v), scaled(v, byColumn(w)), slack(a)*peak(all[0]))
		r.checkOrthonormal(v, slack(a))
		r.checkSigns(v)
	}
	if !slices.IsSorted(all[0].RawRowView(0)) {
		r.Errorf("the values are not ascending: %v", all[0].RawRowView(0))
	}
	r.near("the largest values", top[0], build(1, (n+2)/3, func(_, j int) float64 { return all[0].At(0, n-1-j) }), 0)
	r.near("the values alone", r.run(solve.Problem{Kind: solve.Eigh, NoVectors: true}, a)[0], all[0], 0)
}

func TestEighOfHardMatrices(t *testing.T) {
	eachHard(t, true, [][2]int{{1, 1}, {2, 2}, {3, 3}, {8, 8}, {9, 9}, {33, 33}, {96, 96}, {97, 97}, {211, 211}}, checkEigh)
}

func checkSVD(r rig, a *mat.Dense) {
	rows, cols := a.Dims()
	k := (min(rows, cols) + 2) / 3
	all, top := r.run(solve.Problem{Kind: solve.SVD}, a), r.run(solve.Problem{Kind: solve.SVD, K: k}, a)
	for _, result := range [][]*mat.Dense{all, top} {
		u, s, v := result[0], result[1], mat.DenseCopyOf(result[2].T())
		r.near("A·V", r.times(a, v), scaled(u, byColumn(s)), slack(a)*peak(s))
		r.near("Aᵀ·U", r.times(a.T(), u), scaled(v, byColumn(s)), slack(a)*peak(s))
		r.checkOrthonormal(u, slack(a))
		r.checkOrthonormal(v, slack(a))
		r.checkSigns(v)
	}
	s := slices.Clone(all[1].RawRowView(0))
	if slices.Reverse(s); !slices.IsSorted(s) || math.Signbit(s[0]) {
		r.Errorf("the values are not descending to 0: %v", all[1].RawRowView(0))
	}
	r.near("the largest values", top[1], all[1].Slice(0, 1, 0, k), 0)
	r.near("the values alone", r.run(solve.Problem{Kind: solve.SVD, NoVectors: true}, a)[1], all[1], 0)
	r.near("Vᵀ without U", r.run(solve.Problem{Kind: solve.SVD, NoLeft: true}, a)[2], all[2], 0)
}

func TestSVDOfHardMatrices(t *testing.T) {
	eachHard(t, false, [][2]int{{1, 1}, {1, 5}, {9, 1}, {2, 2}, {3, 3}, {8, 8}, {17, 17}, {40, 33}, {30, 41}, {70, 20}, {13, 100}, {97, 97}, {200, 200}}, checkSVD)
}

// These are large enough for every block size to be passed, and for threads to share every step.
func TestLargeDecompositions(t *testing.T) {
	r, rng := newRig(t, 3), seeded(1)
	checkEigh(r, normal(rng, 901, 901))
	checkSVD(r, normal(rng, 530, 421))
	checkSVD(r, normal(rng, 270, 600))
}

func TestValuesAreGonums(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		r, a := newRig(t, 1), normal(rng, 109, 109)
		var eigen mat.EigenSym
		var svd mat.SVD
		if !eigen.Factorize(mat.NewSymDense(109, mirrored(a).RawMatrix().Data), false) || !svd.Factorize(a, mat.SVDNone) {
			t.Fatal("gonum failed")
		}
		r.near("w", r.run(solve.Problem{Kind: solve.Eigh}, a)[0], mat.NewDense(1, 109, eigen.Values(nil)), 1e-12)
		r.near("s", r.run(solve.Problem{Kind: solve.SVD}, a)[1], mat.NewDense(1, 109, svd.Values(nil)), 1e-12)
		checkEigh(r, a)
		checkSVD(r, a)
	})
}

func TestDiagonalValuesAreExact(t *testing.T) {
	r, diagonal := newRig(t, 1), []float64{0, -3, 1e-100, 0.1, -1e-50}
	a := build(5, 5, func(i, j int) float64 { return when(i == j, diagonal[i]) })
	r.near("w", r.run(solve.Problem{Kind: solve.Eigh}, a)[0], mat.NewDense(1, 5, []float64{-3, -1e-50, 0, 1e-100, 0.1}), 0)
	r.near("s", r.run(solve.Problem{Kind: solve.SVD}, a)[1], mat.NewDense(1, 5, []float64{3, 0.1, 1e-50, 1e-100, 0}), 0)
}

// The product of the values is the determinant, which the scales change by a known factor. An error
// of one rounding of the largest value would leave no digit of it.
func TestSmallValuesOfUnevenColumnsKeepTheirDigits(t *testing.T) {
	r, rng := newRig(t, 1), seeded(2)
	for _, n := range []int{5, 30, 120} {
		x, scales := normal(rng, 4*n, n), build(1, n, func(int, int) float64 { return math.Pow(10, 12*rng.Float64()) })
		want, _ := mat.LogDet(r.times(x.T(), x))
		logs := func(values *mat.Dense) (sum float64) {
			for _, value := range values.RawRowView(0) {
				sum += math.Log(value)
			}
			return sum
		}
		x, want = scaled(x, byColumn(scales)), want+2*logs(scales)
		w, s := r.run(solve.Problem{Kind: solve.Eigh}, r.times(x.T(), x))[0], r.run(solve.Problem{Kind: solve.SVD}, x)[1]
		if !(math.Abs(logs(w)-want) < 1e-9 && math.Abs(2*logs(s)-want) < 1e-9) {
			t.Errorf("%d columns: the logarithms of the determinant are off by %g and %g", n, logs(w)-want, 2*logs(s)-want)
		}
	}
}

// Every 2×2 correlation matrix has the vectors (1, ±1)/√2.
func TestRoundingDoesNotDecideATiedSign(t *testing.T) {
	r, rng := newRig(t, 1), seeded(1)
	for range 200 {
		c := 0.2 + 0.8*rng.Float64()
		v := r.run(solve.Problem{Kind: solve.Eigh}, mat.NewDense(2, 2, []float64{1, c, c, 1}))[1]
		r.near("V", v, mat.NewDense(2, 2, []float64{1 / math.Sqrt2, 1 / math.Sqrt2, -1 / math.Sqrt2, 1 / math.Sqrt2}), 1e-14)
	}
}
