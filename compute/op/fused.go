package op

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// Fusion is a map whose first operand is the result of another, as one map that saves the
// processor a trip through its cache. It gives the same bits as the two.
type Fusion struct {
	Outer, Inner *Map
	// Map takes the operands of Inner, and then the others of Outer.
	*Map
}

// Fusions has the pairs that are most of the work in common jobs: kernels, softmax,
// standardising, and the layers of a network.
var Fusions = []Fusion{
	fuse(Exp, Multiply), fuse(Exp, Divide), fuse(Exp, Subtract), fuse(Divide, Subtract), fuse(Add, Multiply), fuse(Maximum, Add),
}

// fuse is for an inner map of two operands.
func fuse(outer, inner *Map) Fusion {
	return Fusion{outer, inner, &Map{
		Name: outer.Name + "_of_" + inner.Name, Operands: []string{"A", "B", "C"}[:len(outer.Operands)+1], Cost: max(outer.Cost, inner.Cost),
		Scalar: func(e Elements) float64 {
			e.X, e.Y = e.round(inner.Scalar(e)), e.Z
			return outer.Scalar(e)
		},
		Lanes: func(v lane.Operands) lane.Value { return outer.Lanes(lane.Operands{X: inner.Lanes(v), Y: v.Z}) },
	}}
}

// round is x in the type of the elements.
func (e Elements) round(x float64) float64 {
	if e.Largest == math.MaxFloat32 {
		return float64(float32(x))
	}
	return x
}
