// Package plan decides how a job runs: which values are computed together in
// one pass over the data, in what tiles, and where everything is kept. It is a
// pure function of the graph, the input headers and the limits.
//
// The planner takes one due term at a time, drafts each way of computing it together with
// the terms that can share its data (package draft), compiles them (compile), has a kind of
// pass fit them to the budget (sweep, tiles, whole), and keeps the proposal that costs least (cost).
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/direct"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/growth"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Limits is what a plan may use.
type Limits = budget.Limits

// Cost is predicted work and traffic. Bytes are those of elements as stored,
// before any compression, in inputs, outputs and scratch files.
type Cost struct {
	Flops        int64 `json:"flops"`
	BytesRead    int64 `json:"bytes_read"`
	BytesWritten int64 `json:"bytes_written"`
	// BytesUploaded and BytesDownloaded cross the links to the GPUs.
	BytesUploaded   int64   `json:"bytes_uploaded"`
	BytesDownloaded int64   `json:"bytes_downloaded"`
	ElementOps      int64   `json:"element_operations"` // in maps and reductions
	Seconds         float64 `json:"estimated_seconds"`  // rough; leaves out the device's start-up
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
	HeapBytes  int64 `json:"-"`
	ArenaBytes int   `json:"-"`
	// Threads is the most that compute at once, and Busy is how many the longest pass has.
	Threads int `json:"-"`
	Busy    int `json:"threads_used"`
	// Roomier is set by whoever has asked for it.
	Roomier *Roomier `json:"with_more_memory,omitempty"`
	// Lean is set if the streams are.
	Lean bool `json:"-"`
	// Staging is pinned memory beside the arena, in equal parts for that many Stagers.
	Staging, Stagers int               `json:"-"`
	Regrouped        []term.Regrouping `json:"regrouped"`
	Inputs           []InputUse        `json:"inputs"`
	Passes           []*Pass           `json:"steps"`
	// Continued lists the reductions that carry on from saved partial results, Origin tells those from
	// any others, and SavedBytes is the size of the new ones. Whoever has rewritten the graph sets them.
	Continued  []growth.Continued `json:"continued,omitempty"`
	SavedBytes int64              `json:"partial_bytes,omitempty"`
	Origin     string             `json:"-"`
	Loops      []*Loop            `json:"loops"`
	// Operands has the types that the device must be able to multiply.
	Operands []matrix.DType `json:"-"`
	// ComputeSeconds is the least that the products and the work by element take.
	ComputeSeconds float64 `json:"-"`
	// Stages are the passes that are cut into shares.
	Stages []Stage `json:"-"`

	loops map[*graph.Loop]*Loop
}

// InputUse is how often an input is read.
type InputUse struct {
	Name   string  `json:"name"`
	Passes float64 `json:"passes"`
}

// Pass is one trip over the data.
type Pass struct {
	Summary
	// Cost is that of one of its Rounds, of which there is one unless it is in a Loop.
	Cost
	Rounds int   `json:"rounds"`
	Loop   *Loop `json:"-"`
	// Method is a *sweep.Sweep, a *tiles.Tiled, a *tiles.Screened or a *whole.Whole.
	Method method.Method `json:"-"`
	// Totals are the reductions that it carries from one unit to the next, in the arena from State on.
	Totals program.Totals `json:"-"`
	State  int            `json:"-"`
	// Streams is the number of workers that need a stream of their own.
	Streams int `json:"-"`
	// Writers is the number of threads that write the results of its totals.
	Writers int `json:"-"`
	// Scratch is the disk space that it takes only while it runs.
	Scratch int64 `json:"-"`
	// Makes has the values that it writes, and Frees those that no later pass reads.
	Makes []*program.Value `json:"-"`
	Frees []*program.Value `json:"-"`
	// Brings has the values whose copies it reads on a GPU.
	Brings []*program.Value `json:"-"`

	// after is the estimated seconds before its first visit.
	after float64
}

// Make plans a graph whose inputs have these headers and whose outputs are
// stored in these orders. It fails if the job cannot be done within the limits.
func Make(g graph.Graph, inputs []matio.Header, outputs []matrix.Order, limits Limits) (*Plan, error) {
	j := job{graph: g, inputs: inputs, outputs: outputs}
	p, err := j.plan(limits)
	if stuck, ok := errors.AsType[*noRoom](err); ok {
		return nil, j.shortfall(stuck, limits)
	} else if err != nil {
		return nil, err
	}
	if guessing := j.guessing(p, limits); guessing != nil {
		return guessing, nil
	}
	return j.refine(p, limits), nil
}

// guessing is a plan whose centred products do not wait for their means, or nil unless that beats plain.
func (j job) guessing(plain *Plan, limits Limits) (better *Plan) {
	if !limits.Reorder || !plain.LeavesRoomToPlan(j.graph, limits) {
		return nil
	}
	compressed := slices.ContainsFunc(j.inputs, func(h matio.Header) bool { return h.Compressed || h.Inflates })
	if w := growth.Guess(j.graph, !compressed); w != nil {
		w.Apply(func(g graph.Graph) {
			j.graph = g
			if p, err := j.plan(limits); err == nil && p.Seconds < plain.Seconds {
				better = j.refine(p, limits)
			}
		})
	}
	return better
}

// refine weighs having more threads, and keeping values on a GPU or for a loop.
func (j job) refine(p *Plan, limits Limits) *Plan {
	p, j.crowd = j.crowded(p, limits)
	if p, j.residence = j.withResidence(p, limits); len(p.Loops) > 0 {
		p = j.keeping(limits, p)
	}
	return p
}

// LeavesRoomToPlan reports whether another plan of the graph can be made, within the limits, while this one is held.
func (p *Plan) LeavesRoomToPlan(g graph.Graph, limits Limits) bool {
	return limits.Memory-p.MemoryBytes+int64(p.ArenaBytes)+budget.RuntimeBytes/2 >= budget.Planning(g)
}

type job struct {
	graph     graph.Graph
	inputs    []matio.Header
	outputs   []matrix.Order
	residence compile.Residence
	crowd     budget.Crowd
}

// noRoom is the error for a term that no pass can compute within the limits or, if it
// names none, for a job that is itself too large.
type noRoom struct {
	what string
	// bulky is set if the plan is too large, however the rest of the memory is divided.
	bulky bool
}

func (e *noRoom) name() string  { return cmp.Or(e.what, "the job") }
func (e *noRoom) Error() string { return e.name() + " does not fit in memory" }

// attempt is one way to go about a plan.
type attempt struct {
	division budget.Division
	// longestLight is the most operations in an expression that is computed again wherever
	// it is used, rather than stored.
	longestLight int
	// repeats allows a product to be computed again rather than kept.
	repeats bool
	// keeps allows what a loop reads to be held in memory.
	keeps bool
}

// roomyValues is the part of the arena that intermediates may take, where that keeps them in memory.
const roomyValues = 0.85

// attempts get leaner. The last ones store long expressions bit by bit, so that few inputs are read at once.
var attempts = [...]attempt{
	{budget.Division{Arena: 1, Values: 0.5}, 48, true, false}, {budget.Division{Arena: 1}, 48, true, false},
	{budget.Division{Arena: 0.5}, 48, false, false}, {budget.Division{Arena: 0.2}, 48, false, false},
	{budget.Division{Arena: 0.5}, 2, false, false}, {budget.Division{Arena: 0.2}, 2, false, false},
	{budget.Division{Arena: 0.2, Reserved: true}, 2, false, false},
}

// plan tries several divisions of memory between intermediates, tiles and readers.
func (j job) plan(limits Limits) (*Plan, error) { return j.planAmong(attempts[:], limits) }

func (j job) planAmong(attempts []attempt, limits Limits) (p *Plan, err error) {
	for i, a := range attempts {
		if stuck, _ := errors.AsType[*noRoom](err); stuck != nil && stuck.bulky && a.longestLight == attempts[i-1].longestLight {
			continue
		}
		p, err = j.planWith(limits, a)
		if a.division.Values = roomyValues; i == 0 && err == nil && p.ScratchBytes > 0 && p.ScratchBytes < limits.Memory {
			if roomy, err := j.planWith(limits, a); err == nil && roomy.ScratchBytes < p.ScratchBytes && roomy.Seconds < 1.05*p.Seconds {
				return roomy, nil
			}
		}
		if _, stuck := errors.AsType[*noRoom](err); !stuck {
			break
		}
	}
	return p, err
}

// shortfall says which limit is too low, and what would do.
func (j job) shortfall(stuck *noRoom, limits Limits) error {
	const mostTried, granule, manyNodes = 1 << 44, 8 << 20, 4096
	needs := func(bytes int64) error {
		return fmt.Errorf("%s does not fit in %s of memory: the job needs --memory %dMiB", stuck.name(), size(limits.Memory), bytes/granule*granule>>20)
	}
	// To find the figure for a job of many steps by planning it would itself break the limit.
	if ample := budget.Ample(j.inputs, j.graph); ample > limits.Memory && (stuck.what == "" || j.graph.Nodes > manyNodes) {
		return needs(ample + granule)
	}
	fits := func(bytes int64) bool {
		more := limits
		more.Arena, more.Memory = 0, bytes
		_, err := j.plan(more)
		return err == nil
	}
	for low := limits.Memory; low < mostTried; {
		enough := (low + low/2 + granule) / granule * granule
		if !fits(enough) {
			low = enough
			continue
		}
		for enough-low > max(2*granule, enough/32) {
			if middle := (low + enough) / 2 / granule * granule; fits(middle) {
				enough = middle
			} else {
				low = middle
			}
		}
		return needs(enough)
	}
	if limits.DeviceRoom() > 0 {
		return fmt.Errorf("%s does not fit in %s of device memory", stuck.name(), size(limits.DeviceRoom()))
	}
	return fmt.Errorf("%s is too large to compute", stuck.name())
}

func size[T int | int64 | float64](bytes T) string { return humanize.IBytes(uint64(bytes)) }
