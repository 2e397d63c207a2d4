package pipeline_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// expected is a node's value in float64, and how far any order of evaluation in
// the node's own type may be from it.
type expected struct {
	*mat.Dense
	slack float64
}

func (e expected) largest() (most float64) {
	for _, x := range e.RawMatrix().Data {
		if !math.IsNaN(x) {
			most = max(most, math.Abs(x))
		}
	}
	return most
}

func (e expected) broadcastAt(i, j int) float64 {
	rows, cols := e.Dims()
	return e.At(i%rows, j%cols)
}

// naive evaluates nodes one element at a time.
type naive struct {
	job    *testJob
	values map[*graph.Node]expected
}

func (v naive) eval(n *graph.Node) expected {
	e, known := v.values[n]
	if known {
		return e
	}
	if n.Kind == graph.Last {
		if _, done := v.values[n.Args[1]]; !done {
			v.rounds(n.Args[1])
		}
		return v.values[n.Args[0]]
	}
	var args [3]expected
	for i, arg := range n.Args {
		args[i] = v.eval(arg)
	}
	at, slack := v.operation(n, args[0], args[1])
	e = expected{mat.NewDense(n.Rows, n.Cols, nil), slack}
	e.Apply(func(i, j int, _ float64) float64 { return at(i, j) }, e.Dense)
	whole := !slices.ContainsFunc(e.RawMatrix().Data, func(x float64) bool { return math.Abs(x-math.Round(x)) > 0 })
	if computed := len(n.Args) > 0; computed && (slack > 0 || !whole || e.largest() > 1<<20) {
		e.slack += roundoff(n) * e.largest()
	}
	v.values[n] = e
	return e
}

func roundoff(n *graph.Node) float64 {
	if n.DType == matrix.Float64 {
		return 0x1p-48
	}
	return 0x1p-21
}

func (v naive) operation(n *graph.Node, a, b expected) (at func(i, j int) float64, slack float64) {
	switch n.Kind {
	case graph.Input:
		return v.job.inputs[n.Input].At, 0
	case graph.Fill:
		return func(int, int) float64 { return n.Value }, 0
	case graph.Generate:
		made := matrix.New(n.DType, n.Rows, n.Cols, matrix.RowMajor)
		n.Generator.Fill(made, 0, 0)
		return made.At, 1e-300
	case graph.Stack:
		top := n.Args[0].Rows
		return func(i, j int) float64 {
			if i < top {
				return a.At(i, j)
			}
			return b.At(i-top, j)
		}, max(a.slack, b.slack)
	case graph.Take:
		return func(i, j int) float64 { return a.broadcastAt(int(b.broadcastAt(i, j))+n.Args[0].Rows, j) }, a.slack
	case graph.Diagonal:
		return func(i, _ int) float64 { return a.At(i, i) }, a.slack
	case graph.Reduce:
		return reduction(n, a)
	case graph.Transpose:
		return a.T().At, a.slack
	case graph.Slice:
		return func(i, j int) float64 { return a.At(i+n.Rect.Row, j+n.Rect.Col) }, a.slack
	case graph.Product:
		k := float64(n.Args[0].Cols)
		if n.Distance {
			return naiveDistances(n, a, b)
		}
		slack = k * (a.slack*b.largest() + b.slack*a.largest() + a.slack*b.slack)
		if bound := k * a.largest() * b.largest(); slack > 0 || bound > 1<<20 {
			slack += 4 * roundoff(n) * bound
		}
		return func(i, j int) float64 {
			return mat.Dot(a.RowView(i), b.ColView(j))
		}, slack
	case graph.Map:
		if len(n.Args) == 3 { // where, on a band
			c := v.eval(n.Args[2])
			return func(i, j int) float64 { return map[bool]expected{true: b, false: c}[a.At(i, j) != 0].broadcastAt(i, j) }, max(b.slack, c.slack)
		}
		return mapping(n.Map.Name, a, b)
	case graph.Cast:
		return a.At, a.slack
	case graph.State, graph.End, graph.Last, graph.Triangle: // rounds gives the values of the first three, and no job has the last
	case graph.Solve:
		return naiveSolution(n, a, b)
	case graph.Orth: // of a well-conditioned matrix, by Gram-Schmidt
		var columns [][]float64
		for j := range n.Cols {
			column := mat.Col(nil, j, a)
			for _, earlier := range columns {
				floats.AddScaled(column, -floats.Dot(column, earlier), earlier)
			}
			columns = append(columns, floats.ScaleTo(column, 1/floats.Norm(column, 2), column))
		}
		return func(i, j int) float64 { return columns[j][i] }, 1e-11
	}
	panic("no naive form of this kind")
}

func reduction(n *graph.Node, a expected) (at func(i, j int) float64, slack float64) {
	results := make([][]float64, n.Cols)
	for j := range results {
		results[j] = reduce(n, mat.Col(nil, j, a))
	}
	if slack = a.slack; !n.Reduction.Ranks && n.Reduction.Name != "max" {
		slack = float64(n.Args[0].Rows) * (a.slack + 0x1p-45*a.largest())
	}
	return func(i, j int) float64 { return results[j][i] }, slack
}

func mapping(name string, a, b expected) (at func(i, j int) float64, slack float64) {
	each := func(f func(x, y float64) float64) func(i, j int) float64 {
		return func(i, j int) float64 { return f(a.broadcastAt(i, j), cmp.Or(b, a).broadcastAt(i, j)) }
	}
	switch name {
	case "add":
		return each(func(x, y float64) float64 { return x + y }), a.slack + b.slack
	case "subtract":
		return each(func(x, y float64) float64 { return x - y }), a.slack + b.slack
	case "multiply":
		return each(func(x, y float64) float64 { return x * y }), a.slack*b.largest() + b.slack*a.largest() + a.slack*b.slack
	case "divide": // by 1 or more
		return each(func(x, y float64) float64 { return x / y }), a.slack + b.slack*(a.largest()+a.slack) + 1e-300
	case "minimum":
		return each(math.Min), a.slack
	case "maximum":
		return each(math.Max), a.slack
	case "negative":
		return each(func(x, _ float64) float64 { return -x }), a.slack
	case "sqrt": // of 1 or more
		return each(func(x, _ float64) float64 { return math.Sqrt(x) }), a.slack
	case "equal": // of labels
		return each(func(x, y float64) float64 { return map[bool]float64{true: 1}[x == y] }), 0
	case "less": // of exact numbers
		return each(func(x, y float64) float64 { return map[bool]float64{true: 1}[x < y] }), 0
	case "missing":
		return each(func(x, y float64) float64 { return map[bool]float64{true: math.NaN(), false: x}[x == y] }), 0
	case "nan_to_num":
		return each(func(x, _ float64) float64 { return map[bool]float64{true: 0, false: x}[math.IsNaN(x)] }), a.slack
	}
	panic("no naive form of " + name)
}

// reduce goes by the name that a job would use, so that it does not share a mistake with the table.
func reduce(n *graph.Node, column []float64) []float64 {
	name, skips := strings.CutPrefix(n.Reduction.Name, "nan")
	if skips {
		column = slices.DeleteFunc(column, math.IsNaN)
	}
	switch name {
	case "sum":
		return []float64{floats.Sum(column)}
	case "mean":
		return []float64{stat.Mean(column, nil)}
	case "std":
		freedom := float64(len(column)) - n.Fold.(fold.Spread).DDof
		if floats.AddConst(-stat.Mean(column, nil), column); freedom <= 0 {
			return []float64{math.NaN()}
		}
		return []float64{floats.Norm(column, 2) / math.Sqrt(freedom)}
	case "max":
		return []float64{floats.Max(column)}
	case "norm":
		return []float64{floats.Norm(column, 2)}
	}
	ranking := make([]float64, len(column))
	for i := range ranking {
		ranking[i] = float64(i)
	}
	slices.SortStableFunc(ranking, func(i, j float64) int { return cmp.Compare(column[int(j)], column[int(i)]) })
	for i := range ranking {
		if name == "topk" {
			ranking[i] = column[int(ranking[i])]
		}
	}
	return ranking
}

// check compares outputs with the naive evaluation.
func (v naive) check(outputs []matrix.View) error {
	for i, out := range v.job.graph.Outputs {
		if out.Table != nil {
			continue
		}
		want := v.eval(out.Node)
		for row := range out.Node.Rows {
			for col := range out.Node.Cols {
				if got := outputs[i].At(row, col); !(math.Abs(got-want.At(row, col)) <= want.slack) {
					return fmt.Errorf("%s[%d, %d] is %g, want %g within %g", out.Name, row, col, got, want.At(row, col), want.slack)
				}
			}
		}
	}
	return nil
}
