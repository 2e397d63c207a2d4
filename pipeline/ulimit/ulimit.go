// Package ulimit says how much memory ulimit -v and ulimit -d leave for a job.
//
// They count addresses that are reserved, whether or not any memory is behind them.
// The Go runtime reserves over a gigabyte as it starts, and each thread a stack. A
// thread or a block of Go's heap that finds no room aborts the process, so room for
// those is set aside before anything is offered to a job.
package ulimit

import (
	"fmt"
	"math"
	"runtime"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/gemmbatch/gemmbatch/compute/pages"
)

const (
	// threadStack is the most that the program lets a thread's stack be under a limit.
	threadStack = 2 << 20
	// spareThreads is for the runtime, and for opening and syncing files side by side.
	spareThreads = 16
	// threadBytes is for each thread that computes: its stack, those of two threads that
	// wait in a read or a write, and what its buffers lose by starting on a huge page.
	threadBytes = 3*threadStack + pages.Huge
	// The Go runtime reserves two tables of this size, but starts without the second if
	// it does not fit.
	runtimeTable = 512 << 20
)

// LeastMemory is enough for any job that can be tiled. A limit must leave that much.
const LeastMemory = 64 << 20

// Limit is one of the limits on the process. The zero Limit is none.
type Limit struct {
	flag  string // of the shell's ulimit
	bytes int64
	// taken is what the program, its libraries and the runtime reserve, without the threads.
	taken int64
	// lacksTable is set if the runtime would take another table under a higher limit.
	lacksTable bool
}

// Room is the most memory that a job with that many threads can plan for.
func (l Limit) Room(threads int) int64 {
	if l.flag == "" {
		return math.MaxInt64
	}
	return l.bytes - l.taken - spareThreads*threadStack - int64(threads)*threadBytes
}

// Threads lowers a number of threads so that they take at most a quarter of the room.
func (l Limit) Threads(wanted int) int {
	return int(max(1, min(int64(wanted), l.Room(0)/4/threadBytes)))
}

// Check fails unless there is room for a plan with that much memory and that many threads.
func (l Limit) Check(memory int64, threads int) error {
	if memory <= l.Room(threads) {
		return nil
	}
	return fmt.Errorf("the plan needs %s of memory, and %s: lower --memory or --threads, or %s", size(memory), l.leaves(threads), l.raise(memory, threads))
}

// CheckThreads fails if that many threads would leave no room for any job.
func (l Limit) CheckThreads(threads int) error {
	if LeastMemory <= l.Room(threads) {
		return nil
	}
	advice := l.raise(LeastMemory, threads)
	if threads > 1 {
		advice = "lower --threads, or " + advice
	}
	return fmt.Errorf("%s, too little to run in: %s", l.leaves(threads), advice)
}

func (l Limit) leaves(threads int) string {
	return fmt.Sprintf("ulimit %s %d leaves %s beside what the runtime and %s reserve",
		l.flag, l.bytes>>10, size(max(0, l.Room(threads))), english.Plural(threads, "thread", ""))
}

func (l Limit) raise(memory int64, threads int) string {
	const margin = 4 << 20 // for the little by which one process differs from another
	enough := l.bytes - l.Room(threads) + memory + margin
	if l.lacksTable && enough > 2*runtimeTable {
		enough += runtimeTable
	}
	return fmt.Sprintf("raise the limit to %d", enough>>10)
}

// Confine is for the start of a program. It fails if no job at all could run, and
// keeps the runtime from starting a thread for every processor where they would not fit.
func Confine() error {
	l := Tightest()
	if l.flag != "" {
		runtime.GOMAXPROCS(l.Threads(runtime.GOMAXPROCS(0)))
	}
	return l.CheckThreads(1)
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
