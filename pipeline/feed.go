package pipeline

import (
	"context"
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
	pass *pass
	feed *tiles.Feed
	// It does the units that fall to one device, and builds up their totals in a state of its own.
	device int
	site   *site
	totals []byte
	// counted is the census of its units that are not complete yet.
	counted census
	// sequence is set if there are other devices.
	sequence           *sequence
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

// newFeeding is for the first device.
func newFeeding(p *pass, feed *tiles.Feed) feeding {
	return feeding{pass: p, feed: feed, site: p.run.sites[0], totals: p.totals}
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

// openTables readies the finishers to write tables, until closeTables. Spools that another device has made will do.
func (f *feeding) openTables(ctx context.Context, other *feeding) error {
	spools := f.feed.Spools
	if other != nil {
		spools = nil
	}
	if err := f.tables.open(ctx, f.pass.run, f.feed.Matches, spools, f.finishers, 0); err != nil {
		return err
	}
	if f.tables.spare = max(leastSpare, f.tables.spare/f.feed.Devices); other != nil {
		f.tables.spools = other.tables.spools
	}
	for _, w := range f.finishers {
		f.appenders = append(f.appenders, f.tables.join(w, 0)...)
	}
	for _, in := range f.feed.Matches {
		f.collectors = append(f.collectors, newCollector(f.pass.run, f.totals, in, f.finishers, f.tables.temporary))
	}
	return nil
}

func (f *feeding) closeTables() error {
	defer f.tables.close()
	return f.appenders.close()
}

// run does the loading and the other parts of the pass at once.
func (f *feeding) run(ctx context.Context, units program.Span, parts ...func(context.Context) error) error {
	parts = append(parts, func(ctx context.Context) error { return f.load(ctx, units) })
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
func (f *feeding) closeUnit(ctx context.Context, last tiles.Step) error {
	p, ranked := f.pass, program.Span{Start: last.Tile.Col, Len: last.Tile.Cols}
	if f.feed.Triangle {
		ranked, last.ClosesBand = program.Span{Len: f.feed.N}, last.Unit+1 == f.feed.Units()
	}
	if last.ClosesBand && f.feed.Banded {
		if err := f.appendMatches(ctx, last); err != nil {
			return err
		}
		if err := p.writeTotals(f.totals, ranked, &f.counted); err != nil {
			return err
		}
		p.plan.Totals.Reset(f.totals)
	}
	for _, w := range f.finishers {
		f.counted.add(w.tally.census.take())
	}
	// Spilt matches do not outlive the process, so there is no checkpoint until they are appended.
	if slices.ContainsFunc(f.collectors, func(c *collector) bool { return c.head.batches() > 0 }) {
		return nil
	}
	if f.sequence != nil {
		return f.sequence.complete(last, &f.counted)
	}
	p.run.census.add(f.counted.take())
	return p.completed(last.Unit + 1)
}

// appendMatches writes those of a band, after those of the bands before it.
func (f *feeding) appendMatches(ctx context.Context, last tiles.Step) error {
	for i, c := range f.collectors {
		if in := f.feed.Matches[i]; f.sequence != nil {
			end, err := f.sequence.tableEnd(ctx, last.Part, in.Term.Index)
			if err != nil {
				return err
			}
			baton := f.tables.batons[in].of(c.chunks)
			<-baton
			baton <- end
		}
		if err := c.closeBand(ctx); err != nil {
			return err
		}
	}
	return nil
}

// banded has the methods of a pass whose totals are written with each band. No band is divided,
// so nothing is left to do.
type banded struct{}

func (banded) merge(io.Reader) error { return nil }
func (banded) conclude() error       { return nil }
