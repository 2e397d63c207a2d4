package runner

import (
	"errors"
	"fmt"
	"runtime/debug"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/ulimit"
)

const (
	// leastOpening is allowed under any limit, so that the planner can say what a job needs.
	leastOpening = 4 << 20
	// workBytes is enough for the tiles of most jobs.
	workBytes = 40 << 20
)

// openingRoom is the memory for the inputs' lists of files and metadata, which is
// taken before there is a plan to bound it.
type openingRoom struct{ limit, taken int64 }

// openingRoom goes by what is available unless the job sets a limit: a checkpoint, or
// the machine that submitted the job, may have planned for more than today's default.
func (t *Task) openingRoom() *openingRoom {
	if limit := t.Job.Options.Memory; limit > 0 {
		return &openingRoom{limit: limit, taken: t.runner.held()}
	}
	return &openingRoom{limit: max(t.available(), ulimit.LeastMemory), taken: t.runner.held()}
}

// left is the Selection.Memory of the next input.
func (r *openingRoom) left() int64 {
	return max(r.limit-budget.ProgramBytes-budget.RuntimeBytes-r.taken, leastOpening)
}

// explain adds to a *matio.MemoryError the limit that would do.
func (r *openingRoom) explain(err error) error {
	tooLarge, ok := errors.AsType[*matio.MemoryError](err)
	if !ok {
		return err
	}
	const granule = 8 << 20
	need := budget.ProgramBytes + budget.RuntimeBytes + workBytes + r.taken + tooLarge.Allowance*5/4
	return fmt.Errorf("%w: the job needs --memory %dMiB", err, (need/granule+1)*granule>>20)
}

// limitHeap makes the collector keep the garbage of opening or planning within the room, until
// what it returns is called.
func (t *Task) limitHeap(room int64) (restore func()) {
	if t.runner.Guest {
		return func() {}
	}
	if s := t.runner.series; s != nil {
		s.limitHeap(budget.RuntimeBytes + room)
		return func() {}
	}
	before := debug.SetMemoryLimit(budget.RuntimeBytes + room)
	return func() { debug.SetMemoryLimit(before) }
}
