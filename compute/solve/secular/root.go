package secular

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

func (m *merge) findRoots(first, end int) {
	for i := first; i < end; i++ {
		m.origins[i], m.offsets[i] = m.findRoot(i)
	}
}

// part is the sum of the terms on one side of a root, and its derivative.
type part struct{ sum, slope float64 }

// evaluate sums the terms of the poles before split, and of the rest.
func (m *merge) evaluate(split int, origin, offset float64) (parts [2]part) {
	parts[0].sum, parts[0].slope = m.form.Sums(m.poles[:split], m.given, m.given, origin, offset)
	parts[1].sum, parts[1].slope = m.form.Sums(m.poles[split:m.kept], m.given[split:], m.given[split:], origin, offset)
	return parts
}

// findRoot finds the root that follows pole i. The offset is NaN if it fails.
//
// Each step stands one pole in for all those on each side, with the same sum and slope, and solves
// that equation. A bracket catches the steps that go astray, and bisection makes sure of an end.
func (m *merge) findRoot(i int) (origin, offset float64) {
	square := func(p int) float64 { return m.given[p] * m.given[p] }
	if m.kept == 1 {
		return m.poles[0], square(0)
	}
	// The two poles are split-1 and split. Near is 0 if the first is the origin, and 1 if the second is.
	outer, split := i == m.kept-1, min(i+1, m.kept-1)
	width := m.form.Gap(m.poles[split], m.poles[split-1], 0)
	var parts [2]part
	var near int
	var low, high float64
	if outer {
		offset = vector.Dot(m.given[:m.kept], m.given[:m.kept])
		parts, near, low, high = m.evaluate(split, m.poles[i], offset), 1, square(i)/2, 2*offset
	} else if parts = m.evaluate(split, m.poles[i], width/2); 1+parts[0].sum+parts[1].sum >= 0 {
		offset, low, high = width/2, square(i)/(1+parts[1].sum)/2, width/2
	} else {
		offset, near, low, high = -width/2, 1, -width/2, square(split)/parts[0].sum/2
	}
	origin, far := m.poles[split-1+near], width*float64(1-2*near)

	const patience, most = 10, 200
	for step := range most {
		value := 1 + parts[0].sum + parts[1].sum
		if math.Abs(value) <= epsilon*(1+math.Abs(parts[0].sum)+math.Abs(parts[1].sum)) {
			return origin, offset
		}
		if value < 0 {
			low = offset
		} else {
			high = offset
		}
		nearWeight, farWeight := parts[near].slope*offset*offset, parts[1-near].slope*(far-offset)*(far-offset)
		if step == 0 { // from so far off, the poles' own weights are the better guess
			nearWeight, farWeight = square(split-1+near), square(split-near)
		}
		next := twoPoles(value+nearWeight/offset-farWeight/(far-offset), nearWeight, farWeight, far, outer)
		if step > 0 && math.Abs(next-offset) <= 2*epsilon*math.Abs(offset) || high-low <= 2*epsilon*math.Abs(offset) {
			return origin, offset
		}
		if !(low < next && next < high) || step > patience && step%2 == 0 {
			next = math.Copysign(math.Sqrt(low*high), offset)
		}
		offset = next
		parts = m.evaluate(split, origin, offset)
	}
	return origin, math.NaN()
}

// twoPoles solves c - nearWeight/x + farWeight/(far-x) = 0, for the x between 0 and far, or else the outer one.
func twoPoles(c, nearWeight, farWeight, far float64, outer bool) float64 {
	b := c*far + nearWeight + farWeight
	d := c*far - nearWeight + farWeight
	root := math.Sqrt(d*d + 4*nearWeight*farWeight)
	if outer {
		root = -root
	}
	if (b > 0) == (root > 0) { // whichever form does not cancel
		return 2 * nearWeight * far / (b + root)
	}
	return (b - root) / (2 * c)
}
