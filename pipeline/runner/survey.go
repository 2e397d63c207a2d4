package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"time"

	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/io/volume"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// Survey is the files that a job's outputs depend on, as they were found.
type Survey struct {
	Identity state.Job

	task  *Task
	files [][]string // by input number
	// foreseen is set in a plan for which some of them have yet to be made.
	foreseen standIns
	// next is when they are worth another look.
	next time.Time
	// spoilt is set once no later run could use this one's progress.
	spoilt bool
}

// Survey lists the files and takes their fingerprints.
func (t *Task) Survey() (_ *Survey, err error) {
	s := &Survey{task: t, Identity: state.Job{Revision: state.Revision, Meaning: t.Job.Meaning(), Verify: t.runner.Verify}}
	defer s.surveyedSince(time.Now())
	room := t.openingRoom()
	defer t.limitHeap(room.left())()
	s.files, s.Identity.Inputs, err = t.survey(room)
	return s, err
}

// Stale says in words why the job has to run, or is empty if it is up to date.
func (s *Survey) Stale() string {
	reason := state.Stale(s.Identity, s.task.Paths)
	if reason == "" && s.task.runner.Force {
		return "the run is forced"
	}
	return reason
}

// surveyedSince puts off the next optional look at the inputs, so that however
// many files they have, looking takes half a percent of the time at most.
func (s *Survey) surveyedSince(start time.Time) { s.next = time.Now().Add(200 * time.Since(start)) }

func (t *Task) survey(room *openingRoom) (files [][]string, prints []state.Input, err error) {
	job, depth := t.Job, state.Contents
	if len(t.Paths) == 0 {
		depth = state.Times // a result that is only printed cannot go stale
	}
	files = make([][]string, len(job.Inputs))
	for i, in := range job.Inputs {
		if !in.Needed {
			continue
		}
		if files[i], err = expand(job.Dir, in, room); err != nil {
			return nil, nil, err
		}
		fingerprint, err := state.Fingerprint(in.Name, shards.WithCompanions(files[i], in.Selection, t.runner.Formats), depth)
		if err != nil {
			return nil, nil, in.At.Errorf("input %s: %w", in.Name, err)
		}
		prints = append(prints, fingerprint)
	}
	return files, prints, nil
}

func expand(dir string, in jobs.Input, room *openingRoom) (files []string, err error) {
	for _, pattern := range in.Patterns {
		found, err := shards.ExpandWithin(dir, pattern.Text, room.left())
		// Another machine may have made the file since this one found it absent.
		if errors.Is(err, fs.ErrNotExist) && volume.Refresh(within(dir, pattern.Text)) {
			found, err = shards.ExpandWithin(dir, pattern.Text, room.left())
		}
		if err != nil {
			return nil, pattern.At.Errorf("input %s: %w", in.Name, room.explain(err))
		}
		room.taken += shards.ListBytes(found)
		files = append(files, found...)
	}
	return files, nil
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// CheckInputs fails if the inputs are no longer as they were found.
func (s *Survey) CheckInputs() error {
	defer s.surveyedSince(time.Now())
	_, now, err := s.task.survey(&openingRoom{limit: math.MaxInt64}) // the plan allows for it
	if err != nil {
		s.spoilt = true
		return fmt.Errorf("an input changed during the run: %w", err.(*jobs.Error).Err) //nolint:errorlint // made by survey
	}
	if change := state.Change(s.Identity.Inputs, now); change != "" {
		s.spoilt = true
		return fmt.Errorf("%s during the run", change)
	}
	return nil
}
