package opencl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// shape has the sizes that gemm.cl is built with; its first comment says how they are used.
// All are powers of two, and the part of an operand that a group copies to local memory
// has at least one vector for each of its work items.
type shape struct {
	width            int // elements in a vector
	vectors, columns int // the block of C in a work item's registers
	groupM, groupN   int // work items in a group
	depth            int // summands copied to local memory at a time
}

func (s shape) items() int { return s.groupM * s.groupN }
func (s shape) tileM() int { return s.groupM * s.vectors * s.width }
func (s shape) tileN() int { return s.groupN * s.columns }

func (s shape) localBytes(dtype matrix.DType) int {
	return s.depth * (s.tileM() + s.tileN() + 2*s.width) * dtype.Float().Size()
}

func (s shape) options(dtype matrix.DType) string {
	return fmt.Sprintf("-DIS_%s -DWIDTH=%d -DVECTORS=%d -DCOLUMNS=%d -DGROUP_M=%d -DGROUP_N=%d -DDEPTH=%d",
		strings.ToUpper(dtype.String()), s.width, s.vectors, s.columns, s.groupM, s.groupN, s.depth)
}

// takesGroups reports whether a work group may have that size.
func (h hardware) takesGroups(m, n int) bool {
	return uint64(m*n) <= h.MaxGroupSize && uint64(m) <= h.MaxGroupEdges[0] && uint64(n) <= h.MaxGroupEdges[1]
}

// shapes lists the shapes within the device's limits, best first.
func (h hardware) shapes(dtype matrix.DType) []shape {
	size := dtype.Float().Size()
	var shapes []shape
	if !h.GPU {
		// A processor runs work items one after another, so each may use all its vector
		// registers: 16 of AVX-512's 32 hold sums, or 8 of the 16 elsewhere. They are
		// saved and restored at every barrier, so the more summands between barriers the better.
		vectorBytes := min(max(4*int(h.VectorWidth), 16), 64)
		s := shape{width: vectorBytes / size, vectors: 2, columns: 4}
		if vectorBytes == 64 {
			s.columns = 8
		}
		for _, tile := range [][2]int{{256, 128}, {128, 128}, {128, 64}, {64, 32}} {
			edge := tile[0]
			s.groupM, s.groupN, s.depth = edge/(s.vectors*s.width), edge/s.columns, tile[1]
			shapes = append(shapes, s)
		}
	}
	// A GPU loads 16 bytes at a time, and runs several groups on a compute unit
	// if each takes about 16 KiB of local memory and 64 registers of sums per item.
	width := 16 / size
	shapes = append(shapes,
		shape{width: width, vectors: 2, columns: 2 * width, groupM: 16, groupN: 16, depth: 16},
		shape{width: width, vectors: 2, columns: 2 * width, groupM: 8, groupN: 8, depth: 16},
		shape{width: width, vectors: 1, columns: width, groupM: 4, groupN: 4, depth: 8},
		shape{width: width, vectors: 1, columns: width, groupM: 1, groupN: 1, depth: 8},
	)
	return slices.DeleteFunc(shapes, func(s shape) bool {
		return !h.takesGroups(s.groupM, s.groupN) || uint64(s.localBytes(dtype)) > h.LocalMemory
	})
}
