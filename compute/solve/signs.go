package solve

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// tie is the ratio within which magnitudes differ only by rounding, as those of (1, -1)/√2 may.
const tie = 1 - 0x1p-49

// signs makes the largest element of each vector positive. Of several that tie it takes the first,
// and makes that the largest, so that rounding does not decide.
type signs struct{ peaks, signs []float64 }

func newSigns(arena *block.Arena, vectors int) signs {
	return signs{arena.Floats(vectors), arena.Floats(vectors)}
}

// fix does so for the columns of v, and changes the signs of those of follower alike. Both are row-major.
func (s signs) fix(t *block.Team, v, follower block.Matrix) {
	t.Ranges(v.Cols, block.RangeCols, 100*v.Rows, func(_ *block.Worker, first, end int) {
		peaks, signs, part := s.peaks[first:end], s.signs[first:end], v.ColRange(first, end)
		clear(peaks)
		for i := range v.Rows {
			vector.Raise(peaks, part.Line(i), 1)
		}
		for i := range v.Rows {
			row := part.Line(i)[:len(peaks)]
			for j, peak := range peaks {
				if math.Abs(row[j]) >= tie*peak {
					row[j], signs[j], peaks[j] = math.Copysign(peak, row[j]), math.Copysign(1, row[j]), math.Inf(1)
				}
			}
		}
		for _, m := range [...]block.Matrix{v, follower} {
			for i := 0; i < m.Rows && m.Cols > 0; i++ {
				vector.Multiply(m.Line(i)[first:end], signs, 1)
			}
		}
	})
}
