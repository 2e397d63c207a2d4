// Package plan decides how a job runs: which values are computed together in
// one pass over the data, in what tiles, and where everything is kept. It is a
// pure function of the graph, the input headers and the limits.
//
// A pass is a Sweep, in which panels of rows flow through many operations, or
// one Tiled product. Both run Programs on pieces of matrices. The planner takes
// one pending term at a time, drafts each way of computing it together with the
// terms that can share its data, and keeps the draft that costs least.
package plan

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/direct"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Limits is what a plan may use.
type Limits struct {
	Memory       int64 // peak resident bytes of the whole process
	Threads      int
	Device       compute.Info
	DeviceMemory int64 // 0 for most of what is free
	Reorder      bool
	// Shards is how many processes share the work; 0 for a local run.
	Shards int
	// Arena, unless 0, further caps the bytes for tiles and intermediates.
	Arena int
}

// Cost is predicted work and traffic. Bytes are those of elements as stored,
// before any compression, in inputs, outputs and scratch files.
type Cost struct {
	Flops        int64   `json:"flops"`
	BytesRead    int64   `json:"bytes_read"`
	BytesWritten int64   `json:"bytes_written"`
	Seconds      float64 `json:"estimated_seconds"` // rough; leaves out the device's start-up
}

func (c *Cost) add(d Cost) {
	c.Flops += d.Flops
	c.BytesRead += d.BytesRead
	c.BytesWritten += d.BytesWritten
	c.Seconds += d.Seconds
}

// Plan is a job's passes, in order. As JSON it is what `plan --json` shows.
type Plan struct {
	Cost
	// Direct is what MemoryBytes allows for writing an output past the page cache.
	Direct       direct.Size `json:"-"`
	MemoryBytes  int64       `json:"memory_bytes"`
	ScratchBytes int64       `json:"scratch_bytes"`
	// DeviceBytes is the one allocation on a device that has memory of its own.
	DeviceBytes int `json:"device_bytes"`
	// HeapBytes is the limit to give the Go runtime, and ArenaBytes the part of
	// MemoryBytes that holds tiles and intermediates.
	HeapBytes  int64             `json:"-"`
	ArenaBytes int               `json:"-"`
	Regrouped  []term.Regrouping `json:"regrouped"`
	Inputs     []InputUse        `json:"inputs"`
	Passes     []*Pass           `json:"steps"`
	// Operands has the types that the device must be able to multiply.
	Operands []matrix.DType `json:"-"`
	// Stages are the passes that are cut into shards.
	Stages []Stage `json:"-"`
}

// InputUse is how often an input is read.
type InputUse struct {
	Name   string  `json:"name"`
	Passes float64 `json:"passes"`
}

// Pass is one trip over the data. It has a Sweep or a Tiled, and is done in
// numbered units, between which a run can stop and resume.
type Pass struct {
	Summary
	Cost
	Sweep *Sweep `json:"-"`
	Tiled *Tiled `json:"-"`
	// Base is where the pass's own memory starts in the arena, above the values.
	Base int `json:"-"`
	// Totals are the sums that it carries from one unit to the next.
	Totals Totals `json:"-"`
	// Makes has the values that it writes, and Frees those that no later pass reads.
	Makes []*Value `json:"-"`
	Frees []*Value `json:"-"`

	draft *draft
	need  need
}

// Units is the number of units.
func (p *Pass) Units() int {
	if p.Sweep != nil {
		return len(p.Sweep.Starts) - 1
	}
	return p.Tiled.units()
}

// Streams is the number of workers that need a stream of their own.
func (p *Pass) Streams() int { return p.need.streams }

// Make plans a graph whose inputs have these headers and whose outputs are
// stored in these orders. It fails if the job cannot be done within the limits.
func Make(g graph.Graph, inputs []matio.Header, outputs []matrix.Order, limits Limits) (*Plan, error) {
	j := job{graph: g, inputs: inputs, outputs: outputs}
	p, err := j.plan(limits)
	if stuck, ok := errors.AsType[*noRoom](err); ok {
		return nil, j.shortfall(stuck, limits)
	}
	return p, err
}

type job struct {
	graph   graph.Graph
	inputs  []matio.Header
	outputs []matrix.Order
}

// noRoom is the error for a term that no pass can compute within the limits.
type noRoom struct{ what string }

func (e *noRoom) Error() string { return e.what + " does not fit in memory" }

// plan tries several divisions of memory between intermediates, tiles and readers.
func (j job) plan(limits Limits) (*Plan, error) {
	p, err := j.planWith(j.newBudget(limits, shares{arena: 1, values: 0.5}))
	if err == nil && p.ScratchBytes > 0 && p.ScratchBytes < limits.Memory {
		if roomy, err := j.planWith(j.newBudget(limits, shares{arena: 1, values: 0.85})); err == nil && roomy.ScratchBytes < p.ScratchBytes && roomy.Seconds < 1.05*p.Seconds {
			return roomy, nil
		}
	}
	for _, leaner := range []shares{{arena: 1}, {arena: 0.5}, {arena: 0.2}, {arena: 0.5, stepwise: true}, {arena: 0.2, stepwise: true}} {
		if _, ok := errors.AsType[*noRoom](err); !ok {
			break
		}
		p, err = j.planWith(j.newBudget(limits, leaner))
	}
	return p, err
}

// shortfall says which limit is too low, and what would do.
func (j job) shortfall(stuck *noRoom, limits Limits) error {
	const mostTried, granule = 1 << 44, 8 << 20
	more := limits
	for more.Arena = 0; more.Memory < mostTried; {
		more.Memory = (more.Memory + more.Memory/2 + granule) / granule * granule
		if _, err := j.plan(more); err == nil {
			return fmt.Errorf("%s does not fit in %s of memory: the job needs --memory %dMiB",
				stuck.what, size(limits.Memory), more.Memory>>20)
		}
	}
	if !limits.Device.Shared {
		return fmt.Errorf("%s does not fit in %s of device memory", stuck.what, size(deviceRoom(limits)))
	}
	return fmt.Errorf("%s is too large to compute", stuck.what)
}

func size[T int | int64 | float64](bytes T) string { return humanize.IBytes(uint64(bytes)) }
