package ulimit

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// Go's heap starts at a random place in one block of addresses, and ends somewhere in
	// another. It makes them writable in smaller steps.
	heapBlock, heapStep = 64 << 20, 4 << 20
	// heapReach tells the heap by its distance: other mappings lie terabytes away.
	heapReach = 1 << 32
)

// Tightest is the limit that leaves the least room, as things are now.
func Tightest() Limit {
	addresses, data := soft(unix.RLIMIT_AS), soft(unix.RLIMIT_DATA)
	if addresses == math.MaxInt64 && data == math.MaxInt64 {
		return Limit{}
	}
	// The number of threads and the size of the heap vary by chance, and a plan must not.
	// So both are taken out of the measurement, and allowed for in round figures.
	heap, rest := measure()
	threads, _ := os.ReadDir("/proc/self/task")
	stacks := int64(len(threads)-1) * threadStack
	v := Limit{flag: "-v", bytes: addresses, taken: rest.all - stacks + allowance(heap.all, 2, heapBlock)}
	d := Limit{flag: "-d", bytes: data, taken: rest.writable - stacks + allowance(heap.writable, 4, heapStep)}
	// In place of a table that did not fit, the runtime uses addresses near zero. On arm64
	// those can be the program's own, so there the limit must have room for it.
	if v.lacksTable = rest.all < 2*runtimeTable; v.lacksTable && runtime.GOARCH == "arm64" {
		v.taken, v.lacksTable = v.taken+runtimeTable, false
	}
	if d.Room(0) < v.Room(0) {
		return d
	}
	return v
}

// allowance is for a heap that grows in steps, and usually has at most that many. One
// that has grown further keeps its addresses, even once it is empty.
func allowance(heap, usualSteps, step int64) int64 {
	if heap > usualSteps*step {
		return heap + step
	}
	return usualSteps * step
}

func soft(resource int) int64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(resource, &limit) // fails only for an unknown resource
	return int64(min(limit.Cur, math.MaxInt64))
}

// reserved is the size of some of the process's mappings.
type reserved struct{ all, writable int64 }

func measure() (heap, rest reserved) {
	maps, _ := os.ReadFile("/proc/self/maps")
	inHeap := int64(uintptr(unsafe.Pointer(unsafe.SliceData(maps))))
	for line := range strings.Lines(string(maps)) {
		var start, end int64
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil {
			continue // one of the kernel's own
		}
		sum := &rest
		if max(start-inHeap, inHeap-start) < heapReach {
			sum = &heap
		}
		if sum.all += end - start; strings.HasPrefix(mode, "rw") {
			sum.writable += end - start
		}
	}
	return heap, rest
}
