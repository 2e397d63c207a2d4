package suite

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func (b breadth) maps() []Workload {
	x, y := b.half, f32("Y", b.half.Rows, b.half.Cols)
	return []Workload{
		plain("normalise", "X / norm(X, axis=1)", x),
		plain("normalise-narrow", "X / norm(X, axis=1)", b.narrow),
		plain("standardise", "(X - mean(X, axis=0)) / std(X, axis=0)", x),
		plain("elementwise", "X * 2 + Y", x, y),
		spelt("exp", "exp(X)", "np.exp(X)", b.x),
		spelt("log", "log(abs(X))", "(lambda a: np.log(a, out=a))(np.abs(X))", b.x),
		spelt("tanh", "tanh(X)", "np.tanh(X)", b.x),
		spelt("sin", "sin(X)", "np.sin(X)", b.x),
		spelt("sin-large", "sin(X * 1e6)", "(lambda a: np.sin(a, out=a))(X * 1e6)", x),
		spelt("power", "sum(abs(X) ** 1.7, axis=1)", "sum((lambda a: np.power(a, 1.7, out=a))(np.abs(X)), axis=1)", b.x),
		spelt("clip", "clip(X, -1, 1)", "np.clip(X, -1, 1)", b.x),
		spelt("round", "round(X, 2)", "np.round(X, 2)", x),
		spelt("where", "where(X > 0, X, Y)", "np.where(X > 0, X, Y)", x, y),
		spelt("nan-to-num", "nan_to_num(X)", "np.nan_to_num(X)", x.with(Gappy)),
		spelt("two-layers", "maximum(X @ V, 0) @ W", "np.maximum(X @ V, 0) @ W", b.x, f32("V", b.x.Cols, b.x.Cols), b.w),
	}
}

func (b breadth) reductions() []Workload {
	var rows []Workload
	for _, shape := range []struct {
		name string
		x    Input
	}{{"tall", b.x}, {"narrow", b.narrow}, {"wide", b.wide}} {
		for axis, way := range []string{"down", "across"} {
			for _, f := range []string{"sum", "var", "argmax"} {
				row := plain(fmt.Sprint(f, "-", way, "-", shape.name), fmt.Sprintf("%s(X, axis=%d)", f, axis), shape.x)
				row.Tolerance = 0.01 // NumPy adds millions of rows in float32
				rows = append(rows, row)
			}
		}
	}
	gappy := b.half.with(Gappy)
	return append(rows,
		plain("max-down", "max(X, axis=0)", b.x),
		plain("max-square", "max(A, axis=1)", b.square),
		plain("max-all", "max(X)", b.x),
		plain("argmax-sorted", "argmax(X, axis=1)", b.half.with(Sorted)),
		plain("any-down", "any(X > 4, axis=0)", b.x),
		plain("all-across", "all(X < 3, axis=1)", b.x),
		plain("any-bool", "any(X, axis=1)", b.x.of(matrix.Bool)),
		spelt("sum-uint8", "sum(X, axis=0)", "sum(X, axis=0, dtype='u4').astype('f8')", b.x.of(matrix.Uint8)),
		plain("nanmean-down", "nanmean(X, axis=0)", gappy),
		plain("nanstd-across", "nanstd(X, axis=1)", gappy),
		plain("nanmax-across", "nanmax(X, axis=1)", gappy))
}

func shuffled(n int) Input { return f32("i", 0, n).of(matrix.Int64).with(Shuffled) }

func (b breadth) arrangements() []Workload {
	x, y, a := b.half, f32("Y", b.half.Rows, b.half.Cols), b.square
	v, classes := f32("v", 0, b.long(1<<23)), b.short(64)
	labels := fmt.Sprintf("onehot(floor(i / %d), %d)", b.x.Rows/classes+1, classes)
	onehot := plain("onehot", labels, shuffled(b.x.Rows))
	onehot.Job.Output.DType = "float32"
	drawn := func(name, expr, script string, rows, cols, axis int) Workload {
		row := spelt(name, fmt.Sprintf("std(%s(%d, %d), axis=%d)", expr, rows, cols, axis),
			fmt.Sprintf("std(np.random.default_rng().%s((%d, %d), 'f4'), axis=%d)", script, rows, cols, axis))
		row.Tolerance = 0.2 // the numbers are not NumPy's
		return row
	}
	return []Workload{
		plain("transposed-copy", "A.T", a),
		spelt("triu", "triu(A, 1)", "np.triu(A, 1)", a),
		spelt("hstack", "hstack([X, Y])", "np.hstack([X, Y])", x, y),
		spelt("hstack-narrow", "hstack([X, X[:, :1]])", "np.hstack([X, X[:, :1]])", b.narrow),
		spelt("vstack", "vstack([X, Y])", "np.vstack([X, Y])", x, y),
		plain("reversed-rows", "X[::-1]", x),
		plain("reversed-columns", "X[:, ::-1]", x),
		plain("reversed-vector", "v[::-1]", b.v),
		plain("every-other-column", "X[:, ::2]", b.x),
		spelt("gather-rows", "X[i]", "X.take(i, 0)", b.x, shuffled(b.x.Rows)),
		spelt("gather-narrow", "X[i]", "X.take(i, 0)", b.narrow, shuffled(b.narrow.Rows)),
		spelt("gather-columns", "X[:, i]", "X.take(i, 1)", x, shuffled(x.Cols)),
		spelt("gather-elements", "v[i]", "v.take(i)", v, shuffled(v.Cols)),
		spelt("gather-elements-long", "v[i]", "v.take(i)", b.v, shuffled(b.v.Cols)),
		plain("one-column", "X[:, 1]", b.narrow),
		onehot,
		plain("onehot-sums", labels+".T @ X", b.x, shuffled(b.x.Rows)),
		drawn("rand", "rand", "random", b.x.Rows, b.x.Cols, 0),
		drawn("rand-row", "rand", "random", 1, b.v.Cols, 1),
		drawn("randn", "randn", "standard_normal", b.x.Rows, b.x.Cols, 0),
	}
}

func (b breadth) solving() []Workload {
	orth := plain("orth", "orth(Y)", f32("Y", b.long(1<<16), b.short(32)))
	orth.UpToSign = true
	n := b.short(256)
	tall := f64("X", b.long(1<<13)+n, n)
	const rounds = 20
	power := job("X.T @ (X @ result) / rows(X) / 4", thinBudget, b.half, b.w)
	power.Repeated = &Recurrence{Start: "W", Next: power.Expr, Repeat: rounds}
	tiny := job("tanh(V @ result / 64 + W)", thinBudget, f32("V", b.x.Cols, b.x.Cols), b.w)
	tiny.Repeated = &Recurrence{Start: "W", Next: tiny.Expr, Repeat: 1000}
	return []Workload{
		orth,
		spelt("solve-many", fmt.Sprintf("solve(A + 64 * eye(%d), B)", n), "np.linalg.solve(shifted(A.copy(), 64), B)", f64("A", n, n), f64("B", n, b.long(1<<15))),
		spelt("lstsq-many", "lstsq(X, Y)", "np.linalg.lstsq(X, Y)[0]", tall, f64("Y", tall.Rows, b.long(1024))),
		versus("recurrence", power, fmt.Sprintf("repeated(lambda w: X.T @ (X @ w) / len(X) / 4, W, %d)", rounds)),
		versus("recurrence-small", tiny, "repeated(lambda w: np.tanh(V @ w / 64 + W), W, 1000)"),
	}
}
