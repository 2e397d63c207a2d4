// Package graph is a job's checked meaning: operations on matrices whose shapes
// and types are known. NumPy's rules for vectors and scalars have been applied,
// so every value is two-dimensional.
package graph

import (
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Kind is how a node's elements depend on its arguments'. What is done with the
// numbers is in the table of package op.
type Kind uint8

// The kinds.
const (
	Input    Kind = iota + 1 // input number Node.Input, as stored
	Fill                     // Node.Value everywhere
	Generate                 // the top left corner of Node.Generator

	Transpose
	Slice // the rectangle Node.Rect
	Stack // the arguments, one below the other
	// Take has the rows of the first argument that the second names, as NumPy's indexing does.
	// A single column of either broadcasts. Otherwise each column of the second picks from that of the first.
	Take
	Diagonal // of a square matrix, as a column

	Map  // Node.Map of the arguments, in which a dimension of size 1 broadcasts
	Cast // the argument as Node.DType, rounded if need be
	Product
	Reduce // Node.Reduction down each column. Along rows is written with Transpose
	Orth
	// Triangle is the first Node.Rows rows of the R of its arguments, side by side.
	Triangle
	Solve // one of the results of Node.Solution

	// State is a recurrence of Node.Loop, as the last round left it. Its argument is its start.
	State
	// End stands for all the rounds of Node.Loop. Its arguments are each State, followed by its next value.
	End
	Last // the State that is its first argument, after the End that is its second
)

// Node is one value. Nodes are shared where a step is named more than once, and
// never change once made.
type Node struct {
	Kind       Kind
	Args       []*Node
	Rows, Cols int
	// DType is Float32 or Float64 for a value that is computed, and Int64 for row
	// numbers. One that is only read and moved has the stored type. Operations convert
	// their arguments.
	DType matrix.DType

	Input int
	Value float64
	Rect  matrix.Rect
	// Gaps says that a negative index of a Take stands for no row, and gives NaN.
	Gaps bool
	// Distance makes each summand of a Product a squared difference.
	Distance  bool
	Generator element.Generator
	Map       *op.Map
	Reduction *op.Reduction
	Fold      fold.Fold // the Reduction with its parameters
	Solution  *Solution
	Loop      *Loop

	// Name is the input or step that this node is the value of, if any, and Step
	// the step in whose expression it was written.
	Name, Step string
}

// PartialName is that of each output that is not the job's, but saved for its next run.
const PartialName = "partial results"

// Output is a value that the job writes, or a Table.
type Output struct {
	Name  string
	Table *Table
	// Node is one row when Rank is 1, and 1×1 when Rank is 0.
	Node  *Node
	Rank  int
	DType matrix.DType // as written to the file
}

// Bytes is the size of its numbers.
func (o Output) Bytes() float64 {
	if o.Table != nil {
		return float64(o.Table.Rows) * float64(o.Table.RowBytes())
	}
	return float64(o.Node.Rows) * float64(o.Node.Cols) * float64(o.DType.Size())
}

// Nodes has what is written, unless the output is empty. A table's are its fields and then its Where.
func (o Output) Nodes() (nodes []*Node) {
	if o.Bytes() == 0 {
		return nil
	} else if o.Table == nil {
		return []*Node{o.Node}
	}
	for _, f := range o.Table.Fields {
		nodes = append(nodes, f.Node)
	}
	if o.Table.Where != nil {
		nodes = append(nodes, o.Table.Where)
	}
	return nodes
}

// Graph is what a job computes.
type Graph struct {
	Inputs  []string // names, by input number
	Outputs []Output
	Carried []Carried
	// Nodes counts those that were made, needed or not.
	Nodes int
}
