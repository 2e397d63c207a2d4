package suite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// breadth has the matrices that most of the variety shares: a tall X of 256 MiB, its small
// factor W, A and B for a dense product, and other shapes of X, down to a vector v.
type breadth struct {
	sizer
	x, w, a, b                    Input
	half, narrow, wide, square, v Input
}

func variety(s sizer) []Workload {
	x, a := f32("X", s.long(1<<18), s.short(256)), f32("A", s.long(2560), s.long(2560))
	b := breadth{
		sizer: s, x: x, w: f32("W", x.Cols, s.short(32)), a: a, b: f32("B", a.Cols, s.long(2560)),
		half: f32("X", s.long(1<<17), x.Cols), narrow: f32("X", s.long(1<<22), s.short(8)),
		wide: f32("X", s.short(256), s.long(1<<18)), square: f32("A", s.long(5000), s.long(5000)), v: f32("v", 0, s.long(1<<25)),
	}
	return slices.Concat(
		b.shapes(), b.layouts(), b.types(), b.settings(), b.growth(),
		b.formats(), b.tables(), b.outputs(),
		b.maps(), b.reductions(), b.arrangements(), b.solving(),
		b.rankings(), b.distances(), b.searches(), b.matches())
}

// versus holds a job against NumPy, which evaluates the script or else the job's expression.
func versus(name string, j Job, script string) Workload {
	return Workload{Name: name, Job: j, Target: 1, Peers: whole(cmp.Or(script, j.Expr))}
}

func plain(name, expr string, inputs ...Input) Workload {
	return versus(name, job(expr, thinBudget, inputs...), "")
}

// spelt is a row whose script differs from the job's expression.
func spelt(name, expr, script string, inputs ...Input) Workload {
	return versus(name, job(expr, thinBudget, inputs...), script)
}

func (b breadth) thin() Job  { return job("X @ W", thinBudget, b.x, b.w) }
func (b breadth) dense() Job { return job("A @ B", thinBudget, b.a, b.b) }

func (b breadth) shapes() []Workload {
	wide, narrow, m, n := b.wide, b.narrow, b.long(6144), b.long(6144)
	rows := []Workload{
		plain("matrix-vector", "X @ v", b.x, f32("v", 0, b.x.Cols)),
		plain("vector-matrix", "v @ X", f32("v", 0, b.x.Rows), b.x),
		plain("wide-matrix-vector", "X @ v", wide, f32("v", 0, wide.Cols)),
		plain("dot", "u @ v", f32("u", 0, b.v.Cols), b.v),
		plain("outer", "A @ B.T", f32("A", m, 1), f32("B", n, 1)),
	}
	for _, k := range []int{2, 8, 64} {
		rows = append(rows, plain(fmt.Sprint("k", k), "A @ B", f32("A", m, k), f32("B", k, n)))
	}
	return append(rows,
		versus("tall", b.thin(), ""),
		plain("tall-narrow", "X @ W", narrow, f32("W", narrow.Cols, b.short(3))),
		plain("wide", "W @ X", f32("W", b.short(32), wide.Rows), wide),
		plain("long-inner", "X.T @ Y", b.x, f32("Y", b.x.Rows, b.short(32))),
		plain("tall-gram", "X.T @ X", b.x),
		plain("wide-gram", "X @ X.T", wide),
		versus("chain", job("A @ B @ V", thinBudget, b.a, b.b, f32("V", b.b.Cols, b.short(16))), "A @ (B @ V)"))
}

func (b breadth) layouts() []Workload {
	at, bt := f32("A", b.a.Cols, b.a.Rows), f32("B", b.b.Cols, b.b.Rows)
	return []Workload{
		versus("dense-nn", b.dense(), ""),
		plain("dense-nt", "A @ B.T", b.a, bt),
		plain("dense-tn", "A.T @ B", at, b.b),
		plain("dense-tt", "A.T @ B.T", at, bt),
		plain("dense-fortran", "A @ B", b.a.as(Fortran), b.b.as(Fortran)),
		plain("tall-fortran", "X @ W", b.x.as(Fortran), b.w),
		plain("column-slice", "X[:, :64] @ W[:64]", b.x, b.w),
	}
}

func (b breadth) types() []Workload {
	rows := []Workload{plain("dense-float64", "A @ B", b.a.of(matrix.Float64), b.b.of(matrix.Float64))}
	for _, dtype := range []matrix.DType{matrix.Float64, matrix.Float16, matrix.Int32, matrix.Int16, matrix.Uint8, matrix.Bool} {
		// NumPy is faster with the conversion spelt out than left to the product.
		script := fmt.Sprintf("np.asarray(X, '%[1]s') @ np.asarray(W, '%[1]s')", dtype.Float())
		rows = append(rows, versus("tall-"+dtype.String(), job("X @ W", thinBudget, b.x.of(dtype), b.w), script))
	}
	return append(rows, versus("tall-int8", job("X @ W", thinBudget, b.x.of(matrix.Int8), b.w.of(matrix.Int8)),
		"(X.astype('f4') @ W.astype('f4')).astype('f8')"))
}

func (b breadth) settings() []Workload {
	var rows []Workload
	both := func(name string, change func(*Job)) {
		thin, dense := b.thin(), b.dense()
		change(&thin)
		change(&dense)
		rows = append(rows, versus("tall-"+name, thin, ""), versus("dense-"+name, dense, ""))
	}
	both("eval", func(j *Job) { j.Eval = true })
	both("avx2", func(j *Job) { j.AVX2 = true })
	both("1-thread", func(j *Job) { j.Threads = 1 })
	both("2-threads", func(j *Job) { j.Threads = 2 })
	both("64MiB", func(j *Job) { j.Memory = "64MiB" })
	both("4GiB", func(j *Job) { j.Memory = "4GiB" })
	return rows
}

// growth has ten times the arithmetic of the rows tall-uint8 and dense-nn.
func (b breadth) growth() []Workload {
	const cubeRootOfTen = 2.154
	grow := func(n int) int { return int(float64(n) * cubeRootOfTen) }
	k := grow(b.a.Cols)
	return []Workload{
		{
			Name: "tall-uint8-x10", Target: 1, Job: job("X @ W", thinBudget, f32("X", 10*b.x.Rows, b.x.Cols).of(matrix.Uint8), b.w),
			Peers: threaded("product(X, W, 1024)"),
		},
		plain("dense-x10", "A @ B", f32("A", grow(b.a.Rows), k), f32("B", k, grow(b.b.Cols))),
	}
}
