package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/io/volume"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

const lockPoll = 250 * time.Millisecond

var errReplaced = errors.New("the job has been submitted again since this task was queued")

// replaced is the Runner.Alive of a task, which finds another ticket only if its own is out of date.
func replaced(context.Context, string) (bool, error) { return false, errReplaced }

func unreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &jobs.Error{Err: err, Fix: "a manifest is removed once its outputs are published"}
	}
	return &jobs.Error{Err: err}
}

func noSuchTask(manifestPath string, task Task, fix string) error {
	return &jobs.Error{Err: fmt.Errorf("%s has no shard %d of step %d", manifestPath, task.Shard, task.Step), Fix: fix}
}

// worker is a task in progress.
type worker struct {
	*workspace
	Task
	local      *runner.Task
	allocation Allocation
	claim      *state.Claim // in an even step
}

// Work does one task of the job in a manifest, or the part of it that an earlier
// try left undone. Errors and the report are as for Runner.Run.
func Work(ctx context.Context, r runner.Runner, manifestPath string, task Task, allocation Allocation) (runner.Report, error) {
	start := time.Now()
	w, err := newWorker(r, manifestPath, task, allocation)
	if err != nil {
		return runner.Failure(manifestPath, err), err
	}
	if err = w.work(ctx); err != nil {
		err = fmt.Errorf("%s: %w", task, err)
	}
	w.local.Close()
	report := w.local.Report(time.Since(start), err)
	if task.Step != w.lastStep() {
		report.Outputs = nil
	}
	return report, err
}

func newWorker(r runner.Runner, manifestPath string, task Task, allocation Allocation) (*worker, error) {
	w, err := openWorkspace(manifestPath)
	if err != nil {
		return nil, unreadable(err)
	}
	if maker := w.Identity.Maker(); maker != "" {
		return nil, &jobs.Error{Err: fmt.Errorf("%s was made by %s", manifestPath, maker), Fix: "submit the job again"}
	}
	if task.Step < 0 || task.Step > w.lastStep() || task.Shard < 0 || task.Shard > 0 && (!isCut(task.Step) || task.Shard >= w.Shards) {
		return nil, noSuchTask(manifestPath, task, fmt.Sprintf("its steps are 0 to %d; odd ones have %d shards, counted from 0, and even ones have one", w.lastStep(), w.Shards))
	}
	job, err := w.job()
	if err != nil {
		return nil, err
	}
	job.Options = allocation.confine(job.Options)
	// Whoever submits may still hold the outputs when the first task starts.
	r.Verify, r.Wait, r.Alive = w.Identity.Verify, true, replaced
	local, err := r.NewTask(job)
	return &worker{workspace: w, Task: task, local: local, allocation: allocation}, err
}

func (w *worker) work(ctx context.Context) error {
	if !isCut(w.Step) {
		if err := w.lock(ctx); err != nil {
			return err
		}
	}
	switch next := w.missing(); {
	case w.Shard >= w.shards(w.Step) || w.Step <= w.reached() || w.isDone(w.Task):
		return nil
	case next[0].Number < w.Step:
		return fmt.Errorf("%s has to succeed first", Task{next[0].Number, next[0].Shards[0]})
	}
	survey, err := w.local.Survey()
	if err != nil {
		return err
	}
	planned, err := w.prepare(ctx, survey)
	switch {
	case err != nil:
		return err
	case isCut(w.Step):
		return w.computeShard(ctx, survey, planned)
	}
	return w.advance(ctx, planned)
}

// lock takes the outputs, and catches up with what happened while it waited.
func (w *worker) lock(ctx context.Context) (err error) {
	if w.claim, err = w.local.Lock(ctx, w.Ticket); err != nil {
		return err
	}
	now, err := openWorkspace(w.path(manifestFile))
	if err != nil {
		return err
	}
	if now.Ticket != w.Ticket || now.Asked != w.Asked || now.Job.Options != w.Job.Options || w.Identity.Change(now.Identity) != "" {
		return errReplaced
	}
	w.workspace = now
	return nil
}

// prepare checks the inputs against the manifest, and arrives at the shared plan.
func (w *worker) prepare(ctx context.Context, survey *runner.Survey) (*runner.Planned, error) {
	// Opening may bring a change to light, and a change is the likelier cause of its failure.
	opened, err := survey.Open(ctx)
	switch change := w.Identity.Change(survey.Identity); {
	case change != "":
		return nil, fmt.Errorf("%s since the job was submitted", change)
	case err != nil:
		return nil, err
	case w.plan != nil:
		return w.followPlan(opened)
	}
	p, err := opened.Choose(w.Shards)
	if err != nil {
		return nil, err
	}
	keepLongest(p.Plan, w.Stages)
	w.plan = freezePlan(p)
	return p, writeJSON(w.path(planFile), w.plan)
}

func (w *worker) followPlan(opened *runner.Opened) (*runner.Planned, error) {
	p, err := opened.Follow(w.Shards, w.plan.device(), w.plan.Work.Budget)
	if err != nil {
		return nil, err
	}
	if keepLongest(p.Plan, w.Stages); p.Plan.Digest() != w.plan.Work.Plan {
		return nil, errors.New("this gemmbatch plans the job differently from the one that ran step 0: use one version, or submit with another --shards to start again")
	}
	if room := w.allocation.Memory; room > 0 && p.Plan.MemoryBytes > room {
		return nil, fmt.Errorf("the plan needs %s of memory and this task has %s: ask for more, or submit with a lower --memory to start again",
			humanize.IBytes(uint64(p.Plan.MemoryBytes)), humanize.IBytes(uint64(room)))
	}
	return p, nil
}

// keepLongest leaves a plan with at most that many stages.
func keepLongest(p *plan.Plan, stages int) {
	slices.SortStableFunc(p.Stages, func(a, b plan.Stage) int { return cmp.Compare(p.Visit(b.Visit).Seconds, p.Visit(a.Visit).Seconds) })
	p.Stages = p.Stages[:min(stages, len(p.Stages))]
	slices.SortFunc(p.Stages, func(a, b plan.Stage) int { return cmp.Compare(a.Visit, b.Visit) })
}

func (w *worker) computeShard(ctx context.Context, survey *runner.Survey, planned *runner.Planned) error {
	execution, err := planned.View()
	if err != nil {
		return err
	}
	// The file is renamed while it is locked, and closed only then.
	results, err := w.awaitResults(ctx)
	if results == nil {
		return err
	}
	defer results.Close()
	err = execution.Run(ctx, func(ctx context.Context, p *plan.Plan, env pipeline.Env) error {
		return pipeline.RunShare(ctx, p, env, w.Step/2, w.Shard, results)
	})
	if err != nil {
		return err
	}
	if err := survey.CheckInputs(); err != nil {
		return err
	}
	return os.Rename(results.Name(), w.done(w.Task))
}

// awaitResults opens and locks the shard's file, or is nil if the shard is done. It
// waits out another try at the same shard: a scheduler may start one before it knows
// that the last has ended.
func (w *worker) awaitResults(ctx context.Context) (*os.File, error) {
	for path := w.unfinished(w.Task); ; {
		volume.Refresh(path)
		f, locking := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if locking == nil {
			locking = os.NewSyscallError("locking "+path, unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB))
		}
		err := w.list()
		done := w.isDone(w.Task) || w.reached() > w.Step
		if err == nil && locking == nil && !done {
			return f, nil
		}
		f.Close()
		switch {
		case err != nil || done:
			return nil, err
		case !errors.Is(locking, unix.EWOULDBLOCK) && !errors.Is(locking, unix.ESTALE):
			return nil, locking
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

// advance merges the stage before, and goes on to the next or to the end.
func (w *worker) advance(ctx context.Context, planned *runner.Planned) error {
	next := min(w.Step/2, len(w.plan.Shards))
	var merged []Task
	var results []string
	if next > 0 {
		for shard := range w.plan.Shards[next-1] {
			merged = append(merged, Task{2*next - 1, shard})
			results = append(results, w.done(merged[shard]))
			volume.Refresh(results[shard])
		}
	}
	pending, err := planned.Begin(ctx, w.claim)
	if err != nil {
		return err
	}
	err = pending.Run(ctx, func(ctx context.Context, p *plan.Plan, env pipeline.Env) error {
		return pipeline.Advance(ctx, p, env, next, results)
	})
	if errors.Is(err, pipeline.ErrUnfinished) {
		// Run again, the intact shards only check their files.
		for _, task := range merged {
			err = errors.Join(err, os.Rename(w.done(task), w.unfinished(task)))
		}
	}
	switch {
	case err != nil:
		return err
	case w.Step == w.lastStep():
		return pending.Publish(ctx)
	}
	if err := replace(w.done(w.Task), nil); err != nil {
		return err
	}
	for _, path := range results {
		_ = os.Remove(path) // what stays goes with the workspace
	}
	return nil
}
