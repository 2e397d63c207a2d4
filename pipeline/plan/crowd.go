package plan

import (
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
)

// worthReplanning is the least that a job takes, in seconds for each pass, for more plans of it to pay.
const worthReplanning = 0.01

// crowded is the quickest of a plan and those that squeeze more threads into the same memory.
func (j job) crowded(best *Plan, limits Limits) (_ *Plan, chosen budget.Crowd) {
	if best.Threads == limits.Threads || best.Seconds < worthReplanning*float64(len(best.Passes)) || !best.LeavesRoomToPlan(j.graph, limits) {
		return best, chosen
	}
	for _, j.crowd = range budget.New(limits, budget.Division{}, j.inputs, j.graph).Crowds() {
		p, err := j.planAmong(attempts[:2], limits)
		if err == nil && p.Seconds < best.Seconds {
			best, chosen = p, j.crowd
		} else if err == nil && chosen.Threads > 2*j.crowd.Threads {
			break // fewer will be slower still
		}
	}
	return best, chosen
}

// busy is the threads of the longest pass.
func (p *Plan) busy() (threads int) {
	longest := -1.0
	for _, pass := range p.Passes {
		if seconds := pass.Seconds * float64(pass.Rounds); seconds > longest {
			threads, longest = min(pass.Threads, p.Threads), seconds
		}
	}
	return threads
}

// Roomier is a limit on memory that would keep more threads busy: as many as any would.
type Roomier struct {
	Memory  int64 `json:"memory_limit_bytes"`
	Threads int   `json:"threads_used"`
}

// FindRoomier takes the arguments that made p, and plans the job several times more.
// It is nil unless a lack of memory is what leaves threads idle.
func (p *Plan) FindRoomier(g graph.Graph, inputs []matio.Header, outputs []matrix.Order, limits Limits) *Roomier {
	const ample = 1 << 40
	busyIn := func(memory int64) int {
		more := limits
		more.Memory = memory
		if other, err := Make(g, inputs, outputs, more); err == nil {
			return other.Busy
		}
		return 0
	}
	if p.Busy >= limits.Threads || !limits.Device.Shared || !p.LeavesRoomToPlan(g, limits) {
		return nil
	}
	most := busyIn(ample)
	for memory := int64(1) << bits.Len64(uint64(limits.Memory)); memory < ample && most > p.Busy; memory *= 2 {
		if threads := busyIn(memory); threads >= most {
			return &Roomier{memory, threads}
		}
	}
	return nil
}
