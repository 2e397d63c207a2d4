package pipeline

import (
	"context"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// allColumns is wider than any matrix.
const allColumns = math.MaxInt

func foldResult(t *term.Term, dst matrix.View, state []byte) {
	if state = state[:dst.Cols*t.Fold.ColumnBytes()]; t.Reduction.Type == op.Locating {
		t.Fold.(fold.Locator).Rows(dst, state)
	} else {
		t.Fold.Result(dst, state)
	}
}

// writeTotals stores the results of a state of the totals, which holds those columns.
func (p *pass) writeTotals(state []byte, columns program.Span, counted *census) error {
	writers := make(crew, p.plan.Writers)
	for i := range writers {
		writers[i] = &worker{pass: p}
	}
	for _, t := range p.plan.Totals {
		for _, result := range t.Results {
			if err := writers.writeResult(t, state, result, columns); err != nil {
				return err
			}
		}
	}
	for _, w := range writers {
		counted.add(w.tally.census)
	}
	return nil
}

func (c crew) writeResult(t *program.Total, state []byte, result program.Result, columns program.Span) error {
	// A fold gives whole columns, while those of a product may be cut.
	all, most := matrix.Dense(result.Term.DType, result.Term.Rows, min(columns.Len, t.Cols), matrix.ColMajor), max(budget.ResultElements, result.Term.Rows)
	if result.Term.Fold == nil {
		all.Rows, most = t.Sums(state).Rows, budget.ResultElements
	}
	rows, cols := all.Strip(most)
	blocks, buffers := slices.Collect(all.Blocks(rows, cols)), make([]matrix.View, len(c))
	// A signal waits for the results, since no checkpoint falls among them.
	return c.divide(context.Background(), len(blocks), func(w *worker, seat, n int) error {
		defer w.tally.charge(writing)
		if buffers[seat].Data == nil {
			buffers[seat] = matrix.New(all.DType, rows, cols, all.Order)
		}
		r := blocks[n]
		block := buffers[seat].Sub(matrix.Rect{Rows: r.Rows, Cols: r.Cols})
		if result.Term.Fold != nil {
			foldResult(result.Term, block, t.In(state, r.Col))
		} else {
			if t.Triangle {
				element.Mirror(t.Sums(state).T(), r.T())
			}
			matrix.Copy(block, t.Sums(state).Sub(r))
		}
		return w.pass.run.write(result.Access, block, r.Shift(0, columns.Start), &w.tally)
	})
}
