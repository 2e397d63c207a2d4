// Package pipeline executes a plan. It is the one place where reading, copying,
// multiplying and writing overlap. All its tiles lie in one arena on the host,
// and one on each GPU, at the offsets that the plan gives.
package pipeline

import (
	"context"
	"io"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/pipeline/carry"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Env is what a plan runs on. The caller opens and closes all of it.
type Env struct {
	Device compute.Device
	// Peers are the other devices that the plan is for. They take Device's pinned memory.
	Peers []compute.Device
	// OpenHost opens the processor for a solver, if Device is another.
	OpenHost func() (compute.Device, error)
	Sources  []matio.Source // by input number
	Carried  []table.Column // in the graph's order
	// Sinks is by output number. That of a table takes its chunks, as one row of bytes.
	Sinks   []matio.Sink
	Journal Journal
	// Temporary makes a file that is gone once it is closed.
	Temporary func() (TemporaryFile, error)
	Meter     *Meter // optional
	// Spare is the memory that the limit leaves beyond the plan's.
	Spare int64
	// CheckpointEvery is the time between checkpoints; 0 for none.
	CheckpointEvery time.Duration
}

// TemporaryFile grows as it is written.
type TemporaryFile interface {
	carry.File
	io.Closer
}

// Journal keeps scratch files and the last checkpoint.
type Journal interface {
	// Scratch creates a scratch file, or returns the one that has this name.
	Scratch(name string, bytes int64) (matio.File, error)
	// Discard removes a scratch file as soon as no checkpoint needs it.
	Discard(name string) error
	// Commit syncs the outputs and scratch files, then atomically replaces the
	// checkpoint with the parts, joined. Writing may go on meanwhile.
	Commit(parts ...[]byte) error
	// Restore opens the last checkpoint, or is nil if there is none.
	Restore() (io.ReadCloser, error)
}

// Run executes the plan, from the journal's checkpoint if it has one. When ctx
// ends, it saves what progress is worth saving and returns the context's cause.
func Run(ctx context.Context, p *plan.Plan, env Env) error {
	r, err := start(p, env)
	if err != nil {
		return err
	}
	return r.runUntil(ctx, p.Visits())
}

// run is a plan being executed.
type run struct {
	env           Env
	plan          *plan.Plan
	sites         []*site
	arena, staged []byte
	values        map[*program.Value]*value
	// held has the values whose copies on the GPUs are current.
	held map[*program.Value]bool
	// Workers last from pass to pass, with their streams.
	workers []*worker
	// sums is where a checkpoint has the sums of a tile that a GPU adds up.
	sums []byte

	// at and census are what a checkpoint holds besides the state of a pass.
	at     position
	census census
	// save makes a checkpoint durable, with everything written before it.
	save func(parts ...[]byte) error
	// saved is set if there is a checkpoint, and last is when this run made it, or began.
	saved bool
	last  time.Time
}

// start takes the plan's memory and goes to the journal's checkpoint.
func start(p *plan.Plan, env Env) (*run, error) {
	if env.Meter == nil {
		env.Meter = new(Meter)
	}
	r := &run{env: env, plan: p, values: map[*program.Value]*value{}, held: map[*program.Value]bool{}}
	r.save, r.last = r.commit, time.Now()
	if p.Visits() == 0 {
		return r, nil
	}
	var err error
	if r.arena, err = env.Device.AllocHost(max(p.ArenaBytes, 1)); err != nil {
		return nil, err
	}
	if err := r.openSites(); err != nil {
		return nil, err
	}
	return r, r.restore()
}

// runUntil makes the visits before the one with that number.
func (r *run) runUntil(ctx context.Context, end int) error {
	for r.at.Visit < int64(end) {
		p, err := r.begin(r.open)
		if err == nil {
			err = p.compute(ctx, p.plan.Method.Units())
		}
		if err == nil {
			err = p.finish()
		}
		if err != nil {
			return err
		}
	}
	r.env.Meter.setContents(r.census)
	return nil
}
