package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// tiling runs a tiled product as three stages that pass slots along:
//
//	load ──operand slots──► multiply ──C slots──► store
//
// While the device multiplies two operand slots into a C slot, one crew fills the
// next operand slots and another empties the last C slot.
type tiling struct {
	*pass
	loaders, storers crew
	operands         map[*plan.Operand][]operandSlot
	// A step goes into loaded when its operands are in place, and a run into summed
	// when all its products are queued.
	loaded chan plan.TileStep
	summed chan summedRun
	spare  chan *sumSlot
	// queued gets a value each time the products of a step are queued.
	queued chan struct{}
	// inRoom has the pieces that are rounded for screening.
	inRoom map[*plan.Operand]matrix.Rect
}

type operandSlot struct {
	// uses is the number of steps that must be queued before the slot is free, and
	// used points at the last of their products.
	uses int
	used compute.Event
}

type sumSlot struct {
	number int
	filled compute.Event
}

type summedRun struct {
	plan.TileStep
	slot *sumSlot
}

// stepsAhead is how far loading may run ahead where slots do not stop it.
const stepsAhead = 64

func (p *pass) multiplyTiles(ctx context.Context, units plan.Span) error {
	r, tiled := p.job, p.Tiled
	workers, err := p.hire(tiled.Storers+tiled.Crew, tiled.Worker, plan.Span{}, p.Streams())
	if err != nil {
		return err
	}
	if r.team == nil && tiled.Screening == nil {
		if r.team, err = r.Device.NewStream(tiled.Threads); err != nil {
			return err
		}
	}
	for len(r.events) < tiled.Left.Slots+tiled.Right.Slots+tiled.C.Slots {
		event, err := r.Device.NewEvent()
		if err != nil {
			return err
		}
		r.events = append(r.events, event)
	}
	t := &tiling{
		pass: p, storers: workers[:tiled.Storers], loaders: workers[tiled.Storers:],
		inRoom: map[*plan.Operand]matrix.Rect{}, operands: map[*plan.Operand][]operandSlot{},
		loaded: make(chan plan.TileStep, stepsAhead), queued: make(chan struct{}, stepsAhead),
		summed: make(chan summedRun, tiled.C.Slots), spare: make(chan *sumSlot, tiled.C.Slots),
	}
	events := r.events
	for _, o := range [...]*plan.Operand{&tiled.Left, &tiled.Right} {
		for range o.Slots {
			t.operands[o], events = append(t.operands[o], operandSlot{used: events[0]}), events[1:]
		}
	}
	for i := range tiled.C.Slots {
		t.spare <- &sumSlot{number: i, filled: events[i]}
	}
	p.counts.take(&tally{share: float64(units.Start) / float64(p.Units())})
	load := func(ctx context.Context) error { return t.load(ctx, units) }
	stages := []func(context.Context) error{load, t.multiply, t.store}
	if tiled.Screening != nil {
		stages = []func(context.Context) error{load, t.search}
	}
	return together(ctx, len(stages), func(ctx context.Context, stage int) error { return stages[stage](ctx) })
}

// slot is the tile that holds a piece of an operand, or of C.
func (t *tiling) slot(o *plan.Operand, number int, piece matrix.Rect) compute.Tile {
	if o.Direct != nil {
		whole := t.tile(o.Direct.Value.Room, 0)
		if o.Direct.Flip {
			whole = whole.T()
		}
		return whole.Sub(piece)
	}
	return t.tile(o.Room, number*o.SlotBytes).Sub(matrix.Rect{Rows: piece.Rows, Cols: piece.Cols})
}

func (t *tiling) load(ctx context.Context, units plan.Span) error {
	sent, queued := 0, 0
	awaitQueued := func(steps int) error {
		for ; queued < steps; queued++ {
			if _, _, err := receive(ctx, t.queued); err != nil {
				return err
			}
		}
		return nil
	}
	for step := range t.Tiled.Schedule(units) {
		for _, use := range [...]plan.SlotUse{step.Right, step.Left} {
			slot := &t.operands[use.Operand][use.Slot]
			if use.Load {
				if err := awaitQueued(slot.uses); err != nil {
					return err
				}
				if err := slot.used.Sync(); err != nil {
					return err
				}
				if err := t.loaders.fill(ctx, use.Operand.Program, t.slot(use.Operand, use.Slot, use.Piece), use.Piece); err != nil {
					return err
				}
			}
			slot.uses = sent + 1
		}
		if err := awaitQueued(sent + 1 - stepsAhead); err != nil {
			return err
		}
		t.loaded <- step
		sent++
	}
	close(t.loaded)
	return nil
}

func (t *tiling) multiply(ctx context.Context) error {
	var sum *sumSlot
	for {
		step, open, err := receive(ctx, t.loaded)
		if err == nil && !open {
			close(t.summed)
			return nil
		}
		if err == nil && step.OpensRun {
			sum, _, err = receive(ctx, t.spare)
		}
		if err == nil {
			err = t.queue(step, sum)
		}
		if err != nil {
			return err
		}
		t.queued <- struct{}{}
		if step.ClosesRun {
			t.summed <- summedRun{step, sum}
		}
	}
}

func (t *tiling) queue(step plan.TileStep, sum *sumSlot) error {
	count := tally{share: t.Tiled.StepFlops(step) / float64(t.Flops)}
	count.startClock()
	defer t.counts.take(&count)
	defer count.charge(computing)

	left, right, stream := step.Left, step.Right, t.job.team
	g := product(t.slot(left.Operand, left.Slot, left.Piece), t.slot(right.Operand, right.Slot, right.Piece).T(), t.slot(&t.Tiled.C, sum.number, step.Tile))
	g.Accumulate = !step.OpensRun
	if t.Tiled.Diagonal(step) {
		g.Triangle = compute.Lower
	}
	if err := count.multiply(stream, g); err != nil {
		return err
	}
	for _, use := range [...]plan.SlotUse{left, right} {
		if err := stream.Record(t.operands[use.Operand][use.Slot].used); err != nil {
			return err
		}
	}
	if step.ClosesRun {
		return stream.Record(sum.filled)
	}
	return nil
}
