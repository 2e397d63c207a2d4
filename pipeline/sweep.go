package pipeline

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/sweep"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// sweeping hands units to lanes as they come free, and adds up the units' totals
// in order, so that the result does not depend on which lane is quicker.
type sweeping struct {
	pass  *pass
	plan  *sweep.Sweep
	units program.Span
	taken atomic.Int64
	// spare has the parts that no unit is using. It is nil if there are no totals.
	spare  chan []byte
	done   chan doneUnit
	tables tables
}

type doneUnit struct {
	number int
	part   []byte
	census census
}

func (s *sweeping) part(i int) []byte {
	state := s.plan.Memory.State
	return s.pass.run.arena[state.Start+(1+i)*state.Len:][:len(s.pass.totals)]
}

func (*sweeping) carried(int) []byte { return nil }

func (s *sweeping) conclude() error {
	return s.pass.writeTotals(s.pass.totals, program.Span{Len: allColumns}, &s.pass.run.census)
}

func (s *sweeping) merge(state io.Reader) error {
	_, err := io.ReadFull(state, s.part(0))
	if err == nil {
		s.pass.plan.Totals.Drain(s.pass.totals, s.part(0))
	}
	return err
}

func (s *sweeping) compute(ctx context.Context, units program.Span) error {
	lanes, err := s.pass.hire(s.plan.Lanes, s.plan.Memory.Lane)
	if err != nil {
		return err
	}
	defer s.tables.close()
	if err := s.tables.open(ctx, s, lanes, units.Start); err != nil {
		return s.tables.explain(err)
	}
	sites := s.pass.run.sites[:min(len(s.pass.run.sites), len(lanes))]
	if err := together(ctx, len(sites), func(ctx context.Context, i int) error { return s.loadResidents(ctx, lanes.at(sites[i])) }); err != nil {
		return err
	}
	s.pass.counts.take(&tally{progress: float64(s.plan.Starts[units.Start]) / float64(s.plan.Program.Rows)})
	s.units, s.done = units, make(chan doneUnit, units.Len)
	if parts := s.plan.Memory.Parts; parts > 0 {
		s.spare = make(chan []byte, parts)
		for i := range min(parts, max(units.Len, 1)) {
			s.pass.plan.Totals.Reset(s.part(i))
			s.spare <- s.part(i)
		}
	}
	return together(ctx, 1+len(lanes), func(ctx context.Context, i int) error {
		if i == len(lanes) {
			return s.combine(ctx)
		}
		w := lanes[i]
		w.prepare(s.plan.Program)
		w.firstCol, w.work = 0, w.own[s.plan.Memory.Work.Start:s.plan.Memory.Work.End()]
		w.deviceTotals = w.deviceOffset + s.plan.Memory.DeviceState
		appenders := s.tables.join(w)
		return errors.Join(s.tables.explain(s.runLane(ctx, w, appenders)), appenders.close())
	})
}

func (s *sweeping) runLane(ctx context.Context, w *worker, appenders appenders) (err error) {
	for {
		// Taking the part first means that the earliest unit always has one.
		if s.spare != nil {
			if w.totals, _, err = receive(ctx, s.spare); err != nil {
				return err
			}
		}
		unit := s.units.Start + int(s.taken.Add(1)-1)
		if unit >= s.units.End() {
			if s.spare != nil {
				s.spare <- w.totals
			}
			return nil
		}
		if err := s.runUnit(ctx, w, appenders, unit); err != nil {
			return err
		}
		s.done <- doneUnit{unit, w.totals, w.tally.census.take()}
	}
}

func (s *sweeping) runUnit(ctx context.Context, w *worker, appenders appenders, unit int) error {
	defer s.pass.counts.take(&w.tally)
	w.tally.startClock()
	piece, start, end := w.program.Piece, s.plan.Starts[unit], s.plan.Starts[unit+1]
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
	if err := w.emptySubtotals(); err != nil {
		return err
	}
	if err := w.copyTotals(allColumns, w.download); err != nil {
		return err
	}
	return w.finishQueued()
}

func (s *sweeping) combine(ctx context.Context) error {
	early := map[int]doneUnit{}
	for next := s.units.Start; next < s.units.End(); {
		unit, arrived := early[next]
		if !arrived {
			unit, _, err := receive(ctx, s.done)
			if err != nil {
				return err
			}
			early[unit.number] = unit
			continue
		}
		delete(early, next)
		if s.pass.run.census.add(unit.census); s.spare != nil {
			s.pass.plan.Totals.Drain(s.pass.totals, unit.part)
			s.spare <- unit.part
		}
		next++
		if err := s.pass.completed(next); err != nil {
			return err
		}
	}
	return nil
}
