package csv

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/survey"
)

// blockElements are parsed at a time on their way to another type or order.
const blockElements = 8 << 10

// reader parses rows.
type reader struct {
	source  *source
	scanner numeral.Scanner
	rows    *survey.Rows
	// runs are for cols of the matrix's columns, from col.
	runs      []run
	col, cols int
	block     []float64
}

// parsingBytes is the memory of a reader beside its rows.
func (s *source) parsingBytes() int64 {
	return 8*int64(max(blockElements, len(s.used))) + 2*runBytes*int64(countRuns(s.used)+len(s.watched))
}

func (r *reader) Close() error {
	r.rows, r.runs, r.cols, r.block = nil, nil, 0, nil
	return nil
}

func (r *reader) Read(dst matrix.View, row, col int) error {
	if dst.Empty() {
		return nil
	}
	return matio.InFile(r.source.file.Name(), r.read(dst, row, col))
}

func (r *reader) read(dst matrix.View, row, col int) error {
	s := r.source
	if r.rows == nil {
		r.rows = s.table.NewRows(s.file)
	}
	if r.col != col || r.cols != dst.Cols {
		r.runs, r.col, r.cols = s.runs(r.runs, col, dst.Cols), col, dst.Cols
	}
	if err := r.rows.Seek(row); err != nil {
		return err
	}
	if dst.DType == matrix.Float64 && dst.Order == matrix.RowMajor {
		return r.fill(dst)
	}
	if r.block == nil {
		r.block = make([]float64, max(blockElements, len(s.used)))
	}
	for rect := range dst.Blocks(len(r.block)/dst.Cols, dst.Cols) {
		block := matrix.View{Layout: matrix.Dense(matrix.Float64, rect.Rows, rect.Cols, matrix.RowMajor), Data: matrix.Bytes(r.block)}
		if err := r.fill(block); err != nil {
			return err
		}
		matrix.Copy(dst.Sub(rect), block)
	}
	return nil
}

// fill parses the next rows into float64 in row-major order.
func (r *reader) fill(dst matrix.View) error {
	elements := matrix.Elements[float64](dst.Data)
	for i := range dst.Rows {
		values := elements[i*dst.Stride:][:dst.Cols]
		text, number, err := r.rows.Next()
		switch {
		case err != nil:
		case text == nil:
			matrix.Fill(dst.Sub(matrix.Rect{Row: i, Rows: 1, Cols: dst.Cols}), math.NaN())
		default:
			err = r.parse(values, text, number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parse reads one row. It counts all the cells, as one too many would shift the others.
func (r *reader) parse(values []float64, text []byte, number int) error {
	t, marker := r.source.table, r.source.rules.Missing
	column, at := 0, 0 // of the next cell
	for _, run := range r.runs {
		if run.column < column {
			column, at = 0, 0
		}
		for ; column < run.column && at <= len(text); column++ {
			_, at = t.Syntax.Cell(text, at)
		}
		for end := run.column + run.count; column < end; column++ {
			to := run.to + column - run.column
			if run.to != watch {
				var n int
				if n, at = r.scanner.Scan(values[to:run.to+run.count], text, at); marker != nil {
					mark(values[to:to+n], marker)
				}
				if column, to = column+n, to+n; column == end {
					break
				}
			}
			if at > len(text) {
				return t.ErrCells(text, number)
			}
			cell, next := t.Syntax.Cell(text, at)
			var err error
			if at = next; run.to == watch {
				err = r.source.checkWatched(cell.Text, column, number)
			} else {
				values[to], err = r.source.value(cell.Text, column, number)
			}
			if err != nil && t.Syntax.Count(text, 0) != t.Cells {
				return t.ErrCells(text, number)
			} else if err != nil {
				return err
			}
		}
	}
	if at <= len(text) {
		column += t.Syntax.Count(text, at)
	}
	if column != t.Cells {
		return t.ErrCells(text, number)
	}
	return nil
}
