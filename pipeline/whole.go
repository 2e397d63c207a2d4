package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/whole"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// solving gives whole matrices to a solver.
type solving struct {
	pass *pass
	plan *whole.Whole
}

// Its one unit stores the results, and is never divided.
func (*solving) carried(int) []byte    { return nil }
func (*solving) merge(io.Reader) error { return nil }
func (*solving) conclude() error       { return nil }

func (s *solving) compute(ctx context.Context, units program.Span) error {
	if units.Len == 0 {
		return nil
	}
	workers, err := s.pass.hire(s.plan.Threads, [program.Spaces]program.Span{program.Host: s.plan.Worker})
	if err != nil {
		return err
	}
	memory, room := s.pass.run.arena[s.plan.Room.Start:s.plan.Room.End()], s.plan.Problem.Room(s.plan.Threads)
	for i, p := range s.plan.Inputs {
		err := workers.fill(ctx, p, compute.HostTile(room.Inputs[i].In(memory)), matrix.Rect{Rows: p.Rows, Cols: p.Cols})
		// The plan has room for the readers of one input at a time.
		if err = errors.Join(err, workers.rest()); err != nil {
			return err
		}
	}
	if err := s.solve(ctx, memory, workers); err != nil {
		return err
	}
	for _, result := range s.plan.Results {
		if err := s.store(ctx, workers, result, room.Results[result.Term.Index].In(memory)); err != nil {
			return err
		}
	}
	for _, w := range workers {
		s.pass.run.census.add(w.tally.census.take())
	}
	return s.pass.completed(1)
}

func (s *solving) solve(ctx context.Context, memory []byte, workers crew) (err error) {
	var count tally
	count.startClock()
	defer s.pass.counts.take(&count)
	defer count.charge(computing)

	streams := make([]compute.Stream, len(workers))
	for i, w := range workers {
		streams[i] = w.stream
	}
	if s.pass.plan.Streams == 0 { // the job's device is not the processor
		host, err := s.pass.run.env.OpenHost()
		if err != nil {
			return err
		}
		defer host.Close()
		for i := range streams {
			if streams[i], err = host.NewStream(1); err != nil {
				return err
			}
		}
	}
	if err := s.plan.Problem.Run(ctx, memory, streams); err != nil {
		t := s.plan.Results[0].Term
		return fmt.Errorf("step %s: %s: %w", t.Step, t.Call(), err)
	}
	return nil
}

// store rounds a result, in strips that suit where it goes.
func (s *solving) store(ctx context.Context, workers crew, result program.Result, solved matrix.View) error {
	all := matrix.Dense(result.Term.DType, solved.Rows, solved.Cols, result.Access.Order())
	rows, cols := all.Strip(s.plan.Worker.Len / all.DType.Size())
	across := round.DivUp(all.Cols, cols)
	return workers.divide(ctx, round.DivUp(all.Rows, rows)*across, func(w *worker, _, n int) error {
		defer w.tally.charge(writing)
		r := matrix.Rect{Row: n / across * rows, Col: n % across * cols, Rows: rows, Cols: cols}.Within(matrix.Rect{Rows: all.Rows, Cols: all.Cols})
		strip := matrix.View{Layout: matrix.Dense(all.DType, r.Rows, r.Cols, all.Order), Data: w.own}
		matrix.Copy(strip, solved.Sub(r))
		return s.pass.run.write(result.Access, strip, r, &w.tally)
	})
}
