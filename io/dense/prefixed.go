package dense

import (
	"errors"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// NewPrefixedSink presents a row-major m as a sink that also writes the prefix, which
// fills the gap before each row. Neighbouring rows then go to the file in one piece.
func NewPrefixedSink(f matio.File, m Matrix, prefix []byte) matio.Sink {
	bytes := Matrix{Layout: matrix.Dense(matrix.Uint8, m.Rows, m.strideBytes(), matrix.RowMajor), Offset: m.Offset - int64(len(prefix))}
	return prefixedSink{NewSink(f, bytes), m.DType, prefix}
}

type prefixedSink struct {
	bytes  matio.Sink
	dtype  matrix.DType
	prefix []byte
}

// span is the bytes of a rectangle, with the prefixes if it starts its rows.
func (s prefixedSink) span(r matrix.Rect) matrix.Rect {
	start, end := len(s.prefix)+r.Col*s.dtype.Size(), len(s.prefix)+(r.Col+r.Cols)*s.dtype.Size()
	if r.Col == 0 {
		start = 0
	}
	return matrix.Rect{Row: r.Row, Col: start, Rows: r.Rows, Cols: end - start}
}

func (s prefixedSink) Settle(r matrix.Rect) { s.bytes.Settle(s.span(r)) }

func (s prefixedSink) Write(src matrix.View, row, col int) error {
	if src.Empty() {
		return nil
	}
	buffer, size := spare.take(), s.dtype.Size()
	defer spare.give(buffer)
	cols := min(src.Cols, (BufferBytes-len(s.prefix))/size)
	for r := range src.Blocks(BufferBytes/(len(s.prefix)+cols*size), cols) {
		span := s.span(matrix.Rect{Row: row + r.Row, Col: col + r.Col, Rows: r.Rows, Cols: r.Cols})
		bytes, gap := matrix.View{Layout: matrix.Dense(matrix.Uint8, span.Rows, span.Cols, matrix.RowMajor), Data: buffer}, span.Cols-r.Cols*size
		for i := range bytes.Rows {
			copy(bytes.Line(i), s.prefix[:gap])
		}
		elements := matrix.View{Layout: matrix.Dense(s.dtype, r.Rows, r.Cols, matrix.RowMajor), Data: buffer[gap:]}
		elements.Stride = span.Cols / size
		err := matrix.CopyExact(elements, src.Sub(r))
		if misfit, ok := errors.AsType[*matrix.RangeError](err); ok {
			misfit.Row, misfit.Col = misfit.Row+row+r.Row, misfit.Col+col+r.Col
		} else if err == nil {
			err = s.bytes.Write(bytes, span.Row, span.Col)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
