package verify

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// maxCells limits probe.before. A product that adds to C destroys the earlier C, which
// the check needs and which is too large to copy. So only weighted sums of it are kept,
// over groups of columns as narrow as this allows.
const maxCells = 1 << 16

// probeBytes is the most that the slices of a probe hold.
const probeBytes = (maxCells+maxTerms+3*maxEdge)*16 + (maxTerms+maxEdge)*8 + maxEdge*4

// probe checks one product after another, reusing its memory.
type probe struct {
	reader
	rand *rand.Rand
	info compute.Info

	// The product, transposed if that makes b, which is read most, the smaller operand.
	a, b, c    source
	m, n, k    int
	accumulate bool
	distance   bool
	rounding   rounding

	// x has a weight of random sign for each column of c, or 0 to leave out one that
	// holds NaN or Inf whatever the device does.
	x       []sum
	blanked bool // some weight is 0
	// before is the earlier C times x, apart for each group of columns. The row i
	// of group g is at g×m+i.
	before       []sum
	groupColumns int

	inner            []sum // k long: b·x, or a row of a
	expected, seen   []sum // m or n long: as computed here, and from the device's c
	summands, values []float64
	counts           []int32
}

// prepare does what must precede the product.
func (p *probe) prepare(g compute.Gemm) {
	p.a, p.b, p.c = source{Tile: g.A.Tile}, source{Tile: g.B.Tile}, source{g.C, g.Triangle}
	if p.c.Cols > p.c.Rows {
		p.a, p.b, p.c = p.b.transpose(), p.a.transpose(), p.c.transpose()
	}
	p.m, p.n, p.k = p.c.Rows, p.c.Cols, p.a.Cols
	p.accumulate, p.distance, p.rounding = g.Accumulate, g.Distance, roundingOf(g.A.DType, p.k, p.info)
	p.drawWeights()

	p.groupColumns, p.before = 1, p.before[:0]
	if p.accumulate {
		p.groupColumns = round.DivUp(p.n, maxCells/p.m)
		p.before = zeros(p.before, round.DivUp(p.n, p.groupColumns)*p.m)
		p.scan(p.c, p.remember)
	}
}

// drawWeights scales each weight against its column's share of B and of the
// earlier C, so that large columns cannot drown an error in a small one.
// Integers get whole weights, and are checked exactly.
func (p *probe) drawWeights() {
	p.x, p.blanked = zeros(p.x, p.n), false
	isFloat := p.c.DType.IsFloat()
	if isFloat {
		p.addShares(p.b)
		if p.accumulate {
			p.addShares(p.c)
		}
	}
	for j, share := range p.x {
		weight := 128 + 128*p.rand.Float64()
		if p.rand.IntN(2) == 0 {
			weight = -weight
		}
		switch {
		case !isFloat:
			weight = math.Trunc(weight)
		case math.IsNaN(share.size):
			weight, p.blanked = 0, true
		case share.size > 0:
			weight /= max(share.size, 0x1p-200)
		}
		p.x[j] = single(weight)
	}
}

// addShares adds each column's share of the magnitude of s to x. It puts NaN for a column
// with more NaN and Inf than the column that has fewest: those that every column has may
// be whole rows, which are no reason to leave a column out.
func (p *probe) addShares(s source) {
	p.values, p.counts = zeros(p.values, p.n), zeros(p.counts, p.n)
	p.scan(s.transpose(), func(piece matrix.View, col, _ int) { tally(p.values[col:], p.counts[col:], piece) })
	spoiltRows, total := slices.Min(p.counts), math.SmallestNonzeroFloat64
	for _, size := range p.values {
		total += size
	}
	for j, size := range p.values {
		p.x[j].size += size / total
		if p.counts[j] > spoiltRows {
			p.x[j].size = math.NaN()
		}
	}
}

// remember adds a piece of the earlier C to p.before.
func (p *probe) remember(piece matrix.View, row, col int) {
	if p.blanked {
		blank(piece, p.x[col:])
	}
	for at, end := col, col+piece.Cols; at < end; {
		group := at / p.groupColumns
		next := min(end, (group+1)*p.groupColumns)
		project(p.before[group*p.m+row:], piece.Sub(matrix.Rect{Col: at - col, Rows: piece.Rows, Cols: next - at}), p.x[at:])
		at = next
	}
}

// times returns s·x in the memory of old.
func (p *probe) times(old []sum, s source, x []sum, blanked bool) []sum {
	y := zeros(old, s.Rows)
	p.scan(s, func(piece matrix.View, row, col int) {
		if blanked {
			blank(piece, x[col:])
		}
		project(y[row:], piece, x[col:])
	})
	return y
}

// suspect finds the row whose disagreement is the largest part of what rounding
// could explain, unless no row disagrees enough to hold a wrong element.
func (p *probe) suspect() (row int, found bool) {
	if p.seen = p.times(p.seen, p.c, p.x, p.blanked); p.distance {
		p.weighDistances()
	} else {
		p.inner = p.times(p.inner, p.b, p.x, p.blanked)
		p.expected = p.times(p.expected, p.a, p.inner, false)
	}
	for at := 0; at < len(p.before); at += p.m {
		for i, before := range p.before[at:][:p.m] {
			p.expected[i] = p.expected[i].plus(1, before)
		}
	}
	weights, lightest := 0.0, math.Inf(1)
	for _, xj := range p.x {
		if xj.size > 0 {
			weights, lightest = weights+xj.size, min(lightest, xj.size)
		}
	}

	worst := 0.5 / float64(p.n) // one element that is off by its own bound gives about twice this
	for i, expected := range p.expected {
		if !finite(expected.size) {
			continue
		}
		if !finite(p.seen[i].value) {
			if p.rounding.mayOverflow(expected.size / lightest) {
				continue
			}
			return i, true
		}
		// 0/0, for integers that agree, is not greater.
		if part := math.Abs(p.seen[i].value-expected.value) / p.rounding.bound(expected.size, weights); part > worst {
			worst, row, found = part, i, true
		}
	}
	return row, found
}
