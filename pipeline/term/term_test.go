package term_test

import (
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// job gathers the headers of a graph's inputs.
type job struct{ headers []matio.Header }

func (j *job) input(name string, rows, cols int) *graph.Node {
	j.headers = append(j.headers, matio.Header{Shape: matio.Shape{Rows: rows, Cols: cols, Rank: 2, DType: matrix.Float32}})
	return &graph.Node{Kind: graph.Input, Input: len(j.headers) - 1, Name: name, Rows: rows, Cols: cols, DType: matrix.Float32}
}

// arithmetic is a machine on which only products take time.
type arithmetic struct{}

func (arithmetic) Multiplies(matrix.DType) bool { return true }
func (arithmetic) Spill(float64) float64        { return 0 }
func (arithmetic) Product(m, n, k int, t matrix.DType, triangle bool) float64 {
	return term.ProductFlops(m, n, k, triangle) * float64(t.Size())
}

// lower returns the output's value and all the terms.
func (j *job) lower(n *graph.Node) (term.Ref, []*term.Term) {
	g := graph.Graph{Outputs: []graph.Output{{Name: "out", Node: n, Rank: 2, DType: n.DType}}}
	terms := term.Lower(g, j.headers, term.Options{Reorder: true, Memory: 1 << 30, Costs: arithmetic{}}).Terms
	return terms[len(terms)-1].A(), terms
}

func node(kind graph.Kind, rows, cols int, args ...*graph.Node) *graph.Node {
	return &graph.Node{Kind: kind, Args: args, Rows: rows, Cols: cols, DType: matrix.Float32}
}

func mapped(m *op.Map, rows, cols int, args ...*graph.Node) *graph.Node {
	n := node(graph.Map, rows, cols, args...)
	n.Map = m
	return n
}

func times(a, b *graph.Node) *graph.Node  { return node(graph.Product, a.Rows, b.Cols, a, b) }
func transpose(a *graph.Node) *graph.Node { return node(graph.Transpose, a.Cols, a.Rows, a) }

func scaled(by float64, a *graph.Node) *graph.Node {
	number := node(graph.Fill, 1, 1)
	number.Value = by
	return mapped(op.Multiply, a.Rows, a.Cols, number, a)
}

func slice(a *graph.Node, r matrix.Rect) *graph.Node {
	n := node(graph.Slice, r.Rows, r.Cols, a)
	n.Rect = r
	return n
}

func TestRewriting(t *testing.T) {
	var j job
	a, b, v := j.input("A", 100, 100), j.input("B", 100, 100), j.input("v", 100, 1)
	for want, n := range map[string]*graph.Node{
		"A @ (B @ v)":           times(times(a, b), v),
		"(A @ (B @ v)) * 2":     times(scaled(2, times(a, b)), v),
		"((A.T @ A) * -2) + 0":  times(scaled(-2, node(graph.Transpose, 100, 100, a)), a), // its zeros are not -0
		"(-2 * A) @ B":          times(scaled(-2, a), b),
		"(1e-30 * A) @ (B @ v)": times(times(scaled(1e-30, a), b), v),
		"(0 * A) @ (B @ v)":     times(times(scaled(0, a), b), v),
		"A[10:20] @ B[:, 0:5]":  slice(times(a, b), matrix.Rect{Row: 10, Rows: 10, Cols: 5}),
		"0":                     times(j.input("E", 3, 0), j.input("F", 0, 4)),
	} {
		if r, _ := j.lower(n); r.Formula() != want {
			t.Errorf("got %s, want %s", r.Formula(), want)
		}
	}
}

func TestTransposedTwinsAreOneTerm(t *testing.T) {
	var j job
	a, b := j.input("A", 30, 20), j.input("B", 20, 30)
	r, _ := j.lower(mapped(op.Add, 30, 30, times(a, b), times(transpose(b), transpose(a))))
	if x, y := r.Factors(); x != y.T() || x == y {
		t.Errorf("%s and %s are not transposes of one term", x, y)
	}
}

func TestProductWithOwnTransposeStaysSymmetric(t *testing.T) {
	var j job
	z := scaled(3, times(j.input("X", 1000, 4), j.input("W", 4, 50)))
	if r, _ := j.lower(times(transpose(z), z)); !r.Term.Gram() || r != r.T() {
		t.Errorf("computed as %s", r.Formula())
	}
}

func TestSlicesCostOnlyWhatTheyNeed(t *testing.T) {
	const n = 100
	var j job
	p := times(j.input("A", n, n), j.input("B", n, n))
	rows := func(of *graph.Node, start, length int) *graph.Node {
		return slice(of, matrix.Rect{Row: start, Rows: length, Cols: n})
	}
	negated := mapped(op.Negative, n, n, p)
	for name, c := range map[string]struct {
		node *graph.Node
		rows float64 // of the product
	}{
		"a slice of two uses": {rows(mapped(op.Multiply, n, n, p, p), 0, 10), 10},
		"overlapping slices":  {mapped(op.Subtract, n-1, n, rows(negated, 1, n-1), rows(negated, 0, n-1)), n},
		"slices apart":        {mapped(op.Subtract, 5, n, rows(p, 0, 5), rows(p, 50, 5)), 10},
	} {
		flops := 0.0
		_, terms := j.lower(c.node)
		for _, each := range terms {
			flops += each.Flops()
		}
		if want := 2 * c.rows * n * n; flops != want {
			t.Errorf("%s: %g operations, want %g", name, flops, want)
		}
	}
}

func TestSharedProductsDoNotMultiplyTheFactors(t *testing.T) {
	const steps = 60
	var j job
	u, v := j.input("U", 100, 2), j.input("V", 2, 100)
	p := times(u, v)
	for range steps {
		p = times(times(p, u), times(v, p))
	}
	_, terms := j.lower(p)
	if len(terms) > 6*steps {
		t.Errorf("%d terms for %d steps", len(terms), steps)
	}
}
