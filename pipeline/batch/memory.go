package batch

import (
	"fmt"
	"runtime/debug"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
)

const (
	// RunBytes is about what it takes to remember a run, besides settingBytes for each of its settings.
	RunBytes, settingBytes = 136, 40
	// Until all are in order, a run also takes these for its draft, each output and each
	// pattern, besides their paths.
	draftBytes, outputBytes, patternBytes = 120, 300, 60
)

// Bytes is about what the entries take on the heap.
func Bytes(entries []*Entry) (bytes int64) {
	var all *outputs
	for _, e := range entries {
		if bytes += RunBytes + settingBytes*int64(len(e.Settings)); e.outputs != nil {
			all = e.outputs
		}
	}
	if all != nil {
		bytes += (outputBytes + usualPath) * int64(len(all.at))
	}
	return bytes
}

const usualPath = 80

// makeRoom allows for the source's drafts, going by the first run that loads.
func (s *Source) makeRoom(runs []jobs.Run, all []*Source) error {
	const fewRuns, mostTried, granule = 1000, 100, 8 << 20
	var job *jobs.Job
	for i := 0; job == nil && len(runs) > fewRuns && i < mostTried; i++ {
		job, _ = (&Entry{Source: s, Settings: runs[i].Settings, err: runs[i].Err}).Job() // it fails in its turn
	}
	if job == nil {
		return nil
	}
	bytes := RunBytes + draftBytes + settingBytes*len(runs[0].Settings)
	for _, out := range job.Outputs {
		bytes += outputBytes + len(out.Path)
	}
	for _, in := range job.Inputs {
		for _, pattern := range in.Patterns {
			bytes += patternBytes + len(pattern.Text)
		}
	}
	s.listing = int64(bytes) * int64(len(runs))
	heap := int64(budget.RuntimeBytes)
	for _, source := range all {
		heap += source.listing + source.listing/3 // with room for garbage
	}
	limit := job.Options.Memory
	if need := budget.ProgramBytes + heap; limit > 0 && need > limit {
		return &jobs.Error{
			Position: jobs.Position{File: s.File}, Fix: "or take fewer at a time",
			Err: fmt.Errorf("to list its %s runs, the job needs --memory %dMiB", humanize.Comma(int64(len(runs))), (need/granule+1)*granule>>20),
		}
	}
	debug.SetMemoryLimit(max(heap, debug.SetMemoryLimit(-1)))
	return nil
}
