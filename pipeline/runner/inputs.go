package runner

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
	"github.com/gemmbatch/gemmbatch/pipeline/volume"
)

// Survey lists the files that the outputs depend on, and takes their
// fingerprints.
func (t *Task) Survey() (err error) {
	defer t.surveyedSince(time.Now())
	t.Identity = state.Job{Revision: state.Revision, Meaning: t.Job.Meaning(), Verify: t.runner.Verify}
	room := t.openingRoom()
	defer t.limitHeap(room)()
	t.files, t.Identity.Inputs, err = t.survey(room)
	return err
}

// surveyedSince puts off the next optional look at the inputs, so that however
// many files they have, looking takes half a percent of the time at most.
func (t *Task) surveyedSince(start time.Time) { t.nextSurvey = time.Now().Add(200 * time.Since(start)) }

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
		fingerprint, err := state.Fingerprint(in.Name, files[i], depth)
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

// Open reads the inputs' headers, and checks the job's shapes and types against them.
func (t *Task) Open(ctx context.Context) (err error) {
	if err := state.Settle(ctx, t.Identity.Inputs); err != nil {
		return err
	}
	if t.Claim != nil { // only then are the fingerprints kept
		if err := state.SettleMaps(ctx, t.Identity.Inputs); err != nil {
			return err
		}
	}
	room := t.openingRoom()
	defer t.limitHeap(room)()
	for i, in := range t.Job.Inputs {
		if t.files[i] == nil { // Survey lists only what the outputs depend on
			if t.files[i], err = expand(t.Job.Dir, in, new(*room)); err != nil {
				return err
			}
		}
		if err := t.checkNotOutput(in, t.files[i]); err != nil {
			return err
		}
		in.Selection.Memory = room.left()
		source, err := shards.Open(t.files[i], in.Selection, t.runner.Formats)
		if err != nil {
			return in.At.Errorf("input %s: %w", in.Name, room.explain(err))
		}
		t.onClose(func() { source.Close() })
		t.env.Sources = append(t.env.Sources, source)
		h := source.Header()
		room.taken += h.SourceBytes
		t.log.Info("opened", "input", in.Name, "files", len(t.files[i]), "rows", h.Rows, "cols", h.Cols, "dtype", h.DType)
	}
	var targets []matio.Target
	if t.graph, targets, err = t.Job.Bind(t.headers()); err != nil {
		return err
	}
	return t.layOut(targets)
}

func (t *Task) headers() []matio.Header {
	headers := make([]matio.Header, len(t.env.Sources))
	for i, source := range t.env.Sources {
		headers[i] = source.Header()
	}
	return headers
}

// checkNotOutput refuses an input file that is, through links, one of the outputs.
func (t *Task) checkNotOutput(in jobs.Input, files []string) error {
	for _, file := range files {
		info, err := os.Stat(file)
		for _, out := range t.outputs {
			if err != nil || out.old == nil || !os.SameFile(info, out.old) {
				continue
			}
			// A second hard link keeps its contents when the output is replaced.
			if resolved, _ := state.Resolve(file); resolved == out.resolved {
				return out.At.Errorf("the output %s is also part of the input %s (%s)", out.Name, in.Name, file)
			}
		}
	}
	return nil
}

// CheckInputs fails if the inputs are not as Survey found them.
func (t *Task) CheckInputs() error {
	defer t.surveyedSince(time.Now())
	_, now, err := t.survey(&openingRoom{limit: math.MaxInt64}) // the plan allows for it
	if err != nil {
		return t.spoil("an input changed during the run: %w", err.(*jobs.Error).Err) //nolint:errorlint // made by survey
	}
	if change := state.Change(t.Identity.Inputs, now); change != "" {
		return t.spoil("%s during the run", change)
	}
	return nil
}
