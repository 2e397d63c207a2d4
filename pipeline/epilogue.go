package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
)

// store empties the slots of C.
func (t *tiling) store(ctx context.Context) error {
	for {
		done, open, err := receive(ctx, t.summed)
		if err != nil || !open {
			return err
		}
		var count tally
		count.startClock()
		err = done.slot.filled.Sync()
		count.charge(computing)
		if t.pass.counts.take(&count); err != nil {
			return err
		}
		t.pass.torn = t.plan.Banded || t.plan.InsideTile(done.Unit)
		t.openUnit(done.Step)
		if err := t.storeSubtotal(ctx, done); err != nil {
			return err
		}
		if err := t.closeUnit(ctx, done.Step); err != nil {
			return err
		}
	}
}

func (t *tiling) storeSubtotal(ctx context.Context, done subtotal) error {
	r, c := t.pass.run, t.slot(&t.plan.C, done.slot.number, done.Tile)
	if t.plan.Sums.Empty() {
		defer func() { t.spare <- done.slot }()
		if t.plan.C.Direct != nil {
			return nil
		}
		return t.emit(ctx, done.Step, r.site, c)
	}
	sums := matrix.View{Layout: t.plan.Sums.Layout, Data: r.arena[t.plan.Sums.Offset:]}.Sub(matrix.Rect{Rows: c.Rows, Cols: c.Cols})
	err := t.finishers.inStrips(ctx, t.plan.Epilogue, c.Rows, c.Cols, func(w *worker, strip matrix.Rect) error {
		if done.Diagonal { // only what reaches the lower triangle
			if strip = strip.Within(matrix.Rect{Row: strip.Col, Rows: c.Rows, Cols: strip.Row + strip.Rows}); strip.Empty() {
				return nil
			}
		}
		return w.addUp(sums.Sub(strip), r.site, c.Sub(strip), w.own, !t.plan.InsideTile(done.Unit))
	})
	if t.spare <- done.slot; err != nil || !done.ClosesTile {
		return err
	}
	return t.emit(ctx, done.Step, processor{}, compute.HostTile(sums))
}

// emit runs the epilogue on a finished tile and, in a triangle, on its twin.
func (t *tiling) emit(ctx context.Context, step tiles.Step, from site, c compute.Tile) error {
	tile := t.plan.Epilogue.External
	emit := func(at matrix.Rect, c compute.Tile) error {
		return t.finishers.inStrips(ctx, t.plan.Epilogue, at.Rows, at.Cols, func(w *worker, strip matrix.Rect) (err error) {
			if step.Diagonal {
				element.Mirror(c.View(), strip)
			}
			if w.views[tile.ID], err = from.fetch(w, c.Sub(strip), w.own[tile.Offset:]); err != nil {
				return err
			}
			strip = strip.Shift(at.Row, at.Col)
			w.totals, w.firstCol, w.pieces[tile.ID] = t.pass.totals, at.Col, strip
			if err := w.execute(strip); err != nil {
				return err
			}
			return w.emptySubtotals()
		})
	}
	if t.plan.Triangle && !step.Diagonal {
		if err := emit(step.Tile.T(), c.T()); err != nil {
			return err
		}
	}
	return emit(step.Tile, c)
}
