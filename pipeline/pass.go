package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/sweep"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/whole"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// pass is a pass being executed.
type pass struct {
	plan   plan.Visit
	run    *run
	method method
	counts *passCounts
	// totals is the state of its totals, in the arena.
	totals []byte
	// fresh is set if the totals have yet to be emptied, and torn if they hold part of a unit.
	fresh, torn bool
	// fetch, if set, brings the state from a GPU before a checkpoint.
	fetch func() error
}

// method executes one kind of pass.
type method interface {
	// compute does a range of units, and calls completed as each is done, in order.
	compute(ctx context.Context, units program.Span) error
	// carried is what a unit takes over from those before it, besides the totals.
	carried(unit int) []byte
	// merge takes in the state in which another process ended its range of units.
	merge(state io.Reader) error
	// conclude writes what is known only when all units are done.
	conclude() error
}

func (r *run) current() *pass {
	planned := r.plan.Visit(int(r.at.Visit))
	p := &pass{plan: planned, run: r, fresh: r.at.Unit == 0, totals: r.arena[planned.State:][:planned.Totals.Bytes()]}
	switch m := planned.Method.(type) {
	case *sweep.Sweep:
		p.method = &sweeping{pass: p, plan: m}
	case *tiles.Tiled:
		p.method = &tiled{pass: p, plan: m}
	case *tiles.Symmetric:
		p.method = &reducing{feeding: newFeeding(p, &m.Feed), plan: m}
	case *tiles.Screened:
		p.method = newScreening(p, m)
	case *whole.Whole:
		p.method = &solving{pass: p, plan: m}
	default:
		panic("pipeline: unknown kind of pass")
	}
	return p
}

// begin starts the current pass, and opens the values that it makes with open.
func (r *run) begin(open func(*program.Value) error) (*pass, error) {
	p := r.current()
	p.counts = r.env.Meter.begin(r.plan, p.plan)
	for _, v := range p.plan.Makes {
		if err := open(v); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// state is what the pass carries from one unit to the next.
func (p *pass) state() [][]byte { return [][]byte{p.totals, p.method.carried(int(p.run.at.Unit))} }

// compute does the units from the run's position up to end.
func (p *pass) compute(ctx context.Context, end int) error {
	if p.fresh {
		p.plan.Totals.Reset(p.totals)
	}
	first := int(p.run.at.Unit)
	err := p.bring(ctx)
	if err == nil {
		err = errors.Join(p.method.compute(ctx, program.Span{Start: first, Len: end - first}), crew(p.run.workers).rest())
	}
	if err != nil && ctx.Err() != nil {
		return p.interrupted(context.Cause(ctx))
	} else if err != nil {
		return inRound(p.plan, err)
	}
	return nil
}

// finish concludes the pass, lets go of what is no longer needed, and moves on.
func (p *pass) finish() error {
	r := p.run
	if err := p.method.conclude(); err != nil {
		return err
	}
	p.counts.end()
	r.at, r.sums = position{Visit: r.at.Visit + 1}, nil
	frees, freedScratch := p.plan.Frees, false
	if p.plan.EndsRound() {
		for _, c := range p.plan.Loop.Carries {
			if err := r.carry(c); err != nil {
				return err
			}
		}
	}
	if p.plan.EndsLoop() {
		frees, freedScratch = slices.Concat(frees, p.plan.Loop.Frees), r.plan.ScratchBytes > 0
	}
	for _, v := range frees {
		freedScratch = freedScratch || v.Place == program.InScratch && p.plan.Loop == nil
		if err := r.free(v); err != nil {
			return err
		}
	}
	// The last checkpoint would hold on to scratch space that the plan counts as free.
	// Within a loop the plan allows for that, so that rounds need not wait for the disk.
	if int(r.at.Visit) < r.plan.Visits() && (r.due() || freedScratch && r.saved) {
		return r.checkpoint(nil)
	}
	return nil
}

// together runs n functions at once. The first error ends the context of the others.
func together(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	if n == 1 {
		return do(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() (err error) {
			// The caller cannot catch a panic here, and has outputs to clean up.
			defer func() {
				if fault := recover(); fault != nil {
					err = fmt.Errorf("internal error: %v", fault)
				}
			}()
			return do(ctx, i)
		})
	}
	return group.Wait()
}

// receive takes a value from c, unless ctx ends first.
func receive[T any](ctx context.Context, c <-chan T) (value T, open bool, err error) {
	select {
	case value, open = <-c:
	case <-ctx.Done():
	}
	return value, open, ctx.Err()
}
