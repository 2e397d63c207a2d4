package suite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// breadth has the matrices that most of the variety shares: a tall X of 256 MiB,
// its small factor W, and A and B for a dense product.
type breadth struct {
	sizer
	x, w, a, b Input
}

func variety(s sizer) []Workload {
	x, a := f32("X", s.long(1<<18), s.short(256)), f32("A", s.long(2560), s.long(2560))
	b := breadth{s, x, f32("W", x.Cols, s.short(32)), a, f32("B", a.Cols, s.long(2560))}
	return slices.Concat(b.shapes(), b.layouts(), b.types(), b.formats(), b.outputs(), b.functions(), b.settings(), b.growth())
}

// versus holds a job against NumPy, which evaluates the script or else the job's expression.
func versus(name string, j Job, script string) Workload {
	return Workload{Name: name, Job: j, Target: 1, Peers: whole(cmp.Or(script, j.Expr))}
}

func plain(name, expr string, inputs ...Input) Workload {
	return versus(name, job(expr, thinBudget, inputs...), "")
}

func (b breadth) thin() Job  { return job("X @ W", thinBudget, b.x, b.w) }
func (b breadth) dense() Job { return job("A @ B", thinBudget, b.a, b.b) }

func (b breadth) shapes() []Workload {
	long, m, n := b.long(1<<25), b.long(6144), b.long(6144)
	wide := f32("X", b.short(256), b.long(1<<18))
	rows := []Workload{
		plain("matrix-vector", "X @ v", b.x, f32("v", 0, b.x.Cols)),
		plain("vector-matrix", "v @ X", f32("v", 0, b.x.Rows), b.x),
		plain("wide-matrix-vector", "X @ v", wide, f32("v", 0, wide.Cols)),
		plain("dot", "u @ v", f32("u", 0, long), f32("v", 0, long)),
		plain("outer", "A @ B.T", f32("A", m, 1), f32("B", n, 1)),
	}
	for _, k := range []int{2, 8, 64} {
		rows = append(rows, plain(fmt.Sprint("k", k), "A @ B", f32("A", m, k), f32("B", k, n)))
	}
	narrow := f32("X", b.long(1<<22), b.short(8))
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

func (b breadth) formats() []Workload {
	from := func(name string, x Input, peers ...Peer) Workload {
		return Workload{Name: name, Job: job("X @ W", thinBudget, x, b.w), Target: 1, Peers: peers}
	}
	loaded := Peer{Name: NumPy, Script: "X @ W"}
	return []Workload{
		from("big-endian", b.x.as(BigEndian), whole("X.astype('f4') @ W")...),
		from("npz", b.x.as(NPZ), loaded),
		from("npz-deflated", f32("X", b.long(1<<15), b.x.Cols).as(DeflatedNPZ), loaded),
		from("shards", b.x.as(Shards), Peer{Name: Blocked, Script: "piecewise(X, W)"}),
		from("arrow-list", b.x.as(ArrowList), arrowPeers()...),
		from("arrow-zstd", b.x.as(ArrowZSTD), arrowPeers()...),
		from("arrow-stream", b.x.as(ArrowStream), arrowPeers()...),
		from("arrow-columns", b.x.as(ArrowColumns), arrowPeers()...),
		from("feather", b.x.as(Feather), arrowPeers()...),
	}
}

func (b breadth) outputs() []Workload {
	to := func(name string, out Output, script string) Workload {
		j := b.thin()
		j.Output = out
		return versus(name, j, script)
	}
	const byColumns = "(W.T @ X.T).T"
	return []Workload{
		to("to-fortran", Output{Order: "F"}, byColumns),
		to("to-float16", Output{DType: "float16"}, ""),
		to("to-arrow-list", Output{Layout: "list"}, ""),
		to("to-arrow-columns", Output{Layout: "columns"}, byColumns),
	}
}

func (b breadth) functions() []Workload {
	x := f32("X", b.long(1<<17), b.x.Cols)
	orth := plain("orth", "orth(Y)", f32("Y", b.long(1<<16), b.short(32)))
	orth.UpToSign = true
	return []Workload{
		plain("sum-down", "sum(X, axis=0)", b.x),
		plain("mean-across", "mean(X, axis=1)", b.x),
		plain("std-down", "std(X, axis=0)", b.x),
		plain("nanmean-down", "nanmean(X, axis=0)", x),
		plain("normalise", "X / norm(X, axis=1)", x),
		plain("elementwise", "X * 2 + Y", x, f32("Y", x.Rows, x.Cols)),
		plain("transposed-copy", "A.T", f32("A", b.long(5000), b.long(5000))),
		plain("topk", "topk(X, 5)", x),
		orth,
		versus("exp", job("exp(X)", thinBudget, b.x), "np.exp(X)"),
		versus("log", job("log(abs(X))", thinBudget, b.x), "(lambda a: np.log(a, out=a))(np.abs(X))"),
		versus("tanh", job("tanh(X)", thinBudget, b.x), "np.tanh(X)"),
		versus("where", job("where(X > 0, X, Y)", thinBudget, b.x, f32("Y", b.x.Rows, b.x.Cols)), "np.where(X > 0, X, Y)"),
		versus("two-layers", job("maximum(X @ V, 0) @ W", thinBudget, b.x, f32("V", b.x.Cols, b.x.Cols), b.w), "np.maximum(X @ V, 0) @ W"),
	}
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

// growth has ten times the arithmetic of the rows tall and dense-nn.
func (b breadth) growth() []Workload {
	const cubeRootOfTen = 2.154
	grow := func(n int) int { return int(float64(n) * cubeRootOfTen) }
	k := grow(b.a.Cols)
	return []Workload{
		plain("tall-x10", "X @ W", f32("X", 10*b.x.Rows, b.x.Cols), b.w),
		plain("dense-x10", "A @ B", f32("A", grow(b.a.Rows), k), f32("B", k, grow(b.b.Cols))),
	}
}
