package arrow

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// bitReader presents a bitmap as a byte for each bit.
type bitReader struct {
	bitmap *body.Cursor
	packed [pieceItems]byte
}

func (b *bitReader) on(bitmap *body.Cursor) *bitReader {
	b.bitmap = bitmap
	return b
}

func (b *bitReader) ReadAt(p []byte, offset int64) (int, error) {
	for done := 0; done < len(p); {
		bit := offset + int64(done)
		skip := int(bit % 8)
		n := min(len(p)-done, 8*len(b.packed)-skip)
		packed := b.packed[:(skip+n+7)/8]
		if _, err := b.bitmap.ReadAt(packed, bit/8); err != nil {
			return done, err
		}
		unpackBits(p[done:done+n], packed, skip)
		done += n
	}
	return len(p), nil
}

// blankNullRows sets the rows of null lists to NaN.
func (r *reader) blankNullRows(validity *body.Cursor, lists *message.Array, dst matrix.View, row int) error {
	if lists.Nulls == 0 {
		return nil
	}
	for done := 0; done < dst.Rows; done += len(r.listMask) {
		mask := r.listMask[:min(dst.Rows-done, len(r.listMask))]
		if _, err := r.bits.on(validity.On(r.space, lists.Validity)).ReadAt(mask, int64(row+done)); err != nil {
			return err
		}
		for i, valid := range mask {
			if valid != 0 {
				continue
			}
			if err := tabular.Blank(rowsOf(dst, done+i, 1)); err != nil {
				return err
			}
		}
	}
	return nil
}

// blankNullItems sets elements to NaN where their items, placed as in readItems, are null.
func (r *reader) blankNullItems(validity *body.Cursor, dst matrix.View, first, stride int) error {
	bitmap := sequence{dtype: matrix.Uint8}.matrix(dst, first, stride)
	cols := min(dst.Cols, len(r.itemMask))
	for rect := range dst.Blocks(len(r.itemMask)/cols, cols) {
		block := dst.Sub(rect)
		mask := matrix.View{Layout: matrix.Dense(matrix.Uint8, block.Rows, block.Cols, matrix.RowMajor), Data: r.itemMask[:block.Rows*block.Cols]}
		if err := r.dense.Read(r.bits.on(validity), bitmap, mask, rect.Row, rect.Col); err != nil {
			return err
		}
		if err := (tabular.Mask{Bytes: mask.Data, Pitch: block.Cols}).Blank(block); err != nil {
			return err
		}
	}
	return nil
}
