package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// CheckpointVariable names the environment variable that sets the time between
// checkpoints: a duration such as 30s, or 0 for none.
const CheckpointVariable = "GEMMBATCH_CHECKPOINT"

const defaultCheckpoint = 8 * time.Second

// Task is one process's work on a job, for callers that need the steps of
// Runner.Run one by one. They come in this order, and Close may follow any:
//
//	Lock, Survey, Stale, Open, Choose (or Adopt or Follow), Start, Begin, Execute, Publish
//
// A process that computes one shard takes no lock, calls View in place of Begin,
// and does not publish.
type Task struct {
	Job *jobs.Job
	// Paths are the outputs' paths with links followed.
	Paths []string
	// Shards is how many processes share the work. Set it before planning.
	Shards int
	// Reason, for the report, is why the job runs. It is empty if it need not.
	Reason string

	Claim    *state.Claim // set by Lock
	Identity state.Job    // set by Survey
	Setup                 // set by Choose, Adopt or Follow

	runner     *Runner
	log        *slog.Logger
	outputs    []output
	files      [][]string // by input number
	nextSurvey time.Time
	graph      graph.Graph
	available  func() int64 // memory
	resumes    bool         // the setup is that of a checkpoint
	device     compute.Device
	env        pipeline.Env
	spoilt     bool // no later run could use the progress
	cleanups   []func()

	transaction *state.Transaction // set by Begin
}

// NewTask checks where a job's outputs go and in what formats. It writes nothing.
func (r *Runner) NewTask(job *jobs.Job) (*Task, error) {
	t := &Task{Job: job, runner: r, log: cmp.Or(r.Log, slog.New(slog.DiscardHandler))}
	if job.File != "" {
		t.log = t.log.With("job", job.File)
	}
	// Asking takes a twentieth of a small job's time, so it starts now.
	if t.available = sync.OnceValue(availableMemory); job.Options.Memory == 0 {
		go t.available()
	}
	t.env = pipeline.Env{Meter: new(pipeline.Meter), CheckpointEvery: defaultCheckpoint}
	if text := os.Getenv(CheckpointVariable); text != "" {
		every, err := time.ParseDuration(text)
		if err != nil || every < 0 {
			return nil, jobs.Position{}.Errorf("%s must be a time such as 30s or 5m, or 0 for no checkpoints, but is %q", CheckpointVariable, text)
		}
		t.env.CheckpointEvery = every
	}
	if err := t.locateOutputs(); err != nil {
		return nil, err
	}
	return t, nil
}

// Lock claims the outputs. The ticket names the caller's submission, if it has one.
func (t *Task) Lock(ctx context.Context, ticket string) error {
	r := t.runner
	claim, err := state.Lock(ctx, state.Request{
		Outputs: t.Paths, Scratch: t.Job.Options.Scratch, Ticket: ticket, Alive: r.Alive, Fault: r.Fault,
		Wait: r.Wait, Waiting: func(busy error) {
			t.available = availableMemory // the other run's memory will be free
			t.log.Info("waiting", "reason", busy)
			if r.Waiting != nil {
				r.Waiting(busy)
			}
		},
	})
	if err != nil {
		return t.refuseIfForbidden(err)
	}
	t.Claim = claim
	t.onClose(claim.Release)
	return nil
}

// Stale says in words why the job has to run, or is empty if it is up to date.
func (t *Task) Stale() string {
	reason := state.Stale(t.Identity, t.Paths)
	if reason == "" && t.runner.Force {
		return "the run is forced"
	}
	return reason
}

// Close ends the task. Unless it was published, the last checkpoint stays for the
// next run, and nothing else does.
func (t *Task) Close() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	t.cleanups = nil
	t.closeDevice()
}

func (t *Task) onClose(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

// refuse blames the job as a whole.
func (t *Task) refuse(err error) error {
	return jobs.Position{File: t.Job.File}.Errorf("%w", err)
}

// refuseIfForbidden tells a place that cannot be written to from a disk that fails.
func (t *Task) refuseIfForbidden(err error) error {
	for _, kind := range []error{os.ErrPermission, syscall.EROFS, syscall.ENOTDIR, syscall.ENAMETOOLONG} {
		if errors.Is(err, kind) {
			return t.refuse(err)
		}
	}
	return err
}

// spoil fails the task in a way that running it again would not mend.
func (t *Task) spoil(format string, args ...any) error {
	t.spoilt = true
	return fmt.Errorf(format, args...)
}
