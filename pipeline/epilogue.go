package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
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
		t.open(done.Step)
		if err := t.storeSubtotal(ctx, done); err != nil {
			return err
		}
		if err := t.close(ctx, done.Step); err != nil {
			return err
		}
	}
}

// open comes before a step's tile is taken in. The pass's state then holds part of a unit, unless
// there are several devices, which have states of their own.
func (t *tiling) open(step tiles.Step) {
	if t.openUnit(step); t.plan.Devices == 1 {
		t.pass.torn = t.plan.Banded || t.plan.InsideTile(step.Unit)
	}
}

// close follows the last step of a unit. The totals of a band that ends there are downloaded.
func (t *tiling) close(ctx context.Context, last tiles.Step) error {
	if last.ClosesTile {
		t.opening = last.ClosesBand
	}
	if last.ClosesBand {
		if err := t.finishers[0].alone(func(w *worker) error { return w.copyTotals(last.Tile.Cols, w.download) }); err != nil {
			return err
		}
	}
	return t.closeUnit(ctx, last)
}

// sums is where the subtotals of a tile are added up.
func (t *tiling) sums(tile matrix.Rect) compute.Tile {
	room := t.plan.Sums.Room
	whole := t.site.tile(room, 0)
	if t.plan.Epilogue.External.Space == program.Host {
		whole = compute.HostTile(matrix.View{Layout: room.Layout, Data: t.pass.run.arena[room.Offset+t.device*t.plan.Sums.Bytes:]})
	}
	return whole.Sub(matrix.Rect{Rows: tile.Rows, Cols: tile.Cols})
}

func (t *tiling) storeSubtotal(ctx context.Context, done subtotal) error {
	c := t.slot(&t.plan.C, done.slot.number, done.Tile)
	if t.plan.Sums.Empty() {
		defer func() { t.spare <- done.slot }()
		return t.emit(ctx, done.Step, c)
	}
	err := t.addUp(ctx, done.Step, c)
	if t.spare <- done.slot; err != nil || !done.ClosesTile {
		return err
	}
	return t.emit(ctx, done.Step, t.sums(done.Tile))
}

// addUp adds a subtotal to the sums of its tile.
func (t *tiling) addUp(ctx context.Context, step tiles.Step, c compute.Tile) error {
	sums, first := t.sums(step.Tile), !t.plan.InsideTile(step.Unit)
	if t.plan.Epilogue.External.Space == program.Device {
		return t.finishers[0].alone(func(w *worker) error {
			return w.await(computing, kernels.Queue{Stream: w.stream}.AddUp(sums, c, first))
		})
	}
	return t.finishers.inStrips(ctx, t.plan.Epilogue, c.Rows, c.Cols, func(w *worker, strip matrix.Rect) error {
		if step.Diagonal && t.pass.run.plan.DeviceBytes == 0 { // only what reaches the lower triangle
			if strip = strip.Within(matrix.Rect{Row: strip.Col, Rows: c.Rows, Cols: strip.Row + strip.Rows}); strip.Empty() {
				return nil
			}
		}
		return w.addSubtotal(sums.Sub(strip).View(), c.Sub(strip), w.own, first)
	})
}

// emit runs the epilogue on a finished tile and, in a triangle, on its twin.
func (t *tiling) emit(ctx context.Context, step tiles.Step, c compute.Tile) error {
	tile := t.plan.Epilogue.External
	emit := func(at matrix.Rect, c compute.Tile) error {
		return t.finishers.inStrips(ctx, t.plan.Epilogue, at.Rows, at.Cols, func(w *worker, strip matrix.Rect) error {
			if step.Diagonal && tile.Space == program.Host {
				element.Mirror(c.View(), strip)
			}
			w.lend(c.Sub(strip))
			strip = strip.Shift(at.Row, at.Col)
			w.firstCol, w.opening, w.pieces[tile.ID] = at.Col, t.opening, strip
			if err := w.execute(strip); err != nil {
				return err
			}
			return w.emptySubtotals()
		})
	}
	var err error
	switch {
	case step.Diagonal && tile.Space == program.Device:
		err = t.finishers[0].alone(func(w *worker) error { return w.await(computing, kernels.Queue{Stream: w.stream}.Mirror(c)) })
	case t.plan.Triangle && !step.Diagonal:
		err = emit(step.Tile.T(), c.T())
	}
	if err != nil {
		return err
	}
	return emit(step.Tile, c)
}
