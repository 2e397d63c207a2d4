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
	Vars        Vars     `json:"vars"`
	// Checks has those of the job, as written.
	Checks []string `json:"checks,omitempty"`
	*plan.Plan

	outputs []output
}

// AsProducer keeps only what a File needs of the forecast, under that name.
func (f *Forecast) AsProducer(name string) *Forecast { return &Forecast{Job: name, outputs: f.outputs} }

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
	made := standIns{}
	survey, reason, err := t.surveyAfter(foresight, made)
	if err != nil {
		return nil, err
	}
	p, err := survey.plan(ctx)
	if err != nil {
		return nil, made.rename(err)
	}
	p.Plan.Roomier = p.roomier()
	return &Forecast{
		Job: job.File, Vars: job.Vars, WouldRun: reason != "", Reason: cmp.Or(reason, "the outputs are up to date"),
		WouldResume: reason != "" && p.resumes,
		Device:      p.DeviceName(), Model: p.Info.Model, Threads: p.Budget.Threads, MemoryLimit: p.Budget.Memory,
		Outputs: t.describeOutputs(), Checks: t.describeChecks(), Plan: p.Plan, outputs: t.outputs,
	}, nil
}

// surveyAfter also says why the job would run, once earlier ones had.
func (t *Task) surveyAfter(foresight Foresight, made standIns) (s *Survey, reason string, err error) {
	var files [][]string
	if foresight != nil {
		if files, reason, err = t.foresee(foresight, made); err != nil {
			return nil, "", err
		}
	}
	if s = (&Survey{task: t}); reason == "" {
		if s, err = t.Survey(); err != nil {
			return nil, "", err
		}
		reason = s.Stale()
	}
	if files != nil {
		s.files, s.foreseen = files, made
	}
	return s, reason, nil
}
