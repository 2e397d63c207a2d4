package spread

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// HasRuns reports whether a manifest is from SubmitRuns.
func HasRuns(manifestPath string) bool { return filepath.Base(manifestPath) == runsFile }

func openRuns(path string) (*runsManifest, *jobs.Template, error) {
	m := &runsManifest{dir: filepath.Dir(path)}
	if err := readJSON(path, &m); err != nil {
		return nil, nil, unreadable(err)
	}
	if m == nil || m.Version != version || m.Revision != state.Revision || m.Tasks < 1 {
		return nil, nil, &jobs.Error{Err: fmt.Errorf("%s is not a manifest of this version of gemmbatch", path), Fix: "submit the job again"}
	}
	template, err := m.Job.read(filepath.Join(m.dir, jobFile))
	return m, template, err
}

// Share is the runs that one task has to do.
type Share struct {
	File string // of the job
	Runs []jobs.Settings

	manifest   *runsManifest
	template   *jobs.Template
	task       Task
	allocation Allocation
}

// OpenShare reads a manifest from SubmitRuns, and sets the runner as it says.
func OpenShare(r *runner.Runner, manifestPath string, task Task, allocation Allocation) (*Share, error) {
	m, template, err := openRuns(manifestPath)
	if err != nil {
		return nil, err
	}
	if task != (Task{Step: tidyStep}) && (task.Step != runStep || task.Shard >= m.Tasks) {
		return nil, noSuchTask(manifestPath, task, fmt.Sprintf("step 1 has %d shards, counted from 0, and step 2 has one", m.Tasks))
	}
	s := &Share{File: m.Job.File, manifest: m, template: template, task: task, allocation: allocation}
	if _, err := os.Stat(m.mark(task.Shard)); task.Step == runStep && err != nil {
		s.Runs = m.share(task.Shard)
	}
	r.Force, r.Verify, r.Ticket, r.Wait, r.Alive = m.Force, m.Verify, m.Ticket, true, replaced
	return s, nil
}

// Run brings one of the runs up to date.
func (s *Share) Run(ctx context.Context, r *runner.Runner, settings jobs.Settings) (runner.Report, error) {
	job, err := s.manifest.Job.load(s.template, settings)
	if err != nil {
		return runner.Failure(s.File, err), err
	}
	job.Options = s.allocation.confine(job.Options)
	return r.Run(ctx, job)
}

// Finish is for a task whose runs have all succeeded.
func (s *Share) Finish(ctx context.Context) error {
	m := s.manifest
	if s.task.Step == runStep {
		return replace(m.mark(s.task.Shard), nil)
	}
	claim, err := state.Lock(ctx, state.Request{Outputs: []string{m.Anchor}, Ticket: m.Ticket, Wait: true, Alive: replaced})
	if err != nil {
		return err
	}
	defer claim.Release()
	if tasks, err := m.missing(); tasks != nil {
		return errors.Join(fmt.Errorf("%s has to succeed first", Task{runStep, tasks[0]}), err)
	}
	claim.Tidy()
	return nil
}
