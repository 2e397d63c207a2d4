package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/sharelog"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// ErrUnfinished is wrapped by Advance's error for a log that is incomplete or
// damaged. Running its share again mends it.
var ErrUnfinished = errors.New("the share's results are incomplete or damaged")

// Advance brings a job that is spread over processes to the start of stage next,
// or to its end if next is len(p.Stages), and commits a checkpoint there. It
// merges the finished logs of the stage before, in order of share, and runs the
// passes that are not cut. It does nothing if the checkpoint is that far already.
func Advance(ctx context.Context, p *plan.Plan, env Env, next int, logs []string) error {
	r, err := start(p, env)
	if err != nil {
		return err
	}
	end := p.Visits()
	if next < len(p.Stages) {
		end = p.Stages[next].Visit
	}
	if r.saved && r.at.Visit >= int64(end) {
		return r.runUntil(ctx, end) // which only reports what the checkpoint has counted
	}
	if next > 0 && r.at.Visit <= int64(p.Stages[next-1].Visit) {
		if err := r.gather(ctx, p.Stages[next-1], logs); err != nil {
			return err
		}
	}
	if err := r.runUntil(ctx, end); err != nil {
		return err
	}
	return r.checkpoint(nil)
}

func (r *run) reached(stage plan.Stage) error {
	if r.at != (position{Visit: int64(stage.Visit)}) {
		return fmt.Errorf("the job is not at the start of stage %s", stage.Name)
	}
	return nil
}

func (r *run) gather(ctx context.Context, stage plan.Stage, logs []string) error {
	if err := r.reached(stage); err != nil {
		return err
	}
	p, err := r.begin(r.open)
	if err != nil {
		return err
	}
	p.plan.Totals.Reset(p.totals)
	for share, units := range stage.Units {
		if err := p.merge(ctx, logs[share], position{Visit: r.at.Visit, Unit: int64(units.End())}); err != nil {
			return fmt.Errorf("%s: %w", logs[share], err)
		}
	}
	return p.finish()
}

// merge repeats the writes of a share that should have got to end, and adds its totals.
func (p *pass) merge(ctx context.Context, path string, end position) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Join(ErrUnfinished, err)
	}
	defer file.Close()
	var count tally
	defer p.counts.take(&count)
	saved, _, err := sharelog.Replay(ctx, file, func(value int, src matrix.View, at matrix.Rect) error {
		to := program.Access{Value: p.plan.Makes[value]}
		if to.Value.Term.Kind == term.Append { // each share has appended as if it were the first
			to.Col = int(p.run.census[to.Value.ID].Bytes)
		}
		return p.run.write(to, src, at, &count)
	})
	if err != nil {
		return err
	}
	if saved == nil {
		return ErrUnfinished
	}
	h, state, err := readHeading(saved)
	if err != nil || h.At != end {
		return ErrUnfinished
	}
	p.run.census.add(h.Census) // the log itself may repeat a write
	return p.method.merge(state)
}

// RunShare computes one share of the stage that Advance has reached, and appends
// its results to log, which it syncs at each checkpoint and at the end. It carries
// on from what log holds. It uses no sink, and only reads from the journal.
func RunShare(ctx context.Context, p *plan.Plan, env Env, stage, share int, log *os.File) error {
	r, err := start(p, env)
	if err != nil {
		return err
	}
	if err := r.reached(p.Stages[stage]); err != nil {
		return err
	}
	writer, saved, err := sharelog.Continue(ctx, log)
	if err != nil {
		return err
	}
	units := p.Stages[stage].Units[share]
	r.save, r.at.Unit, r.census = writer.Checkpoint, int64(units.Start), nil
	if r.env.Meter.setResumed(saved != nil); saved != nil {
		if err := r.readCheckpoint(saved); err != nil {
			return err
		}
	}
	made := 0
	current, err := r.begin(func(v *program.Value) error {
		r.values[v], made = &value{sink: writer.Sink(made)}, made+1
		return nil
	})
	if err != nil || int(r.at.Unit) == units.End() {
		return err
	}
	current.fresh = saved == nil
	if err := current.compute(ctx, units.End()); err != nil {
		return err
	}
	current.counts.end()
	return r.checkpoint(current.state())
}
