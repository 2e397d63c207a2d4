package helpers

import (
	"context"
	"sync/atomic"
)

// Progress counts the steps that one thread has made, for others that follow close behind.
// They poll before they sleep, since waking takes longer than a step. The zero value has no steps yet.
type Progress struct {
	steps atomic.Int64
	// moved is closed by the next step, if anybody sleeps.
	moved atomic.Pointer[chan struct{}]
	_     padding
}

// Advance counts one more step.
func (p *Progress) Advance() {
	p.steps.Add(1)
	if moved := p.moved.Swap(nil); moved != nil {
		close(*moved)
	}
}

// Await returns once that many steps have been made, or else when ctx ends.
func (p *Progress) Await(ctx context.Context, steps int) error {
	made := func() bool { return p.steps.Load() >= int64(steps) }
	for !spin(made) {
		p.moved.CompareAndSwap(nil, new(make(chan struct{})))
		if moved := p.moved.Load(); moved != nil && !made() {
			select {
			case <-*moved:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}
