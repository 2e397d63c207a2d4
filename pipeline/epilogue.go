package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// store is the last stage of a tiled product.
func (t *tiling) store(ctx context.Context) error {
	for {
		run, open, err := receive(ctx, t.summed)
		if err != nil || !open {
			return err
		}
		var count tally
		count.startClock()
		err = run.slot.filled.Sync()
		count.charge(computing)
		if t.counts.take(&count); err != nil {
			return err
		}
		t.torn = len(t.Totals) > 0 || t.Tiled.InsideTile(run.Unit)
		if err := t.storeRun(ctx, run); err != nil {
			return err
		}
		if err := t.closeUnit(run.TileStep); err != nil {
			return err
		}
	}
}

func (t *tiling) closeUnit(last plan.TileStep) error {
	if last.ClosesBand && len(t.Totals) > 0 {
		if err := t.writeTotals(plan.Span{Start: last.Tile.Col, Len: last.Tile.Cols}); err != nil {
			return err
		}
		resetTotals(t.Totals, t.totals)
	}
	return t.completed(last.Unit + 1)
}

func (t *tiling) storeRun(ctx context.Context, run summedRun) error {
	c := t.slot(&t.Tiled.C, run.slot.number, run.Tile)
	if t.Tiled.Sums.Empty() {
		defer func() { t.spare <- run.slot }()
		switch {
		case t.Tiled.C.Direct != nil:
			return nil
		case t.job.shared:
			return t.emitView(ctx, run.TileStep, c.View())
		}
		return t.emit(ctx, run.Tile, func(w *worker, strip matrix.Rect) error {
			return w.download(w.claim(t.Tiled.Epilogue.External, strip), c.Sub(strip))
		})
	}
	sums := t.view(t.Tiled.Sums).Sub(matrix.Rect{Rows: c.Rows, Cols: c.Cols})
	err := t.addUp(ctx, sums, c, run.TileStep)
	t.spare <- run.slot
	if err != nil || !run.ClosesTile {
		return err
	}
	return t.emitView(ctx, run.TileStep, sums)
}

// addUp moves a run of a tile to its float64 sums.
func (t *tiling) addUp(ctx context.Context, sums matrix.View, c compute.Tile, step plan.TileStep) error {
	return t.storers.inStrips(ctx, t.Tiled.Epilogue, c.Rows, c.Cols, func(w *worker, strip matrix.Rect) error {
		if t.Tiled.Diagonal(step) { // only what reaches the lower triangle
			strip = strip.Within(matrix.Rect{Row: strip.Col, Rows: c.Rows, Cols: strip.Row + strip.Rows})
			if strip.Empty() {
				return nil
			}
		}
		part := matrix.View{Layout: matrix.Dense(c.DType, strip.Rows, strip.Cols, c.Order), Data: w.own}
		if t.job.shared {
			part = c.Sub(strip).View()
		} else if err := w.download(part, c.Sub(strip)); err != nil {
			return err
		}
		if step.FirstRun {
			matrix.Copy(sums.Sub(strip), part)
		} else {
			element.Accumulate(sums.Sub(strip), part)
		}
		w.charge(computing)
		return nil
	})
}

// emitView finishes a tile that is on the host and, in a triangle, its twin.
func (t *tiling) emitView(ctx context.Context, step plan.TileStep, c matrix.View) error {
	emit := func(at matrix.Rect, c matrix.View) error {
		return t.emit(ctx, at, func(w *worker, strip matrix.Rect) error {
			if t.Tiled.Diagonal(step) {
				element.Mirror(c, strip)
			}
			w.views[t.Tiled.Epilogue.External.ID] = c.Sub(strip)
			return nil
		})
	}
	if t.Tiled.Triangle && !t.Tiled.Diagonal(step) {
		if err := emit(step.Tile.T(), c.T()); err != nil {
			return err
		}
	}
	return emit(step.Tile, c)
}

// emit runs the epilogue on a tile, whose strips fetch puts in its register.
func (t *tiling) emit(ctx context.Context, at matrix.Rect, fetch func(w *worker, strip matrix.Rect) error) error {
	return t.storers.inStrips(ctx, t.Tiled.Epilogue, at.Rows, at.Cols, func(w *worker, strip matrix.Rect) error {
		if err := fetch(w, strip); err != nil {
			return err
		}
		w.sums, w.firstCol = t.totals, at.Col
		return w.execute(strip.Shift(at.Row, at.Col))
	})
}
