package shards

import (
	"errors"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

const (
	// reshapeItems pass through a reshaper at a time.
	reshapeItems = 64 << 10
	// shortRowItems are cheaper to read than to skip with another request.
	shortRowItems = 1 << 10
)

// reshaped has the elements of a source in C order, with other dimensions.
type reshaped struct {
	matio.Source
	header     matio.Header
	storedCols int
}

// reshape gives a file's source the wanted dimensions, unless those are nil or its format has done so.
func reshape(source matio.Source, wanted matio.Dimensions, path string) (matio.Source, error) {
	own := source.Header()
	if wanted == nil {
		return source, nil
	}
	fitted, err := wanted.Fit(own.Rows * own.Cols)
	if err != nil {
		return nil, errors.Join(matio.InFile(path, err), source.Close())
	}
	if slices.Equal(fitted, own.Dimensions()) {
		return source, nil
	}
	h := own
	h.Shape, h.ReaderBytes = fitted.Shape(own.DType, matrix.RowMajor), own.ReaderBytes+8*reshapeItems
	h.ColumnNames, h.ListWidths, h.RowLabels, h.ColLabels, h.ChunkStarts = nil, nil, 0, 0, nil
	for _, start := range own.ChunkStarts {
		if row := (start*own.Cols + h.Cols - 1) / max(h.Cols, 1); row < h.Rows {
			h.ChunkStarts = append(h.ChunkStarts, row)
		}
	}
	h.ChunkStarts = slices.Compact(h.ChunkStarts)
	h.SourceBytes += 8 * int64(cap(h.ChunkStarts))
	return &reshaped{Source: source, header: h, storedCols: own.Cols}, nil
}

func (s *reshaped) Header() matio.Header { return s.header }

func (s *reshaped) NewReader() matio.Reader {
	return &reshaper{Reader: s.Source.NewReader(), cols: s.header.Cols, storedCols: s.storedCols}
}

type reshaper struct {
	matio.Reader
	cols, storedCols int
	buffer           []byte
}

func (r *reshaper) Read(dst matrix.View, row, col int) error {
	if dst.Empty() {
		return nil
	}
	if dst.Cols == r.cols && dst.Order == matrix.RowMajor && dst.Contiguous() {
		return r.readStretch(dst.Flat(), row*r.cols)
	}
	if r.buffer == nil {
		r.buffer = make([]byte, 8*reshapeItems)
	}
	rows := 1 // at a time, with the gaps between them
	if r.cols-dst.Cols <= shortRowItems {
		rows = max(1, reshapeItems/r.cols)
	}
	for rect := range dst.Blocks(rows, reshapeItems) {
		block := matrix.View{Layout: matrix.Layout{DType: dst.DType, Rows: rect.Rows, Cols: rect.Cols, Stride: r.cols}, Data: r.buffer}
		stretch := matrix.View{Layout: matrix.Dense(dst.DType, 1, block.Span()/dst.DType.Size(), matrix.RowMajor), Data: r.buffer}
		if err := r.readStretch(stretch, (row+rect.Row)*r.cols+col+rect.Col); err != nil {
			return err
		}
		matrix.Copy(dst.Sub(rect), block)
	}
	return nil
}

// readStretch fills one row with the elements from the first on: the end of a stored row, whole ones, and the start of one.
func (r *reshaper) readStretch(dst matrix.View, first int) error {
	for done := 0; done < dst.Cols; {
		row, col, left := (first+done)/r.storedCols, (first+done)%r.storedCols, dst.Cols-done
		part := matrix.Dense(dst.DType, 1, min(left, r.storedCols-col), matrix.RowMajor)
		if part.Cols == r.storedCols {
			part.Rows = left / r.storedCols
		}
		if err := r.Reader.Read(matrix.View{Layout: part, Data: dst.Data[done*dst.DType.Size():][:part.Span()]}, row, col); err != nil {
			return err
		}
		done += part.Rows * part.Cols
	}
	return nil
}

// lengthened is a source that claims more rows, or a longer vector, than it can give.
type lengthened struct {
	matio.Source
	header matio.Header
}

func (s *lengthened) Header() matio.Header { return s.header }

func lengthen(source matio.Source, by int) matio.Source {
	if by == 0 {
		return source
	}
	h := source.Header()
	if h.Rank == 1 {
		h.Cols += by
	} else {
		h.Rows += by
	}
	return &lengthened{source, h}
}
