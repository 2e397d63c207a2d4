// Package runner takes a job to its published outputs. It joins the job, the
// planner, the pipeline and the books of package state, and is given the back
// ends and file formats that it may use.
//
// An error that is a *jobs.Error means that the job was refused before any work,
// unless it wraps jobs.ErrCheck. One that wraps state.ErrBusy means that another run holds an output. Any other
// is a failure while running, or the cause with which the context ended.
package runner

import (
	"context"
	"log/slog"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// Runner runs jobs, one at a time. Only the first four fields are required.
type Runner struct {
	Backends      []compute.Backend // one of them is named "cpu"
	Formats       []matio.Format
	Encoders      []matio.Encoder
	TableEncoders []table.Encoder

	Force  bool // run jobs that are up to date
	Verify bool // check every product, and read back what was written
	// Wait queues for busy outputs, and Waiting is then told once why.
	Wait    bool
	Waiting func(busy error)
	// Alive reports whether a submission that holds an output is queued or running.
	Alive func(ctx context.Context, ticket string) (bool, error)

	// Watch is called as computing starts, and what it returns when that ends.
	Watch func(p *plan.Plan, meter *pipeline.Meter) (stop func())
	Log   *slog.Logger

	// Guest leaves the Go runtime's thread and memory limits alone, for a process
	// that has other work. The job's memory option is then only planned for.
	Guest bool
	Fault state.Fault

	// Ticket names the submission that the runs are part of, if any.
	Ticket string
	series *series
}

// Run brings a job's outputs up to date. The report is valid on failure too.
func (r *Runner) Run(ctx context.Context, job *jobs.Job) (Report, error) {
	return r.report(job, func(t *Task) error { return t.run(ctx) })
}

func (t *Task) run(ctx context.Context) error {
	if t.skips() {
		t.log.Info("up to date")
		return nil
	}
	claim, err := t.Lock(ctx, t.runner.Ticket)
	if err != nil {
		return err
	}
	survey, err := t.Survey()
	if err != nil {
		return err
	}
	if t.reason = survey.Stale(); t.reason == "" {
		t.log.Info("up to date")
		claim.Tidy()
		return nil
	}
	t.log.Info("starting", "reason", t.reason)
	planned, err := survey.plan(ctx)
	if err != nil {
		return err
	}
	pending, err := planned.Begin(ctx, claim)
	if err != nil {
		return err
	}
	if err := pending.Run(ctx, pipeline.Run); err != nil {
		return err
	}
	return pending.Publish(ctx)
}

// plan plans a local run.
func (s *Survey) plan(ctx context.Context) (*Planned, error) {
	opened, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	opened.local = true
	return opened.Choose(0)
}

func (r *Runner) report(job *jobs.Job, do func(*Task) error) (Report, error) {
	start := time.Now()
	for next := fallback(0); ; next++ {
		t, err := r.NewTask(job)
		if err != nil {
			report := Failure(job.File, err)
			report.Vars = job.Vars
			return report, err
		}
		t.fallback = next
		err = do(t)
		if t.Close(); !t.fallsBack(err) {
			return t.Report(time.Since(start), err), err
		}
	}
}
