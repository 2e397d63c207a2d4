package pipeline

import (
	"context"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// sweeping hands units to lanes as they come free, and adds up the units' totals
// in order, so that the result does not depend on which lane is quicker.
type sweeping struct {
	*pass
	units plan.Span
	taken atomic.Int64
	// spare has the parts that no unit is using. It is nil if there are no totals.
	spare chan []byte
	done  chan doneUnit
}

type doneUnit struct {
	number int
	part   []byte
}

func (p *pass) part(i int) []byte {
	return p.memory[p.Sweep.State+(1+i)*p.Sweep.PartBytes:][:len(p.totals)]
}

func (p *pass) sweep(ctx context.Context, units plan.Span) error {
	sweep := p.Sweep
	lanes, err := p.hire(sweep.Lanes, sweep.Lane, sweep.DeviceLane, p.Streams())
	if err != nil {
		return err
	}
	packed, err := p.loadResidents(ctx, lanes)
	if err != nil {
		return err
	}
	p.counts.take(&tally{share: float64(sweep.Starts[units.Start]) / float64(sweep.Program.Rows)})
	s := &sweeping{pass: p, units: units, done: make(chan doneUnit, units.Len)}
	if sweep.Parts > 0 {
		s.spare = make(chan []byte, sweep.Parts)
		for i := range min(sweep.Parts, max(units.Len, 1)) {
			resetTotals(p.Totals, p.part(i))
			s.spare <- p.part(i)
		}
	}
	return together(ctx, 1+len(lanes), func(ctx context.Context, i int) error {
		if i == len(lanes) {
			return s.combine(ctx)
		}
		lanes[i].prepare(sweep.Program)
		lanes[i].packed, lanes[i].terms, lanes[i].firstCol = packed, map[*plan.Total]int{}, 0
		return s.runLane(ctx, lanes[i])
	})
}

func (s *sweeping) runLane(ctx context.Context, w *worker) (err error) {
	for {
		// Taking the part first means that the earliest unit always has one.
		if s.spare != nil {
			if w.sums, _, err = receive(ctx, s.spare); err != nil {
				return err
			}
		}
		unit := s.units.Start + int(s.taken.Add(1)-1)
		if unit >= s.units.End() {
			if s.spare != nil {
				s.spare <- w.sums
			}
			return nil
		}
		if err := s.runUnit(ctx, w, s.Sweep.Starts[unit], s.Sweep.Starts[unit+1]); err != nil {
			return err
		}
		s.done <- doneUnit{unit, w.sums}
	}
}

func (s *sweeping) runUnit(ctx context.Context, w *worker, start, end int) error {
	defer s.counts.take(&w.tally)
	w.startClock()
	program := s.Sweep.Program
	for ; start < end; start = w.window.End() {
		w.window = plan.Span{Start: start, Len: min(s.Sweep.Window, end-start)}
		for row := start; row < w.window.End(); row += program.PieceRows {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := w.execute(matrix.Rect{Row: row, Rows: min(program.PieceRows, w.window.End()-row), Cols: allColumns}); err != nil {
				return err
			}
		}
		w.share += float64(w.window.Len) / float64(program.Rows)
	}
	for _, t := range s.Totals {
		if err := w.moveToSums(t); err != nil {
			return err
		}
	}
	return nil
}

func (s *sweeping) combine(ctx context.Context) error {
	early := map[int][]byte{}
	for next := s.units.Start; next < s.units.End(); {
		part, arrived := early[next]
		if !arrived {
			unit, _, err := receive(ctx, s.done)
			if err != nil {
				return err
			}
			early[unit.number] = unit.part
			continue
		}
		delete(early, next)
		if s.spare != nil {
			s.drain(part)
			s.spare <- part
		}
		next++
		if err := s.completed(next); err != nil {
			return err
		}
	}
	return nil
}
