package term

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// A table is what a Take or a Diagonal reads from. It has to be stored, unless it is
// generated. So these move towards the inputs, as slices do: (A + B)[i] is A[i] + B[i].

const (
	// deepestMove bounds how many operations a Take or a Diagonal moves past.
	deepestMove = 16
	// mostParts bounds a Stack, so that a program has few inputs open at once.
	mostParts = 16
	// A Take is sparse if the table has that many rows for each that is taken.
	sparse = 16
	// LongTable is the rows from which taking them is slow unless each lies in one piece.
	LongTable = 1 << 16
)

// moved names a Take of a table's rows or, with no index, its Diagonal.
type moved struct{ table, index Ref }

// stack is the rectangle r of a graph.Stack.
func (l *lowering) stack(n *graph.Node, r matrix.Rect) Ref {
	var parts []Ref
	for i, rect := range ArgRects(n, r) {
		if rect.Empty() {
			continue
		}
		part := l.value(n.Args[i], rect)
		if n.DType.IsFloat() {
			part = l.float(part, Widen)
		}
		parts = append(parts, part)
	}
	return l.convert(Cast, l.joined(parts, n.DType), n.DType)
}

// joined stacks parts of one width.
func (l *lowering) joined(parts []Ref, t matrix.DType) Ref {
	for len(parts) > 1 {
		var joined []Ref
		for ; len(parts) > 0; parts = parts[min(len(parts), mostParts):] {
			s, some := Spec{Kind: Stack, Cols: parts[0].Cols(), DType: t}, parts[:min(len(parts), mostParts)]
			for _, part := range some {
				s.Rows += part.Rows()
			}
			joined = append(joined, l.term(s, some...))
		}
		parts = joined
	}
	return parts[0]
}

// takeNode is the rectangle r of a graph.Take.
func (l *lowering) takeNode(n *graph.Node, r matrix.Rect) Ref {
	rects := ArgRects(n, r)
	table, index := l.value(n.Args[0], rects[0]), l.value(n.Args[1], rects[1])
	switch {
	case !n.Gaps:
		return l.take(table, index, deepestMove)
	case n.DType.IsLong(): // they have no NaN, but may yet become floats
		return l.takeStored(table, index, true)
	}
	return l.withGaps(l.take(table, index, deepestMove), index)
}

// withGaps is NaN where the index is negative.
func (l *lowering) withGaps(taken, index Ref) Ref {
	t := taken.Term.DType.Float()
	negative := l.apply(op.Less, matrix.Float64, index, l.fill(0, 1, 1, matrix.Float64))
	return l.apply(op.Where, t, negative, l.fill(math.NaN(), 1, 1, t), taken)
}

// float is r for arithmetic. If it has 64-bit integers, they become float64 by a Widen or a Cast.
func (l *lowering) float(r Ref, how Kind) Ref {
	switch t := r.Term; {
	case !t.DType.IsLong() || t.Kind == Reduce:
		return r
	case t.Kind == Generate:
		s := t.Spec
		s.DType = matrix.Float64
		return l.term(s).Turned(r.Flip)
	case t.Strict:
		s := t.Spec
		s.Strict = false
		return l.withGaps(l.convert(how, l.term(s, t.Operands...), matrix.Float64), t.Operands[1]).Turned(r.Flip)
	}
	return l.convert(how, r, matrix.Float64)
}

func (l *lowering) small(r Ref) bool { return r.Bytes() <= float64(l.memory)/4 }

// scattered reports whether an index visits much of a table, and in no order.
func scattered(table, index Ref) bool {
	return index.Term.Kind != Generate && sparse*index.Elements() > float64(table.Rows())
}

func (l *lowering) take(table, index Ref, depth int) Ref {
	taken, known := l.moves[moved{table, index}]
	if known {
		return taken
	}
	t, operands := table.Term, table.Operands()
	// The rows of these operands go with the table's.
	var along func(i int) bool
	switch {
	case depth == 0 || table.Rows() == 1 || index.Cols() > 1 || index.Rows() > table.Rows() || scattered(table, index) && l.small(table):
	case t.Kind.Pointwise() || t.Kind == Reduce && table.Flip:
		along = func(i int) bool { return operands[i].Rows() > 1 }
	case t.Kind == Product:
		along = func(i int) bool { return i == 0 }
	case t.Kind == Take && !table.Flip:
		along = func(i int) bool { return i == 1 }
	}
	if along == nil {
		taken = l.takeStored(table, index, false)
	} else {
		fewer := make([]Ref, len(operands))
		for i, operand := range operands {
			if fewer[i] = operand; along(i) {
				fewer[i] = l.take(operand, index, depth-1)
			}
		}
		s := t.Spec
		if s.Rows, s.Cols = index.Rows(), table.Cols(); t.Kind == Reduce {
			s.Rows, s.Cols = s.Cols, s.Rows
			taken = l.term(s, fewer[0].T()).T()
		} else {
			taken = l.term(s, fewer...)
		}
		label(taken, "", t.Step)
	}
	l.moves[moved{table, index}] = taken
	return taken
}

func (l *lowering) takeStored(table, index Ref, strict bool) Ref {
	s := Spec{Kind: Take, Rows: index.Rows(), Cols: max(index.Cols(), table.Cols()), DType: table.Term.DType, Strict: strict}
	if t := table.Term; t.Kind == Input && scattered(table, index) {
		// A request for each row is slow, and one for each element far slower. A copy is in
		// memory if it is small, and otherwise in the right order.
		byColumns := l.inputs[t.Index].Order.Turned(table.Flip) == matrix.ColMajor && table.Cols() > 1
		if l.small(table) || byColumns && table.Rows() > LongTable {
			table = l.term(Spec{Kind: Cast, Rows: table.Rows(), Cols: table.Cols(), DType: t.DType}, table)
		}
	}
	return l.term(s, l.table(table), index)
}

// table is r as the operand of a Take or a Diagonal.
func (b *builder) table(r Ref) Ref {
	if r.Term.Kind == Generate {
		return r
	}
	return b.window(r, matrix.Rect{Rows: r.Rows(), Cols: r.Cols()})
}

// diagonal is that of a square matrix, as a column.
func (l *lowering) diagonal(square Ref, depth int) Ref {
	diagonal, known := l.moves[moved{table: square}]
	t, operands := square.Term, square.Operands()
	switch {
	case known:
	case square.Cols() == 1:
		diagonal = square
	case square.Rows() == 1: // it is broadcast
		diagonal = square.T()
	case t.Kind == Product:
		left, right := operands[0].T(), operands[1]
		if t.Distance {
			left = l.apply(op.Subtract, t.DType, left, right)
			right = left
		}
		summands := l.apply(op.Multiply, t.DType, left, right)
		diagonal = l.term(Spec{Kind: Reduce, Reduction: op.Sum, Fold: fold.Sum{}, Rows: 1, Cols: t.Cols, DType: t.DType}, summands).T()
	case t.Kind.Pointwise() && depth > 0:
		s, diagonals := t.Spec, make([]Ref, len(operands))
		for i, operand := range operands {
			diagonals[i] = l.diagonal(operand, depth-1)
		}
		s.Cols = 1
		diagonal = l.term(s, diagonals...)
	default:
		diagonal = l.term(Spec{Kind: Diagonal, Rows: t.Rows, Cols: 1, DType: t.DType}, l.table(square))
	}
	l.moves[moved{table: square}] = diagonal
	return diagonal
}

// labels is the column whose elements say where r has a 1 in each row, if r is a onehot.
func labels(r Ref) (_ Ref, ok bool) {
	if r.Term.Map != op.Equal || r.Term.DType != matrix.Float64 {
		return r, false
	}
	column, row := r.Operands()[0], r.Operands()[1]
	t := row.Term
	return column, column.Cols() == 1 && row.Rows() == 1 && t.Generator == element.Ramp{Step: 1} && t.Row+t.Col == 0
}

// grouped is onehotᵀ·rows by adding up the rows, if onehot is one. Sums that do not fit in memory
// are made a band of labels at a time, unless the bands are so narrow that multiplying is as quick.
func (l *lowering) grouped(onehot, rows Ref, t matrix.DType) (sums Ref, ok bool) {
	const leastBand, mostBands = 256, 1024
	column, ok := labels(onehot)
	groups, band := onehot.Cols(), l.memory/4/8/rows.Cols()
	if !ok || groups > band && (band < leastBand || groups/band >= mostBands) {
		return sums, false
	}
	var bands []Ref
	for first := 0; first < groups; first += band {
		within := column
		if first > 0 {
			within = l.apply(op.Subtract, matrix.Float64, column, l.fill(float64(first), 1, 1, matrix.Float64))
		}
		bands = append(bands, l.term(Spec{Kind: GroupSum, Rows: min(band, groups-first), Cols: rows.Cols(), DType: t}, within, rows))
	}
	return l.joined(bands, t), true
}
