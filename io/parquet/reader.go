package parquet

import (
	"fmt"
	"math"
	"sort"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/leaf"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

const (
	// pieceBytes is the most stored numbers that are read at a time.
	pieceBytes = dense.BufferBytes
	// convertedItems is the most that pass through a converter at a time.
	convertedItems = 8 << 10
	// gapBytes is the longest gap between rows that is cheaper to read through than to skip.
	gapBytes = 4 << 10
	// readerBytes has a piece, which of it are null, and the converted numbers.
	readerBytes = 2*pieceBytes + 8*convertedItems
)

// reader reads a source for one goroutine.
type reader struct {
	source  *source
	space   *leaf.Workspace
	cursors []leaf.Cursor // one for all columns, or one for each

	cells  table.Cells // lends its Data out
	stored []byte
	floats []float64
}

func (s *source) NewReader() matio.Reader {
	cursors := 1
	if s.separate {
		cursors = len(s.columns)
	}
	return &reader{source: s, space: leaf.NewWorkspace(s.file), cursors: make([]leaf.Cursor, cursors)}
}

func (r *reader) Close() error {
	*r = reader{}
	return nil
}

func (r *reader) Read(dst matrix.View, row, col int) error {
	if dst.Empty() {
		return nil
	}
	if r.source.vector {
		dst, row, col = dst.T(), col, row
	}
	columns := r.source.columns
	i := sort.Search(len(columns), func(i int) bool { return columns[i].start+columns[i].width > col })
	for done := 0; done < dst.Cols; i++ {
		c := &columns[i]
		first := col + done - c.start
		part := dst.Sub(matrix.Rect{Col: done, Rows: dst.Rows, Cols: min(dst.Cols-done, c.width-first)})
		var err error
		switch {
		case part.Empty():
		case c.leaf == nil:
			err = tabular.Blank(part)
		default:
			err = r.readColumn(c, &r.cursors[min(i, len(r.cursors)-1)], part, row*c.width+first)
		}
		if err != nil {
			return matio.InFile(r.source.file.Name(), tabular.InColumn(c.field.Name, err))
		}
		done += part.Cols
	}
	return nil
}

// readColumn fills dst, whose element (i, j) is the column's element first + i*width + j.
func (r *reader) readColumn(c *column, at *leaf.Cursor, dst matrix.View, first int) error {
	pitch, size, converter := c.width, c.number.Size(), r.source.converters[c.number]
	if pitch == 1 {
		dst, pitch = dst.T(), dst.Rows
	}
	dst, _ = dst.InOrder(matrix.RowMajor)
	if dst.Order == matrix.RowMajor && dst.Cols == pitch && dst.Contiguous() {
		dst, pitch = dst.Flat(), dst.Rows*dst.Cols
	}
	room, gap := pieceBytes/size, pitch-dst.Cols
	if converter != nil {
		room = convertedItems
	}
	// A converter would refuse numbers in the gaps too.
	rows := 1
	if gap == 0 || converter == nil && gap*size <= gapBytes {
		rows = max(1, room/pitch)
	}
	for rect := range dst.Blocks(rows, room) {
		block, element, count := dst.Sub(rect), first+rect.Row*pitch+rect.Col, (rect.Rows-1)*pitch+rect.Cols
		verbatim := converter == nil && block.DType == c.number.DType() && block.Order == matrix.RowMajor && rect.Rows == 1
		if r.cells.Reset(); verbatim {
			r.cells.Data = block.Data[: 0 : count*size]
		} else {
			r.cells.Data = r.buffer()
		}
		if _, err := at.Read(r.space, c.leaf, &r.cells, element, count, math.MaxInt); err != nil {
			return err
		}
		if !verbatim {
			if refused := r.convert(block, c.number, converter, pitch); refused != nil {
				return fmt.Errorf("row %d: %w", (element+refused.Col)/c.width, refused)
			}
		}
		if nulls := r.cells.Null; len(nulls) > 0 {
			mask := tabular.Mask{Bytes: unsafe.Slice((*byte)(unsafe.Pointer(&nulls[0])), len(nulls)), Pitch: pitch, Null: 1}
			if err := mask.Blank(block); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) buffer() []byte {
	if r.stored == nil {
		r.stored = make([]byte, 0, pieceBytes)
	}
	return r.stored
}

// convert fills dst from the cells, in which rows lie that far apart.
func (r *reader) convert(dst matrix.View, t number.Type, converter *number.Converter, pitch int) *matrix.RoundingError {
	from := matrix.View{Layout: matrix.Layout{DType: t.DType(), Rows: dst.Rows, Cols: dst.Cols, Order: matrix.RowMajor, Stride: pitch}, Data: r.cells.Data}
	if converter != nil {
		if r.floats == nil {
			r.floats = make([]float64, convertedItems)
		}
		floats := r.floats[:dst.Rows*dst.Cols]
		if refused := converter.Convert(floats, r.cells.Data); refused != nil {
			return refused
		}
		from.DType, from.Data = matrix.Float64, matrix.Bytes(floats)
	}
	matrix.Copy(dst, from)
	return nil
}
