package program

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/screen"
)

// Search is how a screened product's elements are judged.
type Search struct {
	screen.Score
	// DType is that of the factors.
	DType matrix.DType
	// Operands has the registers of the Score's, and Twins those of a screen.Twin.
	Operands, Twins []*Register
	// Cols is the most columns that are searched at once.
	Cols int
}
