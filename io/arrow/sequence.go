package arrow

import (
	"io"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

// sequence is a way to read a stretch of stored numbers as the elements of a matrix.
type sequence struct {
	from    io.ReaderAt
	start   int64
	dtype   matrix.DType
	swapped bool
}

// numbers presents the buffer that a cursor is on, which has numbers of type t.
func (r *reader) numbers(t *message.Type, data *body.Cursor) sequence {
	a := sequence{dtype: t.Number.DType(), swapped: r.table.bigEndian}
	if a.from, a.start = data.Direct(); t.Bits {
		a.from, a.start = r.bits.on(data), 0
	}
	if converter := r.table.converters[t.Number]; converter != nil {
		c := &r.converting
		c.converter, c.from, c.start, c.size, c.swapped = converter, a.from, a.start, t.Number.Size(), a.swapped
		return sequence{from: c, dtype: matrix.Float64}
	}
	return a
}

// matrix places dst's elements in the sequence: its element (i, j) is number first + i*stride + j.
func (a sequence) matrix(dst matrix.View, first, stride int) dense.Matrix {
	return dense.Matrix{
		Layout: matrix.Layout{DType: a.dtype, Rows: dst.Rows, Cols: dst.Cols, Order: matrix.RowMajor, Stride: stride},
		Offset: a.start + int64(first)*int64(a.dtype.Size()), BigEndian: a.swapped,
	}
}

// readRow fills dst, one row, with the numbers from the first on.
func (a sequence) readRow(d *dense.Reader, dst matrix.View, first int) error {
	return d.Read(a.from, a.matrix(dst, first, dst.Cols), dst, 0, 0)
}

// integers is a view of s as one row.
func integers(s []int64) matrix.View {
	return matrix.View{Layout: matrix.Dense(matrix.Int64, 1, len(s), matrix.RowMajor), Data: matrix.Bytes(s)}
}
