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

// fanOut is how many helpers each thread wakes. One thread would be slow to wake a hundred.
const fanOut = 4

// Pool is the helpers of one caller, who has seat 0. The caller never waits for a helper
// that has not yet joined, so a core that is busy elsewhere holds nothing up.
type Pool struct {
	helpers []helper      // from seat 1 on
	left    chan struct{} // signals that the helper that was awaited has left

	job   Job
	seats atomic.Int32  // 0 while nobody may join
	round atomic.Uint32 // counts jobs, so that a polling helper sees a new one
}

// helper has a state of its own, since a count of those at work would be fought over by all.
type helper struct {
	wake  chan struct{}
	state atomic.Int32
	_     padding
}

// padding keeps what different threads write in different cache lines.
type padding [128]byte

// The states of a helper.
const (
	idle = iota
	working
	awaited // it is working, and the caller sleeps until it is done
)

// Start makes a Pool for that many threads, the caller's included.
func Start(threads int) *Pool {
	p := &Pool{helpers: make([]helper, max(threads-1, 0)), left: make(chan struct{}, 1)}
	for i := range p.helpers {
		p.helpers[i].wake = make(chan struct{}, 1)
		go p.help(1 + i)
	}
	return p
}

// Close ends the helpers.
func (p *Pool) Close() {
	for i := range p.helpers {
		close(p.helpers[i].wake)
	}
}

// Run does j on at most that many threads.
func (p *Pool) Run(j Job, threads int) {
	if threads == 1 {
		j.Work(0)
		return
	}
	p.job = j
	p.seats.Store(int32(threads))
	p.round.Add(1)
	p.work(0, threads)
	p.seats.Store(0)
	for i := range threads - 1 {
		state := &p.helpers[i].state
		if !spin(func() bool { return state.Load() == idle }) && state.CompareAndSwap(working, awaited) {
			<-p.left
		}
	}
}

// work wakes the helpers that fall to a seat, and then takes part in the job.
func (p *Pool) work(seat, seats int) {
	for other := fanOut*seat + 1; other <= fanOut*(seat+1) && other < seats; other++ {
		signal(p.helpers[other-1].wake)
	}
	p.job.Work(seat)
}

// help is a helper's life. After a job it polls for the next, before it sleeps again.
func (p *Pool) help(seat int) {
	var round uint32
	for range p.helpers[seat-1].wake {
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
	state := &p.helpers[seat-1].state
	// Either the caller sees this state, or the helper sees that the seats are gone.
	state.Store(working)
	seats := int(p.seats.Load())
	if seat < seats {
		p.work(seat, seats)
	}
	if state.Swap(idle) == awaited {
		p.left <- struct{}{}
	}
	return seat < seats
}

// signal leaves a token in c, unless there is one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// spin polls for spinTime and reports whether ready came true.
func spin(ready func() bool) bool {
	if ready() {
		return true
	}
	for start := time.Now(); !ready(); {
		if time.Since(start) > spinTime {
			return false
		}
	}
	return true
}
