// Package kernel holds the innermost loops of the CPU device, one Set for each
// instruction set, behind a contract that lets one driver run them all.
//
// Steps and offsets are in bytes, and nothing needs more than its element's
// alignment. A word is an element of C. In a product of floats it is also one
// element of A or B; in a product of bytes it is four successive summands of them.
package kernel

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Args describes Count tiles of a product. Kernels do not change it.
//
// A tile kernel of v vectors and n columns sums, in order and from zero, Steps
// outer products of v whole vectors of A with n words of B, and then stores the
// sums in a column-major tile of C, or adds them to it. Of each column's last
// vector it touches only Last bytes.
//
// A dot kernel of m rows and n columns takes rows of A, AStep apart, and columns
// of B, whose summands are neighbours: Steps whole vectors and then Last bytes.
type Args struct {
	A, B, C unsafe.Pointer

	Steps        int
	AStep, BStep int // from one step to the next
	BCol, CCol   int // from one column to the next
	CRow         int // from one row to the next; dot kernels only
	Last         int
	Accumulate   bool // without it C is never read

	// Paired kernels take the vectors of A from AVector apart, and store Cols columns.
	AVector, Cols int

	Count               int
	ANext, BNext, CNext int // from one tile to the next

	// Bias has a word for each column, which byte kernels subtract from its sums.
	Bias     unsafe.Pointer
	BiasNext int

	// Each tile may prefetch two stretches of Steps words. The first run starts Ahead
	// of B, and the runs are AheadCol apart.
	Ahead, AheadCol int
}

// Move describes a rearrangement of lines, each a stretch of neighbouring elements.
type Move struct {
	Dst, Src         unsafe.Pointer
	DstStep, SrcStep int // from one line to the next
	Lines            int
	Len              int    // of a line of Dst in Deal, of Src in Transpose
	PanelStep        int    // Deal only
	Ahead            int    // of Src, where prefetching pays
	Misfits          uint32 // Halving only
}

// Family is the kernels and block sizes for one operand type.
type Family struct {
	Word     int // bytes in a word
	Summands int // summands in a word
	Lanes    int // words in a vector

	// Tiles[v-1][n-1] is the tile kernel of v vectors and n columns.
	Tiles [][]func(*Args)
	// Distances is the same with squared differences for products. Byte families have none.
	Distances [][]func(*Args)
	// Dots[0][n-1] is the dot kernel of one row and n columns, and Dots[1][n-1]
	// that of DotRows rows. Byte families have none.
	Dots [2][]func(*Args)

	// Deal cuts each line into pieces of DstStep bytes, a whole number of vectors,
	// and puts successive pieces PanelStep apart. It fills the last vector with
	// zeros. In a byte family four lines of Src are woven into each line of Dst.
	Deal func(*Move)
	// Transpose turns Lanes lines, a whole number of vectors long, into lines of
	// one vector.
	Transpose func(*Move)

	// Spin does rounds×SpinVectors multiply-adds of vectors in registers.
	Spin func(rounds int)

	// Pairing is nil unless the set multiplies in pairs.
	Pairing *Pairing
	// Halving is nil unless the family is of float32, and can take two short numbers at once.
	Halving *Halving

	Blocks
}

// Blocks is how a family likes a large product cut.
type Blocks struct {
	Vectors int     // height of a tile
	Depth   int     // steps in a block
	Cache   int     // bytes of A to keep in the second-level cache
	Rate    float64 // rough operations per second
}

const (
	// DotRows is the height of the taller dot kernels.
	DotRows = 4
	// SpinVectors is the number of multiply-adds in a round of Family.Spin.
	SpinVectors = 24
	// MaxCols is the width of the widest tile.
	MaxCols = 12
	// MaxDepth is the most steps in a block, in any family.
	MaxDepth = 528
	// MaxVector is the size in bytes of the longest vector.
	MaxVector = 64
)

// Set is the families of one instruction set.
type Set struct {
	Name     string
	Families map[matrix.DType]*Family
}

// Available lists the sets that this processor can run, fastest first.
func Available() []Set {
	return append(native(), Set{"portable", map[matrix.DType]*Family{
		matrix.Float32: portable[float32](),
		matrix.Float64: portable[float64](),
	}})
}

// Choose returns the set with that name, or the fastest if the name is empty.
func Choose(name string) (Set, error) {
	var names []string
	for _, set := range Available() {
		if name == "" || name == set.Name {
			return set, nil
		}
		names = append(names, set.Name)
	}
	return Set{}, fmt.Errorf("no kernel %q here: this processor and build have %s", name, strings.Join(names, ", "))
}
