package gemm

import (
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/helpers"
)

// worker is one thread's own state. Kernel arguments live here because they
// would otherwise move to the heap at every call.
type worker struct {
	args kernel.Args
	packer
	alone   blocked
	halving kernel.Move
	attempt *attempt // drives alone
	mirror  []byte
	lastA   blockOfA // what its part of the workspace holds

	_     [128]byte // keeps claim, which other threads poll, in its own cache line
	claim atomic.Uint64
	_     [128]byte
}

// job is a helpers.Job that needs each thread's worker.
type job interface {
	work(w *worker, seat int)
}

// team is the caller's thread and helpers.
type team struct {
	workers []*worker
	pool    *helpers.Pool
	job     job
}

func newTeam(workers []*worker) *team {
	return &team{workers: workers, pool: helpers.Start(len(workers))}
}

func (t *team) close() { t.pool.Close() }

// run does j on at most that many threads.
func (t *team) run(j job, threads int) {
	t.job = j
	t.pool.Run(t, threads)
}

func (t *team) Work(seat int) { t.job.work(t.workers[seat], seat) }

// tickets hands out 0, 1, 2, ... to any thread that asks.
type tickets struct{ issued atomic.Int64 }

func (t *tickets) reset()    { t.issued.Store(0) }
func (t *tickets) next() int { return int(t.issued.Add(1) - 1) }
