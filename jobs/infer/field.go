package infer

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// Field is the named value as a column of a table, in which a vector runs downwards. It
// is written as dtype or, if that is 0, in the type that it has. The Type is that of a carried column.
func (s *Scope) Field(name string, dtype matrix.DType) (graph.Field, table.Type, error) {
	v := s.Values[name]
	var f graph.Field
	var kind table.Type
	switch c := v.cargo; {
	case c != nil && dtype == 0 && c.refusal != nil:
		return f, nil, fmt.Errorf("%w, or give the column a dtype to write its numbers", c.refusal)
	case c != nil && dtype == 0:
		v, kind, f = c.tickets, c.kind, graph.Field{DType: matrix.Float64, Carries: c.columns, Shuffled: c.shuffled}
	case v.NotNumbers() != nil:
		return f, nil, fmt.Errorf("it cannot be given a dtype: %w", c.why)
	case dtype != 0:
		f.DType = dtype
	case v.stored && v.node.DType != matrix.BFloat16:
		f.DType = v.node.DType
	default:
		f.DType = s.Output(name).DType
	}
	if v.rank == 1 {
		v = s.transpose(v)
	}
	// Side by side, two parts of one column would have its reader jump to and fro.
	f.Node, f.Shuffled = v.node, f.Shuffled || f.Carries != nil && v.node.Cols > 1
	return f, kind, nil
}

// Mask is the named value as the column that says which rows of a table to keep.
func (s *Scope) Mask(name string) (*graph.Node, error) {
	v := s.Values[name]
	switch {
	case v.class != boolean || v.NotNumbers() != nil:
		return nil, fmt.Errorf("where needs bools, such as score > 0.5; for a column that is read as numbers, write mask == 1")
	case v.rank == 1:
		v = s.transpose(v)
	case v.node.Cols != 1:
		return nil, fmt.Errorf("where needs a vector or one column, but this is %s: reduce each row with any(mask, axis=1) or all(mask, axis=1)", v.shape())
	}
	return v.node, nil
}

// Rank is NumPy's ndim.
func (v Value) Rank() int { return v.rank }
