package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// screening runs a screened product: one crew loads the next factors while another searches.
type screening struct {
	banded
	feeding
	plan *tiles.Screened
	// rounded has the piece that each side's room holds.
	rounded [2]matrix.Rect
}

func (*screening) carried(int) []byte { return nil }

func (s *screening) compute(ctx context.Context, units program.Span) error {
	if _, err := s.start(units, 0); err != nil {
		return err
	}
	parts := []func(context.Context) error{func(ctx context.Context) error { return s.load(ctx, units) }, s.search}
	return together(ctx, len(parts), func(ctx context.Context, i int) error { return parts[i](ctx) })
}

func (s *screening) search(ctx context.Context) error {
	// The plan may come from another node of a cluster.
	floatsOnly := s.pass.run.env.Device.Info().Rates[matrix.Int8] == 0
	for {
		step, open, err := receive(ctx, s.loaded)
		if err != nil || !open {
			return err
		}
		// The totals hold part of a unit nearly all the time, so stopping at once would
		// leave nothing to save.
		s.pass.torn = true
		if err := s.searchTile(context.WithoutCancel(ctx), step, floatsOnly); err != nil {
			return err
		}
		s.queued <- struct{}{}
		if err := s.closeUnit(step); err != nil {
			return err
		}
	}
}

func (s *screening) searchTile(ctx context.Context, step tiles.Step, floatsOnly bool) error {
	left, err := s.round(ctx, step.Uses[tiles.Left], screen.GroupRows)
	if err != nil {
		return err
	}
	right, err := s.round(ctx, step.Uses[tiles.Right], 1)
	if err != nil {
		return err
	}
	defer s.pass.counts.take(&tally{flops: int64(step.Flops()), progress: step.Flops() / s.plan.Flops()})
	top, cols := s.pass.plan.Totals[0], s.plan.SearchCols
	return s.finishers.divide(ctx, round.DivUp(step.Tile.Cols, cols), func(w *worker, seat, n int) error {
		defer w.tally.charge(computing)
		search := screen.Search{
			Fold: fold.Top{K: top.Ranks()}, State: top.In(s.pass.totals, n*cols), Right: right.Sub(n*cols, cols),
			Stream: w.stream, FloatsOnly: floatsOnly, Work: s.plan.Work.Start + seat*s.plan.Work.Len,
		}
		return search.Add(left, step.Tile.Row)
	})
}

// round is the factor for a piece, in a room that may hold it already.
func (s *screening) round(ctx context.Context, use tiles.Use, group int) (screen.Factor, error) {
	factor := screen.NewFactor(s.factor(use), s.plan.Rounded[use.Side])
	if s.rounded[use.Side] == use.Piece {
		return factor, nil
	}
	s.rounded[use.Side] = use.Piece
	return factor, s.finishers.divide(ctx, round.DivUp(use.Piece.Rows, screen.GroupRows), func(w *worker, _, n int) error {
		factor.Sub(n*screen.GroupRows, screen.GroupRows).Round(group)
		w.tally.charge(computing)
		return nil
	})
}
