package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// CheckpointVariable names the environment variable that sets the time between
// checkpoints: a duration such as 30s, or 0 for none.
const CheckpointVariable = "GEMMBATCH_CHECKPOINT"

const defaultCheckpoint = 8 * time.Second

// Task is one process's work on a job, for callers that need the steps of Runner.Run one
// by one. Each step returns what the next one needs: a Survey of the files, those files
// Opened, the job Planned, and its Execution. Close ends them all.
type Task struct {
	Job *jobs.Job
	// Paths are the outputs' paths with links followed.
	Paths []string

	runner    *Runner
	log       *slog.Logger
	outputs   []output
	available func() int64  // memory
	every     time.Duration // between checkpoints
	claim     *state.Claim
	device    compute.Device
	// peers are the further devices that are open.
	peers    []compute.Device
	fallback fallback
	cleanups []func()
	// The rest is for the report. The reason is why the job runs.
	reason  string
	inputs  []Input
	planned *Planned
	meter   pipeline.Meter
}

// NewTask checks where a job's outputs go and in what formats. It writes nothing.
func (r *Runner) NewTask(job *jobs.Job) (*Task, error) {
	t := &Task{Job: job, runner: r, every: defaultCheckpoint, log: cmp.Or(r.Log, slog.New(slog.DiscardHandler))}
	if job.File != "" && r.Log != nil {
		t.log = t.log.With("job", job.File)
		for _, name := range slices.Sorted(maps.Keys(job.Vars)) {
			t.log = t.log.With("vars."+name, job.Vars[name])
		}
	}
	// Asking takes a twentieth of a small job's time, so it starts now.
	if t.available = sync.OnceValue(availableMemory); r.series != nil {
		t.available = r.series.available.get
	} else if job.Options.Memory == 0 {
		go t.available()
	}
	if text := os.Getenv(CheckpointVariable); text != "" {
		every, err := time.ParseDuration(text)
		if err != nil || every < 0 {
			return nil, jobs.Position{}.Errorf("%s must be a time such as 30s or 5m, or 0 for no checkpoints, but is %q", CheckpointVariable, text)
		}
		t.every = every
	}
	if err := t.locateOutputs(); err != nil {
		return nil, err
	}
	return t, nil
}

// Lock claims the outputs. The ticket names the caller's submission, if it has one.
func (t *Task) Lock(ctx context.Context, ticket string) (*state.Claim, error) {
	r := t.runner
	claim, err := state.Lock(ctx, state.Request{
		Outputs: t.Paths, Scratch: t.Job.Options.Scratch, Shelf: t.shelf(), Ticket: ticket, Alive: r.Alive, Fault: r.Fault,
		Wait: r.Wait, Waiting: func(busy error) {
			t.available = availableMemory // the other run's memory will be free
			t.log.Info("waiting", "reason", busy)
			if r.Waiting != nil {
				r.Waiting(busy)
			}
		},
	})
	if err != nil {
		return nil, t.refuseIfForbidden(err)
	}
	t.claim = claim
	t.onClose(claim.Release)
	return claim, nil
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
