package vectors

import (
	"encoding/binary"
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

const (
	// prefixBytes hold a row's length.
	prefixBytes = 4
	// longRowBytes is the length from which a row is not read whole just to see its prefix.
	longRowBytes = 16 << 10
)

// prefixed is a file in which each row starts with its length.
type prefixed struct {
	file   matio.Input
	header matio.Header
	stored dense.Matrix // steps over the prefixes
}

// openPrefixed checks the first and the last row, and completes h. The others are checked as they are read.
func openPrefixed(f matio.Input, h matio.Header, _ matio.Selection) (matio.Source, error) {
	var first [1]int32
	if err := dense.ReadFull(f, matrix.Bytes(first[:]), 0); err != nil {
		return nil, err
	}
	if h.Cols = int(first[0]); h.Cols <= 0 {
		return nil, fmt.Errorf("its first row claims %d elements, so it is not what its extension says", h.Cols)
	}
	rowBytes := prefixBytes + int64(h.Cols*h.DType.Size())
	if f.Size()%rowBytes != 0 {
		return nil, fmt.Errorf("its %d bytes are not whole rows of %d %s, as the first is: it is cut short, or its rows differ in length", f.Size(), h.Cols, h.DType)
	}
	h.Rows, h.ReaderBytes = int(f.Size()/rowBytes), dense.BufferBytes
	p := &prefixed{file: f, header: h, stored: dense.At(prefixBytes, h.Shape)}
	p.stored.Stride = int(rowBytes) / h.DType.Size()
	if err := p.fetchAndCheck(h.Rows - 1); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *prefixed) Header() matio.Header    { return p.header }
func (p *prefixed) NewReader() matio.Reader { return &prefixedReader{source: p} }
func (p *prefixed) Close() error            { return nil }
func (p *prefixed) rowBytes() int           { return p.stored.Stride * p.stored.DType.Size() }

func (p *prefixed) check(row int, prefix []byte) error {
	if length := int32(binary.LittleEndian.Uint32(prefix)); int(length) != p.header.Cols {
		return fmt.Errorf("row %d claims %d elements, and the first has %d: the rows up to there differ in length, or the file is damaged", row, length, p.header.Cols)
	}
	return nil
}

func (p *prefixed) fetchAndCheck(row int) error {
	var prefix [prefixBytes]byte
	if err := dense.ReadFull(p.file, prefix[:], int64(row*p.rowBytes())); err != nil {
		return err
	}
	return p.check(row, prefix[:])
}

type prefixedReader struct {
	source *prefixed
	dense  dense.Reader // for long rows
	buffer []byte       // for short ones
}

func (r *prefixedReader) Read(dst matrix.View, row, col int) error {
	if dst.Empty() {
		return nil
	}
	if r.source.rowBytes() >= longRowBytes {
		return matio.InFile(r.source.file.Name(), r.readLong(dst, row, col))
	}
	return matio.InFile(r.source.file.Name(), r.readShort(dst, row, col))
}

func (r *prefixedReader) readLong(dst matrix.View, row, col int) error {
	for i := range dst.Rows {
		if err := r.source.fetchAndCheck(row + i); err != nil {
			return err
		}
	}
	return r.dense.Read(r.source.file, r.source.stored, dst, row, col)
}

func (r *prefixedReader) readShort(dst matrix.View, row, col int) error {
	p, rowBytes := r.source, r.source.rowBytes()
	if r.buffer == nil {
		r.buffer = make([]byte, min(dense.BufferBytes, p.file.Size()))
	}
	for rect := range dst.Blocks(len(r.buffer)/rowBytes, dst.Cols) {
		first, rows := row+rect.Row, r.buffer[:rect.Rows*rowBytes]
		if err := dense.ReadFull(p.file, rows, int64(first*rowBytes)); err != nil {
			return err
		}
		for i := range rect.Rows {
			if err := p.check(first+i, rows[i*rowBytes:]); err != nil {
				return err
			}
		}
		block := matrix.View{Layout: p.stored.Layout, Data: rows[prefixBytes:]}
		matrix.Copy(dst.Sub(rect), block.Sub(matrix.Rect{Col: col, Rows: rect.Rows, Cols: rect.Cols}))
	}
	return nil
}

func (r *prefixedReader) Close() error {
	r.dense.Release()
	r.buffer = nil
	return nil
}
