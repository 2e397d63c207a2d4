package fold

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Spread is NumPy's var or, with Root, its std.
type Spread struct {
	additive[spread, *spread]
	DDof          float64
	Root, SkipNaN bool
}

// Add implements Fold.
func (f Spread) Add(state []byte, tile matrix.View, _ int) {
	var m moments
	for first, block := range blocks(tile) {
		columns := records[spread](state)[first:][:block.Cols]
		m.centre(columns, block)
		m.measure(centredSquares.skipping(f.SkipNaN), block)
		for c := range columns {
			columns[c].merge(spread{m[counts][c], m[centres][c], m[sums][c], m[squares][c]})
		}
	}
}

// Result implements Fold.
func (f Spread) Result(dst matrix.View, state []byte) {
	writeRow(dst, state, func(s spread) float64 {
		variance := s.deviations() / max(s.count-f.DDof, 0)
		switch {
		case f.SkipNaN && s.count <= f.DDof:
			return math.NaN()
		case f.Root:
			return math.Sqrt(variance)
		}
		return variance
	})
}

// Moments is the state of a Spread, laid open. Its MomentRows are the count, a number near the mean, what the
// mean has more than that, and the sum of the squared differences from the mean.
type Moments struct {
	additive[spread, *spread]
	SkipNaN bool
}

// MomentRows is the rows of a Moments' result, which must be Float64.
const MomentRows = 4

// Add implements Fold.
func (f Moments) Add(state []byte, tile matrix.View, firstRow int) {
	Spread{SkipNaN: f.SkipNaN}.Add(state, tile, firstRow)
}

// Result implements Fold.
func (Moments) Result(dst matrix.View, state []byte) {
	for row := range MomentRows {
		writeRow(dst.Sub(matrix.Rect{Row: row, Rows: 1, Cols: dst.Cols}), state, func(s spread) float64 {
			return [MomentRows]float64{s.count, s.centre, s.sum / max(s.count, 1), s.deviations()}[row]
		})
	}
}

// spread is the state of a variance: the count, and the sums of the elements' differences from
// centre and of their squares. Centre is kept near the mean, so that nothing large cancels. It
// is the mean only to float64's precision, and sum accounts for the rest.
type spread struct{ count, centre, sum, squares float64 }

func (s *spread) merge(other spread) {
	if other.count == 0 {
		return
	}
	if other.count > s.count {
		*s, other = other, *s
	}
	if other.count > 0 {
		other.moveTo(s.centre)
		s.count += other.count
		s.sum += other.sum
		s.squares += other.squares
	}
	if s.squares <= math.MaxFloat64 {
		s.moveTo(s.centre + s.sum/s.count)
	}
}

func (s *spread) moveTo(centre float64) {
	if d := s.centre - centre; d != 0 {
		if s.squares <= math.MaxFloat64 { // or else this could take Inf from Inf
			s.squares += d * (2*s.sum + s.count*d)
		}
		s.sum += s.count * d
		s.centre = centre
	}
}

// deviations is the sum of squared differences from the mean.
func (s spread) deviations() float64 {
	if s.count == 0 || math.IsInf(s.squares, 1) && math.Abs(s.sum) <= math.MaxFloat64 {
		return s.squares
	}
	return max(s.squares-s.sum*(s.sum/s.count), 0)
}

// centre sets what is subtracted from each column of the block: its mean so far or, at the
// start, its first element that is not NaN.
func (m *moments) centre(columns []spread, block matrix.View) {
	down, across := block.Steps()
	for c, s := range columns {
		centre := s.centre
		if s.count == 0 {
			centre = math.NaN()
			for row := 0; row < block.Rows && math.IsNaN(centre); row++ {
				centre = floatAt(&block, row*down+c*across)
			}
		}
		m[centres][c] = centre
	}
}

func floatAt(v *matrix.View, i int) float64 {
	if v.DType == matrix.Float32 {
		return float64(matrix.Elements[float32](v.Data)[i])
	}
	return matrix.Elements[float64](v.Data)[i]
}
