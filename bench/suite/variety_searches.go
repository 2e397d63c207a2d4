package suite

import (
	"fmt"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// rankings are of stored scores, for k from a few to all.
func (b breadth) rankings() []Workload {
	top := func(name, function string, x Input, k int) Workload {
		return plain(name, fmt.Sprintf("%s(X, %d)", function, k), x)
	}
	x, long := b.half, f32("X", b.short(256), b.long(120_000))
	line := f32("X", 1, b.long(1<<22))
	return []Workload{
		top("topk", "topk", x, 5),
		top("topk-narrow", "topk", b.narrow, 3),
		top("topk-quarter", "topk", x, x.Cols/4),
		top("topk-all", "topk", x, x.Cols),
		top("topk-all-float64", "topk", f64("X", b.long(1<<16), x.Cols), x.Cols),
		plain("topk-all-square", fmt.Sprintf("topk(A, %d)", b.square.Cols), b.square),
		plain("median-down", fmt.Sprintf("topk(X.T, %d)[:, -1]", x.Rows/2), x),
		top("topk-sorted", "topk", x.with(Sorted), 20),
		top("topk-constant", "topk", x.with(Constant), 20),
		top("topk-long", "topk", long, long.Cols/6),
		top("topk-long-sorted", "topk", long.with(Sorted), long.Cols/100+1),
		top("topk-half-vector", "topk", line, line.Cols/2),
		plain("topk-down", "topk(X.T, 100)", x),
		plain("topk-down-sorted", "topk(X.T, 100)", x.with(Sorted)),
		top("argtopk", "argtopk", x, 5),
		top("argtopk-all", "argtopk", f32("X", b.long(1<<15), x.Cols), x.Cols),
		top("argtopk-long", "argtopk", long, long.Cols/6),
	}
}

func (b breadth) distances() []Workload {
	var rows []Workload
	for _, cols := range []int{3, 256} {
		a := f32("A", b.long(6144), b.short(cols))
		for _, metric := range []string{"euclidean", "sqeuclidean", "cosine"} {
			rows = append(rows, plain(fmt.Sprint(metric, "-", cols), fmt.Sprintf("cdist(A, B, %q)", metric), a, f32("B", b.long(6144), a.Cols)))
		}
	}
	// The expansion that NumPy uses loses the digits of a short distance.
	tight := plain("euclidean-tight", "cdist(X, X)", f32("X", b.long(6144), b.short(64)).with(Tight))
	tight.Tolerance = 0.01
	return append(rows, tight, plain("nearest-few", "argmin(cdist(X, W.T), axis=1)", b.x, b.w))
}

// searches are screened. They give scores, since rounding decides the rows of near ties.
func (b breadth) searches() []Workload {
	x := f32("X", b.long(1<<17), b.short(128))
	q := f32("Q", b.long(2048), x.Cols)
	search := func(name string, q, x Input, k int) Workload {
		return Workload{
			Name: name, Target: 1, Job: job(fmt.Sprintf("topk(Q @ X.T, %d)", k), thinBudget, q, x),
			Peers: threaded(fmt.Sprintf("best_scores(Q, X, %d, 64)", k)),
		}
	}
	rows := []Workload{search("search", q, x, 10), search("search-many", q, x, x.Rows/128+1)}
	for _, values := range []Values{Clustered, Tight, Offset, Drifting, Constant} {
		rows = append(rows, search("search"+strings.Replace(string(values), "_", "-", 1), q.with(values), x.with(values), 10))
	}
	return rows
}

// matches are tables with a row for each true element. Whole numbers leave no score at the threshold in doubt.
func (b breadth) matches() []Workload {
	table := func(name string, j Job, where string, columns map[string]string, script string) Workload {
		j.Output = Output{Where: where, Columns: columns}
		return Workload{Name: name, Job: j, Target: 1, Peers: []Peer{{Name: PyArrow, Script: script}}}
	}
	places := map[string]string{"a": "arange(rows(result))[:, None]", "b": "arange(cols(result))"}
	elements := func(name string, least float64) Workload {
		return table(name, job("X", thinBudget, b.x), fmt.Sprint("result > ", least), places, fmt.Sprintf("places(X > %g)", least))
	}
	g := f32("G", b.long(1<<13), 64).of(matrix.Int8)
	pairs := func(name string, least int) Workload {
		return table(name, job("G @ G.T", thinBudget, g), fmt.Sprint("result > ", least), places, fmt.Sprintf("places((g := G.astype('f4')) @ g.T > %d)", least))
	}
	return []Workload{
		elements("matches-few", 4), elements("matches-many", 1.5), pairs("pairs-few", 105), pairs("pairs-many", 80),
		table("kept-rows", job("X", thinBudget, b.x), "X[:, 0] > 0", map[string]string{"embedding": "result"}, "to_parquet(X[X[:, 0] > 0], 'list')"),
	}
}
