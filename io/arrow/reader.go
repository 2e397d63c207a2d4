package arrow

import (
	"sort"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// pieceItems is how many offsets or dictionary indices are handled at a time.
const pieceItems = 4096

// reader reads a table for one goroutine. It holds the metadata of one batch.
type reader struct {
	table *tableSource
	walk  walker
	space *body.Workspace
	dense dense.Reader

	converting converting

	cursors  []cursors // one set for all columns, or one for each
	*scratch           // nil until a column is more than plain numbers
}

// scratch is room for decoding lists, nulls, bools and dictionaries.
type scratch struct {
	bits    bitReader
	lookup  lookup
	offsets [pieceItems + 1]int64
	// The masks have a byte for each list or item, 0 for a null.
	listMask [pieceItems]byte
	itemMask [8 * pieceItems]byte
}

// cursors keep a reader's place in each buffer of a column.
type cursors struct {
	items, itemValidity, offsets, listValidity body.Cursor
}

func (t *tableSource) newReader(pages *flat.Pages) *reader {
	sets := 1
	if t.separate {
		sets = len(t.columns)
	}
	walk := walker{batches: &t.batches, index: &t.index, pages: pages}
	return &reader{table: t, walk: walk, space: body.NewWorkspace(t.file, pages, &t.survey), cursors: make([]cursors, sets)}
}

func (r *reader) Close() error {
	r.dense.Release()
	*r = reader{}
	return nil
}

func (r *reader) Read(dst matrix.View, row, col int) error {
	if dst.Empty() {
		return nil
	}
	if r.table.vector {
		dst, row, col = dst.T(), col, row
	}
	for done := 0; done < dst.Rows; {
		err := r.walk.seek(row + done)
		if err != nil {
			return matio.InFile(r.table.file.Name(), err)
		}
		first := row + done - r.walk.row
		count := min(dst.Rows-done, r.walk.batch.Rows-first)
		if err := r.readBatch(rowsOf(dst, done, count), first, col); err != nil {
			return matio.InFile(r.table.file.Name(), err)
		}
		done += count
	}
	return nil
}

// readBatch fills dst from the current batch, whose rows it counts from 0.
func (r *reader) readBatch(dst matrix.View, row, col int) error {
	columns := r.table.columns
	i := sort.Search(len(columns), func(i int) bool { return columns[i].start+columns[i].width > col })
	for done := 0; done < dst.Cols; i++ {
		c := &columns[i]
		first := col + done - c.start
		part := dst.Sub(matrix.Rect{Col: done, Rows: dst.Rows, Cols: min(dst.Cols-done, c.width-first)})
		if part.Empty() {
			continue
		}
		if err := r.readChecked(c, &r.cursors[min(i, len(r.cursors)-1)], part, row, first); err != nil {
			return tabular.InColumn(c.field.Name, err)
		}
		done += part.Cols
	}
	return nil
}

// locate finds a column in the current batch, and makes ready to decode it.
func (r *reader) locate(c *column) (message.Column, error) {
	stored, err := r.walk.batch.Column(c.field)
	if t := c.field.Type; r.scratch == nil && (t.Variable() || t.Index != 0 || t.Bits || stored.Items.Nulls+stored.Lists.Nulls > 0) {
		r.scratch = new(scratch)
	}
	return stored, err
}

func (r *reader) readColumn(c *column, at *cursors, dst matrix.View, row, col int) error {
	if c.field.Type.Untyped() {
		return tabular.Blank(dst)
	}
	stored, err := r.locate(c)
	if err != nil {
		return err
	}
	switch c.field.Type.Kind {
	case message.Scalar:
		return r.readItems(c, at, &stored.Items, dst.T(), row, dst.Rows)
	case message.FixedList:
		if err := r.readItems(c, at, &stored.Items, dst, row*c.width+col, c.width); err != nil {
			return err
		}
		return r.blankNullRows(&at.listValidity, &stored.Lists, dst, row)
	default:
		return r.eachRun(c, at, &stored, row, dst.Rows, func(first, count, item int) error {
			run := rowsOf(dst, first-row, count)
			if item == nullRun {
				return tabular.Blank(run)
			}
			return r.readItems(c, at, &stored.Items, run, item+col, c.width)
		})
	}
}

// readItems fills dst from a column's items, placed as in sequence.matrix.
func (r *reader) readItems(c *column, at *cursors, items *message.Array, dst matrix.View, first, stride int) error {
	t, data := c.field.Type, at.items.On(r.space, items.Data)
	a := r.numbers(t, data)
	if t.Index != 0 {
		if err := r.lookup.prepare(r, c, at, items); err != nil {
			return err
		}
		a = sequence{from: &r.lookup, dtype: r.lookup.entries.DType}
	}
	m := a.matrix(dst, first, stride)

	// A transposing read of long rows would go back and forth, and decode them many times.
	step := dst.Rows
	if items.Data.Codec != body.Plain && dst.Order != m.Order && 64*stride*a.dtype.Size() > dense.BufferBytes {
		step = 1
	}
	for i := 0; i < dst.Rows; i += step {
		if err := r.dense.Read(a.from, m, rowsOf(dst, i, step), i, 0); err != nil {
			return err
		}
	}
	if items.Nulls == 0 || t.Index != 0 {
		return nil
	}
	return r.blankNullItems(at.itemValidity.On(r.space, items.Validity), dst, first, stride)
}
