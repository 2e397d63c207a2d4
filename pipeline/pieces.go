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

// piece is a rectangle of a tile.
type piece struct {
	matrix.Rect
	// twinned is set if its elements also stand for those across the diagonal.
	twinned bool
	// opensStint is set for the first piece of a stint, and newRows if no stint has yet had its rows.
	opensStint, newRows bool
}

// piecework deals with a piece, on the finisher in that seat.
type piecework func(w *worker, seat int, p piece) error

// inPieces does the work on each piece of a step's tile.
func (f *feeding) inPieces(ctx context.Context, step tiles.Step, size program.Piece, do piecework) error {
	if f.feed.Triangle && step.Diagonal {
		return f.alongDiagonal(ctx, 0, step.Tile.Rows, size, do)
	}
	return f.inStints(ctx, matrix.Rect{Rows: step.Tile.Rows, Cols: step.Tile.Cols}, f.feed.Triangle, size, do)
}

// alongDiagonal does a square from that row and column on. If it can be cut into quarters that
// keep the finishers busy, one of those stands for another.
func (f *feeding) alongDiagonal(ctx context.Context, first, side int, size program.Piece, do piecework) error {
	half := tiles.Halve(side, size, len(f.finishers))
	if half == 0 {
		return f.inStints(ctx, matrix.Rect{Row: first, Col: first, Rows: side, Cols: side}, false, size, do)
	}
	if err := f.alongDiagonal(ctx, first, half, size, do); err != nil {
		return err
	}
	if err := f.alongDiagonal(ctx, first+half, side-half, size, do); err != nil {
		return err
	}
	return f.inStints(ctx, matrix.Rect{Row: first + half, Col: first, Rows: side - half, Cols: half}, true, size, do)
}

// inStints does a rectangle of a tile. A finisher takes a stint at a time: some columns, down
// all their rows or, if they are twinned, some of them. Twinned pieces add to the totals of their
// rows as well as of their columns. So stints take turns at both, and timing decides nothing.
func (f *feeding) inStints(ctx context.Context, all matrix.Rect, twinned bool, size program.Piece, do piecework) error {
	down, across := f.order(round.DivUp(all.Rows, size.Rows)), f.order(round.DivUp(all.Cols, size.Cols))
	layers := 1
	if twinned { // with twice as many as finishers, a quick one can overtake a slow one
		layers = min(len(down), 2*len(f.finishers))
	}
	stints, progress := rota(len(across), layers), make([]helpers.Progress, len(across))
	return f.finishers.divideUntil(ctx, len(stints), func(ctx context.Context, w *worker, seat, n int) error {
		defer w.tally.charge(computing)
		s := stints[n]
		err := progress[s.column].Await(ctx, s.number)
		if err == nil && twinned {
			err = progress[s.follows.column].Await(ctx, s.follows.stints)
		}
		first, end := s.layer*len(down)/layers, (s.layer+1)*len(down)/layers
		for i := first; i < end && err == nil; i++ {
			row, col := down[i]*size.Rows, across[s.column]*size.Cols
			at := matrix.Rect{Row: row, Col: col, Rows: min(size.Rows, all.Rows-row), Cols: min(size.Cols, all.Cols-col)}
			err = do(w, seat, piece{at.Shift(all.Row, all.Col), twinned, i == first, s.follows.stints == 0})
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
