package shards

import (
	"container/list"
	"sync"

	"golang.org/x/sys/unix"
)

// descriptorShare is the part of the process's descriptors, one in so many, that all its inputs may hold.
const descriptorShare = 4

// descriptors is the process's one ration, since that is what the limit is on.
var descriptors ration

// ration hands out the right to hold a descriptor. When there is none left it takes one
// from the file that has had it longest, which opens itself again when it is next read.
type ration struct {
	mu      sync.Mutex
	changed *sync.Cond
	given   int
	holders list.List // of *file, oldest first; without those that are being opened
}

// take is followed by hold, or else by give.
func (r *ration) take() {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // zero is a safe answer
	r.mu.Lock()
	if r.changed == nil {
		r.changed = sync.NewCond(&r.mu)
	}
	for uint64(r.given) >= max(limit.Cur/descriptorShare, 2) {
		if oldest := r.holders.Front(); oldest != nil {
			f := r.holders.Remove(oldest).(*file)
			f.held = nil
			r.mu.Unlock()
			f.surrender()
			return
		}
		r.changed.Wait()
	}
	r.given++
	r.mu.Unlock()
}

// hold says that f has opened the descriptor that it took the right to.
func (r *ration) hold(f *file) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f.held = r.holders.PushBack(f)
	r.changed.Signal()
}

// give returns a right that was not used.
func (r *ration) give() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.given--
	r.changed.Signal()
}

// release returns the right that f holds, unless another file has taken it.
func (r *ration) release(f *file) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f.held != nil {
		r.holders.Remove(f.held)
		f.held = nil
		r.given--
		r.changed.Signal()
	}
}
