package program

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Space is a memory. A run has one arena in each that it uses.
type Space uint8

// The memories.
const (
	Host Space = iota
	Device
	Spaces
)

// Align is the alignment of everything in the arenas.
const Align = 256

// Room is a matrix in an arena.
type Room struct {
	matrix.Layout
	Offset int
}

// Shelf hands out parts of an arena. Its value is the bytes taken so far.
type Shelf int

// Shelves has a Shelf for each Space.
type Shelves [Spaces]Shelf

// Union is what serves for either.
func (s Shelves) Union(other Shelves) Shelves {
	return Shelves{max(s[Host], other[Host]), max(s[Device], other[Device])}
}

// Take hands out that many bytes.
func (s *Shelf) Take(bytes int) Span {
	const absurd = 1 << 56 // keeps sums of impossible sizes from wrapping
	taken := Span{int(*s), bytes}
	*s = Shelf(min(absurd, taken.Start+round.Up(min(bytes, absurd), Align)))
	return taken
}

// TakeEach hands out count parts of one size, one after the other, and returns the first.
func (s *Shelf) TakeEach(count, bytes int) Span {
	bytes = round.Up(bytes, Align)
	return Span{s.Take(count * bytes).Start, bytes}
}

// Room hands out room for a matrix.
func (s *Shelf) Room(l matrix.Layout) Room { return Room{l, s.Take(l.Span()).Start} }

// Aligned is the layout whose lines take a multiple of that many bytes.
func Aligned(t matrix.DType, rows, cols int, order matrix.Order, align int) matrix.Layout {
	l := matrix.Dense(t, rows, cols, order)
	l.Stride = round.Up(l.Stride, max(1, align/t.Size()))
	return l
}
