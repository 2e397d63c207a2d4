package runner

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/compute/verify"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// spareThreads keep reads, writes and signals moving while every computing thread
// is in assembly, which Go does not preempt.
const spareThreads = 2

// heapSlack, where the memory option leaves room for it, spares a short job the
// collections that a tight limit would cause.
const heapSlack = 4 << 20

// seriesSlack is the garbage that may stay from one run to the next, on the same condition.
const seriesSlack = 16 << 20

// Execution is a planned job with its device and its files.
type Execution struct {
	task   *Task
	survey *Survey
	plan   *plan.Plan
	env    pipeline.Env
}

// start readies the device, and the Go runtime, for the plan.
func (p *Planned) start() (*Execution, error) {
	s, t := p.opened.survey, p.opened.survey.task
	if _, err := t.open(p.Info.Backend, p.Info.Index); err != nil {
		return nil, t.refuse(err)
	}
	e := &Execution{t, s, p.Plan, pipeline.Env{Device: t.device, OpenHost: t.openHost, Sources: p.opened.sources, Meter: &t.meter, CheckpointEvery: t.every}}
	e.env.Carried, e.env.Temporary = p.opened.carried, func() (pipeline.TemporaryFile, error) {
		return state.NewUnnamed(cmp.Or(t.Job.Options.Scratch, filepath.Dir(t.Paths[0])))
	}
	if e.env.Peers = slices.Clone(t.peers); t.runner.Verify {
		e.env.Device = verify.Wrap(t.device)
		for i, peer := range t.peers {
			e.env.Peers[i] = verify.Wrap(peer)
		}
	}
	if e.env.Spare = max(0, cmp.Or(t.Job.Options.Memory, p.Budget.Memory)-p.Plan.MemoryBytes); !t.runner.Guest {
		slack := min(heapSlack, e.env.Spare)
		if s.collectsLess(e.env.Spare) {
			slack, e.env.Spare = shardsSlack, e.env.Spare-shardsRoom
			t.onClose(collectLess())
		}
		threads, heap := runtime.GOMAXPROCS(p.Plan.Threads+spareThreads), debug.SetMemoryLimit(p.Plan.HeapBytes+slack)
		t.onClose(func() {
			runtime.GOMAXPROCS(threads)
			debug.SetMemoryLimit(heap)
		})
	}
	return e, nil
}

// Run calls pipeline.Run, or another function of its kind, on the device and the files.
func (e *Execution) Run(ctx context.Context, run func(context.Context, *plan.Plan, pipeline.Env) error) error {
	t := e.task
	if t.runner.Watch != nil {
		defer t.runner.Watch(e.plan, &t.meter)()
	}
	e.returnGarbage()
	err := run(ctx, e.plan, e.env)
	for _, step := range t.meter.Read().Steps {
		t.log.Info("pass", "name", step.Name, "seconds", step.Seconds, "read", step.Read, "compute", step.Compute, "write", step.Write)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	// Whatever went wrong, an input that changed underfoot is the likelier cause.
	if changed := e.survey.CheckInputs(); changed != nil {
		return changed
	}
	e.survey.spoilt = inData(err)
	return err
}

// inData reports whether another run would meet the same error.
func inData(err error) bool {
	return errors.As(err, new(*matrix.RangeError)) || errors.As(err, new(*matrix.RoundingError)) ||
		errors.As(err, new(*pipeline.IndexError)) || errors.As(err, new(*table.CellError)) || errors.Is(err, jobs.ErrCheck) ||
		errors.Is(err, solve.ErrNotFinite) || errors.Is(err, solve.ErrSingular) || errors.Is(err, solve.ErrNotPositiveDefinite) || errors.Is(err, solve.ErrNoConvergence)
}

// returnGarbage gives back what loading and planning a large job left behind,
// before the tiles take their share of the memory.
func (e *Execution) returnGarbage() {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	taken, allowed := int64(samples[0].Value.Uint64()), e.plan.HeapBytes
	if e.task.runner.series != nil { // what was ever allocated says nothing, and a small run has room to spare
		taken, allowed = int64(samples[1].Value.Uint64()-samples[2].Value.Uint64()), allowed+min(seriesSlack, e.env.Spare)
	}
	if !e.task.runner.Guest && taken > allowed {
		debug.FreeOSMemory()
	}
}
