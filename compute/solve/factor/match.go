package factor

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// matcher scales a matrix so that no element exceeds 1, and n of them, in different rows and columns,
// are 1. That all lines have a 1 is not enough for a sparse matrix, since they may share a few.
//
// Those n have the largest product. They are found by the Hungarian method, with the elements'
// negated logarithms for costs, and its prices are the logarithms of the scales.
type matcher struct {
	distances []float64 // of each row from the column that is being matched
	owners    []int32   // each row's column, or -1
	previous  []int32   // the row before each on its shortest path, or -1
	rows      []int32   // those that the search has reached, and then the rest
}

func newMatcher(arena *block.Arena, n int) matcher {
	return matcher{arena.Floats(n), arena.Indices(n), arena.Indices(n), arena.Indices(n)}
}

// scale sets a to the original with its rows and columns scaled by powers of two, which it stores.
// It fails if the zeros alone make the matrix singular.
func (m *matcher) scale(t *block.Team, a, original block.Matrix, rows, cols []float64) bool {
	for i := range rows {
		rows[i], m.owners[i], m.rows[i] = math.Inf(1), -1, int32(i)
	}
	for j := range cols {
		costs, peak := a.Line(j), vector.Peak(original.Line(j))
		if cols[j] = -math.Log2(peak); peak == 0 {
			return false
		}
		for i, x := range original.Line(j) {
			costs[i] = -math.Log2(math.Abs(x))
			rows[i] = min(rows[i], costs[i]-cols[j])
		}
	}
	if math.IsInf(vector.Peak(rows), 0) {
		return false
	}
	for j := range cols {
		if t.Check(); !m.add(a, j, rows, cols) {
			return false
		}
	}
	for _, prices := range [][]float64{rows, cols} {
		for i, price := range prices {
			prices[i] = math.Ldexp(1, int(max(-1022, min(math.Round(price), 1023))))
		}
	}
	a.Set(original)
	for j, scale := range cols {
		vector.Scale(a.Line(j), scale)
		vector.Multiply(a.Line(j), rows, 1)
	}
	return true
}

// add matches one more column, by the shortest path to a row that has none.
func (m *matcher) add(costs block.Matrix, first int, rows, cols []float64) bool {
	for i := range m.distances {
		m.distances[i] = math.Inf(1)
	}
	reached, last, distance := 0, int32(-1), 0.0
	for j := first; j >= 0; j = int(m.owners[last]) {
		column, offset, nearest := costs.Line(j), distance-cols[j], reached
		distance = math.Inf(1)
		for k := reached; k < len(m.rows); k++ {
			i := m.rows[k]
			if d := column[i] - rows[i] + offset; d < m.distances[i] {
				m.distances[i], m.previous[i] = d, last
			}
			if d := m.distances[i]; d < distance || d == distance && m.owners[i] < 0 {
				distance, nearest = d, k
			}
		}
		if math.IsInf(distance, 1) {
			return false
		}
		last = m.rows[nearest]
		m.rows[nearest], m.rows[reached] = m.rows[reached], last
		reached++
	}
	cols[first] += distance
	for _, i := range m.rows[:reached-1] {
		rows[i] -= distance - m.distances[i]
		cols[m.owners[i]] += distance - m.distances[i]
	}
	for ; m.previous[last] >= 0; last = m.previous[last] {
		m.owners[last] = m.owners[m.previous[last]]
	}
	m.owners[last] = int32(first)
	return true
}
