package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// tiling runs one device's part of a tiled product, in three goroutines that pass slots along:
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
	// opening is set while the totals on a GPU hold nothing of the band.
	opening bool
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

// start readies the workers and the slots.
func (t *tiling) start(units program.Span) error {
	events, err := t.feeding.start(units, t.plan.CSlots)
	if err == nil && t.site.team == nil {
		t.site.team, err = t.site.newStream(t.plan.Threads)
	}
	if err != nil {
		return err
	}
	for _, w := range t.finishers {
		w.totals, w.deviceTotals = t.totals, t.plan.State[program.Device].Start
	}
	t.summed, t.spare = make(chan subtotal, len(events)), make(chan cSlot, len(events))
	for i, event := range events {
		t.spare <- cSlot{i, event}
	}
	return nil
}

func (t *tiling) compute(ctx context.Context, units program.Span) error {
	if t.plan.Screens() {
		return t.run(ctx, units, t.search)
	}
	return t.run(ctx, units, t.multiply, t.store)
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

	stream := t.site.team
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
