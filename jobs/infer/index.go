package infer

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// selection is what an index picks along one axis: count places, from start on in steps,
// or else those that a value names.
type selection struct {
	start, count, step int
	places             *Value
}

// axis is a dimension of a subscript's result: the node's rows or columns, or one that None adds.
type axis uint8

const (
	rowAxis axis = iota
	colAxis
	newAxis
)

func (s *Scope) subscript(e *expr.Node) (Value, *expr.Error) {
	if _, several := decomposition(e.Args[0]); several {
		return s.oneResult(e)
	}
	if err := checkFirstOfFit(e); err != nil {
		return Value{}, err
	}
	a, err := s.evaluate(e.Args[0])
	if err != nil {
		return a, err
	}
	sizes := [...]int{a.node.Rows, a.node.Cols}
	picks := [...]selection{{count: sizes[rowAxis], step: 1}, {count: sizes[colAxis], step: 1}}
	var kept []axis
	next := axis(2 - a.rank)
	for _, index := range e.Args[1:] {
		if index.Kind == expr.NewAxis {
			kept = append(kept, newAxis)
			continue
		}
		if next > colAxis {
			return a, e.Errorf("too many indices: %s is %s", e.Args[0], a.shape())
		}
		var rank int
		if picks[next], rank, err = s.selection(index, operand{e.Args[0], a}, sizes[next]); err != nil {
			return a, err
		}
		kept, next = append(kept, slices.Repeat([]axis{next}, rank)...), next+1
	}
	for ; next <= colAxis; next++ {
		kept = append(kept, next)
	}
	switch down, across := picks[rowAxis].places, picks[colAxis].places; {
	case len(kept) > 2:
		return a, e.Errorf("None would add a third dimension: %s is %s", e.Args[0], a.shape()).Suggest("leave None out")
	case down != nil && across != nil && min(down.rank, across.rank) > 0:
		return a, e.Errorf("only one of two indices may be a list or an array").Suggest("for those rows and columns, write %s[%s][:, %s]", e.Args[0].Operand(), e.Args[1], e.Args[2])
	}
	shuffles := slices.ContainsFunc(picks[:], func(p selection) bool { return p.step <= 0 })
	return move([]Value{a}, shuffles, func(a []Value) Value { return s.pick(a[0], picks, kept) }), nil
}

func (s *Scope) pick(a Value, picks [2]selection, kept []axis) Value {
	// Slices go first, so that less is taken.
	r := matrix.Rect{Rows: a.node.Rows, Cols: a.node.Cols}
	if p := picks[rowAxis]; p.step == 1 {
		r.Row, r.Rows = p.start, p.count
	}
	if p := picks[colAxis]; p.step == 1 {
		r.Col, r.Cols = p.start, p.count
	}
	a = s.slice(a, r)
	if picks[rowAxis].step != 1 {
		a = s.takeSelected(a, picks[rowAxis], false)
	}
	// An element of a vector becomes a row of a column, and there may be a whole matrix of those.
	if shaped := slices.Equal(kept, []axis{colAxis, colAxis}); picks[colAxis].step != 1 {
		if a = s.takeSelected(s.transpose(a), picks[colAxis], shaped); !shaped {
			a = s.transpose(a)
		}
	}
	if len(kept) > 0 && kept[len(kept)-1] == rowAxis || slices.Equal(kept, []axis{colAxis, newAxis}) {
		a = s.transpose(a)
	}
	a.rank, a.known = len(kept), a.known && len(kept) == 0
	return a
}

// selection also gives the number of dimensions that the index leaves in place of its axis.
func (s *Scope) selection(index *expr.Node, of operand, size int) (_ selection, rank int, err *expr.Error) {
	if index.Kind == expr.Range {
		p, err := s.span(index, size)
		return p, 1, err
	}
	v, err := s.numbers(index)
	switch {
	case err != nil && index.Kind == expr.List && len(index.Args) > 0 && index.Args[0].Kind == expr.Text:
		err = index.Errorf("an index cannot be a list of names").Suggest(`take each column, as in vstack([X["a"], X["b"]]).T, or give the input columns`)
	case err != nil:
	case v.class == boolean:
		err = index.Errorf("an index cannot be a mask, because the result's shape would depend on the data").
			Suggest("use where(mask, A, B) to replace elements")
	case v.known:
		place, err := s.whole(index, "an index", -maxWhole, maxWhole, 0)
		if err == nil && (place < -size || place >= size) {
			err = index.Errorf("the index %d is out of range: %s is %s", place, of.text, of.shape())
		}
		return selection{start: (place + size) % max(size, 1), count: 1, step: 1}, 0, err
	case of.rank == 2 && v.node.Rows != 1 && v.node.Cols != 1:
		err = index.Errorf("an index of a matrix must be a vector or one column, but %s is %s", index, v.shape())
		if of.node.Cols == 1 {
			err = err.Suggest("to look up each element, index a vector: %s[:, 0][%s]", of.text.Operand(), index)
		}
	case size == 0 && v.node.Rows > 0 && v.node.Cols > 0:
		err = index.Errorf("there is nothing to index: %s is %s", of.text, of.shape())
	case of.rank == 2:
		return selection{places: &v}, min(v.rank, 1), nil
	}
	return selection{places: &v}, v.rank, err
}

// span is Python's meaning of start:stop:step.
func (s *Scope) span(r *expr.Node, size int) (p selection, err *expr.Error) {
	if p.step, err = s.whole(r.Args[2], "a slice's step", -maxWhole, maxWhole, 1); err != nil {
		return p, err
	}
	if p.step == 0 {
		return p, r.Args[2].Errorf("a slice's step cannot be 0")
	}
	low, high := 0, size
	bounds := [2]int{low, high}
	if p.step < 0 {
		low, high = -1, size-1
		bounds = [2]int{high, low}
	}
	for side, e := range r.Args[:2] {
		bound, err := s.whole(e, "a slice's bound", -1<<62, 1<<62, 0)
		if err != nil {
			return p, err
		}
		if bound < 0 {
			bound += size
		}
		if e != nil {
			bounds[side] = max(low, min(bound, high))
		}
	}
	p.start, p.count = bounds[0], steps(bounds[0], bounds[1], p.step)
	if p.count <= 1 {
		p.start, p.step = max(p.start, 0), 1
	}
	return p, nil
}

// steps is the length of Python's range(start, stop, step).
func steps(start, stop, step int) int {
	if step < 0 {
		start, stop, step = -start, -stop, -step
	}
	return round.DivUp(max(0, stop-start), step)
}

func (s *Scope) slice(a Value, r matrix.Rect) Value {
	if r.Rows == a.node.Rows && r.Cols == a.node.Cols {
		return a
	}
	a.node = s.node(graph.Slice, a.node.DType, r.Rows, r.Cols, a)
	a.node.Rect, a.known = r, false
	if a.rowNames != nil {
		a.rowNames = a.rowNames[r.Row:][:r.Rows]
	}
	if a.colNames != nil {
		a.colNames = a.colNames[r.Col:][:r.Cols]
	}
	return a
}

// takeSelected picks rows. The result has the shape of the places if shaped is set.
func (s *Scope) takeSelected(a Value, p selection, shaped bool) Value {
	if p.places != nil {
		if p.places.node.Cols == 1 || shaped {
			return s.take(a, *p.places)
		}
		return s.take(a, s.transpose(*p.places))
	}
	taken := s.take(a, s.generate(element.Ramp{Start: p.start, Step: p.step}, matrix.Int64, p.count, 1))
	for i := 0; i < p.count && a.rowNames != nil; i++ {
		taken.rowNames = append(taken.rowNames, a.rowNames[p.start+i*p.step])
	}
	return taken
}

func (s *Scope) take(a, index Value) Value {
	v, t := Value{class: a.class, colNames: a.colNames, gaps: a.gaps, stored: a.stored, onehot: a.onehot}, a.node.DType
	if index.gaps && !t.IsLong() {
		v.class, v.stored, t = max(v.class, shortInteger), a.stored && t == t.Float(), t.Float()
	}
	cols, _ := matrix.BroadcastSize(a.node.Cols, index.node.Cols)
	if v.node = s.node(graph.Take, t, index.node.Rows, cols, a, index); cols != a.node.Cols {
		v.colNames = nil
	}
	v.node.Gaps = index.gaps
	return v
}
