package message

import (
	"errors"
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
)

// Tensor is a Tensor message of up to two dimensions. A vector is one row.
type Tensor struct {
	DType            matrix.DType
	Rank, Rows, Cols int
	// RowStride and ColStride are the elements from one row, or column, to the next.
	RowStride, ColStride int
	Offset               int64
}

func readTensor(p *flat.Pages, m envelope) (*Tensor, error) {
	h := m.header
	dtype, shape, strides := elementType(h.Int(0, 1), h.Table(1)), h.Vector(2, 4), h.Vector(3, 8)
	offset, length := h.Pair(4)
	switch {
	case p.Err() != nil || offset < 0 || length < 0 || offset > m.bodyLength || strides.Len != 0 && strides.Len != shape.Len:
		return nil, p.Fail(flat.ErrDamaged)
	case dtype == 0 || dtype == matrix.Bool:
		return nil, errors.New("the tensor's elements are not integers or floats")
	case shape.Len > 2:
		return nil, fmt.Errorf("the tensor has %d dimensions, and a matrix has at most 2: reshape it", shape.Len)
	}

	size := int64(dtype.Size())
	dims, steps := [2]int64{1, 1}, [2]int64{}
	room := (m.bodyLength-offset)/size - 1 // elements after the first
	packed := int64(1)
	for i := shape.Len - 1; i >= 0; i-- {
		dim, step := shape.Table(i).Int(0, 8), packed
		if dim < 0 || dim > MaxElements/max(packed, 1) {
			return nil, p.Fail(flat.ErrDamaged)
		}
		if strides.Len > 0 {
			bytes := strides.Int(i, 0, 8)
			if step = bytes / size; bytes < 0 || bytes%size != 0 {
				return nil, errors.New("the tensor's strides are negative or split its elements; save a contiguous copy")
			}
		}
		if dim > 1 && step > 0 && room >= 0 {
			room -= min(dim-1, room/step+1) * step
		}
		dims[2-shape.Len+i], steps[2-shape.Len+i], packed = dim, step, packed*dim
	}
	if packed > 0 && room < 0 {
		return nil, p.Fail(errors.New("the tensor's size disagrees with its shape"))
	}
	t := &Tensor{
		DType: dtype, Rank: shape.Len, Rows: int(dims[0]), Cols: int(dims[1]),
		RowStride: int(steps[0]), ColStride: int(steps[1]), Offset: m.body + offset,
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	return t, checkEnd(p, m.end(), "tensor")
}
