package npy

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// inCOrder presents a Fortran-order array of three or more dimensions as the matrix that
// flattens all but the first in C order. That has the stored matrix's columns, in another order.
func (a array) inCOrder(stored matio.Source) matio.Source {
	if len(a.dimensions) < 3 || a.stored.Order == matrix.RowMajor {
		return stored
	}
	return &permuted{Source: stored, lengths: a.dimensions[1:]}
}

type permuted struct {
	matio.Source
	lengths matio.Dimensions // that make up a row
}

func (p *permuted) NewReader() matio.Reader {
	return &permutedReader{Reader: p.Source.NewReader(), lengths: p.lengths, cols: p.Header().Cols}
}

type permutedReader struct {
	matio.Reader
	lengths matio.Dimensions
	cols    int
}

// Read goes through the columns as they are stored, since a deflated member is only read forwards.
func (r *permutedReader) Read(dst matrix.View, row, col int) error {
	for stored := 0; stored < r.cols && !dst.Empty(); stored++ {
		place, rest := 0, stored
		for _, length := range r.lengths {
			place, rest = place*length+rest%length, rest/length
		}
		if place < col || place >= col+dst.Cols {
			continue
		}
		if err := r.Reader.Read(dst.Sub(matrix.Rect{Col: place - col, Rows: dst.Rows, Cols: 1}), row, stored); err != nil {
			return err
		}
	}
	return nil
}
