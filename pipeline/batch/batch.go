// Package batch takes the runs of several jobs in the order that their files require: a run
// comes after its producers, which are the runs that write what it reads.
package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// Entry is one run of a job file. Call Run on each entry that Order returns, or Plan on each,
// in that order. It keeps no job, since there may be very many.
type Entry struct {
	*Source
	Settings jobs.Settings

	// err is why the job could not be loaded or, if it is needed, why it failed.
	err      error
	needs    []*need
	forecast *runner.Forecast
	position int32 // in the order given
	needed   bool
}

// need is an input that producers write to. Runs that read the same files share it.
type need struct {
	input     string
	producers []*Entry
	placed    bool
}

// Job loads the entry's job.
func (e *Entry) Job() (*jobs.Job, error) {
	if e.err != nil || e.only != nil {
		return e.only, e.err
	}
	return e.Template.Load(e.Given.With(e.Settings))
}

// String names the job file and the run.
func (e *Entry) String() string { return Label(e.File, e.Settings) }

// Label names a run of a job file.
func Label(file string, settings jobs.Settings) string {
	if settings == nil {
		return file
	}
	return fmt.Sprintf("%s (%s)", file, settings)
}

// Producer is one of those that the entry needs, or nil.
func (e *Entry) Producer() *Entry {
	if e.needs == nil {
		return nil
	}
	return e.needs[0].producers[0]
}

// Run brings the job's outputs up to date, unless one of its producers failed.
func (e *Entry) Run(ctx context.Context, r *runner.Runner) (report runner.Report, err error) {
	job, err := e.ready()
	if err != nil {
		report = runner.Failure(e.File, err)
		report.Vars = e.vars(job)
	} else {
		report, err = r.Run(ctx, job)
	}
	if e.needed {
		e.err = err
	}
	return report, err
}

// vars makes do, for a job that could not be loaded, with those on the command line.
func (e *Entry) vars(job *jobs.Job) map[string]string {
	if job != nil {
		return job.Vars
	}
	return e.Given.With(e.Settings).Vars
}

// Plan says what Run would do once the producers had run. If brief is set, it is nil for a
// run that is up to date.
func (e *Entry) Plan(ctx context.Context, r *runner.Runner, brief bool) (forecast *runner.Forecast, err error) {
	job, err := e.ready()
	var foresee runner.Foresight
	if slices.ContainsFunc(e.needs, (*need).changes) {
		foresee = e.foresee
	}
	if err == nil && (!brief || foresee != nil || !r.UpToDate(job)) {
		forecast, err = r.PlanAfter(ctx, job, foresee)
	}
	if e.needed {
		if e.err = err; err == nil && forecast != nil && forecast.WouldRun {
			e.forecast = forecast.AsProducer(e.String())
		}
	}
	return forecast, err
}

func (n *need) changes() bool {
	return slices.ContainsFunc(n.producers, func(e *Entry) bool { return e.forecast != nil })
}

// foresee is a runner.Foresight from the forecasts of the jobs before this one.
func (e *Entry) foresee(pattern jobs.Pattern) []runner.File {
	var files []runner.File
	changes := false
	for path, out := range e.outputs.match(e.Template.Dir(), pattern.Text) {
		file := runner.File{Path: path}
		if out != nil && out.entry != e && out.entry.forecast != nil {
			file.Producer, file.Output, changes = out.entry.forecast, out.number, true
		}
		files = append(files, file)
	}
	if !changes {
		return nil
	}
	return files
}

// ready loads the job, and fails if any of its producers did.
func (e *Entry) ready() (*jobs.Job, error) {
	job, err := e.Job()
	if err != nil {
		return nil, err
	}
	var cause blocked
	for _, n := range e.needs {
		for _, producer := range n.producers {
			// Callers retry or ignore a busy output, so it must not hide a real failure.
			if producer.err != nil && (cause.producer == nil || errors.Is(cause, state.ErrBusy)) {
				cause = blocked{link{n.input, producer}}
			}
		}
	}
	if cause.producer != nil {
		err = jobs.Position{File: e.File}.Errorf("%w", cause)
	}
	return job, err
}

// blocked is the error of a job whose producer failed. It wraps the producer's, so
// that waiting for a busy job counts as being busy.
type blocked struct{ link }

func (b blocked) Unwrap() error { return b.producer.err }

func (b blocked) Error() string {
	fate := "failed"
	if _, inTurn := errors.AsType[blocked](b.producer.err); inTurn {
		fate = "could not run either"
	} else if errors.Is(b.producer.err, state.ErrBusy) {
		fate = "is busy in another run"
	}
	return fmt.Sprintf("cannot run, because its input %s comes from %s, which %s", b.input, b.producer, fate)
}
