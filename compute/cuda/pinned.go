package cuda

import (
	"errors"
	"slices"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// portable is CU_MEMHOSTALLOC_PORTABLE: the memory is pinned for every GPU.
const portable = 1

// pinned lists what AllocHost has given out, on any device that is still open.
var pinned pinnedList

type pinnedList struct {
	mu     sync.RWMutex
	blocks [][]byte
}

func (l *pinnedList) add(block []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blocks = append(l.blocks, block)
}

func (l *pinnedList) remove(block []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blocks = slices.DeleteFunc(l.blocks, func(b []byte) bool { return hostAddress(b) == hostAddress(block) })
}

// check refuses any other memory: the driver would accept it, and stall every stream while it copies.
func (l *pinnedList) check(v matrix.View) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	start := hostAddress(v.Data)
	if len(v.Data) < v.Span() || !slices.ContainsFunc(l.blocks, func(b []byte) bool {
		return start >= hostAddress(b) && start+uintptr(v.Span()) <= hostAddress(b)+uintptr(len(b))
	}) {
		return errors.New("a copy needs host memory from AllocHost")
	}
	return nil
}
