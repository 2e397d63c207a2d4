package solve_test

import (
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	expect.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkRun has as many threads as -cpu says. It times the copy into the room too, and reports the
// best time by the clock and by the processors, and what Problem.Seconds expects.
func BenchmarkRun(b *testing.B) {
	problems := map[string]solve.Problem{"eigh128": {Kind: solve.Eigh, K: 128}, "svd128": {Kind: solve.SVD, K: 128}}
	for name, kind := range kinds {
		problems[name] = solve.Problem{Kind: kind}
	}
	for _, name := range slices.Sorted(maps.Keys(problems)) {
		for _, n := range []int{384, 768, 1536, 4096} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				r := newRig(b, runtime.GOMAXPROCS(0))
				inputs := r.suitable(problems[name].Kind, n)
				p := sized(problems[name], inputs...)
				room := p.Room(len(r.streams))
				memory := must(r.device.AllocHost(room.Bytes))
				clock, processors := math.Inf(1), math.Inf(1)
				for b.Loop() {
					start, used := time.Now(), processorTime(b)
					for i, input := range inputs {
						matrix.Copy(room.Inputs[i].In(memory), view(input))
					}
					expect.NoError(b, p.Run(b.Context(), memory, r.streams))
					clock, processors = min(clock, time.Since(start).Seconds()), min(processors, (processorTime(b)-used).Seconds())
				}
				b.ReportMetric(1e3*clock, "best-ms")
				b.ReportMetric(1e3*processors, "cpu-ms")
				b.ReportMetric(1e3*p.Seconds(len(r.streams), r.device.Info().Rates[matrix.Float64]), "expected-ms")
			})
		}
	}
}
