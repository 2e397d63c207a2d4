package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// tiling runs a tiled product in three goroutines that pass slots along:
//
//	load ──factor slots──► multiply ──C slots──► store
//
// While the device multiplies two factor slots into a C slot, one crew fills the
// next factor slots and another empties the last C slot.
type tiling struct {
	feeding
	plan *tiles.Tiled
	// A unit goes into summed when all its products are queued, and its slot then into spare.
	summed chan subtotal
	spare  chan cSlot
}

type cSlot struct {
	number int
	filled compute.Event
}

// subtotal is a slot of C, with the last step that was summed into it.
type subtotal struct {
	tiles.Step
	slot cSlot
}

func (t *tiling) carried(unit int) []byte {
	if !t.plan.InsideTile(unit) {
		return nil
	}
	return t.pass.run.arena[t.plan.Sums.Offset:][:t.plan.Sums.Span()]
}

func (t *tiling) compute(ctx context.Context, units program.Span) error {
	r := t.pass.run
	events, err := t.start(units, t.plan.CSlots)
	if err == nil && r.team == nil {
		r.team, err = r.env.Device.NewStream(t.plan.Threads)
	}
	if err != nil {
		return err
	}
	t.summed, t.spare = make(chan subtotal, len(events)), make(chan cSlot, len(events))
	for i, event := range events {
		t.spare <- cSlot{i, event}
	}
	parts := []func(context.Context) error{func(ctx context.Context) error { return t.load(ctx, units) }, t.multiply, t.store}
	return together(ctx, len(parts), func(ctx context.Context, i int) error { return parts[i](ctx) })
}

func (t *tiling) multiply(ctx context.Context) error {
	var sum cSlot
	for {
		step, open, err := receive(ctx, t.loaded)
		if err == nil && !open {
			close(t.summed)
			return nil
		}
		if err == nil && step.OpensUnit {
			sum, _, err = receive(ctx, t.spare)
		}
		if err == nil {
			err = t.queue(step, sum)
		}
		if err != nil {
			return err
		}
		t.queued <- struct{}{}
		if step.ClosesUnit {
			t.summed <- subtotal{step, sum}
		}
	}
}

func (t *tiling) queue(step tiles.Step, sum cSlot) error {
	count := tally{progress: step.Flops() / t.plan.Flops()}
	count.startClock()
	defer t.pass.counts.take(&count)
	defer count.charge(computing)

	stream := t.pass.run.team
	g := product(t.plan.Product.Term, t.factor(step.Uses[tiles.Left]), t.factor(step.Uses[tiles.Right]).T(), t.slot(&t.plan.C, sum.number, step.Tile))
	if g.Accumulate = !step.OpensUnit; step.Diagonal {
		g.Triangle = compute.Lower
	}
	if err := count.multiply(stream, g); err != nil {
		return err
	}
	for _, use := range step.Uses {
		if err := stream.Record(t.slots[use.Side][use.Slot].used); err != nil {
			return err
		}
	}
	if step.ClosesUnit {
		return stream.Record(sum.filled)
	}
	return nil
}
