// Package helpers keeps threads ready to join their caller in jobs that last microseconds.
package helpers

import (
	"sync/atomic"
	"time"
)

// Job is work that any number of threads may take part in, each under its own number, its
// seat. Helpers may never come, so a call of Work returns only when nothing is left to start.
type Job interface {
	Work(seat int)
}

// spinTime is how long a thread polls before it sleeps: about what waking it costs.
const spinTime = 50 * time.Microsecond

// gateOpen is a bit of Pool.gate, set while helpers may join the job. The bits below it
// count the helpers that are working on it.
const gateOpen = 1 << 30

// Pool is the helpers of one caller, who has seat 0. The caller never waits for a helper
// that has not yet joined, so a core that is busy elsewhere holds nothing up.
type Pool struct {
	wake []chan struct{}
	left chan struct{} // signals that the last helper has left a closed gate

	job   Job
	seats int
	round atomic.Uint32 // counts jobs, so that a polling helper sees a new one
	gate  atomic.Int32
}

// Start makes a Pool for that many threads, the caller's included.
func Start(threads int) *Pool {
	p := &Pool{left: make(chan struct{}, 1)}
	for seat := 1; seat < threads; seat++ {
		wake := make(chan struct{}, 1)
		p.wake = append(p.wake, wake)
		go p.help(seat, wake)
	}
	return p
}

// Close ends the helpers.
func (p *Pool) Close() {
	for _, wake := range p.wake {
		close(wake)
	}
}

// Run does j on at most that many threads.
func (p *Pool) Run(j Job, threads int) {
	if threads == 1 {
		j.Work(0)
		return
	}
	p.job, p.seats = j, threads
	p.gate.Store(gateOpen)
	p.round.Add(1)
	for _, wake := range p.wake[:threads-1] {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	j.Work(0)
	if p.gate.Add(-gateOpen) != 0 {
		spin(func() bool { return len(p.left) > 0 })
		<-p.left
	}
}

// help is a helper's life. After a job it polls for the next, before it sleeps again.
func (p *Pool) help(seat int, wake <-chan struct{}) {
	var round uint32
	for range wake {
		for spin(func() bool { return p.round.Load() != round }) {
			round = p.round.Load()
			if !p.join(seat) {
				break
			}
		}
	}
}

// join takes part in the current job, if any, and reports whether it had a seat.
func (p *Pool) join(seat int) bool {
	for gate := p.gate.Load(); gate&gateOpen != 0; gate = p.gate.Load() {
		if !p.gate.CompareAndSwap(gate, gate+1) {
			continue
		}
		seated := seat < p.seats
		if seated {
			p.job.Work(seat)
		}
		if p.gate.Add(-1) == 0 {
			p.left <- struct{}{}
		}
		return seated
	}
	return false
}

// spin polls for spinTime and reports whether ready came true.
func spin(ready func() bool) bool {
	for start := time.Now(); !ready(); {
		if time.Since(start) > spinTime {
			return false
		}
	}
	return true
}
