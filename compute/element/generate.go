package element

import "github.com/gemmbatch/gemmbatch/compute/matrix"

// Generator is a matrix without end, whose elements follow from their places. Equal
// generators have equal elements.
type Generator interface {
	// Fill sets dst to the rectangle whose top left corner is (row, col).
	Fill(dst matrix.View, row, col int)
	// Text is the call that makes a rows×cols matrix of it.
	Text(rows, cols int) string
}
