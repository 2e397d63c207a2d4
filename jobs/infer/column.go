package infer

import (
	"cmp"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// ColumnKey names a column of an input.
type ColumnKey struct{ Input, Column string }

// cargo is the other form of a value that has only been moved from columns of inputs:
// their tickets, in the same shape. See package graph.
type cargo struct {
	tickets  Value
	kind     table.Type
	columns  []int
	shuffled bool
	// why, if set, says why there are no numbers. The value's own node then has tickets too.
	why error
	// refusal, if set, says why it cannot be carried after all. Its tickets then mean nothing.
	refusal error
}

// NotCarried is a column that serves only as numbers, for that reason.
func (v Value) NotCarried(why error) Value {
	v.cargo = &cargo{tickets: v, kind: arrow.Null, refusal: why}
	return v
}

// alike is the type that holds the cells of both as they are, or nil.
func alike(a, b table.Type) table.Type {
	for _, pair := range [...][2]arrow.Type{{arrow.STRING, arrow.LARGE_STRING}, {arrow.BINARY, arrow.LARGE_BINARY}} {
		if a.ID() == pair[1] && b.ID() == pair[0] {
			return a
		} else if a.ID() == pair[0] && b.ID() == pair[1] {
			return b
		}
	}
	if arrow.TypeEqual(a, b) {
		return a
	}
	return nil
}

// Vector makes a vector of a table's column, which its file may have marked as one already.
func (s *Scope) Vector(v Value) Value {
	if v.rank == 2 {
		v = s.transpose(v)
	}
	v.rank, v.colNames, v.rowNames = 1, nil, nil
	return v
}

// Carry gives a column the next tickets, and is that column as a vector. Its numbers are v,
// unless why says why it has none.
func (s *Scope) Carry(v Value, why error, c graph.Carried) Value {
	number := len(s.Carried)
	if number > 0 {
		c.First = s.Carried[number-1].First + s.Carried[number-1].Rows
	}
	s.Carried = append(s.Carried, c)
	tickets := s.generate(element.Ramp{Start: c.First, Step: 1}, matrix.Float64, 1, c.Rows)
	if tickets.rank, tickets.node.Name = 1, c.Name; why != nil {
		v = tickets
	}
	v.cargo = &cargo{tickets: tickets, kind: c.Type, columns: []int{number}, why: why}
	return v
}

// move rearranges values, and their tickets likewise if they all have some of one type.
func move(parts []Value, shuffles bool, how func(parts []Value) Value) Value {
	v, joined, tickets := how(parts), cargo{shuffled: shuffles}, make([]Value, len(parts))
	v.cargo = nil
	for i, part := range parts {
		c := part.cargo
		if c == nil {
			return v
		}
		if joined.kind = alike(c.kind, cmp.Or(joined.kind, c.kind)); joined.kind == nil {
			return v
		}
		joined.refusal = cmp.Or(joined.refusal, c.refusal)
		joined.columns, joined.shuffled = slices.Concat(joined.columns, c.columns), joined.shuffled || c.shuffled
		if tickets[i] = c.tickets; c.why != nil {
			joined.why = c.why
		}
	}
	slices.Sort(joined.columns)
	joined.tickets, joined.columns = how(tickets), slices.Compact(joined.columns)
	v.cargo = &joined
	return v
}

// IsCarried reports whether v can be written as the values of the columns that it came from.
func (v Value) IsCarried() bool { return v.cargo != nil && v.cargo.refusal == nil }

// NotNumbers says why v has no numbers, or is nil.
func (v Value) NotNumbers() error {
	if v.cargo == nil {
		return nil
	}
	return v.cargo.why
}

// numbers evaluates an operand of arithmetic.
func (s *Scope) numbers(e *expr.Node) (Value, *expr.Error) {
	v, err := s.evaluate(e)
	if err == nil {
		err = checkNumbers(e, v)
	}
	v.cargo = nil
	return v, err
}

func checkNumbers(e *expr.Node, v Value) *expr.Error {
	if why := v.NotNumbers(); why != nil {
		return e.Errorf("%s is not numbers: %v", e, why).Suggest("it can be sliced, indexed, stacked with its like, and written to a table, but not compared")
	}
	return nil
}
