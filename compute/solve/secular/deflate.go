package secular

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

const (
	epsilon = 0x1p-52
	// tiny bounds kept weights, and the distances between kept poles, from below. So no power of
	// them that the secular equation needs can underflow.
	tiny = 0x1p-120
)

// deflate starts the merge of a node's halves. It sets aside the poles whose weights are negligible,
// or become so by a rotation with a neighbour.
func (t *Tree) deflate(n node) merge {
	m, values, weights := t.merge(n), t.values, t.spare[0]
	m.kept, m.rotations = 0, 0
	reach := t.weigh(n)
	deflated := n.rows()
	keep := func(row int32) { m.sources[m.kept], m.kept = row, m.kept+1 }
	setAside := func(row int32) { deflated--; m.sources[deflated] = row }

	// In a bidiagonal matrix the middle row has the pole 0, and is always kept.
	middle := int32(-1)
	if t.form == Bidiagonal {
		middle = int32(n.middle())
		keep(middle)
		t.rotate(&m, int32(n.end), middle)
	}
	for _, row := range t.rank(n) {
		// Going by the pole, not by the whole matrix, keeps the digits of small values.
		tolerance := max(2*epsilon*math.Abs(values[row]), tiny)
		switch {
		case row == middle:
			continue
		case math.Abs(weights[row])*reach <= tolerance:
			setAside(row)
			continue
		case t.form == Bidiagonal && values[row] <= tiny:
			cosine, _ := t.rotate(&m, row, middle)
			values[row] *= cosine
			setAside(row)
			continue
		}
		if m.kept > 0 && m.sources[m.kept-1] != middle {
			before := m.sources[m.kept-1]
			gap, a, b := values[row]-values[before], weights[before], weights[row]
			if gap <= max(math.Abs(values[row])/2, 2*tiny) && gap*math.Abs(a*b) <= tolerance*(a*a+b*b) {
				_, sine := t.rotate(&m, before, row)
				values[before] += sine * sine * gap
				values[row] -= sine * sine * gap
				m.kept--
				setAside(before)
			}
		}
		keep(row)
	}
	t.gather(&m)
	return m
}

// weigh sets the weight of each row of a node, in spare[0], and makes first and last the rows of both
// halves' vectors. Dropping a weight changes the matrix by reach times that.
func (t *Tree) weigh(n node) (reach float64) {
	second, end := t.halves(n)[1].start, n.end
	var above, below float64
	if t.form == Bidiagonal {
		above, below = t.Diagonal[n.middle()], t.Beside[n.middle()]
		t.values[n.middle()], end = 0, end+1
		reach = 1
	} else {
		joint := t.Beside[second-1]
		above = math.Sqrt(math.Abs(joint))
		below, reach = math.Copysign(above, joint), math.Sqrt2*above
	}
	for i := n.start; i < second; i++ {
		t.spare[0][i], t.last[i] = above*t.last[i], 0
	}
	for i := second; i < end; i++ {
		t.spare[0][i], t.first[i] = below*t.first[i], 0
	}
	return reach
}

// rotate mixes two rows' vectors so that the taker has all their weight. The cosine is not negative.
func (t *Tree) rotate(m *merge, giver, taker int32) (cosine, sine float64) {
	weights := t.spare[0]
	if weights[giver] == 0 {
		return 1, 0
	}
	// Scaled, since subnormal weights have too few digits to make a rotation of.
	scale := vector.Inverse(max(math.Abs(weights[giver]), math.Abs(weights[taker])))
	given, taken := weights[giver]*scale, weights[taker]*scale
	length := math.Copysign(math.Sqrt(given*given+taken*taken), taken)
	cosine, sine = taken/length, given/length
	weights[giver], weights[taker] = 0, length/scale
	for _, row := range [...][]float64{t.first, t.last} {
		row[giver], row[taker] = cosine*row[giver]-sine*row[taker], cosine*row[taker]+sine*row[giver]
	}
	i := m.rotations
	m.givers[i], m.takers[i], m.cosines[i], m.sines[i] = giver, taker, cosine, sine
	m.rotations++
	return cosine, sine
}

// gather puts the rows in the order of the merge's sources.
func (t *Tree) gather(m *merge) {
	for p, row := range m.sources {
		m.poles[p], m.weights[p], m.first[p], m.last[p] = t.values[row], t.spare[0][row], t.first[row], t.last[row]
	}
	copy(m.given, m.weights)
	copy(t.values[m.start:], m.poles)
	copy(t.first[m.start:], m.first)
	copy(t.last[m.start:], m.last)
	if t.form == Bidiagonal {
		t.values[m.start] = math.Abs(m.given[0]) // if no other pole is kept
		m.given[0] = math.Copysign(max(t.values[m.start], tiny), m.given[0])
	}
	m.keptCounts[0], m.rotationCounts[0] = int32(m.kept), int32(m.rotations)
}
