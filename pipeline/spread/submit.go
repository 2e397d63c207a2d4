package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// A forecast for an unknown allocation tries a usual one, then the largest likely.
const (
	usualMemory   = 2 << 30
	largestMemory = 1 << 40
)

// Request asks for a job to be spread.
type Request struct {
	Job *jobs.Job
	// Given is what the job was loaded with.
	Given  jobs.Overrides
	Shards int
	// Expected is as much as is known of each task's allocation.
	Expected Allocation
	// Ticket, unless empty, holds the outputs for as long as Runner.Alive says so.
	Ticket string
	// DryRun locks and writes nothing.
	DryRun bool
}

// Submission is a frozen job.
type Submission struct {
	// Dir is the workspace, which lasts until the outputs are published. A
	// scheduler may keep files of its own there.
	Dir      string
	Manifest string
	// Steps is what was left to do. It is empty if the outputs were up to date.
	Steps []Step

	identity state.Job
	outputs  []string
	claim    *state.Claim
	ticket   string
	runs     *submittedRuns // nil for a job that has one
}

// Extend replaces the request's ticket with a longer one that starts with it. Only
// the function that queues the submission may call it.
func (s *Submission) Extend(ticket string) error {
	s.ticket = ticket
	return s.claim.Submit(ticket)
}

// Name describes a task to the user.
func (s *Submission) Name(t Task) string {
	if s.runs != nil && t.Step == runStep {
		return s.runs.name(t)
	}
	return t.String()
}

// Aftermath says how things stand once a task has failed.
func (s *Submission) Aftermath() string {
	if s.runs != nil {
		return "the runs that succeeded are published; submitting again runs only the rest"
	}
	return "no output was changed; submitting again runs only what is missing"
}

// look takes a job's outputs, unless it is a dry run, and surveys its inputs. The caller closes the task.
func look(ctx context.Context, r *runner.Runner, job *jobs.Job, dryRun bool) (t *runner.Task, claim *state.Claim, survey *runner.Survey, err error) {
	if t, err = r.NewTask(job); err != nil {
		return nil, nil, nil, err
	}
	if !dryRun {
		claim, err = t.Lock(ctx, r.Ticket)
	}
	if err == nil {
		survey, err = t.Survey()
	}
	if err != nil {
		t.Close()
	}
	return t, claim, survey, err
}

// isFresh also tidies up, if there is a claim and nothing to do.
func isFresh(survey *runner.Survey, claim *state.Claim) bool {
	fresh := survey.Stale() == ""
	if fresh && claim != nil {
		claim.Tidy()
	}
	return fresh
}

// Submit freezes a job, keeping what an earlier submission of the same job got
// done. Unless there is nothing to do, it calls queue while it holds the outputs.
func Submit(ctx context.Context, r *runner.Runner, req Request, queue func(*Submission) error) (*Submission, error) {
	t, claim, survey, err := look(ctx, r, req.Job, req.DryRun)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	w := &workspace{dir: state.WorkspacePath(t.Paths)}
	s := &Submission{Dir: w.dir, Manifest: w.path(manifestFile), identity: survey.Identity, outputs: t.Paths, claim: claim, ticket: req.Ticket}
	if isFresh(survey, claim) {
		return s, nil
	}
	opened, err := survey.Open(ctx)
	if err != nil {
		return nil, err
	}
	w.manifest = manifest{Version: version, Ticket: req.Ticket, Identity: survey.Identity, Asked: req.Shards}
	if !w.carryOn(t) {
		if err := w.forecast(opened, req.Expected.confine(t.Job.Options)); err != nil {
			return nil, err
		}
	}
	if s.Steps = w.missing(); req.DryRun {
		return s, queue(s)
	}
	if err := w.save(t.Job, claim, req.Given); err != nil {
		return nil, err
	}
	return s, s.queue(queue)
}

// queue holds the outputs by the ticket from before any task can start.
func (s *Submission) queue(queue func(*Submission) error) (err error) {
	if s.ticket != "" {
		err = s.claim.Submit(s.ticket)
	}
	if err == nil {
		err = queue(s)
	}
	if err != nil {
		s.claim.Withdraw()
	}
	return err
}

// carryOn takes over the plan of an earlier submission, if that asked for the
// same and its checkpoint is still there.
func (w *workspace) carryOn(t *runner.Task) bool {
	old, err := openWorkspace(w.path(manifestFile))
	if err != nil || old.plan == nil || old.Asked != w.Asked || old.Job.Options != t.Job.Options || old.Identity.Change(w.Identity) != "" {
		return false
	}
	if work, ok := state.Interrupted(w.Identity, t.Paths); !ok || work.Plan != old.plan.Work.Plan {
		return false
	}
	w.plan, w.files, w.Stages, w.Shards = old.plan, old.files, old.Stages, old.Shards
	return true
}

// forecast sizes the steps by a plan for this machine's processor, since the
// machine that submits seldom has the GPU.
func (w *workspace) forecast(opened *runner.Opened, o jobs.Options) error {
	budget := state.Budget{Backend: cpuDevice, Memory: cmp.Or(o.Memory, usualMemory), Threads: cmp.Or(o.Threads, 1)}
	planned, err := opened.Adopt(w.Asked, budget)
	if err != nil && o.Memory == 0 {
		budget.Memory = largestMemory
		planned, err = opened.Adopt(w.Asked, budget)
	}
	if err != nil {
		return err
	}
	w.Stages = len(planned.Plan.Stages)
	for _, stage := range planned.Plan.Stages {
		w.Shards = max(w.Shards, stage.Shares)
	}
	return nil
}

// save writes the manifest, and checks that a worker would get the same job from it.
func (w *workspace) save(job *jobs.Job, claim *state.Claim, given jobs.Overrides) (err error) {
	if w.plan == nil {
		if err := os.RemoveAll(w.dir); err != nil {
			return err
		}
	}
	if _, err := claim.Workspace(); err != nil {
		return err
	}
	var text []byte
	if w.Job, text, err = freeze(job, given); err != nil {
		return err
	}
	if err := errors.Join(replace(w.path(jobFile), text), writeJSON(w.path(manifestFile), w.manifest)); err != nil {
		return err
	}
	saved, err := openWorkspace(w.path(manifestFile))
	if err != nil {
		return err
	}
	if _, err := saved.job(); err != nil {
		return errUnfrozen(job)
	}
	return nil
}

func errUnfrozen(job *jobs.Job) error {
	return &jobs.Error{
		Position: jobs.Position{File: job.File}, Err: errors.New("the job cannot be frozen for other machines"),
		Fix: "it must be a file that stays as it is while being submitted, with paths and variables in UTF-8",
	}
}

// Outcome says, once none of the submission's tasks is running, which have yet to
// succeed. With none and no error, the outputs are published.
func (s *Submission) Outcome() ([]Step, error) {
	if s.runs != nil {
		return s.runs.outcome()
	}
	w, err := openWorkspace(s.Manifest)
	if err == nil {
		return w.missing(), nil
	}
	if reason := state.Stale(s.identity, s.outputs); reason != "" {
		return nil, fmt.Errorf("the submission's files were removed or damaged, and %s", reason)
	}
	return nil, nil
}

// NonFinite yields the path of each published output, and its count of NaN and Inf in words.
func (s *Submission) NonFinite() iter.Seq2[string, string] {
	published := slices.Values([][]string{s.outputs})
	if s.runs != nil {
		published = s.runs.outputs
	}
	return func(yield func(path, counts string) bool) {
		for outputs := range published {
			for i, counts := range state.Remarks(outputs) {
				if i < len(outputs) && !yield(outputs[i], counts) {
					return
				}
			}
		}
	}
}
