package matio

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// MaxElements is far more than any disk holds, and keeps a file's size within 64 bits.
const MaxElements = 1 << 59

// Dimensions is an array's lengths, as in NumPy's shape.
type Dimensions []int

// Free is a length that follows from the others and the number of elements.
const Free = -1

// String writes the dimensions as Python does.
func (d Dimensions) String() string {
	parts := make([]string, len(d))
	for i, n := range d {
		parts[i] = strconv.Itoa(n)
	}
	if len(parts) == 1 {
		return "(" + parts[0] + ",)"
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Elements is the product of the lengths. It fails for a negative one, and above MaxElements.
func (d Dimensions) Elements() (int, error) {
	product := 1
	for _, n := range d {
		if n < 0 || product > MaxElements/max(n, 1) {
			return 0, fmt.Errorf("the shape %.200s is too large for any file", d)
		}
		product *= max(n, 1)
	}
	if slices.Contains(d, 0) {
		return 0, nil
	}
	return product, nil
}

// Fit gives dimensions of that many elements, as numpy.reshape does. Their lengths are positive, but for one Free.
func (d Dimensions) Fit(elements int) (Dimensions, error) {
	fitted, free := slices.Clone(d), slices.Index(d, Free)
	if free >= 0 {
		fitted[free] = 1
	}
	known, err := fitted.Elements()
	switch {
	case err != nil:
		return nil, err
	case free < 0 && known != elements:
		return nil, fmt.Errorf("it has %d elements, and the shape %s takes %d", elements, d, known)
	case elements%known != 0:
		return nil, fmt.Errorf("it has %d elements, and the shape %s takes a multiple of %d", elements, d, known)
	case free >= 0:
		fitted[free] = elements / known
	}
	return fitted, nil
}

// Shape is that of an array with at most two dimensions.
func (d Dimensions) Shape(t matrix.DType, order matrix.Order) Shape {
	both := slices.Concat([]int{1, 1}, d)[len(d):]
	if len(d) < 2 {
		order = matrix.RowMajor
	}
	return Shape{Rows: both[0], Cols: both[1], Rank: len(d), DType: t, Order: order}
}

// Dimensions undoes Dimensions.Shape.
func (s Shape) Dimensions() Dimensions { return Dimensions{s.Rows, s.Cols}[2-s.Rank:] }
