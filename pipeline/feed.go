package pipeline

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// stepsAhead is how far loading may run ahead where slots do not stop it.
const stepsAhead = 64

// feeding is the part of a tiled or a screened pass that fills the factors' slots.
type feeding struct {
	pass               *pass
	feed               *tiles.Feed
	loaders, finishers crew
	slots              [2][]factorSlot
	// A step goes into loaded when its factors are in place. Queued gets a value each
	// time the products of one are queued.
	loaded chan tiles.Step
	queued chan struct{}

	tables     tables
	appenders  appenders
	collectors []*collector
}

type factorSlot struct {
	// uses is the number of steps that must be queued before the slot is free, and
	// used points at the last of their products.
	uses int
	used compute.Event
}

// start readies the workers, and returns that many events besides those of the slots.
func (f *feeding) start(units program.Span, more int) ([]compute.Event, error) {
	workers, err := f.pass.hire(f.feed.Finishers+f.feed.Loaders, f.feed.Worker)
	if err != nil {
		return nil, err
	}
	events, err := f.pass.run.takeEvents(f.feed.Slots[tiles.Left] + f.feed.Slots[tiles.Right] + more)
	if err != nil {
		return nil, err
	}
	for side, count := range f.feed.Slots {
		for range count {
			f.slots[side], events = append(f.slots[side], factorSlot{used: events[0]}), events[1:]
		}
	}
	f.finishers, f.loaders = workers[:f.feed.Finishers], workers[f.feed.Finishers:]
	f.loaded, f.queued = make(chan tiles.Step, stepsAhead), make(chan struct{}, stepsAhead)
	f.pass.counts.take(&tally{progress: float64(units.Start) / float64(f.feed.Units())})
	return events, nil
}

// collect runs the parts of the pass at once, with its tables open.
func (f *feeding) collect(ctx context.Context, parts ...func(context.Context) error) (err error) {
	defer func() {
		err = errors.Join(f.tables.explain(err), f.appenders.close())
		f.tables.close()
	}()
	if err := f.tables.open(ctx, f.pass.run, f.feed.Matches, f.feed.Spools, f.finishers, 0); err != nil {
		return err
	}
	for _, w := range f.finishers {
		f.appenders = append(f.appenders, f.tables.join(w, 0)...)
	}
	for _, in := range f.feed.Matches {
		f.collectors = append(f.collectors, newCollector(f.pass, in, f.finishers, f.tables.temporary))
	}
	return together(ctx, len(parts), func(ctx context.Context, i int) error { return parts[i](ctx) })
}

// openUnit comes before the finishers take in a step's tile.
func (f *feeding) openUnit(step tiles.Step) {
	for _, c := range f.collectors {
		c.band = program.Span{Start: step.Tile.Col, Len: step.Tile.Cols}
	}
}

// slot is the tile that holds a piece of a factor, or of C.
func (f *feeding) slot(s *tiles.Slots, number int, piece matrix.Rect) compute.Tile {
	if s.Direct == nil {
		return f.pass.run.tile(s.Room, number*s.Bytes).Sub(matrix.Rect{Rows: piece.Rows, Cols: piece.Cols})
	}
	whole := f.pass.run.tile(s.Direct.Value.Room, 0)
	if s.Direct.Flip {
		whole = whole.T()
	}
	return whole.Sub(piece)
}

func (f *feeding) factor(use tiles.Use) compute.Tile {
	return f.slot(&f.feed.Rooms[use.Side], use.Slot, use.Piece)
}

func (f *feeding) load(ctx context.Context, units program.Span) error {
	sent, queued := 0, 0
	awaitQueued := func(steps int) error {
		for ; queued < steps; queued++ {
			if _, _, err := receive(ctx, f.queued); err != nil {
				return err
			}
		}
		return nil
	}
	for step := range f.feed.Schedule(units.Start, units.End()) {
		for _, use := range [...]tiles.Use{step.Uses[tiles.Right], step.Uses[tiles.Left]} {
			slot := &f.slots[use.Side][use.Slot]
			if use.Load && f.feed.Rooms[use.Side].Direct == nil {
				if err := awaitQueued(slot.uses); err != nil {
					return err
				}
				if err := slot.used.Sync(); err != nil {
					return err
				}
				if err := f.loaders.fill(ctx, f.feed.Factors[use.Side], f.factor(use), use.Piece); err != nil {
					return err
				}
			}
			slot.uses = sent + 1
		}
		if err := awaitQueued(sent + 1 - stepsAhead); err != nil {
			return err
		}
		f.loaded <- step
		sent++
	}
	close(f.loaded)
	return nil
}

// closeUnit follows the last step of a unit.
func (f *feeding) closeUnit(ctx context.Context, last tiles.Step) error {
	p, ranked := f.pass, program.Span{Start: last.Tile.Col, Len: last.Tile.Cols}
	if f.feed.Triangle {
		ranked, last.ClosesBand = program.Span{Len: f.feed.N}, last.Unit+1 == f.feed.Units()
	}
	if last.ClosesBand && f.feed.Banded {
		for _, c := range f.collectors {
			if err := c.closeBand(ctx); err != nil {
				return err
			}
		}
		if err := p.writeTotals(ranked); err != nil {
			return err
		}
		p.plan.Totals.Reset(p.totals)
	}
	for _, w := range f.finishers {
		p.run.census.add(w.tally.census.take())
	}
	// Spilt matches do not outlive the process, so there is no checkpoint until they are appended.
	if slices.ContainsFunc(f.collectors, func(c *collector) bool { return c.head.batches() > 0 }) {
		return nil
	}
	return p.completed(last.Unit + 1)
}

// Totals are written with each band, and no band is divided, so nothing is left to do.
func (*feeding) merge(io.Reader) error { return nil }
func (*feeding) conclude() error       { return nil }
