package infer

import (
	"errors"
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// Field is the named value as a column of a table, in which a vector runs downwards. It
// is written as dtype or, if that is 0, in the type that it has. The Type is that of a carried column.
// If the table's mask is a matrix, the value is broadcast against that instead.
func (s *Scope) Field(name string, dtype matrix.DType, mask Mask) (graph.Field, table.Type, error) {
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
	if mask.IsMatrix() {
		if m := mask.value; !matrix.Dense(v.node.DType, v.node.Rows, v.node.Cols, matrix.RowMajor).Broadcasts(m.node.Rows, m.node.Cols) {
			return f, nil, mask.mismatch(v)
		}
		if mask.value.node.Rows == 1 {
			v = s.transpose(v)
		}
		f.Node, f.Width, f.Shuffled = v.node, 1, f.Carries != nil && (f.Shuffled || mask.Node.Cols > 1)
		return f, kind, nil
	}
	if v.rank == 1 {
		v = s.transpose(v)
	}
	// Side by side, two parts of one column would have its reader jump to and fro.
	f.Node, f.Width, f.Shuffled = v.node, v.node.Cols, f.Shuffled || f.Carries != nil && v.node.Cols > 1
	return f, kind, nil
}

// Mask says which rows a table has. The zero Mask keeps them all.
type Mask struct {
	// Node is as graph.Table.Where.
	Node  *graph.Node
	value Value
}

// IsMatrix reports whether the table has a row for each true element, with one value of each field.
func (m Mask) IsMatrix() bool { return m.value.rank == 2 && m.value.node.Cols != 1 }

func (m Mask) mismatch(v Value) error {
	advice := ""
	if v.rank == 1 && v.node.Cols == m.value.node.Rows {
		advice = ": add [:, None] for a value that goes with its rows"
	}
	return fmt.Errorf("it is %s, which does not broadcast against where, which is %s%s", v.shape(), m.value.shape(), advice)
}

// Mask is the named value as a table's where.
func (s *Scope) Mask(name string) (Mask, error) {
	v := s.Values[name]
	switch {
	case v.class != boolean || v.NotNumbers() != nil:
		return Mask{}, errors.New("where needs bools, such as score > 0.5; for a column that is read as numbers, write mask == 1")
	case v.node.Rows == 1: // its elements are in the same order as a column
		return Mask{s.transpose(v).node, v}, nil
	}
	return Mask{v.node, v}, nil
}

// Rank is NumPy's ndim.
func (v Value) Rank() int { return v.rank }
