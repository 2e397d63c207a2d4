package pipeline

import (
	"context"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// search takes the place of multiply and store where a GPU screens the product.
func (t *tiling) search(ctx context.Context) error {
	w, room := t.finishers[0], t.plan.Search
	w.search.Room = t.site.tile(program.Room{Layout: matrix.Dense(matrix.Uint8, 1, room.Len, matrix.RowMajor)}, room.Start)
	w.search.Distance = t.plan.Product.Term.Distance
	for {
		step, open, err := receive(ctx, t.loaded)
		if err != nil || !open {
			return err
		}
		w.search.Left, w.search.Right = t.factor(step.Uses[tiles.Left]), t.factor(step.Uses[tiles.Right])
		t.open(step)
		// Stopping within a step would leave nothing to save.
		if err := t.emit(context.WithoutCancel(ctx), step, t.slot(&t.plan.C, 0, step.Tile)); err != nil {
			return err
		}
		t.queued <- struct{}{}
		t.pass.counts.take(&tally{flops: int64(step.Flops()), progress: step.Flops() / t.plan.Flops()})
		if err := t.close(ctx, step); err != nil {
			return err
		}
	}
}

// rank runs a Rank, on the factors in w.search.
func (w *worker) rank(in *program.Instruction, at matrix.Rect) error {
	s := w.search
	s.Fold, s.State, s.FirstRow, s.Fresh = in.Term.Fold.(fold.Top), w.stateOnDevice(in.Total, 0, at.Cols), at.Row, w.opening
	s.Scores, s.Chain = w.tiles[in.A().ID], slices.Clone(in.Chain)
	others := in.Sources[1:]
	for i := range s.Chain {
		link := &s.Chain[i]
		for j := range link.Map.Operands {
			if j != link.Arg {
				link.Operands[j], others = w.tiles[others[0].ID], others[1:]
			}
		}
	}
	return w.queue().Search(s)
}
