// Package batch takes several jobs in the order that their files require: a job
// comes after its producers, which are the jobs that write what it reads.
package batch

import (
	"context"
	"errors"
	"fmt"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// Entry is a job file. Call Run on each entry that Order returns, or Plan on each,
// in that order.
type Entry struct {
	File string
	Job  *jobs.Job
	// Err is why the job could not be loaded or, later, why it failed.
	Err error

	outputs  *outputs // of the whole batch
	needs    []need
	forecast *runner.Forecast
}

// need is an input that a producer writes to.
type need struct {
	input    jobs.Input
	producer *Entry
}

// Run brings the job's outputs up to date, unless one of its producers failed.
func (e *Entry) Run(ctx context.Context, r *runner.Runner) (report runner.Report, err error) {
	if e.checkProducers(); e.Err != nil {
		return runner.Failure(e.File, e.Err), e.Err
	}
	report, e.Err = r.Run(ctx, e.Job)
	return report, e.Err
}

// Plan says what Run would do once the producers had run.
func (e *Entry) Plan(ctx context.Context, r *runner.Runner) (*runner.Forecast, error) {
	if e.checkProducers(); e.Err != nil {
		return nil, e.Err
	}
	var foresee runner.Foresight
	if len(e.needs) > 0 {
		foresee = e.foresee
	}
	e.forecast, e.Err = r.PlanAfter(ctx, e.Job, foresee)
	return e.forecast, e.Err
}

// foresee is a runner.Foresight from the forecasts of the jobs before this one.
func (e *Entry) foresee(pattern jobs.Pattern) []runner.File {
	var files []runner.File
	changes := false
	for path, out := range e.outputs.match(e.Job.Dir, pattern.Text) {
		file := runner.File{Path: path}
		if out != nil && out.entry != e && out.entry.forecast != nil && out.entry.forecast.WouldRun {
			file.Producer, file.Output, changes = out.entry.forecast, out.number, true
		}
		files = append(files, file)
	}
	if !changes {
		return nil
	}
	return files
}

// checkProducers fails the job if any of them failed.
func (e *Entry) checkProducers() {
	for _, n := range e.needs {
		// Callers retry or ignore a busy output, so it must not hide a real failure.
		if n.producer.Err != nil && (e.Err == nil || errors.Is(e.Err, state.ErrBusy)) {
			e.Err = jobs.Position{File: e.File}.Errorf("%w", blocked{n})
		}
	}
}

// blocked is the error of a job whose producer failed. It wraps the producer's, so
// that waiting for a busy job counts as being busy.
type blocked struct{ need }

func (b blocked) Unwrap() error { return b.producer.Err }

func (b blocked) Error() string {
	fate := "failed"
	if _, inTurn := errors.AsType[blocked](b.producer.Err); inTurn {
		fate = "could not run either"
	} else if errors.Is(b.producer.Err, state.ErrBusy) {
		fate = "is busy in another run"
	}
	return fmt.Sprintf("cannot run, because its input %s comes from %s, which %s", b.input.Name, b.producer.File, fate)
}
