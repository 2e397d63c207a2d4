package tabular

import (
	"bytes"
	"errors"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// ErrNullInteger means that a null was to be read into a view of integers.
var ErrNullInteger = errors.New("it holds nulls, which an integer type cannot")

// Blank sets every element to NaN.
func Blank(dst matrix.View) error {
	if !dst.DType.IsFloat() {
		return ErrNullInteger
	}
	matrix.Fill(dst, math.NaN())
	return nil
}

// Mask has a byte for each element of a view, with rows Pitch apart. It is Null for a null.
type Mask struct {
	Bytes []byte
	Pitch int
	Null  byte
}

// Blank sets the null elements of dst to NaN.
func (m Mask) Blank(dst matrix.View) error {
	switch dst.DType {
	case matrix.Float16:
		setMasked[uint16](dst, m, 0x7e00)
	case matrix.Float32:
		setMasked(dst, m, float32(math.NaN()))
	case matrix.Float64:
		setMasked(dst, m, math.NaN())
	default:
		for row := range dst.Rows {
			if bytes.IndexByte(m.Bytes[row*m.Pitch:][:dst.Cols], m.Null) >= 0 {
				return ErrNullInteger
			}
		}
	}
	return nil
}

func setMasked[T matrix.Number](dst matrix.View, m Mask, value T) {
	if bytes.IndexByte(m.Bytes, m.Null) < 0 {
		return
	}
	elements := matrix.Elements[T](dst.Data)
	rowStep, colStep := dst.Steps()
	for row := range dst.Rows {
		line := m.Bytes[row*m.Pitch:][:dst.Cols]
		for col := 0; col < len(line); col++ {
			if line[col] != m.Null {
				skip := bytes.IndexByte(line[col:], m.Null)
				if skip < 0 {
					break
				}
				col += skip
			}
			elements[row*rowStep+col*colStep] = value
		}
	}
}
