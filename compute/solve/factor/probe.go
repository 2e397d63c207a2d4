package factor

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

const (
	probes = vector.Group
	// worstGrowth is how much rounding errors may grow: to 1/32 of the solution.
	worstGrowth = 0x1p47
	// rescalings is the number of scales for the solution that are tried.
	rescalings = 6
)

// probe finds whether the rounding errors of an LU factorization could swamp a solution.
//
// If the solution's elements have certain sizes, the errors act like noise in the right-hand side
// as large as the terms of L·U·sizes. Solving for such noise shows how much they grow. That does not
// depend on the scales of the rows, and to be rid of those of the columns, the outcome is taken for
// the next sizes: a power iteration towards the condition number under the best scaling.
type probe struct {
	squares, noise []float64 // of the sizes, and the variance in each row
	x              block.Matrix
}

// trusts reports whether they grow by less than limit, under one of that many scales.
func (p *probe) trusts(t *block.Team, lu block.Matrix, limit float64, scales int) bool {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range p.squares {
		p.squares[i] = 1
	}
	for range scales {
		clear(p.noise)
		for j, square := range p.squares {
			vector.AddSquares(p.noise[:j+1], lu.Line(j), square)
		}
		for j := lu.Cols - 1; j >= 0; j-- {
			vector.AddSquares(p.noise[j+1:], lu.Line(j)[j+1:], p.noise[j])
		}
		for i, variance := range p.noise {
			row, deviation := p.x.Line(i), math.Sqrt(variance/probes)
			for j := range row {
				row[j] = deviation * random.NormFloat64()
			}
		}
		t.Substitute(lu, block.UnitLower, p.x)
		t.Substitute(lu, block.Upper, p.x)
		growth := 0.0
		for i, square := range p.squares {
			row := p.x.Line(i)
			p.squares[i] = square + vector.Dot(row, row)
			growth = max(growth, p.squares[i]/square)
		}
		if growth < limit*limit {
			return true
		}
		vector.Scale(p.squares, vector.Inverse(slices.Max(p.squares)))
	}
	return false
}
