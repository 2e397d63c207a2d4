package arrow

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// convertingBytes is the most stored numbers that are converted at a time.
const convertingBytes = 128 << 10

// converting presents an array of stored numbers as float64.
type converting struct {
	converter *number.Converter
	from      io.ReaderAt
	start     int64
	size      int
	swapped   bool

	buffer []byte
	// refused is set once an integer has been refused, and +Inf stands in its place.
	// That is no error yet: it may lie under a null, or beside the rectangle.
	refused *matrix.RoundingError
}

// ReadAt takes whole elements.
func (c *converting) ReadAt(p []byte, offset int64) (int, error) {
	if c.buffer == nil {
		c.buffer = make([]byte, convertingBytes)
	}
	at := c.start + offset/8*int64(c.size)
	for floats := range slices.Chunk(matrix.Elements[float64](p), convertingBytes/c.size) {
		stored := c.buffer[:len(floats)*c.size]
		if err := dense.ReadFull(c.from, stored, at); err != nil {
			return 0, err
		}
		for i := 0; c.swapped && i < len(stored); i += c.size {
			slices.Reverse(stored[i:][:c.size])
		}
		if refused := c.converter.Convert(floats, stored); refused != nil {
			c.refused = refused
		}
		at += int64(len(stored))
	}
	return len(p), nil
}

// readChecked is readColumn, and fails if dst is left with an integer that was refused.
func (r *reader) readChecked(c *column, at *cursors, dst matrix.View, row, col int) error {
	r.converting.refused = nil
	if err := r.readColumn(c, at, dst, row, col); err != nil || len(r.table.converters) == 0 {
		return err
	}
	if d := r.table.dictionaryOf(c); r.converting.refused == nil && (d == nil || !d.refused.Load()) {
		return nil
	}
	find := firstInf[float64]
	if dst.DType == matrix.Float32 {
		find = firstInf[float32]
	}
	i, j, found := find(dst)
	if !found {
		return nil
	}
	// Reading the element alone shows its digits, unless a dictionary has them.
	r.converting.refused = new(matrix.RoundingError)
	err := r.readColumn(c, at, dst.Sub(matrix.Rect{Row: i, Col: j, Rows: 1, Cols: 1}), row+i, col+j)
	return cmp.Or(err, fmt.Errorf("row %d: %w", r.walk.row+row+i, r.converting.refused))
}

func firstInf[F matrix.Float](v matrix.View) (row, col int, found bool) {
	for i := range v.Lines() {
		if at := slices.Index(matrix.Elements[F](v.Line(i)), F(math.Inf(1))); at >= 0 {
			row, col = v.Place(i*v.LineLen() + at)
			return row, col, true
		}
	}
	return 0, 0, false
}
