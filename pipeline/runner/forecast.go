package runner

import (
	"cmp"
	"context"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// Forecast is what running a job would do. As JSON it is what `plan --json` shows.
type Forecast struct {
	Job      string `json:"job"`
	WouldRun bool   `json:"would_run"`
	// Reason says why the job would run, or that it is up to date.
	Reason string `json:"reason"`
	// WouldResume is set if an interrupted run left a checkpoint for this plan.
	WouldResume bool     `json:"would_resume"`
	Device      string   `json:"device"` // as --device spells it
	Model       string   `json:"model"`
	Threads     int      `json:"threads"`
	MemoryLimit int64    `json:"memory_limit_bytes"`
	Outputs     []Output `json:"outputs"`
	*plan.Plan

	outputs []output
}

// Plan reads the headers of a job's inputs and plans it. It writes nothing.
func (r *Runner) Plan(ctx context.Context, job *jobs.Job) (*Forecast, error) {
	return r.PlanAfter(ctx, job, nil)
}

// PlanAfter is Plan for a job that would run after others. The foresight, unless nil,
// says what they would do to its inputs.
func (r *Runner) PlanAfter(ctx context.Context, job *jobs.Job, foresight Foresight) (*Forecast, error) {
	t, err := r.NewTask(job)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	reason, err := t.openAfter(ctx, foresight)
	if err != nil {
		return nil, err
	}
	if err := t.Choose(); err != nil {
		return nil, err
	}
	return &Forecast{
		Job: job.File, WouldRun: reason != "", Reason: cmp.Or(reason, "the outputs are up to date"),
		WouldResume: reason != "" && t.resumes,
		Device:      DeviceName(t.Info), Model: t.Info.Model, Threads: t.Budget.Threads, MemoryLimit: t.Budget.Memory,
		Outputs: t.describeOutputs(), Plan: t.Plan, outputs: t.outputs,
	}, nil
}

// openAfter opens the inputs as they will be, and says why the job would run, if it would.
func (t *Task) openAfter(ctx context.Context, foresight Foresight) (reason string, err error) {
	var files [][]string
	made := standIns{}
	if foresight != nil {
		if files, reason, err = t.foresee(foresight, made); err != nil {
			return "", err
		}
	}
	if reason == "" {
		if err := t.Survey(); err != nil {
			return "", err
		}
		reason = t.Stale()
	}
	if files != nil {
		t.files = files
	}
	return reason, made.rename(t.Open(ctx))
}
