package element

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Uniform has float32 values in [0, 1), with the same bits on every machine.
type Uniform struct{ Seed uint64 }

// Text implements Generator.
func (Uniform) Text(rows, cols int) string { return fmt.Sprintf("rand(%d, %d)", rows, cols) }

// Fill implements Generator.
func (g Uniform) Fill(dst matrix.View, row, col int) {
	keys := roundKeys(g.Seed)
	for r := range dst.Blocks(1, 1) {
		var words [4]uint32
		words[0], words[1], words[2], words[3] = philox(uint64(row+r.Row), uint64((col+r.Col)/4)|1<<62, &keys)
		matrix.Fill(dst.Sub(r), float64(words[(col+r.Col)%4]>>8)*0x1p-24)
	}
}
