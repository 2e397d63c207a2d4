package expect

import (
	"runtime"
	"runtime/metrics"
)

// LiveBytes is the heap that is still in use.
func LiveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// AllocatedBytes is all that the process has allocated so far.
func AllocatedBytes() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
