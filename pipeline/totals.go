package pipeline

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// allColumns is wider than any matrix.
const allColumns = math.MaxInt

// resultElements is how many of a total's results are written at a time.
const resultElements = 32 << 10

func foldResult(t *term.Term, dst matrix.View, state []byte) {
	if state = state[:dst.Cols*t.Fold.ColumnBytes()]; t.Reduction.Type == op.Locating {
		t.Fold.(fold.Locator).Rows(dst, state)
	} else {
		t.Fold.Result(dst, state)
	}
}

// writeTotals stores the results of a state of the totals, which holds those columns.
func (p *pass) writeTotals(state []byte, columns program.Span, counted *census) error {
	var count tally
	count.startClock()
	defer p.counts.take(&count)
	defer count.charge(writing)
	for _, t := range p.plan.Totals {
		if t.Triangle {
			element.Mirror(t.Sums(state).T(), matrix.Rect{Rows: t.Cols, Cols: t.Cols})
		}
		for _, result := range t.Results {
			if err := p.writeResult(t, state, result, columns, &count); err != nil {
				return err
			}
		}
	}
	counted.add(count.census)
	return nil
}

func (p *pass) writeResult(t *program.Total, state []byte, result program.Result, columns program.Span, count *tally) error {
	// A fold gives whole columns, while those of a product may be cut.
	all, most := matrix.Dense(result.Term.DType, result.Term.Rows, min(columns.Len, t.Cols), matrix.ColMajor), max(resultElements, result.Term.Rows)
	if result.Term.Fold == nil {
		all.Rows, most = t.Sums(state).Rows, resultElements
	}
	rows, cols := all.Strip(most)
	buffer := matrix.New(all.DType, rows, cols, all.Order)
	for r := range all.Blocks(rows, cols) {
		block := buffer.Sub(matrix.Rect{Rows: r.Rows, Cols: r.Cols})
		if result.Term.Fold != nil {
			foldResult(result.Term, block, t.In(state, r.Col))
		} else {
			matrix.Copy(block, t.Sums(state).Sub(r))
		}
		if err := p.run.write(result.Access, block, r.Shift(0, columns.Start), count); err != nil {
			return err
		}
	}
	return nil
}
