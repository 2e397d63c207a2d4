package screen

import (
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// end is a bound on the elements of a product: the upper one if side is 1 and the lower if
// it is -1, multiplied by sign.
type end struct{ side, sign float64 }

// weights is what the right factor's rows add to an end, in four lines of a number for each column.
type weights[F matrix.Float] struct {
	end
	lines []F
}

const weightLines = 4

// padded is a line's length in whole vectors.
func padded(cols int) int { return round.Up(cols, simd.MostBytes/4) }

// estimate multiplies some rows of the left factor by the right one, as bytes or as floats.
func (s *Search[F]) estimate(left *Factor[F], inBytes bool) error {
	a, b := left.exact, s.right.exact
	if s.inBytes = inBytes; inBytes {
		a, b = left.rough, s.right.rough
	}
	if s.margin = 0; !inBytes && !s.Distance {
		s.margin = 2 * rounding[F](a.Cols) * left.longest() * s.right.longest()
	}
	layout := matrix.Layout{DType: compute.SumType(a.DType), Rows: a.Rows, Cols: b.Rows, Stride: padded(b.Rows)}
	c := compute.Tile{Layout: layout, Buffer: a.Buffer, Offset: s.work}
	s.estimates = c.View()
	return s.stream.Gemm(compute.Redirect(compute.Gemm{
		A: compute.Operand{Tile: a}, B: compute.Operand{Tile: b.T()}, C: c, Distance: s.Distance && !inBytes, Uniform: !inBytes,
	}))
}

// bound fills dst with an end of the elements, from the estimates for those rows of the left
// factor. A product of floats is given that margin.
func (s *Search[F]) bound(dst, estimates matrix.View, rows []row[F], e end, margin float64) {
	switch {
	case s.inBytes:
		s.boundBytes(dst, estimates, rows, e)
	case s.Distance: // no summand is negative, so the error is a share of the sum
		element.Apply(op.Multiply, dst, estimates, s.constant(0, e.sign*(1+2*e.side*rounding[F](s.right.exact.Cols))))
	case e.sign > 0:
		element.Apply(op.Add, dst, estimates, s.constant(0, e.side*margin))
	default:
		element.Apply(op.Subtract, dst, s.constant(0, -e.side*margin), estimates)
	}
}

// constant is x as a matrix, until the next call with that number.
func (s *Search[F]) constant(number int, x float64) matrix.View {
	s.constants[number] = F(x)
	return matrix.View{Layout: matrix.Dense(typeOf[F](), 1, 1, matrix.RowMajor), Data: matrix.Bytes(s.constants[number:][:1])}
}

func (r *row[F]) shift(side float64) *F {
	if side > 0 {
		return &r.high
	}
	return &r.low
}

func (s *Search[F]) boundBytes(dst, estimates matrix.View, rows []row[F], e end) {
	w, stride, sign := s.weightsOf(e), padded(dst.Cols), F(e.sign)
	shift := uintptr(unsafe.Pointer(rows[0].shift(e.side))) - uintptr(unsafe.Pointer(&rows[0]))
	lines := simd.Lines{Data: address(&w[0]), Stride: stride * dst.DType.Size()}
	if boundVector(dst.DType, dst.Operand(), estimates.Operand(), lines, dst.Rows, stride, address(&rows[0].step), int(shift), address(&sign)) {
		return
	}
	for i := range rows {
		r, line := &rows[i], matrix.Elements[F](dst.Line(i))
		for j, x := range matrix.Elements[int32](estimates.Line(i)) {
			line[j] = sign**r.shift(e.side) + w[3*stride+j] + F(x)*r.step*w[j] + r.reach*w[stride+j] + r.loss*w[2*stride+j]
		}
	}
}

func (s *Search[F]) weightsOf(e end) []F {
	w, stride := &s.weights[int(e.side+1)/2], padded(s.right.Rows())
	if w.end == e {
		return w.lines
	}
	w.end = e
	clear(w.lines[:weightLines*stride])
	scale, margin := F(e.sign), F(e.sign*e.side)
	if s.Distance {
		scale, margin = -2*scale, 2*margin
	}
	for j := range s.right.rows {
		r := &s.right.rows[j]
		w.lines[j], w.lines[stride+j], w.lines[2*stride+j], w.lines[3*stride+j] = scale*r.step, margin*r.loss, margin*r.reach, F(e.sign)**r.shift(e.side)
	}
	return w.lines
}

// apply runs the links that are not inverted on the bounds for a rectangle of the piece,
// and turns the results so that the higher is the better.
func (p *piece[F]) apply(bounds matrix.View, at matrix.Rect) {
	s := p.search
	for i := len(s.chain) - 1; i >= p.inverted; i-- {
		l := s.chain[i]
		if l.Map == op.Sqrt { // a bound may be negative where no element is
			element.Apply(op.Maximum, bounds, bounds, s.constant(0, 0))
		}
		var args [op.MostOperands]matrix.View
		for j, arg := range l.Args[:len(l.Map.Operands)] {
			switch n := &s.Nodes[arg]; {
			case j == l.arg:
				args[j] = bounds
			case n.Constant:
				args[j] = s.constant(j, n.Value)
			default:
				v := p.operands[n.Operand].View
				args[j] = v.Sub(at.Broadcast(v.Rows, v.Cols))
			}
		}
		element.Apply(l.Map, bounds, args[:len(l.Map.Operands)]...)
	}
	if p.sense < 0 {
		element.Apply(op.Negative, bounds, bounds)
	}
	// A bound of NaN says nothing, so its element must be looked at.
	if nan, _ := element.CountNonFinite(bounds); nan > 0 {
		for i := range bounds.Lines() {
			line := matrix.Elements[F](bounds.Line(i))
			for j, x := range line {
				if math.IsNaN(float64(x)) {
					line[j] = F(math.Inf(1))
				}
			}
		}
	}
}

// bar is what a bound in that column must exceed for its element to matter. It is NaN if any might.
func (p *piece[F]) bar(col int) F {
	s, needed := p.search, 0.5
	if r := &p.right.rows[col]; r.unbounded() && !r.needed(s.Score) {
		return F(typeOf[F]().Largest())
	} else if s.Ranker != nil {
		needed = s.Ranker.Floor(p.state, col)
	}
	// Each map may have rounded a result that falls short up to the one needed.
	sense, relative, largest := s.sense, 16*roundoff[F](), typeOf[F]().Largest()
	for i := 0; ; i++ {
		// Branches that are always taken the same way are quicker here than min and Abs.
		high := sense * needed
		switch {
		case high > largest:
			high = largest * (1 - relative)
		case high > 0:
			high *= 1 - relative
		default:
			high *= 1 + relative
		}
		if high -= 8 / largest; !(high >= -largest) {
			return F(math.NaN())
		} else if i == p.inverted {
			return F(high - p.margin)
		}
		l, other := s.chain[i], 0.0
		if l.other != nil {
			other = l.other.at(p.operands, 0, col)
		}
		needed = l.Map.Inverse(sense*high, other, l.arg)
		if trend := l.Map.Trends[l.arg]; trend == op.Falls || trend == op.WithOther && other < 0 {
			sense = -sense
		}
	}
}
