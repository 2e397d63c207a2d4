package runner

import (
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// series is what lasts from one of many runs to the next.
type series struct {
	held            int64
	available, peak recent
	heapLimit       int64
	// returnedAt is how much had ever been allocated when garbage was last given back.
	returnedAt int64

	mu   sync.Mutex
	kept []compute.Reusable
}

// Series readies the runner for many runs, between which the caller keeps that many bytes on
// the heap. Until end is called, a GPU stays open, and a job that is up to date is not locked.
func (r *Runner) Series(held int64) (end func()) {
	// The runtime's own allowance covers a little, and a plan should not change with each new shard.
	const granule = 1 << 20
	s := &series{
		held: (held + granule/2) / granule * granule, available: recent{read: availableMemory, lasts: time.Second}, peak: recent{read: peakMemory, lasts: 50 * time.Millisecond},
	}
	r.series = s
	before := debug.SetMemoryLimit(-1)
	return func() {
		for _, device := range s.kept {
			device.Close()
		}
		if r.series = nil; s.heapLimit > 0 {
			debug.SetMemoryLimit(before)
		}
	}
}

func (r *Runner) held() int64 {
	if r.series == nil {
		return 0
	}
	return r.series.held
}

// limitHeap leaves a limit as it is if it can: to change it stops the world.
func (s *series) limitHeap(limit int64) {
	if limit += s.held; limit != s.heapLimit {
		debug.SetMemoryLimit(limit)
		s.heapLimit = limit
	}
}

// recent is a figure of the system's that takes longer to read than a run takes to skip.
type recent struct {
	read  func() int64
	lasts time.Duration

	mu    sync.Mutex
	value int64
	until time.Time
}

func (r *recent) get() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); now.After(r.until) {
		r.value, r.until = r.read(), now.Add(r.lasts)
	}
	return r.value
}

func (t *Task) peakMemory() int64 {
	s := t.runner.series
	if s == nil {
		return peakMemory()
	} else if t.claim != nil {
		s.peak.until = time.Time{}
	}
	return s.peak.get()
}

// takeKept is nil unless an earlier run has left that device open.
func (r *Runner) takeKept(kind string, index int) compute.Device {
	s := r.series
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, device := range s.kept {
		if info := device.Info(); info.Backend == kind && info.Index == index {
			s.kept = slices.Delete(s.kept, i, i+1)
			return device
		}
	}
	return nil
}

// putAway keeps a device for the next run, or closes it. One that has failed is opened anew.
func (r *Runner) putAway(device compute.Device) {
	reusable, ok := device.(compute.Reusable)
	if r.series == nil || !ok || reusable.Clear() != nil {
		device.Close()
		return
	}
	r.series.mu.Lock()
	defer r.series.mu.Unlock()
	r.series.kept = append(r.series.kept, reusable)
}

// UpToDate reports whether Run would have nothing to do. It takes no lock and writes nothing.
func (r *Runner) UpToDate(job *jobs.Job) bool {
	t, err := r.NewTask(job)
	return err == nil && t.upToDate()
}

// IsStale reports whether the job's outputs are out of date, whoever holds them.
func (r *Runner) IsStale(job *jobs.Job) bool {
	t, err := r.NewTask(job)
	return err != nil || t.isStale()
}

func (t *Task) isStale() bool {
	survey, err := t.Survey()
	return err != nil || survey.Stale() != ""
}

// skips reports whether the run can end without taking its locks.
func (t *Task) skips() bool { return t.runner.series != nil && t.upToDate() }

func (t *Task) upToDate() bool {
	return !t.runner.Force && t.outputs[0].old != nil && state.Idle(t.Paths) && !t.isStale()
}
