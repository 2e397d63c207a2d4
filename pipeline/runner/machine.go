package runner

import (
	"math/bits"
	"runtime"

	"github.com/gemmbatch/gemmbatch/pipeline/ulimit"
)

// processors is Go's own default, which respects affinity and a cgroup's quota.
// It is read before any job changes it.
var processors = runtime.GOMAXPROCS(0)

// defaultMemory is half of what is available, rounded down to a power of two so
// that a job gets the same plan, and so the same bits, from day to day.
func defaultMemory(available int64) int64 {
	return 1 << (bits.Len64(uint64(max(available/2, ulimit.LeastMemory))) - 1)
}
