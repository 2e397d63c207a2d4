package screen

import (
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// hit has a bit for each of up to 32 neighbours in a line of bounds, which is set unless
// the bound is at most its bar.
type hit struct {
	lanes       uint32
	first, line uint16
}

// mostHits is the room for those of a strip. The kernel stores one more than it counts.
const mostHits = stripElements/16 + 1

// listHits compares a row-major strip of bounds with the bars of its columns, or of its lines.
// It reads both to the end of the last vector of columns.
func listHits[F matrix.Float](room *[mostHits]hit, bounds matrix.View, bars []F, byLine bool) []hit {
	count := 0
	if hitsVector(bounds.DType, byLine, bounds.Operand(), bounds.Rows, padded(bounds.Cols), address(&bars[0]), &room[0], &count) {
		return withoutPadding(room[:count], bounds.Cols)
	}
	for line := range bounds.Rows {
		for col, bound := range matrix.Elements[F](bounds.Line(line)) {
			bar := col
			if byLine {
				bar = line
			}
			if bound <= bars[bar] {
				continue
			}
			if h := (hit{first: uint16(col &^ 31), line: uint16(line)}); count == 0 || room[count-1].first != h.first || room[count-1].line != h.line {
				room[count], count = h, count+1
			}
			room[count-1].lanes |= 1 << (col & 31)
		}
	}
	return room[:count]
}

func withoutPadding(hits []hit, cols int) []hit {
	if cols%32 != 0 {
		for i := range hits {
			hits[i].lanes &= uint32(uint64(1)<<min(32, cols-int(hits[i].first)) - 1)
		}
	}
	return hits
}

func countLanes(hits []hit) (count int) {
	for _, h := range hits {
		count += bits.OnesCount32(h.lanes)
	}
	return count
}
