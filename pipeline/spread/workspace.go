package spread

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/volume"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// The files of a workspace, besides each shard's results and a mark for each even
// step that is done.
const (
	manifestFile = "manifest.json"
	jobFile      = "job.yaml"
	planFile     = "plan.json"
)

const version = 1

// manifest is a job as it was submitted.
type manifest struct {
	Version  int       `json:"version"`
	Ticket   string    `json:"ticket"`
	Job      frozenJob `json:"job"`
	Identity state.Job `json:"identity"`
	// Asked is the number of shards that the user wanted. The steps have room for
	// so many Stages of so many Shards.
	Asked  int `json:"asked"`
	Stages int `json:"stages"`
	Shards int `json:"shards"`
}

func (m manifest) lastStep() int { return 2 * m.Stages }

// frozenPlan is what step 0 planned with, and what came of it.
type frozenPlan struct {
	Work   state.Work   `json:"work"`
	Device compute.Info `json:"device"` // without its Rates
	// Rates go by the number of the element type.
	Rates map[int]float64 `json:"rates"`
	// Shards has the number of shards in each stage.
	Shards []int `json:"shards"`
}

func freezePlan(t *runner.Planned) *frozenPlan {
	p := &frozenPlan{Work: t.Work(), Device: t.Info, Rates: map[int]float64{}}
	p.Device.Rates = nil
	for dtype, rate := range t.Info.Rates {
		p.Rates[int(dtype)] = rate
	}
	for _, stage := range t.Plan.Stages {
		p.Shards = append(p.Shards, stage.Shares)
	}
	return p
}

func (p *frozenPlan) device() compute.Info {
	info := p.Device
	info.Rates = map[matrix.DType]float64{}
	for dtype, rate := range p.Rates {
		info.Rates[matrix.DType(dtype)] = rate
	}
	return info
}

// workspace is the folder through which a job's tasks talk.
type workspace struct {
	dir string
	manifest
	plan *frozenPlan // nil until step 0 has made it
	// files are those that the folder had when it was last listed. Asking for one by
	// name would have a network file system remember for a while that it is absent.
	files map[string]bool
}

func openWorkspace(manifestPath string) (*workspace, error) {
	w := &workspace{dir: filepath.Dir(manifestPath)}
	if err := readJSON(manifestPath, &w.manifest); err != nil {
		return nil, err
	}
	if w.Version != version {
		return nil, fmt.Errorf("%s is not a manifest of this version of gemmbatch", manifestPath)
	}
	if readJSON(w.path(planFile), &w.plan) != nil {
		w.plan = nil // the job starts again from step 0
	}
	return w, w.list()
}

func (w *workspace) list() error {
	entries, err := os.ReadDir(w.dir)
	w.files = map[string]bool{}
	for _, entry := range entries {
		w.files[w.path(entry.Name())] = true
	}
	return err
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) job() (*jobs.Job, error) {
	return w.Job.thaw(w.path(jobFile), w.Identity.Meaning)
}

// done is the file that exists once a task has succeeded; a shard's holds its results.
func (w *workspace) done(t Task) string { return w.stem(t) + ".done" }

// unfinished holds a shard's results until it is done.
func (w *workspace) unfinished(t Task) string { return w.stem(t) + ".part" }

// stem depends on the inputs and the plan, so that a straggler from an earlier
// submission cannot pass for part of this one.
func (w *workspace) stem(t Task) string {
	work, _ := json.Marshal(w.plan.Work) // it holds only text and integers
	sum := sha256.Sum256(work)
	return w.path(fmt.Sprintf("%x-%d-%d", sum[:8], t.Step, t.Shard))
}

func (w *workspace) isDone(t Task) bool { return w.plan != nil && w.files[w.done(t)] }

// shards is the number of tasks in a step that have anything to do.
func (w *workspace) shards(step int) int {
	spare := w.plan != nil && step/2 >= len(w.plan.Shards)
	switch {
	case step == 0, step == w.lastStep():
		return 1
	case spare:
		return 0
	case !isCut(step):
		return 1
	case w.plan == nil:
		return w.Shards
	}
	return w.plan.Shards[step/2]
}

// reached is the last even step that is done, or -1.
func (w *workspace) reached() int {
	for step := w.lastStep(); step >= 0; step -= 2 {
		if w.isDone(Task{Step: step}) {
			return step
		}
	}
	return -1
}

// missing lists the tasks that have yet to succeed.
func (w *workspace) missing() (steps []Step) {
	for number := w.reached() + 1; number <= w.lastStep(); number++ {
		step := Step{Number: number}
		for shard := range w.shards(number) {
			if !w.isDone(Task{number, shard}) {
				step.Shards = append(step.Shards, shard)
			}
		}
		if step.Shards != nil {
			steps = append(steps, step)
		}
	}
	return steps
}

func readJSON[T manifest | *frozenPlan | *runsManifest](path string, into *T) error {
	volume.Refresh(path)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

func writeJSON[T manifest | *frozenPlan | *runsManifest](path string, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return replace(path, text)
}

// replace writes a file whole or not at all. The caller holds the outputs.
func replace(path string, text []byte) error {
	f, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
