package spread

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gemmbatch/gemmbatch/io/volume"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// A job with many runs is spread by whole runs. Each task of step 1 does some of them as
// Runner.Run would, and publishes each by itself. Step 2 removes the workspace.
const (
	runsFile          = "runs.json"
	runStep, tidyStep = 1, 2
)

// runsManifest is a job's runs as they were submitted.
type runsManifest struct {
	Version  int       `json:"version"`
	Revision int       `json:"revision"`
	Ticket   string    `json:"ticket"`
	Job      frozenJob `json:"job"`
	Force    bool      `json:"force"`
	Verify   bool      `json:"verify"`
	// Anchor is the path, never written, whose claim has the workspace.
	Anchor string `json:"anchor"`
	Tasks  int    `json:"tasks"`
	// Runs has each run's values of the Names. They are quoted, since a file's name need not be UTF-8.
	Names []string   `json:"names"`
	Runs  [][]string `json:"runs"`

	dir string
}

// share lists the runs of a task. Neighbours tend to cost alike, so they are dealt in turn.
func (m *runsManifest) share(task int) (runs []jobs.Settings) {
	for i := task; i < len(m.Runs); i += m.Tasks {
		var settings jobs.Settings
		for n, quoted := range m.Runs[i][:min(len(m.Names), len(m.Runs[i]))] {
			value, _ := strconv.Unquote(quoted) // loading refuses what is left of a damaged one
			settings = append(settings, jobs.Setting{Name: m.Names[n], Value: value})
		}
		runs = append(runs, settings)
	}
	return runs
}

func (m *runsManifest) mark(task int) string { return filepath.Join(m.dir, fmt.Sprint(task, ".done")) }

// missing lists the tasks that have yet to succeed.
func (m *runsManifest) missing() (tasks []int, _ error) {
	w := workspace{dir: m.dir}
	err := w.list()
	for task := range m.Tasks {
		if !w.files[m.mark(task)] {
			tasks = append(tasks, task)
		}
	}
	return tasks, err
}

// Runs asks for a job's runs to be spread.
type Runs struct {
	// Request has the first of them as its Job, up to date or not. Shards is the most tasks.
	Request
	Template *jobs.Template
	// Due lists those for which IsDue is true.
	Due []jobs.Settings
}

func (req Runs) load(settings jobs.Settings) (*jobs.Job, error) {
	return req.Template.Load(req.Given.With(settings))
}

// IsDue reports whether a run is out of date. If so, it checks that nobody holds its outputs,
// and that it suits the headers of its inputs.
func IsDue(ctx context.Context, r *runner.Runner, job *jobs.Job, dryRun bool) (bool, error) {
	if r.UpToDate(job) {
		return false, nil
	}
	t, claim, survey, err := look(ctx, r, job, dryRun)
	if err != nil {
		return false, err
	}
	defer t.Close()
	if isFresh(survey, claim) {
		return false, nil
	}
	_, err = survey.Open(ctx)
	return err == nil, err
}

// anchor is the same whenever the same command is given, so that it replaces what a failed one left.
func (req Runs) anchor() (string, error) {
	name := fmt.Sprintf("runs of %s %x", filepath.Base(req.Job.File), sha256.Sum256(fmt.Append(nil, req.Job.Dir, req.Job.Vars)))
	folder, err := state.Resolve(filepath.Dir(req.Job.Outputs[0].Path))
	return filepath.Join(folder, name[:len(name)-48]), err
}

// SubmitRuns is Submit for the runs of a job.
func SubmitRuns(ctx context.Context, r *runner.Runner, req Runs, queue func(*Submission) error) (*Submission, error) {
	m := &runsManifest{Version: version, Revision: state.Revision, Ticket: req.Ticket, Force: r.Force, Verify: r.Verify, Tasks: min(req.Shards, len(req.Due))}
	var err error
	if m.Anchor, err = req.anchor(); err != nil {
		return nil, err
	}
	m.dir = state.WorkspacePath([]string{m.Anchor})
	s := &Submission{Dir: m.dir, Manifest: filepath.Join(m.dir, runsFile), ticket: req.Ticket, runs: &submittedRuns{req, m, r}}
	if m.list(req.Due); m.Tasks > 0 {
		s.Steps = []Step{{Number: runStep}, {Number: tidyStep, Shards: []int{0}}}
		for task := range m.Tasks {
			s.Steps[0].Shards = append(s.Steps[0].Shards, task)
		}
	}
	switch {
	case req.DryRun && m.Tasks == 0:
		return s, nil
	case req.DryRun:
		return s, queue(s)
	}
	if s.claim, err = state.Lock(ctx, state.Request{Outputs: []string{m.Anchor}, Alive: r.Alive}); err != nil {
		if m.Tasks == 0 { // only its last step is left
			return s, nil
		}
		return nil, err
	}
	defer s.claim.Release()
	if s.claim.Tidy(); m.Tasks == 0 {
		return s, nil
	}
	if err = m.save(req, s.claim); err == nil {
		err = s.queue(queue)
	}
	if err != nil {
		s.claim.Tidy()
		return nil, err
	}
	s.runs.hold(ctx, s.ticket)
	return s, nil
}

func (m *runsManifest) list(runs []jobs.Settings) {
	for i, settings := range runs {
		values := make([]string, len(settings))
		for n, s := range settings {
			if values[n] = strconv.QuoteToASCII(s.Value); i == 0 {
				m.Names = append(m.Names, s.Name)
			}
		}
		m.Runs = append(m.Runs, values)
	}
}

// save writes the manifest, and checks that a worker would get the same job from it.
func (m *runsManifest) save(req Runs, claim *state.Claim) error {
	first, err := req.load(req.Due[0])
	if err != nil {
		return err
	}
	if _, err := claim.Workspace(); err != nil {
		return err
	}
	var text []byte
	if m.Job, text, err = freeze(first, req.Given); err != nil {
		return err
	}
	if err := errors.Join(replace(filepath.Join(m.dir, jobFile), text), writeJSON(filepath.Join(m.dir, runsFile), m)); err != nil {
		return err
	}
	saved, template, err := openRuns(filepath.Join(m.dir, runsFile))
	if err != nil {
		return err
	}
	if job, err := saved.Job.load(template, saved.share(0)[0]); err != nil || job.Meaning() != first.Meaning() {
		return errUnfrozen(first)
	}
	return nil
}

// submittedRuns is what a Submission of runs knows of them.
type submittedRuns struct {
	Runs
	manifest *runsManifest
	runner   *runner.Runner
}

// hold leaves the ticket with the outputs of each run that has not ended yet. Without it
// they are still safe: a task locks them, and finds out whether its work has been done.
func (s *submittedRuns) hold(ctx context.Context, ticket string) {
	own := *s.runner
	own.Ticket = ticket
	for i := 0; ticket != "" && i < len(s.Due) && ctx.Err() == nil; i++ {
		job, err := s.load(s.Due[i])
		if err != nil {
			continue
		}
		t, claim, survey, err := look(ctx, &own, job, false)
		if err != nil {
			continue
		}
		if !isFresh(survey, claim) {
			_ = claim.Submit(ticket)
		}
		t.Close()
	}
}

func (s *submittedRuns) outcome() ([]Step, error) {
	path := filepath.Join(s.manifest.dir, runsFile)
	volume.Refresh(path)
	if _, err := os.Stat(path); err == nil {
		tasks, err := s.manifest.missing()
		if tasks == nil {
			return nil, err
		}
		return []Step{{Number: runStep, Shards: tasks}}, err
	}
	asIs := *s.runner
	asIs.Force = false
	for _, settings := range s.Due {
		if job, err := s.load(settings); err != nil || asIs.IsStale(job) {
			return nil, fmt.Errorf("the submission has ended, but %s is not up to date", settings)
		}
	}
	return nil, nil
}

// outputs yields those of each run.
func (s *submittedRuns) outputs(yield func([]string) bool) {
	for _, settings := range s.Due {
		job, err := s.load(settings)
		if err != nil {
			continue
		}
		if t, err := s.runner.NewTask(job); err == nil && !yield(t.Paths) {
			return
		}
	}
}

func (s *submittedRuns) name(t Task) string {
	if runs := s.manifest.share(t.Shard); len(runs) > 1 {
		return fmt.Sprintf("the task of %s and %d more", runs[0], len(runs)-1)
	} else if len(runs) == 1 {
		return runs[0].String()
	}
	return t.String()
}
