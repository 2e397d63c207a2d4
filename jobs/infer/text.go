package infer

import (
	"errors"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

var errText = errors.New("it is text")

// Text is a vector of values that the job gives. It is carried, as a column of an input is.
func (s *Scope) Text(name string, values ...string) Value {
	return s.Carry(Value{}, errText, graph.Carried{Name: name, Header: table.Text(values).Header(), Text: values})
}

// texts is a list that has only text, as one vector.
func (s *Scope) texts(list *expr.Node) (_ Value, ok bool) {
	values := make([]string, len(list.Args))
	for i, item := range list.Args {
		if item.Kind != expr.Text {
			return Value{}, false
		}
		values[i] = item.Label
	}
	return s.Text(list.String(), values...), true
}

// word is one item of a list.
func (s *Scope) word(e *expr.Node) Value {
	v := s.Text(e.String(), e.Label)
	v.rank, v.cargo.tickets.rank = 0, 0
	return v
}

// columnNames is pandas' X.columns.
func (s *Scope) columnNames(e *expr.Node) (Value, *expr.Error) {
	a, err := s.evaluate(e.Args[0])
	switch {
	case err != nil:
		return a, err
	case a.rank < 2:
		return a, e.Errorf("only a matrix has columns, and %s is %s", e.Args[0], a.shape())
	case a.ColumnNames() == nil:
		return a, e.Errorf("the columns of %s have no names", e.Args[0]).Suggest("those of a table input have, unless its matrix is a list column; for their numbers, write arange(cols(%s))", e.Args[0])
	}
	return s.Text(e.String(), a.ColumnNames()...), nil
}

// WithDistances is the output of the named neighbours, with their distances below them. See matio.Target.
func (s *Scope) WithDistances(neighbours, distances string) (graph.Output, error) {
	n, d := s.Values[neighbours], s.Values[distances]
	if d.NotNumbers() != nil || d.shape() != n.shape() {
		return graph.Output{}, errors.New("distances needs a number for each neighbour, but it is " + d.shape() + " and " + neighbours + " is " + n.shape())
	}
	s.step = neighbours
	// Float64 holds both exactly.
	return graph.Output{Name: neighbours, Node: s.node(graph.Stack, matrix.Float64, 2*n.node.Rows, n.node.Cols, n, d), Rank: 2, DType: matrix.Float64}, nil
}
