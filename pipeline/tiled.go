package pipeline

import (
	"context"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// tiled runs a tiled product, with a tiling for each device.
type tiled struct {
	banded
	pass *pass
	plan *tiles.Tiled

	// early has the census of each part that one of several devices has finished before its turn,
	// by the part's first unit.
	mu    sync.Mutex
	early map[int]census
}

func (t *tiled) carried(unit int) []byte {
	r, sums := t.pass.run, t.plan.Sums
	switch {
	case !t.plan.InsideTile(unit):
		return nil
	case t.plan.Epilogue.External.Space == program.Host:
		return r.arena[sums.Offset:][:sums.Span()]
	case len(r.sums) != sums.Span():
		r.sums = matrix.New(matrix.Uint8, 1, sums.Span(), matrix.RowMajor).Data
	}
	return r.sums
}

func (t *tiled) compute(ctx context.Context, units program.Span) error {
	p, tilings := t.pass, make([]*tiling, t.plan.Devices)
	for i := range tilings {
		tilings[i] = &tiling{feeding: newFeeding(p, &t.plan.Feed, i), plan: t.plan, opening: units.Start%t.plan.PartUnits() == 0}
		if state := t.plan.State[program.Host]; len(tilings) > 1 {
			tilings[i].totals, tilings[i].done = p.run.arena[state.Start+(1+i)*state.Len:][:len(p.totals)], t.inOrder
			p.plan.Totals.Reset(tilings[i].totals)
		}
		if err := tilings[i].start(units); err != nil {
			return err
		}
	}
	if t.early = map[int]census{}; len(tilings) == 1 && p.run.plan.DeviceBytes > 0 {
		if err := t.copyState(tilings[0], program.Device); err != nil {
			return err
		}
		p.fetch = func() error { return t.copyState(tilings[0], program.Host) }
	}
	return together(ctx, len(tilings), func(ctx context.Context, i int) error { return tilings[i].compute(ctx, units) })
}

// inOrder completes the parts of several devices in order. So a checkpoint falls between parts, and has no state.
func (t *tiled) inOrder(last tiles.Step, counted *census) error {
	r, each := t.pass.run, t.plan.PartUnits()
	if (last.Unit+1)%each != 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.early[last.Unit+1-each] = counted.take()
	for {
		next := int(r.at.Unit)
		part, arrived := t.early[next]
		if !arrived {
			return nil
		}
		delete(t.early, next)
		r.census.add(part)
		if err := t.pass.completed(next + each); err != nil {
			return err
		}
	}
}

// copyState moves what a GPU carries from one unit to the next between there and a checkpoint.
func (t *tiled) copyState(on *tiling, to program.Space) error {
	w, r := on.finishers[0], t.pass.run
	stage := w.stager(to)
	if !on.opening {
		if err := w.copyTotals(t.plan.Cols, stage); err != nil {
			return err
		}
	}
	if t.plan.Epilogue.External.Space == program.Host || !t.plan.InsideTile(int(r.at.Unit)) {
		return nil
	}
	return stage(matrix.View{Layout: t.plan.Sums.Layout, Data: t.carried(int(r.at.Unit))}, on.site.tile(t.plan.Sums.Room, 0))
}
