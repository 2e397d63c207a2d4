package pipeline

import (
	"context"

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

// inPieces gives each finisher some columns of a tile, and calls do for each piece down those.
// Twinned pieces add to the totals of the tile's rows as well. So each then gets its turn from
// the piece on its left, and timing decides nothing.
func (f *feeding) inPieces(ctx context.Context, step tiles.Step, size program.Piece, do func(w *worker, seat int, piece matrix.Rect) error) error {
	rows, cols := step.Tile.Rows, step.Tile.Cols
	turns := make([]chan struct{}, round.DivUp(cols, size.Cols)+1)
	for i := 1; i < len(turns) && f.twinned(step); i++ {
		turns[i] = make(chan struct{}, round.DivUp(rows, size.Rows))
	}
	return f.finishers.divideUntil(ctx, len(turns)-1, func(ctx context.Context, w *worker, seat, n int) (err error) {
		defer w.tally.charge(computing)
		for row := 0; row < rows && err == nil; row += size.Rows {
			if turns[n] != nil {
				_, _, err = receive(ctx, turns[n])
			}
			if err == nil {
				err = do(w, seat, matrix.Rect{Row: row, Col: n * size.Cols, Rows: min(size.Rows, rows-row), Cols: min(size.Cols, cols-n*size.Cols)})
			}
			if err == nil && turns[n+1] != nil {
				turns[n+1] <- struct{}{}
			}
		}
		return err
	})
}
