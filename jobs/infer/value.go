// Package infer applies NumPy's rules for shapes, and the rules for types, to an
// expression, and gives the two-dimensional graph that computes it.
package infer

import (
	"fmt"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// Value is what an input or an expression stands for.
type Value struct {
	node  *graph.Node // one row when rank is 1
	rank  int
	class class
	// known is set for a scalar that is known before any element is read. Its node is a Fill.
	known bool
	// gaps is set for the result of argtopk, in which -1 stands for no row.
	gaps bool
	// stored is set if the elements are an input's, and have only been moved.
	stored bool
	// onehot is set for that function's result, whose sums do not widen what they meet.
	onehot bool
	cargo  *cargo
	// The names of an input's columns, on whichever side they now lie.
	rowNames, colNames []string
}

// Stored is the value of the input with that number and name, as its file holds it.
func Stored(input int, name string, h matio.Header) Value {
	n := &graph.Node{Kind: graph.Input, Input: input, Name: name, Rows: h.Rows, Cols: h.Cols, DType: h.DType}
	v := Value{node: n, rank: h.Rank, class: classOf(h.DType), stored: true}
	if h.Nullable {
		n.DType, v.class = h.DType.Float(), max(v.class, shortInteger)
	}
	if len(h.ColumnNames) == h.Cols {
		v.colNames = h.ColumnNames
	}
	return v
}

// Missing reads elements that equal marker as NaN. As in NumPy, the marker is
// first rounded to the stored type, t. It is an error if no element could equal it.
func (v Value) Missing(marker float64, t matrix.DType) (Value, error) {
	wide, stored := matrix.New(matrix.Float64, 1, 1, matrix.RowMajor), matrix.New(t, 1, 1, matrix.RowMajor)
	matrix.Fill(wide, marker)
	matrix.Copy(stored, wide)
	// The largest 64-bit integers round to a float64 that their type lacks.
	if err := matrix.CopyExact(stored, wide); err != nil && stored.At(0, 0) != marker {
		return v, err
	}
	v.node, v.class = v.reading(graph.Map, t.Float()), max(v.class, shortInteger)
	v.node.Map, v.stored = op.Missing, false
	v.node.Args = append(v.node.Args, &graph.Node{Kind: graph.Fill, Rows: 1, Cols: 1, DType: t.Float(), Value: stored.At(0, 0)})
	return v, nil
}

// Cast converts an input to Float32 or Float64.
func (v Value) Cast(t matrix.DType) Value {
	if v.class = classOf(t); t != v.node.DType {
		v.node = v.reading(graph.Cast, t)
	}
	return v
}

// reading is a node that stands for the input v from now on.
func (v Value) reading(kind graph.Kind, t matrix.DType) *graph.Node {
	return &graph.Node{Kind: kind, Args: []*graph.Node{v.node}, Rows: v.node.Rows, Cols: v.node.Cols, DType: t, Name: v.node.Name}
}

// ColumnNames is set where a matrix has kept an input's columns.
func (v Value) ColumnNames() []string {
	if v.rank < 2 {
		return nil
	}
	return v.colNames
}

// shape describes the dimensions, to follow "is" in a message.
func (v Value) shape() string {
	switch v.rank {
	case 0:
		return "a scalar"
	case 1:
		return fmt.Sprintf("a vector of %d", v.node.Cols)
	}
	return fmt.Sprintf("%d×%d", v.node.Rows, v.node.Cols)
}

func constant(x float64) Value {
	return Value{node: &graph.Node{Kind: graph.Fill, Rows: 1, Cols: 1, DType: matrix.Float64, Value: x}, class: number, known: true}
}

func truth(value bool) Value {
	v := constant(map[bool]float64{true: 1}[value])
	v.class = boolean
	return v
}

// builtIn is the value of a name that a job need not define.
func builtIn(name string) (Value, bool) {
	switch name {
	case "pi":
		return constant(math.Pi), true
	case "inf":
		return constant(math.Inf(1)), true
	case "nan":
		return constant(math.NaN()), true
	case "True", "False":
		return truth(name == "True"), true
	}
	return Value{}, false
}

// IsBuiltIn reports whether a name has a meaning in a job that does not define it.
func IsBuiltIn(name string) bool {
	_, ok := builtIn(name)
	return ok
}
