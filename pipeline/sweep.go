package pipeline

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/sweep"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// sweeping hands units to lanes as they come free, and a combiner takes them back in order.
type sweeping struct {
	pass  *pass
	plan  *sweep.Sweep
	units program.Span
	// The devices take the units in turn. Taken counts those of each that lanes have begun, and
	// spare has its parts that no unit is using. That is nil if there are no totals.
	taken  []atomic.Int64
	spare  []chan part
	done   chan doneUnit
	tables tables
	// searchers has, for each screened resident, what gives a lane its search of it.
	searchers map[*program.Search]func(*worker) panelSearch
}

type doneUnit struct {
	number int
	part   part
	census census
}

func (s *sweeping) compute(ctx context.Context, units program.Span) error {
	lanes, err := s.pass.hire(s.plan.Lanes, s.plan.Memory.Lane)
	if err != nil {
		return err
	}
	defer s.tables.close()
	if err := s.tables.open(ctx, s.pass.run, s.plan.Program.Appends(), s.plan.Spools, lanes, units.Start); err != nil {
		return s.tables.explain(err)
	}
	sites := s.pass.run.sites[:s.plan.Devices]
	if err := together(ctx, len(sites), func(ctx context.Context, i int) error { return s.loadResidents(ctx, lanes.at(sites[i])) }); err != nil {
		return err
	}
	s.pass.counts.take(&tally{progress: float64(s.plan.Starts[units.Start]) / float64(s.plan.Program.Rows)})
	s.units, s.done, s.taken = units, make(chan doneUnit, units.Len), make([]atomic.Int64, len(sites))
	if s.plan.Memory.Parts > 0 {
		s.makeParts()
	}
	if err := s.openWholes(); err != nil {
		return err
	}
	s.pass.fetch = s.fetchWholes
	all := newCombiner(s)
	err = together(ctx, len(lanes)+2, func(ctx context.Context, i int) error {
		switch i - len(lanes) {
		case 0:
			return all.combine(ctx)
		case 1:
			return all.saveSnapshots()
		}
		w := lanes[i]
		w.prepare(s.plan.Program)
		w.firstCol, w.work = 0, w.own[s.plan.Memory.Work.Start:s.plan.Memory.Work.End()]
		w.screens, w.unsettled = s.screens(w), map[*program.Instruction]matrix.Rect{}
		defer func() { w.unsettled = nil }()
		appenders := s.tables.join(w, s.plan.Program.Piece.Window)
		return errors.Join(s.tables.explain(s.runLane(ctx, w, appenders, i%len(sites))), appenders.close())
	})
	if err != nil {
		return err
	}
	return s.eachClerk(func(w *worker) error { return w.copyTotals(allColumns, w.download) })
}

func (s *sweeping) runLane(ctx context.Context, w *worker, appenders appenders, device int) (err error) {
	devices := s.plan.Devices
	first := s.units.Start + (device+devices-s.units.Start%devices)%devices
	for {
		// Taking the part first means that the earliest unit always has one.
		var p part
		if s.spare != nil {
			if p, _, err = receive(ctx, s.spare[device]); err != nil {
				return err
			}
		}
		unit := first + devices*int(s.taken[device].Add(1)-1)
		if unit >= s.units.End() {
			if s.spare != nil {
				s.spare[device] <- p
			}
			return nil
		}
		if w.totals, w.deviceTotals = p.host, p.device; p.dirty {
			s.plan.Totals[program.Host].Reset(p.host)
			p.dirty = false
		}
		if err := s.runUnit(ctx, w, appenders, unit); err != nil {
			return err
		}
		s.done <- doneUnit{unit, p, w.tally.census.take()}
	}
}

func (s *sweeping) runUnit(ctx context.Context, w *worker, appenders appenders, unit int) error {
	defer s.pass.counts.take(&w.tally)
	w.tally.startClock()
	piece, start, end := w.program.Piece, s.plan.Starts[unit], s.plan.Starts[unit+1]
	for _, a := range appenders {
		a.flush = func() error { return a.append(ctx, unit, false) }
	}
	if w.opening = true; w.program.Uses(program.Device) {
		clear(w.pieces) // so that what is uploaded does not depend on which lane has the unit
	}
	for ; start < end; start = w.window.End() {
		w.window = program.Span{Start: start, Len: min(piece.Window, end-start)}
		for row := start; row < w.window.End(); row += piece.Rows {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := w.execute(matrix.Rect{Row: row, Rows: min(piece.Rows, w.window.End()-row), Cols: allColumns}); err != nil {
				return err
			}
			w.opening = false
		}
		for _, a := range appenders {
			if err := a.append(ctx, unit, w.window.End() == end); err != nil {
				return err
			}
		}
		w.tally.progress += float64(w.window.Len) / float64(w.program.Rows)
	}
	w.settle()
	if err := w.emptySubtotals(); err != nil {
		return err
	}
	return w.finishQueued()
}
