package vectors

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

// countsBytes hold the numbers of rows and columns.
const countsBytes = 8

// openCounted opens a file that starts with its dimensions, and completes h.
func openCounted(f matio.Input, h matio.Header, sel matio.Selection) (matio.Source, error) {
	var counts [2]uint32
	if err := dense.ReadFull(f, matrix.Bytes(counts[:]), 0); err != nil {
		return nil, err
	}
	stored := matio.Dimensions{int(counts[0]), int(counts[1])}
	elements, err := stored.Elements()
	if err != nil {
		return nil, err
	}
	switch want, have := int64(elements*h.DType.Size()), f.Size()-countsBytes; {
	case have == want:
	case have == 2*want && h.DType == matrix.Int32 && !looksLong(f, elements):
		// The benchmarks' ground truth has a float32 for each neighbour, after them all.
		h.LeftOut = []matio.Omission{{Column: "distances", Reason: "the neighbours before them are the matrix"}}
	case have < want:
		return nil, fmt.Errorf("the file is cut short, or is not what its extension says: shape %s of %s takes %d bytes, and %d follow the header", stored, h.DType, want, have)
	default:
		return nil, fmt.Errorf("the file is longer than its header says: shape %s of %s takes %d bytes, and %d follow the header. If it holds another type, name that in the input:\n"+
			"  raw: TYPE\n  offset: %d\n  shape: [-1, %d]", stored, h.DType, want, have, countsBytes, stored[1])
	}
	if h.Shape, err = dense.ArrayShape(h.DType, stored, matrix.RowMajor, sel.Shape); err != nil {
		return nil, err
	}
	return dense.NewSource(f, f.Name(), dense.At(countsBytes, h.Shape), h), nil
}

// looksLong reports whether a file with room for that many int64 starts as if they were ids.
func looksLong(f matio.Input, elements int) bool {
	first := make([]int64, min(elements, 32))
	if dense.ReadFull(f, matrix.Bytes(first), countsBytes) != nil {
		return true
	}
	// Two neighbours side by side make a number beyond any collection's size.
	const mostVectors = 1 << 36
	for _, x := range first {
		if x < -1 || x >= mostVectors {
			return false
		}
	}
	return true
}
