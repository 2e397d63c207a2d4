package jobs

import (
	"cmp"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/jobs/infer"
)

// maxElements keeps an output's size in bytes within 64 bits.
const maxElements = 1 << 59

// Bind checks shapes and types against the header of each of j.Inputs. It returns
// what the job computes and a target for each of j.Outputs, in their order. Every
// error is an *Error.
func (j *Job) Bind(headers []matio.Header) (graph.Graph, []matio.Target, error) {
	var g graph.Graph
	scope := infer.Scope{Values: make(map[string]infer.Value, len(j.Inputs)+len(j.steps)), HighPrecision: j.Options.HighPrecision}
	for i, in := range j.Inputs {
		v, err := in.bind(i, headers[i])
		if err != nil {
			return graph.Graph{}, nil, err
		}
		scope.Values[in.Name], g.Inputs = v, append(g.Inputs, in.Name)
	}
	for _, s := range j.steps {
		if err := scope.Define(s.name, s.expr); err != nil {
			return graph.Graph{}, nil, s.text.locate(err)
		}
	}
	g.Nodes = scope.Nodes + len(j.Inputs) + len(j.Outputs)
	targets := make([]matio.Target, len(j.Outputs))
	for i, out := range j.Outputs {
		o := scope.Output(out.Name)
		o.DType = cmp.Or(out.DType, o.DType)
		rows, cols := o.Node.Rows, o.Node.Cols
		if float64(rows)*float64(cols) > maxElements {
			return graph.Graph{}, nil, out.At.Errorf("%s is %d×%d, more than a file can hold", out.Name, rows, cols)
		}
		g.Outputs = append(g.Outputs, o)
		targets[i] = matio.Target{
			Shape:  matio.Shape{Rows: rows, Cols: cols, Rank: o.Rank, DType: o.DType, Order: out.Order},
			Layout: out.Layout, ColumnNames: scope.Values[out.Name].ColumnNames(),
		}
	}
	return g, targets, nil
}

func (in Input) bind(number int, h matio.Header) (infer.Value, error) {
	v := infer.Stored(number, in.Name, h)
	if marker := in.Selection.Rules.Missing; marker != nil {
		var err error
		if len(h.Converted) > 0 { // the source compares it in each stored type
			err = marker.Check(h.Converted)
		} else {
			v, err = v.Missing(marker.Float(), h.DType)
		}
		if err != nil {
			return v, in.missingAt.fault("give the value as it is stored", "no element of %s can be missing: %w", in.Name, err)
		}
	}
	switch {
	case in.dtype == matrix.BFloat16 && h.DType != matrix.BFloat16:
		return v, in.dtypeAt.fault("remove it; only float32 and float64 convert an input",
			"dtype: bfloat16 names untyped elements, but %s holds %s", in.Name, h.DType)
	case in.dtype == matrix.Float32, in.dtype == matrix.Float64:
		v = v.Cast(in.dtype)
	}
	return v, nil
}
