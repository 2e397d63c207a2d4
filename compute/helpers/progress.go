package helpers

import (
	"context"
	"sync/atomic"
)

// Progress counts the steps that one thread has made, for another that follows close behind.
// The follower polls before it sleeps, since waking it takes longer than a step.
type Progress struct {
	steps atomic.Int64
	moved chan struct{}
	_     padding
}

// NewProgress makes that many, which have no steps yet.
func NewProgress(count int) []Progress {
	all := make([]Progress, count)
	for i := range all {
		all[i].moved = make(chan struct{}, 1)
	}
	return all
}

// Advance counts one more step.
func (p *Progress) Advance() {
	p.steps.Add(1)
	signal(p.moved)
}

// Await returns once that many steps have been made, or else when ctx ends.
func (p *Progress) Await(ctx context.Context, steps int) error {
	for !spin(func() bool { return p.steps.Load() >= int64(steps) }) {
		select {
		case <-p.moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
