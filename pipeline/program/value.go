package program

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Place is where a value is kept.
type Place string

// The places.
const (
	InInput   Place = "input"
	InOutput  Place = "output"
	InMemory  Place = "memory"
	InScratch Place = "scratch"
	OnDevice  Place = "device"
)

// InFile reports whether reaching the place counts as traffic.
func (p Place) InFile() bool { return p != InMemory && p != OnDevice }

// Value is a matrix that outlasts a pass.
type Value struct {
	Place Place
	// ID is the number of an input or an output, and otherwise that of the term.
	ID int
	// Room has an Offset only in memory.
	Room
	// Copy, unless empty, is its room on each GPU. A value OnDevice is written there, and any
	// other is uploaded by the first pass that looks for it there. It has the type in which
	// programs read the value, which is a float if an input of integers has gaps.
	Copy Room
	// Term is nil for an input.
	Term *term.Term
	// Becomes is the recurrence that takes over the value's scratch file when a round ends, if any.
	Becomes *Value
}

// Access is a value, or part of one, as a program sees it.
type Access struct {
	Value *Value
	// Flip transposes a program's rectangle, and Row and Col then move it.
	Flip     bool
	Row, Col int
}

// Order is the value's order as the program sees it.
func (a Access) Order() matrix.Order { return a.Value.Order.Turned(a.Flip) }

// Facing turns a piece of a register, and its place, to those of the value.
func (a Access) Facing(v matrix.View, piece matrix.Rect) (matrix.View, matrix.Rect) {
	if a.Flip {
		v, piece = v.T(), piece.T()
	}
	return v, piece.Shift(a.Row, a.Col)
}
