package block

import (
	"context"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/helpers"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Worker is one thread of a Team.
type Worker struct {
	Seat int // from 0 up to the number of threads

	team   *Team
	stream compute.Stream
	strip  Matrix // for Substitute

	_     [128]byte
	taken atomic.Bool // whether the task with the worker's own number has been started
	_     [128]byte
}

// Team shares out tasks among threads. What a task is depends only on sizes and the number of
// threads, and its result not on who does it, so the bits do not depend on timing.
type Team struct {
	workers []Worker
	pool    *helpers.Pool
	ctx     context.Context
	stop    context.CancelCauseFunc
	memory  compute.Buffer

	task  func(w *Worker, i int)
	count int
	next  atomic.Int64
}

// NewTeam takes the memory of a team of the arena's threads.
func NewTeam(a *Arena) *Team {
	t := &Team{workers: make([]Worker, a.Threads), memory: compute.HostBuffer(matrix.Bytes(a.Memory))}
	for i := range t.workers {
		w := &t.workers[i]
		w.Seat, w.team, w.strip = i, t, a.Matrix(leafRows, stripCols, matrix.RowMajor)
	}
	return t
}

// stopped unwinds the work that was given to Run.
type stopped struct{}

// Run calls work, which may use the team, with a stream for each thread. If ctx ends or a
// stream fails, the team's next call does not return to work, and Run returns the cause.
func (t *Team) Run(ctx context.Context, streams []compute.Stream, work func() error) (err error) {
	for i := range t.workers {
		t.workers[i].stream = streams[i]
	}
	t.ctx, t.stop = context.WithCancelCause(ctx)
	defer t.stop(nil)
	t.pool = helpers.Start(len(t.workers))
	defer t.pool.Close()
	defer func() {
		if r := recover(); r == (stopped{}) {
			err = context.Cause(t.ctx)
		} else if r != nil {
			panic(r)
		}
	}()
	t.Check()
	return work()
}

// Check does not return if the work is to stop. It is for long work that makes no other call to the team.
func (t *Team) Check() {
	if t.ctx.Err() != nil {
		panic(stopped{})
	}
}

// Stopped reports whether a long task may as well return, since nothing will read its result.
func (w *Worker) Stopped() bool { return w.team.ctx.Err() != nil }

// Each does count tasks, which must not call the team. As far as it can, it gives each thread the
// task with its own number, whose data may still be in its cache from the last time.
func (t *Team) Each(count int, task func(w *Worker, i int)) {
	if count == 1 {
		task(&t.workers[0], 0)
	} else if count > 1 {
		threads := min(count, len(t.workers))
		t.task, t.count = task, count
		t.next.Store(int64(threads))
		for i := range threads {
			t.workers[i].taken.Store(false)
		}
		t.pool.Run(t, threads)
	}
	t.Check()
}

// Work is a thread's part in Each.
func (t *Team) Work(seat int) {
	w := &t.workers[seat]
	own := func(i int) {
		if taken := &t.workers[i].taken; !taken.Load() && !taken.Swap(true) {
			t.task(w, i)
		}
	}
	own(seat)
	for int(t.next.Load()) < t.count && !w.Stopped() {
		if i := int(t.next.Add(1)) - 1; i < t.count {
			t.task(w, i)
		}
	}
	for i := range min(t.count, len(t.workers)) {
		own(i)
	}
}

// shareOperations is the least work for which another thread pays, in operations of a product.
const shareOperations = 400_000

// Shares is the number of threads that are worth giving to work that takes as long as a product
// of that many operations.
func (t *Team) Shares(operations int) int {
	return max(1, min(len(t.workers), operations/shareOperations))
}

// Ranges cuts n things, each of which takes that many operations, into ranges of at most limit, and
// does a task for each. They start at multiples of vector.Group, which limit is too.
func (t *Team) Ranges(n, limit, operations int, task func(w *Worker, first, end int)) {
	if n == 0 {
		return
	}
	count := round.Up(round.DivUp(n, limit), t.Shares(n*operations))
	size := round.Up(round.DivUp(n, count), vector.Group)
	t.Each(round.DivUp(n, size), func(w *Worker, i int) { task(w, i*size, min(n, (i+1)*size)) })
}
