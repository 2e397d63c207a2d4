package jobs

import (
	"cmp"
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/jobs/infer"
)

// largestOutput keeps an output's size in bytes within 64 bits, even as text.
const largestOutput = 1 << 56

// OpenedColumn is what the files say of one of a job's Columns. It has numbers, can be carried, or both.
type OpenedColumn struct {
	// Numbers is the column as a matrix, unless NotNumbers says why it is none.
	Numbers    matio.Header
	NotNumbers error
	// Carried is nil for a list column, and if NotCarried says why.
	Carried    *table.Header
	NotCarried error
}

// Bind checks shapes and types against the header of each of j.Inputs, and against each of
// j.Columns. It returns what the job computes and a target for each of j.Outputs, in their
// order. The graph's inputs are the job's and then the columns, and its outputs are the job's
// and then a verdict for each of j.Checks. Every error is an *Error.
func (j *Job) Bind(headers []matio.Header, columns ...OpenedColumn) (graph.Graph, []matio.Target, error) {
	var g graph.Graph
	scope := &infer.Scope{
		Values: make(map[string]infer.Value, len(j.Inputs)+len(j.steps)), Columns: map[infer.ColumnKey]infer.Value{}, HighPrecision: j.Options.HighPrecision,
	}
	for i, in := range j.Inputs {
		if g.Inputs = append(g.Inputs, in.Name); in.OnlyColumns {
			continue
		}
		v, err := in.bind(i, in.Name, headers[i])
		if err != nil {
			return graph.Graph{}, nil, err
		}
		scope.Values[in.Name] = v
	}
	for i, c := range j.Columns {
		j.bindColumn(scope, &g, c, columns[i])
	}
	for _, s := range j.steps {
		if s.isCheck {
			continue
		}
		if err := s.define(scope); err != nil {
			return graph.Graph{}, nil, cmp.Or(j.falseCheck(scope), err)
		}
	}
	verdicts, err := j.bindChecks(scope)
	if err != nil {
		return graph.Graph{}, nil, err
	}
	for _, out := range j.Outputs {
		for _, c := range out.columns {
			if c.text != nil {
				scope.Values[c.step] = scope.Text(c.step, *c.text)
			}
		}
	}
	targets := make([]matio.Target, len(j.Outputs))
	for i, out := range j.Outputs {
		o, target, err := out.bind(scope)
		if err != nil {
			return graph.Graph{}, nil, err
		}
		g.Outputs, targets[i] = append(g.Outputs, o), target
	}
	g.Outputs, g.Carried = append(g.Outputs, verdicts...), scope.Carried
	g.Nodes = scope.Nodes + len(g.Inputs) + len(g.Outputs)
	return g, targets, nil
}

func (j *Job) bindColumn(scope *infer.Scope, g *graph.Graph, c Column, opened OpenedColumn) {
	in := j.Inputs[c.Input]
	name := fmt.Sprintf("%s[%q]", in.Name, c.Name)
	var v infer.Value
	if opened.Carried != nil && opened.Numbers.Rows == 0 { // a file with no rows may not say how wide it is
		opened.Numbers.Cols = 1
	}
	if opened.NotNumbers == nil {
		// A marker or a type that is meant for the matrix need not suit every column.
		v, _ = in.bind(len(g.Inputs), name, opened.Numbers)
	}
	if opened.NotNumbers == nil && (opened.Carried != nil || opened.NotCarried != nil) {
		v = scope.Vector(v)
	}
	if g.Inputs = append(g.Inputs, name); opened.Carried != nil {
		v = scope.Carry(v, opened.NotNumbers, graph.Carried{Name: name, Header: *opened.Carried})
	} else if opened.NotCarried != nil {
		v = v.NotCarried(opened.NotCarried)
	}
	scope.Columns[infer.ColumnKey{Input: in.Name, Column: c.Name}] = v
}

func (out Output) bind(scope *infer.Scope) (o graph.Output, target matio.Target, err error) {
	if out.byRows(scope) {
		if !out.holdsTables() {
			return o, target, out.At.fault("write it to a .parquet, .arrow or .csv file", "the result is not numbers: %w", scope.Values[out.Name].NotNumbers())
		}
		o.Name = out.Name
		if o.Table, target.Schema, err = out.bindTable(scope); err != nil {
			return o, target, err
		}
		f := o.Table.Fields[0]
		switch target.Shape = (matio.Shape{Rows: o.Table.Rows, Cols: len(o.Table.Fields), Rank: 2}); {
		case !target.Schema.Matrix || f.Carries != nil:
		case target.Schema.Rank == 2:
			target.Cols, target.DType = f.Width, f.DType
		default:
			target.Shape = matio.Shape{Rows: 1, Cols: o.Table.Rows, Rank: target.Schema.Rank, DType: f.DType}
		}
	} else {
		o = scope.Output(out.Name)
		o.DType = cmp.Or(out.DType, o.DType)
		target = matio.Target{
			Shape:  matio.Shape{Rows: o.Node.Rows, Cols: o.Node.Cols, Rank: o.Rank, DType: o.DType, Order: out.Order},
			Layout: out.Layout, ColumnNames: scope.Values[out.Name].ColumnNames(), Distances: out.distances != nil,
		}
	}
	if target.Distances {
		if o, err = scope.WithDistances(out.Name, out.distances.step); err != nil {
			return o, target, out.distances.at.Errorf("%w", err)
		}
	}
	if o.Bytes() > largestOutput {
		err = out.At.Errorf("%s is %d×%d, more than a file can hold", out.Name, target.Rows, target.Cols)
	}
	return o, target, err
}

// bind gives a value that can be used even with an error: the one before the step that failed.
func (in Input) bind(number int, name string, h matio.Header) (v infer.Value, err error) {
	v = infer.Stored(number, name, h)
	if marker := in.Selection.Rules.Missing; marker != nil {
		if len(h.Converted) > 0 { // the source compares it in each stored type
			err = marker.Check(h.Converted)
		} else {
			v, err = v.Missing(marker.Float(), h.DType)
		}
		if err != nil {
			err = in.missingAt.fault("give the value as it is stored", "no element of %s can be missing: %w", in.Name, err)
		}
	}
	switch {
	case in.dtype == matrix.BFloat16 && h.DType != matrix.BFloat16:
		return v, in.dtypeAt.fault("remove it; only float32 and float64 convert an input",
			"dtype: bfloat16 names untyped elements, but %s holds %s", in.Name, h.DType)
	case in.dtype == matrix.Float32, in.dtype == matrix.Float64:
		v = v.Cast(in.dtype)
	}
	return v, err
}
