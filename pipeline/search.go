package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// search takes the place of multiply and store in a product that is screened.
func (t *tiling) search(ctx context.Context) error {
	// The plan may come from another node of a cluster.
	floatsOnly := t.job.Device.Info().Rates[matrix.Int8] == 0
	for {
		step, open, err := receive(ctx, t.loaded)
		if err != nil || !open {
			return err
		}
		// The totals hold part of a unit nearly all the time, so stopping at once would
		// leave nothing to save.
		t.torn = true
		if err := t.searchTile(context.WithoutCancel(ctx), step, floatsOnly); err != nil {
			return err
		}
		t.queued <- struct{}{}
		if err := t.closeUnit(step); err != nil {
			return err
		}
	}
}

func (t *tiling) searchTile(ctx context.Context, step plan.TileStep, floatsOnly bool) error {
	screening, top := t.Tiled.Screening, t.Totals[0]
	left, err := t.rounded(ctx, step.Left, screening.Left, screen.GroupRows)
	if err != nil {
		return err
	}
	right, err := t.rounded(ctx, step.Right, screening.Right, 1)
	if err != nil {
		return err
	}
	flops := t.Tiled.StepFlops(step)
	defer t.counts.take(&tally{flops: int64(flops), share: flops / float64(t.Flops)})
	return t.storers.share(ctx, round.DivUp(step.Tile.Cols, screening.Cols), func(w *worker, seat, n int) error {
		defer w.charge(computing)
		search := screen.Search{
			Fold: top.Fold.(fold.Top), State: stateOf(top, t.totals)[n*screening.Cols*top.Fold.ColumnBytes():],
			Right: right.Sub(n*screening.Cols, screening.Cols), Stream: w.stream, FloatsOnly: floatsOnly,
			Work: t.Base + screening.Work.Start + seat*screening.Work.Len,
		}
		return search.Add(left, step.Tile.Row)
	})
}

// rounded is the factor for a piece, in a room that may hold it already.
func (t *tiling) rounded(ctx context.Context, use plan.SlotUse, room, group int) (screen.Factor, error) {
	factor := screen.NewFactor(t.slot(use.Operand, use.Slot, use.Piece), t.Base+room)
	if t.inRoom[use.Operand] == use.Piece {
		return factor, nil
	}
	t.inRoom[use.Operand] = use.Piece
	return factor, t.storers.share(ctx, round.DivUp(use.Piece.Rows, screen.GroupRows), func(w *worker, _, n int) error {
		factor.Sub(n*screen.GroupRows, screen.GroupRows).Round(group)
		w.charge(computing)
		return nil
	})
}
