package arrow

import (
	"errors"
	"iter"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/frame"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

// batching divides an output's table into batches, each a plain matrix.
type batching struct {
	dtype      matrix.DType
	rows, cols int
	order      matrix.Order
	batchRows  int
	// vector is set when the table's one column is the output's one row.
	vector bool
	// The first batch's elements are at firstBody, and each further one's pitch bytes later.
	firstBody, pitch int64
}

type sink struct {
	batching
	file    matio.File
	settler *dense.Settler
}

// pieces yields the part of r that lies in each batch: its place in the table, and in the file.
func (s *sink) pieces(r matrix.Rect) iter.Seq2[matrix.Rect, dense.Matrix] {
	return func(yield func(matrix.Rect, dense.Matrix) bool) {
		for end := r.Row + r.Rows; r.Row < end; r.Row += r.Rows {
			batch := r.Row / s.batchRows
			first := batch * s.batchRows
			m := dense.Matrix{Layout: matrix.Dense(s.dtype, min(s.batchRows, s.rows-first), s.cols, s.order), Offset: s.firstBody + int64(batch)*s.pitch}
			if s.order == matrix.ColMajor { // each column is a buffer
				m.Stride = round.Up(m.Stride*s.dtype.Size(), frame.Alignment) / s.dtype.Size()
			}
			r.Rows = min(end, first+m.Rows) - r.Row
			if !yield(r, m.Sub(r.Shift(-first, 0))) {
				return
			}
		}
	}
}

func (s *sink) Write(src matrix.View, row, col int) error {
	if s.vector {
		src, row, col = src.T(), col, row
	}
	for part, stored := range s.pieces(matrix.Rect{Row: row, Col: col, Rows: src.Rows, Cols: src.Cols}) {
		err := dense.Write(s.file, stored, src.Sub(part.Shift(-row, -col)), 0, 0)
		if misfit, ok := errors.AsType[*matrix.RangeError](err); ok {
			misfit.Row, misfit.Col = misfit.Row+part.Row, misfit.Col+part.Col
			if s.vector {
				misfit.Row, misfit.Col = misfit.Col, misfit.Row
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) Settle(r matrix.Rect) {
	if s.vector {
		r = r.T()
	}
	for _, stored := range s.pieces(r) {
		s.settler.Settle(stored)
	}
}
