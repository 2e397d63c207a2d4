package pipeline

import (
	"context"
	"io"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// stepsAhead is how far loading may run ahead where slots do not stop it.
const stepsAhead = 64

// feeding is the part of a tiled or a screened pass that fills the factors' slots.
type feeding struct {
	pass *pass
	feed *tiles.Feed
	// It does the units that fall to one device, and builds up their totals in a state of its own.
	device int
	site   *site
	totals []byte
	// counted is the census of the units since the last that done was told of.
	counted            census
	done               func(last tiles.Step, counted *census) error
	loaders, finishers crew
	slots              [2][]factorSlot
	// A step goes into loaded when its factors are in place. Queued gets a value each
	// time the products of one are queued.
	loaded chan tiles.Step
	queued chan struct{}
}

type factorSlot struct {
	// uses is the number of steps that must be queued before the slot is free, and
	// used points at the last of their products.
	uses int
	used compute.Event
}

// newFeeding is for a device that has the pass to itself, unless totals and done are changed.
func newFeeding(p *pass, feed *tiles.Feed, device int) feeding {
	return feeding{pass: p, feed: feed, device: device, site: p.run.sites[device], totals: p.totals, done: func(last tiles.Step, counted *census) error {
		p.run.census.add(counted.take())
		return p.completed(last.Unit + 1)
	}}
}

// start readies the workers, and returns that many events besides those of the slots.
func (f *feeding) start(units program.Span, more int) ([]compute.Event, error) {
	workers, err := f.pass.hire(f.feed.Devices*(f.feed.Finishers+f.feed.Loaders), f.feed.Worker)
	if err != nil {
		return nil, err
	}
	events, err := f.site.takeEvents(f.feed.Slots[tiles.Left] + f.feed.Slots[tiles.Right] + more)
	if err != nil {
		return nil, err
	}
	for side, count := range f.feed.Slots {
		for range count {
			f.slots[side], events = append(f.slots[side], factorSlot{used: events[0]}), events[1:]
		}
	}
	workers = workers.at(f.site)
	f.finishers, f.loaders = workers[:f.feed.Finishers], workers[f.feed.Finishers:]
	f.loaded, f.queued = make(chan tiles.Step, stepsAhead), make(chan struct{}, stepsAhead)
	f.pass.counts.take(&tally{progress: float64(units.Start) / float64(f.feed.Units()*f.feed.Devices)})
	return events, nil
}

// slot is the tile that holds a piece of a factor, or of C.
func (f *feeding) slot(s *tiles.Slots, number int, piece matrix.Rect) compute.Tile {
	return f.site.tile(s.Room, number*s.Bytes).Sub(matrix.Rect{Rows: piece.Rows, Cols: piece.Cols})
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
	for step := range f.feed.Schedule(units.Start, units.End(), f.device) {
		for _, use := range [...]tiles.Use{step.Uses[tiles.Right], step.Uses[tiles.Left]} {
			slot := &f.slots[use.Side][use.Slot]
			if use.Load {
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
func (f *feeding) closeUnit(last tiles.Step) error {
	p := f.pass
	if last.ClosesBand && f.feed.Banded {
		if err := p.writeTotals(f.totals, program.Span{Start: last.Tile.Col, Len: last.Tile.Cols}, &f.counted); err != nil {
			return err
		}
		p.plan.Totals.Reset(f.totals)
	}
	for _, w := range f.finishers {
		f.counted.add(w.tally.census.take())
	}
	return f.done(last, &f.counted)
}

// banded has the methods of a pass whose totals are written with each band. No band is divided,
// so nothing is left to do.
type banded struct{}

func (banded) merge(io.Reader) error { return nil }
func (banded) conclude() error       { return nil }
