package state

import (
	"os"
	"sync"
)

const (
	// writeBackBatch is the least that is worth a system call.
	writeBackBatch = 1 << 20
	// cachedBytes is how much of an output stays in the page cache behind the
	// writer. Handing the rest back lets the kernel reuse the same warm pages,
	// and keeps the output from pushing the inputs out.
	cachedBytes = 16 << 20
	// maxSpans bounds the queue when the disk is slower than the writer.
	maxSpans = 4096
)

type span struct{ offset, length int64 }

// writeBehind sends finished parts of a file to disk from a goroutine of its
// own, since even asking for that blocks when the disk's queue is full.
type writeBehind struct {
	mu      sync.Mutex
	queue   []span
	queued  int64
	wake    chan struct{} // nil until the goroutine starts
	stopped bool
	err     error

	// calls is locked across each system call. One that waits takes delivery of any
	// write error, which fsync then no longer reports.
	calls sync.Mutex
}

// WriteBack implements matio.File.
func (f *file) WriteBack(offset, length int64) {
	w := &f.behind
	w.mu.Lock()
	defer w.mu.Unlock()
	if length <= 0 || w.stopped {
		return
	}
	switch n := len(w.queue); {
	case n > 0 && w.queue[n-1].offset+w.queue[n-1].length == offset:
		w.queue[n-1].length += length
	case n < maxSpans:
		w.queue = append(w.queue, span{offset, length})
	}
	if w.queued += length; w.queued < writeBackBatch {
		return
	}
	if w.wake == nil {
		w.wake = make(chan struct{}, 1)
		go f.writeBehind(w.wake)
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (f *file) writeBehind(wake <-chan struct{}) {
	w := &f.behind
	var batch, cached []span
	var cachedTotal int64
	for range wake {
		w.mu.Lock()
		batch, w.queue, w.queued = w.queue, batch[:0], 0
		w.mu.Unlock()
		for _, s := range batch {
			f.hint(startWriting, s)
			if f.kind == kindPending { // scratch is about to be read
				cached, cachedTotal = append(cached, s), cachedTotal+s.length
			}
		}
		for cachedTotal > cachedBytes {
			s := span{cached[0].offset, min(cached[0].length, cachedBytes)}
			f.hint(evict, s)
			cachedTotal -= s.length
			if cached[0] = (span{s.offset + s.length, cached[0].length - s.length}); cached[0].length == 0 {
				cached = cached[1:]
			}
		}
	}
}

func (f *file) hint(call func(*os.File, span) error, s span) {
	w := &f.behind
	w.calls.Lock()
	defer w.calls.Unlock()
	w.mu.Lock()
	stopped := w.stopped
	w.mu.Unlock()
	if !stopped && w.err == nil {
		w.err = f.data.use(func(data *os.File) error { return call(data, s) })
	}
}

// failure is the first write error that the goroutine was told of.
func (w *writeBehind) failure() error {
	w.calls.Lock()
	defer w.calls.Unlock()
	return w.err
}

// stop returns once the file will not be touched again.
func (w *writeBehind) stop() {
	w.mu.Lock()
	if w.wake != nil && !w.stopped {
		close(w.wake)
	}
	w.stopped = true
	w.mu.Unlock()
	_ = w.failure()
}
