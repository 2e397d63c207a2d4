package arrow

import (
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// nullRun stands for the first item of a stretch of null or empty lists, which have none.
const nullRun = -1

// eachRun checks count variable lists from a row of the current batch on, and
// divides them into runs that are all null or empty, or all packed end to end.
// The first list with items sets an unknown width.
func (r *reader) eachRun(c *column, at *cursors, stored *message.Column, row, count int, visit func(row, count, item int) error) error {
	runRow, runItem := row, nullRun
	for end := row + count; row < end; {
		n := min(end-row, pieceItems)
		offsets, valid := r.offsets[:n+1], []byte(nil)
		if err := r.readOffsets(c, at.offsets.On(r.space, stored.Lists.Data), offsets, row); err != nil {
			return err
		}
		if stored.Lists.Nulls > 0 {
			valid = r.listMask[:n]
			if _, err := r.bits.on(at.listValidity.On(r.space, stored.Lists.Validity)).ReadAt(valid, int64(row)); err != nil {
				return err
			}
		}
		// In the usual case the first list speaks for the rest.
		distinct := n
		if valid == nil && evenlySpaced(offsets) && offsets[n] <= int64(stored.Items.Len) {
			distinct = 1
		}
		for i := range distinct {
			item := nullRun
			if valid == nil || valid[i] != 0 {
				item = int(offsets[i])
				next := int(offsets[i+1])
				if item < 0 || next < item || next > stored.Items.Len {
					return fmt.Errorf("%w: a list lies outside its batch", flat.ErrDamaged)
				}
				switch length := next - item; {
				case length == 0:
					item = nullRun
				case c.width == tabular.UnknownWidth:
					c.width = length
				case length != c.width:
					return &tabular.RaggedError{Column: c.field.Name, Row: r.walk.row + row + i, Length: length, Width: c.width}
				}
			}
			// Lists that follow one another share an offset, so only those without items end a run.
			if (item == nullRun) != (runItem == nullRun) {
				if row+i > runRow {
					if err := visit(runRow, row+i-runRow, runItem); err != nil {
						return err
					}
				}
				runRow, runItem = row+i, item
			}
		}
		row += n
	}
	return visit(runRow, row-runRow, runItem)
}

// readOffsets widens 32-bit offsets in place, which is faster than a general conversion.
func (r *reader) readOffsets(c *column, from *body.Cursor, offsets []int64, first int) error {
	stored := integers(offsets)
	stored.DType = c.field.Type.OffsetType()
	a := sequence{from: from, dtype: stored.DType, swapped: r.table.bigEndian}
	if err := a.readRow(&r.dense, stored, first); err != nil || stored.DType == matrix.Int64 {
		return err
	}
	for i, offset := range slices.Backward(matrix.Elements[int32](stored.Data)[:len(offsets)]) {
		offsets[i] = int64(offset)
	}
	return nil
}

// evenlySpaced reports whether two or more offsets rise by the same step each time.
func evenlySpaced(offsets []int64) bool {
	step, last := offsets[1]-offsets[0], offsets[0]
	for _, offset := range offsets[1:] {
		if offset-last != step || offset < last {
			return false
		}
		last = offset
	}
	return true
}
