package sweep

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/round"
)

const (
	// A unit is long enough to hide the adding up of its totals, and short enough
	// that a checkpoint finds most work finished.
	usualUnit   = 0.02
	longestUnit = 2.0
	mostUnits   = 1 << 15
)

// cutUnits divides a sweep that takes that long into units. They shrink towards
// the end, so that the lanes finish together.
func (s *search) cutUnits(c candidate, seconds float64) (starts []int) {
	length, step := s.length, c.piece.Window
	rowsIn := func(laneSeconds float64) int {
		return int(min(float64(length), laneSeconds/(seconds*float64(c.lanes))*float64(length)))
	}
	// A unit also has to outlast the adding up of all the other lanes' units.
	draining := s.draining(c, 1) * float64(c.lanes) / s.machine.Streaming(float64(c.lanes))
	shortest := max(10*draining, 2*float64(c.lanes)*s.drainSeconds(c))
	largest := max(rowsIn(min(longestUnit, max(usualUnit, 20*shortest))), length/mostUnits, s.leastUnit(c.lanes))
	largest = min(largest, max(1, round.DivUp(length, c.lanes)))
	if s.machine.Shares > 1 {
		largest = min(largest, length/(16*c.lanes*s.machine.Shares))
	}
	smallest := max(1, min(largest, rowsIn(shortest)))
	const fewUnits = 8
	if each := length / c.lanes; smallest > each/fewUnits && s.budget.Throngs() && s.machine.Shares == 1 { // only equal ones end together
		smallest = round.Up(round.DivUp(length, c.lanes*max(1, each/smallest)), step)
		largest = smallest
	}
	// A lane that starts inside a chunk decodes it from its start, so chunks stay
	// whole unless there are too few or they take too long.
	wholeChunks := s.block == 0 && len(s.chunks) >= c.lanes*s.machine.Shares && s.tallestChunk() <= rowsIn(2*longestUnit)
	appends := len(s.code.Tables) > 0
	if appends {
		smallest = max(step, length/mostUnits)
		largest = smallest
	}

	starts = []int{0}
	for row := 0; row < length; starts = append(starts, row) {
		rows := max(smallest, min(largest, (length-row)/(2*c.lanes)))
		end := row + max(1, rows/step)*step
		if s.block == 0 && len(s.chunks) > 0 {
			// Units that read ahead take one chunk each, so that no window straddles two.
			target := row + 1
			if wholeChunks && !s.readsAhead() {
				target = row + max(rows, 1)
			}
			if appends && !s.readsAhead() { // as many chunks as fit in the window
				last, _ := slices.BinarySearch(s.chunks, end+1)
				target = max(row+1, s.chunks[last-1])
			}
			boundary := length
			if next, _ := slices.BinarySearch(s.chunks, target); next < len(s.chunks) {
				boundary = s.chunks[next]
			}
			if appends && end >= length && !s.readsAhead() {
				boundary = length
			}
			if wholeChunks || boundary < end {
				end = boundary
			}
		}
		row = min(end, length)
	}
	return starts
}
