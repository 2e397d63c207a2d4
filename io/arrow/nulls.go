package arrow

import (
	"bytes"
	"errors"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
)

var errNullInteger = errors.New("it holds nulls, which an integer type cannot")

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

func blank(dst matrix.View) error {
	if !dst.DType.IsFloat() {
		return errNullInteger
	}
	matrix.Fill(dst, math.NaN())
	return nil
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
			if err := blank(rowsOf(dst, done+i, 1)); err != nil {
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
		if err := blankMasked(block, mask.Data); err != nil {
			return err
		}
	}
	return nil
}

// blankMasked sets to NaN each element whose byte in a row-major mask is 0.
func blankMasked(dst matrix.View, mask []byte) error {
	if bytes.IndexByte(mask, 0) < 0 {
		return nil
	}
	switch dst.DType {
	case matrix.Float16:
		setMasked[uint16](dst, mask, 0x7e00)
	case matrix.Float32:
		setMasked(dst, mask, float32(math.NaN()))
	case matrix.Float64:
		setMasked(dst, mask, math.NaN())
	default:
		return errNullInteger
	}
	return nil
}

func setMasked[T matrix.Number](dst matrix.View, mask []byte, value T) {
	elements := matrix.Elements[T](dst.Data)
	rowStep, colStep := dst.Steps()
	for row := range dst.Rows {
		line := mask[row*dst.Cols:][:dst.Cols]
		for col := 0; col < len(line); col++ {
			if line[col] != 0 {
				skip := bytes.IndexByte(line[col:], 0)
				if skip < 0 {
					break
				}
				col += skip
			}
			elements[row*rowStep+col*colStep] = value
		}
	}
}
