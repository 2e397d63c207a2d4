package dense

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// ArrayShape is the matrix in which a file keeps an array of any dimensions. It is the
// wanted one, which may be nil, if the elements lie in C order. Otherwise it has the array's
// first dimension and all the others, and whoever opened the file has yet to reshape it.
func ArrayShape(t matrix.DType, stored matio.Dimensions, order matrix.Order, wanted matio.Dimensions) (matio.Shape, error) {
	elements, err := stored.Elements()
	if err != nil {
		return matio.Shape{}, err
	}
	if len(stored) > 2 {
		rest, _ := stored[1:].Elements() // they are fewer
		if wanted == nil {
			return matio.Shape{}, fmt.Errorf("the array has %d dimensions, shape %.200s, and a matrix has at most 2. To flatten all but the first, add to the input:\n  shape: [-1, %d]",
				len(stored), stored, max(rest, 1))
		}
		stored = matio.Dimensions{stored[0], rest}
	}
	if wanted != nil && order == matrix.RowMajor {
		if stored, err = wanted.Fit(elements); err != nil {
			return matio.Shape{}, err
		}
	}
	return stored.Shape(t, order), nil
}

// At places a matrix with no gaps at an offset.
func At(offset int64, s matio.Shape) Matrix {
	return Matrix{Layout: matrix.Dense(s.DType, s.Rows, s.Cols, s.Order), Offset: offset}
}
