package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/bits"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/verify"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/growth"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
	"github.com/gemmbatch/gemmbatch/pipeline/ulimit"
)

// Planned is a plan, with the device and the budget that it was made for.
type Planned struct {
	Plan   *plan.Plan
	Info   compute.Info
	Budget state.Budget

	opened *Opened
	// rewrite is set if the plan saves partial results.
	rewrite *growth.Rewrite
	// resumes is set if it is the plan of a checkpoint.
	resumes bool
	// roomier finds the memory that would keep more threads busy, which takes further plans.
	roomier func() *plan.Roomier
}

// planner plans an opened job for that many processes, or for a local run if shares is 0.
type planner struct {
	task   *Task
	opened *Opened
	shares int
}

func (o *Opened) planner(shares int) planner { return planner{o.survey.task, o, shares} }

// Choose picks the device and plans the job: as an interrupted run did if that is
// still possible, and otherwise from the job's options and the machine.
func (o *Opened) Choose(shares int) (_ *Planned, err error) {
	t := o.survey.task
	p, resumes := o.planner(shares).asInterrupted()
	if !resumes {
		if p, err = o.planner(shares).fromOptions(); err != nil {
			return nil, t.refuse(err)
		}
	}
	// The tasks of a cluster keep to one plan, so it would be too late to fall back once they run.
	if shares > 0 && p.Info.KernelRate > 0 && t.fallsBack(t.tryKernel()) {
		t.fallback = withoutKernels
		return o.Choose(shares)
	}
	p.resumes, t.planned = resumes, p
	t.log.Info("planned", "device", p.DeviceName(), "threads", p.Budget.Threads, "threads_used", p.Plan.Busy, "memory_limit", p.Budget.Memory,
		"memory", p.Plan.MemoryBytes, "scratch", p.Plan.ScratchBytes, "passes", len(p.Plan.Passes), "flops", p.Plan.Flops)
	if t.log.Enabled(context.Background(), slog.LevelInfo) {
		if more := p.roomier(); more != nil {
			t.log.Info("more memory would keep more threads busy", "memory_limit", more.Memory, "threads_used", more.Threads)
		}
	}
	return p, nil
}

// Adopt plans the job for the budget that another process chose.
func (o *Opened) Adopt(shares int, budget state.Budget) (*Planned, error) {
	p, err := o.planner(shares).forBudget(budget)
	if err != nil {
		return nil, o.survey.task.refuse(err)
	}
	return p, nil
}

func (p planner) forBudget(budget state.Budget) (*Planned, error) {
	info, err := p.openDevices(jobs.Device{Backend: budget.Backend, Index: budget.Index, Indexed: true, Peers: budget.Peers})
	if err != nil {
		return nil, err
	}
	info.Memory = min(info.Memory, budget.DeviceFree)
	return p.planOn(info, budget)
}

// asInterrupted remakes the plan of the last checkpoint, if the options allow it
// and it fits in the memory that there is now.
func (p planner) asInterrupted() (*Planned, bool) {
	if len(p.task.Paths) == 0 {
		return nil, false
	}
	work, ok := state.Interrupted(p.opened.survey.Identity, p.task.Paths)
	o, budget := p.task.Job.Options, work.Budget
	if !ok || !allows(o.Device, budget) {
		return nil, false
	}
	budget.Threads, budget.DeviceMemory = cmp.Or(o.Threads, budget.Threads), cmp.Or(o.DeviceMemory, budget.DeviceMemory)
	s, err := p.forBudget(budget)
	return s, err == nil && s.Plan.Digest() == work.Plan && s.Plan.MemoryBytes <= cmp.Or(o.Memory, p.task.available()) && s.checkUlimit() == nil
}

// fromOptions plans within the job's options, and within ulimit.
func (p planner) fromOptions() (*Planned, error) {
	o, limit := p.task.Job.Options, ulimit.Tightest()
	budget := state.Budget{Memory: o.Memory, Threads: cmp.Or(o.Threads, limit.Threads(processors)), DeviceMemory: o.DeviceMemory}
	// A cluster's allocation arrives as options, and takes no account of the node's ulimit.
	if p.shares > 0 {
		if budget.Threads = limit.Threads(budget.Threads); budget.Memory > limit.Room(budget.Threads) {
			budget.Memory = 0
		}
	}
	if err := limit.CheckThreads(budget.Threads); err != nil {
		return nil, err
	}
	if budget.Memory == 0 {
		budget.Memory = defaultMemory(min(p.task.available(), limit.Room(budget.Threads)))
	}
	s, err := p.onBestDevice(budget)
	if err != nil {
		return s, err
	}
	return s, s.checkUlimit()
}

// checkUlimit measures afresh, since a device's libraries take room too.
func (p *Planned) checkUlimit() error {
	return ulimit.Tightest().Check(p.Plan.MemoryBytes, p.Budget.Threads)
}

func (p planner) onBestDevice(budget state.Budget) (*Planned, error) {
	o := p.task.Job.Options
	info, err := p.openDevices(o.Device)
	if err != nil {
		return nil, err
	}
	budget.Peers = p.task.peerSet()
	s, err := p.planOn(info, budget)
	if err != nil || o.Device.Backend != autoDevice {
		return s, err
	}
	if gpu, ok := p.fasterGPU(s); ok {
		return gpu, nil
	}
	return s, nil
}

func (p planner) planOn(info compute.Info, budget state.Budget) (*Planned, error) {
	if info.GPU && p.task.fallback == withoutGPUs {
		return nil, errWithoutGPUs
	}
	if budget.ProductsOnly = !info.Shared && (budget.ProductsOnly || p.task.fallback == withoutKernels); budget.ProductsOnly {
		info = productsOnly(info)
	}
	budget.Backend, budget.Index, budget.DeviceFree = info.Backend, info.Index, info.Memory
	limits := plan.Limits{
		Memory: budget.Memory, Threads: budget.Threads, Device: info, DeviceMemory: budget.DeviceMemory,
		Reorder: p.task.Job.Options.Reorder, Shares: p.shares, Peers: bits.OnesCount64(budget.Peers),
	}
	if limits.Held = p.task.runner.held(); p.task.runner.Verify {
		limits.Device = verify.Limit(info)
	}
	if !info.Shared {
		host, err := p.task.openHost()
		if err != nil {
			return nil, err
		}
		limits.HostThreadBytes = host.Info().ThreadBytes
		host.Close()
	}
	orders := make([]matrix.Order, len(p.opened.graph.Outputs))
	for i, out := range p.task.outputs {
		orders[i] = out.footprint.Order
	}
	heap := (&openingRoom{limit: budget.Memory, taken: limits.Held}).left()
	defer p.task.limitHeap(heap)()
	made, err := plan.Make(p.opened.graph, p.opened.headers, orders, limits)
	planned := &Planned{Plan: made, Info: info, Budget: budget, opened: p.opened}
	planned.roomier = sync.OnceValue(func() *plan.Roomier {
		defer p.task.limitHeap(heap)()
		return planned.Plan.FindRoomier(p.opened.graph, p.opened.headers, orders, limits)
	})
	if err == nil && p.opened.local {
		planned.withPartials(orders, limits)
	}
	return planned, err
}

// Follow remakes the plan that another machine made for its device. It fails if
// the device of the same name here is absent or cannot run it.
func (o *Opened) Follow(shares int, theirs compute.Info, budget state.Budget) (*Planned, error) {
	t := o.survey.task
	ours, err := o.planner(shares).openDevices(jobs.Device{Backend: theirs.Backend, Index: theirs.Index, Indexed: true, Peers: budget.Peers})
	if err != nil {
		return nil, err
	}
	p, err := o.planner(shares).planOn(theirs, budget)
	if err != nil {
		return nil, err
	}
	for _, dtype := range p.Plan.Operands {
		if ours.Rates[dtype] == 0 {
			return nil, fmt.Errorf("the plan, made for %s, multiplies %s, which %s here cannot: keep the job on one kind of node",
				theirs.Model, dtype, ours.Model)
		}
	}
	if theirs.KernelRate > 0 && ours.KernelRate == 0 {
		return nil, fmt.Errorf("the plan, made for %s, needs kernels, which %s here cannot run: keep the job on one kind of node", theirs.Model, ours.Model)
	}
	if need, room := int64(p.Plan.DeviceBytes), min(ours.Memory, ours.MaxAlloc); need > room {
		return nil, fmt.Errorf("the plan, made for %s, needs %s on %s, and %s here offers %s",
			theirs.Model, humanize.IBytes(uint64(need)), DeviceName(ours), ours.Model, humanize.IBytes(uint64(room)))
	}
	t.planned = p
	return p, p.checkUlimit()
}
