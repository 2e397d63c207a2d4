package pipeline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/helpers"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// These serve the passes that keep no tile of C, in which each finisher multiplies a piece that
// fits its cache and deals with that at once.

// eachStep calls do for each step as its factors are loaded. A step is a whole unit.
func (f *feeding) eachStep(ctx context.Context, do func(context.Context, tiles.Step) error) error {
	for {
		step, open, err := receive(ctx, f.loaded)
		if err != nil || !open {
			return err
		}
		// The totals hold part of a unit nearly all the time, so stopping at once would
		// leave nothing to save.
		f.pass.torn = true
		f.openUnit(step)
		if err := do(context.WithoutCancel(ctx), step); err != nil {
			return err
		}
		f.pass.counts.take(&tally{flops: int64(step.Flops()), progress: step.Flops() / f.feed.Flops()})
		f.queued <- struct{}{}
		if err := f.closeUnit(ctx, step); err != nil {
			return err
		}
	}
}

// twinned reports whether a step's elements also stand for those across the diagonal.
func (f *feeding) twinned(step tiles.Step) bool { return f.feed.Triangle && !step.Diagonal }

// piece is a rectangle of a tile.
type piece struct {
	matrix.Rect
	// opensStint is set for the first piece of a stint, and the others if no stint has yet had its columns, or its rows.
	opensStint, newCols, newRows bool
}

// inPieces calls do for each piece of a tile. A finisher takes a stint at a time: some columns, down
// all their rows or, if they are twinned, some of them. Twinned pieces add to the totals of their
// rows as well as of their columns. So stints take turns at both, and timing decides nothing.
func (f *feeding) inPieces(ctx context.Context, step tiles.Step, size program.Piece, do func(w *worker, seat int, p piece) error) error {
	rows, cols := step.Tile.Rows, step.Tile.Cols
	down, across := f.order(round.DivUp(rows, size.Rows)), f.order(round.DivUp(cols, size.Cols))
	layers := 1
	if f.twinned(step) { // with twice as many as finishers, a quick one can overtake a slow one
		layers = min(len(down), 2*len(f.finishers))
	}
	stints, progress := rota(len(across), layers), make([]helpers.Progress, len(across))
	return f.finishers.divideUntil(ctx, len(stints), func(ctx context.Context, w *worker, seat, n int) error {
		defer w.tally.charge(computing)
		s := stints[n]
		err := progress[s.column].Await(ctx, s.number)
		if err == nil && f.twinned(step) {
			err = progress[s.follows.column].Await(ctx, s.follows.stints)
		}
		first, end := s.layer*len(down)/layers, (s.layer+1)*len(down)/layers
		for i := first; i < end && err == nil; i++ {
			row, col := down[i]*size.Rows, across[s.column]*size.Cols
			at := matrix.Rect{Row: row, Col: col, Rows: min(size.Rows, rows-row), Cols: min(size.Cols, cols-col)}
			err = do(w, seat, piece{at, i == first, s.number == 0, s.follows.stints == 0})
		}
		if err == nil {
			progress[s.column].Advance()
		}
		return err
	})
}

// order is the order in which to take that many pieces. Scores often rise along sorted rows, and
// each piece would then displace all that the one before had ranked. So the last comes first,
// and the others are spread evenly over time, by steps of the golden ratio.
func (f *feeding) order(count int) []int {
	order := make([]int, count)
	for i := range order {
		order[i] = i
	}
	if !f.feed.Downward {
		when := func(i int) float64 { return math.Mod(float64(count-1-i)*math.Phi, 1) }
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(when(a), when(b)) })
	}
	return order
}
