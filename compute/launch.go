package compute

import (
	"errors"
	"fmt"
	"structs"
)

// The limits of a Launch. compute/kernels/source/common.cl has the same. With more, the
// parameters would pass the 1,024 bytes that OpenCL promises.
const (
	GroupThreads = 128
	MostTiles    = 14
	MostNumbers  = 12
)

// ErrNotBuilt is in the error of a launch whose kernel the driver cannot compile. The device
// still copies, and multiplies floats.
var ErrNotBuilt = errors.New("the driver cannot build it")

// Launch is one run of a kernel from package kernels/source. Package kernels makes them, and
// a back end only passes them on.
type Launch struct {
	Kernel string
	// Groups is how many groups of GroupThreads threads run it.
	Groups int
	// Tiles is all the memory that it touches. It changes only the first Written. One that it
	// does not need has no Buffer.
	Tiles   [MostTiles]Tile
	Written int
	Numbers [MostNumbers]int64
}

// Arguments is a kernel's first parameter. The buffer of each tile follows.
type Arguments struct {
	_       structs.HostLayout
	tiles   [MostTiles]placement
	numbers [MostNumbers]int64
}

// placement is a tile within its buffer. Distances are in bytes, and 0 along a dimension
// of size 1, which makes it broadcast.
type placement struct {
	_                    structs.HostLayout
	offset, down, across int64
	rows, cols           int64
	dtype, written       int32
}

// Arguments fails if a tile is misaligned or outside its buffer: a kernel that strays
// corrupts its neighbour in silence, or takes the GPU down.
func (l *Launch) Arguments() (Arguments, error) {
	a := Arguments{numbers: l.Numbers}
	for i, t := range l.Tiles {
		if t.Buffer == nil {
			continue
		}
		size := t.DType.Size()
		if t.Offset < 0 || t.Offset%size != 0 || t.Offset+t.Span() > t.Buffer.Len() {
			return a, fmt.Errorf("the tile %+v at offset %d is misaligned, or outside its %d bytes", t.Layout, t.Offset, t.Buffer.Len())
		}
		down, across := t.Steps()
		p := placement{offset: int64(t.Offset), rows: int64(t.Rows), cols: int64(t.Cols), dtype: int32(t.DType)}
		if t.Rows > 1 {
			p.down = int64(down * size)
		}
		if t.Cols > 1 {
			p.across = int64(across * size)
		}
		if i < l.Written {
			p.written = 1
		}
		a.tiles[i] = p
	}
	return a, nil
}
