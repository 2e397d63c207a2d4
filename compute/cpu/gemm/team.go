package gemm

import (
	"sync/atomic"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
)

// worker is one thread's own state. Kernel arguments live here because they
// would otherwise move to the heap at every call.
type worker struct {
	args kernel.Args
	packer
	alone   blocked
	inPairs *paired // drives alone
	mirror  []byte
	lastA   blockOfA // what its part of the workspace holds

	_     [128]byte // keeps claim, which other threads poll, in its own cache line
	claim atomic.Uint64
	_     [128]byte
}

// job is work that any number of threads may take part in, each under its own number, its
// seat. Helpers may never come, so a call of work returns only when nothing is left to start.
type job interface {
	work(w *worker, seat int)
}

// spinTime is how long a thread polls before it sleeps: about what waking it costs.
const spinTime = 50 * time.Microsecond

// gateOpen is a bit of team.gate, set while helpers may join the job. The bits below it
// count the helpers that are working on it.
const gateOpen = 1 << 30

// team is the caller's thread and helpers. The caller never waits for a helper
// that has not yet joined, so a core that is busy elsewhere holds nothing up.
type team struct {
	workers []*worker
	wake    []chan struct{}
	left    chan struct{} // signals that the last helper has left a closed gate

	job   job
	seats int
	round atomic.Uint32 // counts jobs, so that a polling helper sees a new one
	gate  atomic.Int32
}

func newTeam(workers []*worker) *team {
	t := &team{workers: workers, left: make(chan struct{}, 1)}
	for seat := 1; seat < len(workers); seat++ {
		wake := make(chan struct{}, 1)
		t.wake = append(t.wake, wake)
		go t.help(seat, wake)
	}
	return t
}

func (t *team) close() {
	for _, wake := range t.wake {
		close(wake)
	}
}

// run does j on at most that many threads.
func (t *team) run(j job, threads int) {
	if threads == 1 {
		j.work(t.workers[0], 0)
		return
	}
	t.job, t.seats = j, threads
	t.gate.Store(gateOpen)
	t.round.Add(1)
	for _, wake := range t.wake[:threads-1] {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	j.work(t.workers[0], 0)
	if t.gate.Add(-gateOpen) != 0 {
		spin(func() bool { return len(t.left) > 0 })
		<-t.left
	}
}

// help is a helper's life. After a job it polls for the next, before it sleeps again.
func (t *team) help(seat int, wake <-chan struct{}) {
	var round uint32
	for range wake {
		for spin(func() bool { return t.round.Load() != round }) {
			round = t.round.Load()
			if !t.join(seat) {
				break
			}
		}
	}
}

// join takes part in the current job, if any, and reports whether it had a seat.
func (t *team) join(seat int) bool {
	for gate := t.gate.Load(); gate&gateOpen != 0; gate = t.gate.Load() {
		if !t.gate.CompareAndSwap(gate, gate+1) {
			continue
		}
		seated := seat < t.seats
		if seated {
			t.job.work(t.workers[seat], seat)
		}
		if t.gate.Add(-1) == 0 {
			t.left <- struct{}{}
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

// tickets hands out 0, 1, 2, ... to any thread that asks.
type tickets struct{ issued atomic.Int64 }

func (t *tickets) reset()    { t.issued.Store(0) }
func (t *tickets) next() int { return int(t.issued.Add(1) - 1) }
