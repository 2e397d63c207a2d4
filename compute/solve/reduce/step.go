package reduce

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

const (
	group = vector.Group
	// panelSteps is the number of steps whose changes to the rest of the matrix are put off, and then
	// made by one product. Meanwhile the matrix is a + left·rightᵀ, where each step adds two columns.
	panelSteps = 32
	// streaming is the operations of a product that take as long as reading an element from the cache.
	streaming = 12
	// mostShares limits the threads in a step, since one of them adds up what they all find.
	mostShares = 16
)

// newSums takes a column for each share of a step.
func newSums(arena *block.Arena, rows int) block.Matrix {
	return arena.Matrix(rows, min(arena.Threads, mostShares), matrix.ColMajor)
}

// countShares is for a step that reads that many elements.
func countShares(t *block.Team, elements int) int {
	return min(t.Shares(streaming*elements), mostShares)
}
