package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/appended"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// output is a job's output with what the steps of a Task learn about it. One
// that is to be printed has no encoder.
type output struct {
	jobs.Output
	resolved     string
	old          fs.FileInfo // the file that it replaces, if any
	encoder      matio.Encoder
	tableEncoder table.Encoder
	target       matio.Target
	footprint    matio.Footprint
	// table is set if it is written row by row. Its footprint is then a guess until it is complete.
	table *graph.Table
}

func (out *output) extension() string { return strings.ToLower(filepath.Ext(out.Path)) }

func (t *Task) locateOutputs() error {
	for _, declared := range t.Job.Outputs {
		out := output{Output: declared}
		if out.Path != "" {
			if err := t.locate(&out); err != nil {
				return err
			}
			t.Paths = append(t.Paths, out.resolved)
		}
		t.outputs = append(t.outputs, out)
	}
	return nil
}

func (t *Task) locate(out *output) (err error) {
	var endings []string
	out.encoder, endings = encoderFor(out.extension(), t.runner.Encoders, endings)
	out.tableEncoder, endings = encoderFor(out.extension(), t.runner.TableEncoders, endings)
	if out.encoder == nil && out.tableEncoder == nil {
		return out.At.Errorf("the output %s must end in one of %s", out.Path, strings.Join(endings, ", "))
	}
	if out.resolved, err = state.Resolve(out.Path); err == nil {
		out.old, err = state.Existing(out.resolved)
	}
	if err != nil {
		return out.At.Errorf("cannot write the output: %w", err)
	}
	if other := slices.Index(t.Paths, out.resolved); other >= 0 {
		return out.At.Errorf("the outputs %s and %s are the same file, %s", t.outputs[other].Name, out.Name, out.resolved)
	}
	if out.resolved == out.Path {
		return nil // loading the job has checked this path
	}
	for _, in := range t.Job.Inputs {
		for _, pattern := range in.Patterns {
			if shards.Matches(t.Job.Dir, pattern.Text, out.resolved) {
				return out.At.Errorf("the output %s leads to %s, which is part of the input %s (%s)", out.Name, out.resolved, in.Name, pattern.Text)
			}
		}
	}
	return nil
}

// encoderFor also adds the encoders' extensions to a list.
func encoderFor[E interface{ Extensions() []string }](extension string, encoders []E, known []string) (found E, _ []string) {
	for _, encoder := range encoders {
		for _, e := range encoder.Extensions() {
			if e == extension {
				found = encoder
			}
			if !slices.Contains(known, e) {
				known = append(known, e)
			}
		}
	}
	return found, known
}

func (t *Task) layOut(g *graph.Graph, targets []matio.Target) (err error) {
	for i := range t.outputs {
		out := &t.outputs[i]
		switch out.target, out.table = targets[i], g.Outputs[i].Table; {
		case out.table != nil:
			if out.table.Writer, err = out.tableEncoder.Table(out.extension(), *out.target.Schema); err == nil {
				out.footprint.Bytes = g.FileBytes(out.table)
			}
		case out.encoder != nil:
			if out.footprint, err = out.encoder.Layout(out.target); err == nil {
				err = out.takeFixedType(&g.Outputs[i])
			}
		}
		if err != nil {
			return out.At.Errorf("%s: %w", out.Path, err)
		}
	}
	return nil
}

// takeFixedType heeds an extension that decides the type.
func (out *output) takeFixedType(o *graph.Output) error {
	switch fixed := out.footprint.DType; {
	case fixed == 0:
	case out.DType != 0 && out.DType != fixed:
		return fmt.Errorf("a %s file holds %s, not %s", out.extension(), fixed, out.DType)
	case out.target.Distances: // its sink converts each half
		out.target.DType = fixed
	default:
		out.target.DType, o.DType = fixed, fixed
	}
	return nil
}

// create writes what comes before the output's elements or chunks.
func (out *output) create(f matio.File) (matio.Sink, error) {
	if out.table != nil {
		return appended.Begin(f, out.table.Writer)
	}
	sink, err := out.encoder.Create(f, out.target)
	return namedSink{sink, out}, err
}

// namedSink says which element of which output its type cannot hold.
type namedSink struct {
	matio.Sink
	output *output
}

func (s namedSink) Write(src matrix.View, row, col int) error {
	err := s.Sink.Write(src, row, col)
	if misfit, ok := errors.AsType[*matrix.RangeError](err); ok {
		place := [...]string{"", fmt.Sprintf("[%d]", misfit.Col), fmt.Sprintf("[%d, %d]", misfit.Row, misfit.Col)}[s.output.target.Rank]
		return fmt.Errorf("cannot write %s%s to %s: %w", s.output.Name, place, s.output.Path, misfit)
	}
	return err
}

// Output describes a file that a job writes.
type Output struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Shape []int  `json:"shape"` // as NumPy gives it
	// A table has Columns in place of a DType. Until it is written, its Bytes are an estimate and
	// its rows include those that a where may drop.
	DType   matrix.DType `json:"dtype,omitempty"`
	Columns []string     `json:"columns,omitempty"`
	Bytes   int64        `json:"bytes"`
	// NonFinite is nil until the output has been computed.
	*pipeline.NonFinite
}

func (t *Task) describeOutputs() []Output {
	described := make([]Output, len(t.outputs))
	for i, out := range t.outputs {
		s := out.target.Shape
		described[i] = Output{Name: out.Name, Path: out.Path, Shape: []int{s.Rows, s.Cols}[2-s.Rank:], DType: s.DType, Bytes: out.footprint.Bytes}
		if s.DType == 0 {
			for _, f := range out.target.Schema.Fields {
				described[i].Columns = append(described[i].Columns, f.Name)
			}
		}
	}
	return described
}
