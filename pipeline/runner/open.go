package runner

import (
	"context"
	"os"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// Opened is a job whose shapes and types have been checked against its inputs.
type Opened struct {
	survey  *Survey
	sources []matio.Source
	headers []matio.Header
	carried []table.Column
	graph   graph.Graph
}

// Open reads the inputs' headers.
func (s *Survey) Open(ctx context.Context) (_ *Opened, err error) {
	t, o := s.task, &Opened{survey: s}
	if err := state.Settle(ctx, s.Identity.Inputs); err != nil {
		return nil, err
	}
	if t.claim != nil { // only then are the fingerprints kept
		if err := state.SettleMaps(ctx, s.Identity.Inputs); err != nil {
			return nil, err
		}
	}
	room := t.openingRoom()
	defer t.limitHeap(room.left())()
	for i, in := range t.Job.Inputs {
		if s.files[i] == nil { // a survey lists only what the outputs depend on
			if s.files[i], err = expand(t.Job.Dir, in, new(*room)); err != nil {
				return nil, err
			}
		}
		if err := t.checkNotOutput(in, s.files[i]); err != nil {
			return nil, err
		}
		in.Selection.Memory = room.left()
		source, err := shards.Open(s.files[i], in.Selection, t.runner.Formats)
		if err != nil {
			return nil, in.At.Errorf("input %s: %w", in.Name, room.explain(err))
		}
		t.onClose(func() { source.Close() })
		h := source.Header()
		o.sources, o.headers, room.taken = append(o.sources, source), append(o.headers, h), room.taken+h.SourceBytes
		t.log.Info("opened", "input", in.Name, "files", len(s.files[i]), "rows", h.Rows, "cols", h.Cols, "dtype", h.DType)
	}
	var targets []matio.Target
	if o.graph, targets, err = t.Job.Bind(o.headers); err != nil {
		return nil, err
	}
	return o, t.layOut(&o.graph, targets)
}

// checkNotOutput refuses an input file that is, through links, one of the outputs.
func (t *Task) checkNotOutput(in jobs.Input, files []string) error {
	for _, file := range files {
		info, err := os.Stat(file)
		for _, out := range t.outputs {
			if err != nil || out.old == nil || !os.SameFile(info, out.old) {
				continue
			}
			// A second hard link keeps its contents when the output is replaced.
			if resolved, _ := state.Resolve(file); resolved == out.resolved {
				return out.At.Errorf("the output %s is also part of the input %s (%s)", out.Name, in.Name, file)
			}
		}
	}
	return nil
}
