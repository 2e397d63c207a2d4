// Package term rewrites a job's graph into the form that the planner schedules:
// equal values and transposed twins are one term, slices sit on the inputs, and
// chains of products are grouped in their cheapest safe order.
package term

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// Kind is how a term's elements depend on its operands', of which A is the first and B the second.
type Kind uint8

// The kinds.
const (
	Input    Kind = iota + 1 // input Index, from (Row, Col)
	Fill                     // Value everywhere
	Generate                 // Generator, from (Row, Col)
	Window                   // A, which must be stored, from (Row, Col)
	Unpack                   // the compressed input A, which is read only once unless it is Rereadable

	Map   // Map of the operands, in which a dimension of size 1 broadcasts
	Cast  // A, rounded if need be
	Widen // the 64-bit integers A, which must not need rounding

	Stack    // the operands, one below the other
	Take     // the rows of the table A that B names, as in graph.Take
	Diagonal // of the table A, as a column

	Product
	GroupSum // for each label from 0, the sum of the rows of B that have it in the column A
	Reduce   // Reduction down A's columns
	PanelR   // the R factors of A's panels of Block rows, stacked
	PanelQ   // the Q factor of each panel, times its rows of B if there is a B
	Triangle // the first Rows rows of the R of the operands, side by side
	Solve    // result Index of Problem, whose inputs are the operands

	State // a recurrence of Loop, which starts as A
	End   // all the rounds of Loop. Its operands are each State, followed by its next value
	Last  // the State A, after the End B

	Output // writes A to output Index, at (Row, Col)
	Append // writes the operands, row by row, as the fields and then the where of table Index. Cols is the bytes of a row
)

// Writes reports whether the term is an output.
func (k Kind) Writes() bool { return k == Output || k == Append }

// Pointwise reports whether each element depends only on the same element of the operands.
func (k Kind) Pointwise() bool { return k == Map || k == Cast || k == Widen }

// Local reports whether a piece can be computed from pieces of the operands that are no larger, or from a table.
func (k Kind) Local() bool { return k.Pointwise() || k == Stack || k == Take || k == Diagonal }

// Spec is what decides a term's value, besides its operands. They are converted to DType.
type Spec struct {
	Kind  Kind
	DType matrix.DType
	// Strict makes a negative index of a Take an error.
	Strict bool
	// Distance and Uniform say how a Product is summed, as they do in compute.Gemm.
	Distance, Uniform bool
	Rows, Cols        int

	Index, Row, Col, Block int
	// Matched is the width of an Append's where, if that is a matrix.
	Matched   int
	Generator element.Generator
	Map       *op.Map
	Reduction *op.Reduction
	Fold      fold.Fold
	Problem   *solve.Problem // equal ones are the same
	Loop      *graph.Loop    // also set to put a term Within a loop that it does not vary in
	bits      uint64         // a float64 would equate 0 with -0 and never NaN with itself
}

// Value is the number of a Fill.
func (s Spec) Value() float64 { return math.Float64frombits(s.bits) }

// Term is one value. It has at least one element.
type Term struct {
	Spec
	Operands []Ref
	// ID numbers the terms of a DAG from 0, operands first.
	ID int
	// Uses has the operands' terms, once each, and Users the terms that use this one.
	Uses, Users []*Term
	// Step is the step in which the term was written, if known.
	Step string
	// Within is the loop that computes it in each round, if any.
	Within *graph.Loop
	// Stored makes it heavy, whatever its kind.
	Stored bool
	// Becomes is the State, or its transpose, of which it is the next value.
	Becomes Ref

	turned    []Ref // the operands that give the transpose
	serial    int   // among its builder's terms
	symmetric bool
	name      string
	nameFlip  bool // the name is that of the transpose
}

// A is the first operand.
func (t *Term) A() Ref { return t.Operands[0] }

// Ref refers to the term as it is.
func (t *Term) Ref() Ref { return Ref{Term: t} }

// Gram reports whether the term is a matrix times its own transpose.
func (t *Term) Gram() bool { return t.Kind == Product && t.Operands[1] == t.A().T() }

// Flops is the arithmetic of a product.
func (t *Term) Flops() float64 {
	if t.Kind != Product {
		return 0
	}
	return ProductFlops(t.Rows, t.Cols, t.A().Cols(), t.Gram())
}

// ProductFlops counts the operations of an m×k by k×n product, or of one
// triangle of it.
func ProductFlops(m, n, k int, triangle bool) float64 {
	if triangle {
		return float64(m) * float64(m+1) * float64(k)
	}
	return 2 * float64(m) * float64(n) * float64(k)
}

// Ref is a term or its transpose.
type Ref struct {
	Term *Term
	Flip bool
}

// T is the transpose.
func (r Ref) T() Ref {
	r.Flip = !r.Flip && !r.Term.symmetric
	return r
}

// Turned is T if flip is set, and otherwise r.
func (r Ref) Turned(flip bool) Ref {
	if flip {
		return r.T()
	}
	return r
}

// Rows is the number of rows.
func (r Ref) Rows() int {
	if r.Flip {
		return r.Term.Cols
	}
	return r.Term.Rows
}

// Cols is the number of columns.
func (r Ref) Cols() int {
	if r.Flip {
		return r.Term.Rows
	}
	return r.Term.Cols
}

// Elements is the number of elements, which may be past what an int holds.
func (r Ref) Elements() float64 { return float64(r.Term.Rows) * float64(r.Term.Cols) }

// Bytes is the size when stored.
func (r Ref) Bytes() float64 { return r.Elements() * float64(r.Term.DType.Size()) }

// Operands are the term's, transposed if r is. Those of a product then change places.
func (r Ref) Operands() []Ref {
	if r.Flip {
		return r.Term.turned
	}
	return r.Term.Operands
}

// Factors are the operands of a product.
func (r Ref) Factors() (left, right Ref) { return r.Operands()[0], r.Operands()[1] }

// DAG is the terms that a job's outputs need, in order of ID.
type DAG struct {
	Terms []*Term
	// Regrouped has the chains that are not computed as written.
	Regrouped []Regrouping
}

// Regrouping is the order chosen for a chain of products.
type Regrouping struct {
	Step         string  `json:"step"`
	Chosen       string  `json:"chosen"`
	Flops        float64 `json:"flops"`
	WrittenFlops float64 `json:"flops_as_written"`
	// Widened is set if a float32 chain is computed in float64, to be as accurate as it was written.
	Widened bool `json:"widened"`
}
