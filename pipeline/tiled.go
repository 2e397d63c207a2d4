package pipeline

import (
	"context"
	"errors"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// tiled runs a tiled product, with a tiling for each device.
type tiled struct {
	banded
	pass *pass
	plan *tiles.Tiled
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

func (t *tiled) compute(ctx context.Context, units program.Span) (err error) {
	p, tilings := t.pass, make([]*tiling, t.plan.Devices)
	defer func() { err = tilings[0].tables.explain(err) }()
	part, opening := t.plan.Locate(units.Start)
	all := &sequence{pass: p, next: part, early: map[int]donePart{}, moved: make(chan struct{})}
	var first *feeding
	for i := range tilings {
		on := &tiling{feeding: newFeeding(p, &t.plan.Feed), plan: t.plan, opening: opening}
		if tilings[i] = on; len(tilings) > 1 {
			state := t.plan.State[program.Host]
			on.device, on.site, on.sequence, on.totals = i, p.run.sites[i], all, p.run.arena[state.Start+(1+i)*state.Len:][:len(p.totals)]
			p.plan.Totals.Reset(on.totals)
		}
		if err := on.start(units); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, on.closeTables()) }()
		if err := on.openTables(ctx, first); err != nil {
			return err
		}
		first = &tilings[0].feeding
	}
	if len(tilings) == 1 && p.run.plan.DeviceBytes > 0 {
		if err := t.copyState(tilings[0], program.Device); err != nil {
			return err
		}
		p.fetch = func() error { return t.copyState(tilings[0], program.Host) }
	}
	return together(ctx, len(tilings), func(ctx context.Context, i int) error { return tilings[i].compute(ctx, units) })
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
