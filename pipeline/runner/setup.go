package runner

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/verify"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
	"github.com/gemmbatch/gemmbatch/pipeline/ulimit"
)

// Setup is a plan, with the device and the budget that it was made for.
type Setup struct {
	Plan   *plan.Plan
	Info   compute.Info
	Budget state.Budget
}

// Choose picks the device and plans the job: as an interrupted run did if that is
// still possible, and otherwise from the job's options and the machine.
func (t *Task) Choose() (err error) {
	if t.Setup, t.resumes = t.asInterrupted(); !t.resumes {
		if t.Setup, err = t.fromOptions(); err != nil {
			return t.refuse(err)
		}
	}
	t.log.Info("planned", "device", DeviceName(t.Info), "threads", t.Budget.Threads, "memory_limit", t.Budget.Memory,
		"memory", t.Plan.MemoryBytes, "scratch", t.Plan.ScratchBytes, "passes", len(t.Plan.Passes), "flops", t.Plan.Flops)
	return nil
}

// Adopt plans the job for the budget that another process chose.
func (t *Task) Adopt(budget state.Budget) (err error) {
	if t.Setup, err = t.forBudget(budget); err != nil {
		return t.refuse(err)
	}
	return nil
}

func (t *Task) forBudget(budget state.Budget) (Setup, error) {
	info, err := t.open(budget.Backend, budget.Index)
	if err != nil {
		return Setup{}, err
	}
	info.Memory = min(info.Memory, budget.DeviceFree)
	return t.planOn(info, budget)
}

// asInterrupted remakes the plan of the last checkpoint, if the options allow it
// and it fits in the memory that there is now.
func (t *Task) asInterrupted() (Setup, bool) {
	if len(t.Paths) == 0 {
		return Setup{}, false
	}
	work, ok := state.Interrupted(t.Identity, t.Paths)
	o, budget := t.Job.Options, work.Budget
	if !ok || o.Device.Backend != autoDevice && o.Device.Backend != budget.Backend || o.Device.Indexed && o.Device.Index != budget.Index {
		return Setup{}, false
	}
	budget.Threads, budget.DeviceMemory = cmp.Or(o.Threads, budget.Threads), cmp.Or(o.DeviceMemory, budget.DeviceMemory)
	s, err := t.forBudget(budget)
	return s, err == nil && s.Plan.Digest() == work.Plan && s.Plan.MemoryBytes <= cmp.Or(o.Memory, t.available()) && s.checkUlimit() == nil
}

// fromOptions plans within the job's options, and within ulimit.
func (t *Task) fromOptions() (Setup, error) {
	o, limit := t.Job.Options, ulimit.Tightest()
	budget := state.Budget{Memory: o.Memory, Threads: cmp.Or(o.Threads, limit.Threads(processors)), DeviceMemory: o.DeviceMemory}
	// A cluster's allocation arrives as options, and takes no account of the node's ulimit.
	if t.Shards > 0 {
		if budget.Threads = limit.Threads(budget.Threads); budget.Memory > limit.Room(budget.Threads) {
			budget.Memory = 0
		}
	}
	if err := limit.CheckThreads(budget.Threads); err != nil {
		return Setup{}, err
	}
	if budget.Memory == 0 {
		budget.Memory = defaultMemory(min(t.available(), limit.Room(budget.Threads)))
	}
	s, err := t.onBestDevice(budget)
	if err != nil {
		return s, err
	}
	return s, s.checkUlimit()
}

// checkUlimit measures afresh, since a device's libraries take room too.
func (s Setup) checkUlimit() error {
	return ulimit.Tightest().Check(s.Plan.MemoryBytes, s.Budget.Threads)
}

func (t *Task) onBestDevice(budget state.Budget) (Setup, error) {
	o := t.Job.Options
	info, err := t.openNamed(o.Device)
	if err != nil {
		return Setup{}, err
	}
	s, err := t.planOn(info, budget)
	if err != nil || o.Device.Backend != autoDevice {
		return s, err
	}
	if gpu, ok := t.fasterGPU(s); ok {
		return gpu, nil
	}
	return s, nil
}

func (t *Task) planOn(info compute.Info, budget state.Budget) (Setup, error) {
	budget.Backend, budget.Index, budget.DeviceFree = info.Backend, info.Index, info.Memory
	limits := plan.Limits{
		Memory: budget.Memory, Threads: budget.Threads, Device: info, DeviceMemory: budget.DeviceMemory,
		Reorder: t.Job.Options.Reorder, Shards: t.Shards,
	}
	if t.runner.Verify {
		limits.Device = verify.Limit(info)
	}
	orders := make([]matrix.Order, len(t.outputs))
	for i, out := range t.outputs {
		orders[i] = out.footprint.Order
	}
	p, err := plan.Make(t.graph, t.headers(), orders, limits)
	return Setup{Plan: p, Info: info, Budget: budget}, err
}

// Follow remakes the plan that another machine made for its device. It fails if
// the device of the same name here is absent or cannot run it.
func (t *Task) Follow(theirs compute.Info, budget state.Budget) error {
	ours, err := t.open(theirs.Backend, theirs.Index)
	if err != nil {
		return err
	}
	if t.Setup, err = t.planOn(theirs, budget); err != nil {
		return err
	}
	for _, dtype := range t.Plan.Operands {
		if ours.Rates[dtype] == 0 {
			return fmt.Errorf("the plan, made for %s, multiplies %s, which %s here cannot: keep the job on one kind of node",
				theirs.Model, dtype, ours.Model)
		}
	}
	if need, room := int64(t.Plan.DeviceBytes), min(ours.Memory, ours.MaxAlloc); need > room {
		return fmt.Errorf("the plan, made for %s, needs %s on %s, and %s here offers %s",
			theirs.Model, humanize.IBytes(uint64(need)), DeviceName(ours), ours.Model, humanize.IBytes(uint64(room)))
	}
	return t.checkUlimit()
}
