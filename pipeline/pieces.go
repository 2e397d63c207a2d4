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

// piece is a rectangle of a tile. The first that a finisher has of some columns opens those, and
// the first that any has of some rows opens those.
type piece struct {
	matrix.Rect
	opensCols, opensRows bool
}

// inPieces gives each finisher some columns of a tile, and calls do for each piece of those.
// Twinned pieces add to the totals of the tile's rows as well. So each then gets its turn from
// the piece before it in those rows, and timing decides nothing.
func (f *feeding) inPieces(ctx context.Context, step tiles.Step, size program.Piece, do func(w *worker, seat int, p piece) error) error {
	rows, cols := step.Tile.Rows, step.Tile.Cols
	down, across := f.order(round.DivUp(rows, size.Rows)), f.order(round.DivUp(cols, size.Cols))
	turns := helpers.NewProgress(len(across))
	return f.finishers.divideUntil(ctx, len(across), func(ctx context.Context, w *worker, seat, n int) (err error) {
		defer w.tally.charge(computing)
		for i := 0; i < len(down) && err == nil; i++ {
			if n > 0 && f.twinned(step) {
				err = turns[n-1].Await(ctx, i+1)
			}
			if row, col := down[i]*size.Rows, across[n]*size.Cols; err == nil {
				err = do(w, seat, piece{matrix.Rect{Row: row, Col: col, Rows: min(size.Rows, rows-row), Cols: min(size.Cols, cols-col)}, i == 0, n == 0})
			}
			if err == nil {
				turns[n].Advance()
			}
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
