package pipeline

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// allColumns is wider than any matrix.
const allColumns = math.MaxInt

// resultElements is how many of a total's results are written at a time.
const resultElements = 32 << 10

func stateOf(t *plan.Total, state []byte) []byte { return state[t.State.Start:t.State.End()] }

func sumsOf(t *plan.Total, state []byte) matrix.View {
	return matrix.View{Layout: t.Sums, Data: stateOf(t, state)}
}

func resetTotals(totals plan.Totals, state []byte) {
	for _, t := range totals {
		if t.Fold != nil {
			t.Fold.Reset(stateOf(t, state))
		} else {
			clear(stateOf(t, state))
		}
	}
}

// drain adds part to the pass's totals, and empties it.
func (p *pass) drain(part []byte) {
	for _, t := range p.Totals {
		if t.Fold != nil {
			t.Fold.Drain(stateOf(t, p.totals), stateOf(t, part))
		} else {
			element.Accumulate(sumsOf(t, p.totals), sumsOf(t, part))
			clear(stateOf(t, part))
		}
	}
}

func foldResult(t *term.Term, dst matrix.View, state []byte) {
	if state = state[:dst.Cols*t.Fold.ColumnBytes()]; t.Reduction.Type == op.Locating {
		t.Fold.(fold.Locator).Rows(dst, state)
	} else {
		t.Fold.Result(dst, state)
	}
}

// writeTotals stores the results of the totals, which hold those columns.
func (p *pass) writeTotals(columns plan.Span) error {
	var count tally
	count.startClock()
	defer p.counts.take(&count)
	defer count.charge(writing)
	for _, t := range p.Totals {
		if t.Triangle {
			element.Mirror(sumsOf(t, p.totals), matrix.Rect{Rows: t.Sums.Rows, Cols: t.Sums.Cols})
		}
		for _, result := range t.Results {
			if err := p.writeResult(t, result, columns, &count); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) writeResult(t *plan.Total, result plan.Result, columns plan.Span, count *tally) error {
	all := matrix.Layout{Rows: result.Term.Rows, Cols: min(columns.Len, result.Term.Cols)}
	rows, cols, order := min(all.Rows, max(1, resultElements/all.Cols)), min(all.Cols, resultElements), matrix.RowMajor
	if t.Fold != nil {
		rows, cols, order = all.Rows, min(all.Cols, max(1, resultElements/all.Rows)), matrix.ColMajor
	}
	buffer := matrix.New(result.Term.DType, rows, cols, order)
	for r := range all.Blocks(rows, cols) {
		block := buffer.Sub(matrix.Rect{Rows: r.Rows, Cols: r.Cols})
		if t.Fold != nil {
			foldResult(result.Term, block, stateOf(t, p.totals)[r.Col*t.Fold.ColumnBytes():])
		} else {
			matrix.Copy(block, sumsOf(t, p.totals).Sub(r))
		}
		if err := p.job.write(result.Access, block, r.Shift(0, columns.Start), count); err != nil {
			return err
		}
	}
	return nil
}
