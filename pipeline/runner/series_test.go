package runner_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

func TestASeriesStartsItsGPUOnce(t *testing.T) {
	sim, r := cudatest.New(t, cudatest.Config{Seed: 1}), newRig(t, 64, 8)
	r.Backends, r.Flags["device"], r.Force = []compute.Backend{cpu.Backend{}, sim.Backend()}, "cuda", true
	end := r.Series(0)
	r.want(runner.Done)
	first, outputs := sim.Report(), r.outputs()
	for range 3 {
		r.want(runner.Done)
		r.wantOutputs(outputs)
	}
	end()
	last := sim.Report()
	r.must(last.Err())
	if last.Calls["cuDevicePrimaryCtxRetain"] != 1 || last.Calls["cuModuleLoadData"] != first.Calls["cuModuleLoadData"] ||
		last.PeakDeviceBytes != first.PeakDeviceBytes || last.PeakPinnedBytes != first.PeakPinnedBytes || first.PeakDeviceBytes == 0 {
		t.Errorf("one run made the calls %v and took %d bytes; four made %v and took %d", first.Calls, first.PeakDeviceBytes, last.Calls, last.PeakDeviceBytes)
	}
}

func TestASeriesDoesNotGrow(t *testing.T) {
	r := newRig(t, 64, 8)
	r.edit("outputs:", "checks: [\"max(G) * 0 + ${scale} > 0\"]\noutputs:")
	defer r.Series(0)()
	measure := func() (heap uint64, descriptors, goroutines int) {
		for i := range 30 {
			r.Vars["scale"] = fmt.Sprint(i%3 - 1 + i%2)
			if _, err := r.Runner.Run(t.Context(), r.job()); err != nil && !errors.Is(err, jobs.ErrCheck) {
				t.Fatal(err)
			}
		}
		goroutines = runtime.NumGoroutine()
		for range 5 { // some are on their way out
			time.Sleep(5 * time.Millisecond)
			runtime.GC()
			goroutines = min(goroutines, runtime.NumGoroutine())
		}
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		open, _ := os.ReadDir("/dev/fd")
		return stats.HeapAlloc, len(open), goroutines
	}
	heap, descriptors, goroutines := measure()
	if h, d, g := measure(); h > heap+100<<10 || d > descriptors || g > goroutines {
		t.Errorf("the heap went from %d to %d, the descriptors from %d to %d, and the goroutines from %d to %d", heap, h, descriptors, d, goroutines, g)
	}
}

func TestWhatASeriesHoldsComesOutOfTheLimit(t *testing.T) {
	r := newRig(t, 64, 8)
	alone := r.forecast().MemoryBytes
	defer r.Series(16 << 20)()
	if got := r.forecast().MemoryBytes; got < alone+16<<20 {
		t.Errorf("the plan takes %d bytes, and %d alone", got, alone)
	}
}

func TestAResumedRunStillMakesItsChecks(t *testing.T) {
	t.Setenv(runner.CheckpointVariable, "1ns")
	for stop := 1; stop < 5; stop++ {
		r := newRig(t, 4000, 8)
		r.edit("outputs:", "checks: [all(isfinite(X)), all(P < 0)]\noutputs:")
		whole := r.fail("the check failed: all(P < 0)")
		r.wantNoLeftovers()
		if !r.interrupt(stop) {
			t.Fatal("the run ended before checkpoint", stop)
		}
		report, err := r.Runner.Run(t.Context(), r.job())
		if err == nil || !report.Resumed || !strings.Contains(err.Error(), whole.Error()) {
			t.Errorf("resumed %v, got %v, want %v", report.Resumed, err, whole)
		}
		r.wantNoLeftovers()
	}
}
