package pipeline

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// value is an open output or intermediate. One on the device has none of the fields.
type value struct {
	sink   matio.Sink
	source matio.Source // of a scratch file
	memory *inMemory
	// file is the name of its scratch file, if it ever has one.
	file string
}

func (open *value) scratch(journal Journal, v *program.Value) (matio.Source, matio.Sink, error) {
	file, err := journal.Scratch(open.file, int64(v.Span()))
	if err != nil {
		return nil, nil, err
	}
	source, sink := dense.Store(file, v.Layout)
	return source, sink, nil
}

func (r *run) open(v *program.Value) (err error) {
	if delete(r.held, v); r.values[v] != nil {
		return nil
	}
	open := &value{file: r.scratchName(v)}
	switch v.Place {
	case program.InOutput:
		open.sink = r.env.Sinks[v.ID]
	case program.InScratch:
		open.source, open.sink, err = open.scratch(r.env.Journal, v)
	case program.InMemory:
		open.memory = &inMemory{View: matrix.View{Layout: v.Layout, Data: r.arena[v.Offset:]}}
		open.sink = open.memory
	case program.InInput, program.OnDevice:
	}
	r.values[v] = open
	return err
}

func (r *run) free(v *program.Value) error {
	open := r.values[v]
	delete(r.values, v)
	if open.source != nil || open.memory != nil && open.memory.copied {
		return r.env.Journal.Discard(open.file)
	}
	return nil
}

// write stores a piece of a value, and counts the traffic.
func (r *run) write(a program.Access, src matrix.View, piece matrix.Rect, count *tally) error {
	sink := r.values[a.Value].sink
	src, to := a.Facing(src, piece)
	if err := sink.Write(src, to.Row, to.Col); err != nil {
		return err
	}
	if sink.Settle(to); a.Value.Place == program.InOutput {
		count.census.count(a.Value.ID, src)
	}
	count.written += traffic(a.Value, to)
	return nil
}

func traffic(v *program.Value, r matrix.Rect) int64 {
	if !v.Place.InFile() {
		return 0
	}
	return int64(r.Rows * r.Cols * v.DType.Size())
}
