// Package kernels does on a GPU what packages matrix, element and fold do on the host.
//
// Tiles may have any order, stride and offset. Results have the host's bits, NaN's payload
// aside, except that sums are added in another order and Inexact maps may round otherwise.
// They depend on the shapes and on the size of the room to work in, and never on timing.
package kernels

import (
	"fmt"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Queue puts work on a stream of a device that has an Info.KernelRate.
type Queue struct {
	Stream compute.Stream
	// Work is room that Fold, Search, AddRows and Find overwrite: one line of bytes, as many as
	// WorkBytes gives, at an offset that is a multiple of 8. No other stream may share it.
	Work compute.Tile
}

// WorkBytes is the room in which a Queue works well on tiles of up to that many elements.
// Larger tiles only take longer.
func WorkBytes(elements int) int { return min(max(round.Up(elements/4, 256), 1<<10), 16<<20) }

// busyGroups is enough groups of threads to fill the largest GPU.
const busyGroups = 2048

// The lists in a launch.
type (
	tiles   = [compute.MostTiles]compute.Tile
	numbers = [compute.MostNumbers]int64
)

// shelf is what is left of the room to work in.
type shelf compute.Tile

// fit is how many things of that size there is room for.
func (s *shelf) fit(bytes int) int { return s.Cols / round.Up(bytes, 8) }

// take hands out a dense matrix.
func (s *shelf) take(t matrix.DType, rows, cols int, order matrix.Order) compute.Tile {
	taken := compute.Tile{Layout: matrix.Dense(t, rows, cols, order), Buffer: s.Buffer, Offset: s.Offset}
	bytes := round.Up(taken.Span(), 8)
	if bytes > s.Cols {
		panic(fmt.Sprintf("kernels: no room to work in for %+v", taken.Layout))
	}
	s.Offset, s.Cols = s.Offset+bytes, s.Cols-bytes
	return taken
}

// shiftFor is the least s for which 1<<s is at least n.
func shiftFor(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
