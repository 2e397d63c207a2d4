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

// writeTotals stores the results of the totals, which hold those columns.
func (p *pass) writeTotals(columns program.Span) error {
	var count tally
	count.startClock()
	defer p.counts.take(&count)
	defer count.charge(writing)
	for _, t := range p.plan.Totals {
		if t.Triangle {
			element.Mirror(t.Sums(p.totals).T(), matrix.Rect{Rows: t.Cols, Cols: t.Cols})
		}
		for _, result := range t.Results {
			if err := p.writeResult(t, result, columns, &count); err != nil {
				return err
			}
		}
	}
	p.run.census.add(count.census)
	return nil
}

func (p *pass) writeResult(t *program.Total, result program.Result, columns program.Span, count *tally) error {
	// A fold gives whole columns, while those of a product may be cut.
	all, most := matrix.Dense(result.Term.DType, result.Term.Rows, min(columns.Len, t.Cols), matrix.ColMajor), max(resultElements, result.Term.Rows)
	if result.Term.Fold == nil {
		all.Rows, most = t.Sums(p.totals).Rows, resultElements
	}
	rows, cols := all.Strip(most)
	buffer := matrix.New(all.DType, rows, cols, all.Order)
	for r := range all.Blocks(rows, cols) {
		block := buffer.Sub(matrix.Rect{Rows: r.Rows, Cols: r.Cols})
		if result.Term.Fold != nil {
			foldResult(result.Term, block, t.In(p.totals, r.Col))
		} else {
			matrix.Copy(block, t.Sums(p.totals).Sub(r))
		}
		if err := p.run.write(result.Access, block, r.Shift(0, columns.Start), count); err != nil {
			return err
		}
	}
	return nil
}
