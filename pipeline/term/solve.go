package term

import (
	"iter"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// A solver needs its matrices whole in memory. A long one is first brought down to the square
// R of its QR factorisation, which has the same singular values and the same least squares.

const (
	// From longRatio times as long as wide, a matrix is quicker to factor in panels, unless it has
	// no more than fewElements.
	longRatio, fewElements = 4, 16 << 10
	// The results of an SVD.
	leftVectors, singularValues, rightVectors = 0, 1, 2
)

// solving is a call of a solver that is being lowered.
type solving struct {
	*lowering
	*graph.Solution
	step  string
	dtype matrix.DType
}

// solve is the whole of a graph.Solve.
func (l *lowering) solve(n *graph.Node) Ref {
	s, result := solving{l, n.Solution, n.Step, n.DType}, slices.Index(n.Solution.Results, n)
	if s.Rows == 0 { // any coefficients fit, and these have the least norm
		return l.fill(0, n.Rows, n.Cols, n.DType)
	}
	operands := l.numbers(n, whole(n))
	switch a := operands[0]; {
	case s.takenWhole():
		return s.result(s.Problem, result, n.DType, operands...)
	case s.Kind == solve.Lstsq && s.Rows > s.Cols:
		return s.tallLstsq(a, operands[1])
	case s.Kind == solve.Lstsq:
		return s.wideLstsq(a, operands[1])
	case s.Rows > s.Cols:
		return s.tallSVD(a, s.needs(leftVectors), n.DType)[result]
	default:
		return s.wideSVD(a)[result]
	}
}

func (s solving) takenWhole() bool {
	long, short := max(s.Rows, s.Cols), min(s.Rows, s.Cols)
	if long == short {
		return true
	}
	elements := float64(s.Rows) * float64(s.Cols+s.Sides)
	return (long < longRatio*short || elements <= fewElements) && 8*elements < float64(s.memory) && s.Room(1).Bytes <= s.memory/4*3
}

// solutions is what the calls of solvers in a job share.
type solutions struct {
	problems map[solve.Problem]*solve.Problem
	// needed goes by the problem, not by the call, since two calls that are alike must agree.
	needed map[resultOf]bool
}

type resultOf struct {
	solve.Problem
	index int
}

func newSolutions(needed iter.Seq[*graph.Node]) solutions {
	s := solutions{map[solve.Problem]*solve.Problem{}, map[resultOf]bool{}}
	for n := range needed {
		if n.Kind == graph.Solve {
			s.needed[resultOf{n.Solution.Problem, slices.Index(n.Solution.Results, n)}] = true
		}
	}
	return s
}

// needs reports whether an output may depend on that result.
func (s solving) needs(result int) bool { return s.solutions.needed[resultOf{s.Problem, result}] }

// own names the step that a term belongs to, for plans and for errors.
func (s solving) own(r Ref) Ref {
	label(r, "", s.step)
	return r
}

// result is the Solve term for one of a problem's results.
func (s solving) result(p solve.Problem, result int, t matrix.DType, operands ...Ref) Ref {
	problems := s.solutions.problems
	if problems[p] == nil {
		problems[p] = &p
	}
	shape := p.Room(1).Results[result]
	return s.own(s.term(Spec{Kind: Solve, Problem: problems[p], Index: result, Rows: shape.Rows, Cols: shape.Cols, DType: t}, operands...))
}

// triangle is the Triangle of parts that lie side by side.
func (s solving) triangle(parts ...Ref) Ref {
	spec := Spec{Kind: Triangle, Rows: parts[0].Cols(), DType: matrix.Float64}
	for _, part := range parts {
		spec.Cols += part.Cols()
	}
	return s.own(s.term(spec, parts...))
}

// reduced is the problem for the square factor of its matrix.
func (s solving) reduced() solve.Problem {
	p, side := s.Problem, min(s.Rows, s.Cols)
	if p.Rows, p.Cols = side, side; p.Kind == solve.Lstsq {
		p.Length = max(s.Rows, s.Cols)
	}
	return p
}

func (s solving) tallLstsq(x, y Ref) Ref {
	r, n := s.triangle(x, y), s.Cols
	return s.result(s.reduced(), 0, s.dtype, s.window(r, matrix.Rect{Rows: n, Cols: n}), s.window(r, matrix.Rect{Col: n, Rows: n, Cols: s.Sides}))
}

// wideLstsq uses X = Rᵀ·Qᵀ. The answer of least norm lies among Q's columns.
func (s solving) wideLstsq(x, y Ref) Ref {
	var r Ref
	q := s.tsqr(x.T(), matrix.Float64, s.step, func(square Ref) Ref {
		r = square
		return Ref{}
	})
	return s.convert(Cast, s.own(s.product(q, s.result(s.reduced(), 0, matrix.Float64, r.T(), y), matrix.Float64)), s.dtype)
}

// tallSVD gives the right vectors in type t, and the left ones only if asked. Those come from
// reflections, and so are orthonormal whatever the singular values are.
func (s solving) tallSVD(a Ref, left bool, t matrix.DType) (results [3]Ref) {
	p := s.reduced()
	decompose := func(r Ref, t matrix.DType) {
		results[singularValues], results[rightVectors] = s.result(p, singularValues, s.dtype, r), s.result(p, rightVectors, t, r)
	}
	switch {
	case !left:
		decompose(s.triangle(a), t)
	case p.K == 0 || p.K == p.Cols:
		results[leftVectors] = s.tsqr(a, s.dtype, s.step, func(r Ref) Ref {
			decompose(r, t)
			return s.result(p, leftVectors, matrix.Float64, r)
		})
	default: // the columns of A·V are those of U times the singular values, largest first
		decompose(s.triangle(a), matrix.Float64)
		results[leftVectors] = s.tsqr(s.own(s.product(a, results[rightVectors].T(), matrix.Float64)), s.dtype, s.step, nil)
		results[rightVectors] = s.convert(Cast, results[rightVectors], t)
	}
	return results
}

// wideSVD is that of the transpose, with the signs that the long vectors ask for.
func (s solving) wideSVD(a Ref) [3]Ref {
	vectors := s.needs(leftVectors) || s.needs(rightVectors)
	turned := s.tallSVD(a.T(), vectors, s.dtype)
	if !vectors {
		return turned
	}
	long, short, t := turned[leftVectors], turned[rightVectors].T(), matrix.Float64
	extreme := func(r *op.Reduction, t matrix.DType) Ref {
		return s.own(s.term(Spec{Kind: Reduce, Reduction: r, Fold: r.Fold(op.Parameters{}), Rows: 1, Cols: long.Cols(), DType: t}, long))
	}
	// Of two elements that are equally large, the first decides.
	lead, zero := s.apply(op.Add, t, extreme(op.Max, s.dtype), extreme(op.Min, s.dtype)), s.fill(0, 1, 1, t)
	earlier := s.apply(op.Subtract, t, extreme(op.Argmin, matrix.Int64), extreme(op.Argmax, matrix.Int64))
	signs := s.apply(op.Sign, t, s.apply(op.Where, t, s.apply(op.Equal, t, lead, zero), earlier, lead))
	return [3]Ref{s.apply(op.Multiply, s.dtype, short, signs), turned[singularValues], s.apply(op.Multiply, s.dtype, long, signs).T()}
}

// tsqr is the Q of a: each panel's Q times that panel's rows of the Q of all the panels' R
// factors stacked. If top is set, it is given the R of a, and may return a square to multiply Q by.
func (l *lowering) tsqr(a Ref, t matrix.DType, step string, top func(r Ref) Ref) Ref {
	const cachedPanel, panelsInMemory = 256 << 10, 12
	m, n := a.Rows(), a.Cols()
	fitting := l.memory / panelsInMemory / (8 * n)
	block := min(m, max(2*n, min(fitting, max(8*n, cachedPanel/(8*n)))))
	stacked := l.term(Spec{Kind: PanelR, Rows: m/block*n + min(m%block, n), Cols: n, DType: matrix.Float64, Block: block}, a)
	label(stacked, "", step)
	var factor Ref
	if m > block {
		factor = l.tsqr(stacked, matrix.Float64, step, top)
	} else if top != nil {
		factor = top(stacked)
	}
	operands := []Ref{a}
	if factor.Term != nil {
		operands = append(operands, factor)
	}
	q := l.term(Spec{Kind: PanelQ, Rows: m, Cols: n, DType: t, Block: block}, operands...)
	label(q, "", step)
	return q
}

// Siblings lists the results of a Solve term's problem that are needed, itself among them.
func (t *Term) Siblings() []*Term {
	return slices.DeleteFunc(slices.Clone(t.A().Term.Users), func(u *Term) bool { return u.Problem != t.Problem || !slices.Equal(u.Operands, t.Operands) })
}
