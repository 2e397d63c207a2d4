package sweep

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
)

// Units append to a table in turn, and a lane holds only one window meanwhile. So in a
// sweep that writes tables a unit is one window, or else the lanes would wait for each other.

// tableWindows lists the windows that are worth trying for tables.
func (s *search) tableWindows() (windows []int) {
	most := 1
	for _, t := range s.code.Tables {
		if most = max(most, t.ChunkRows(max(t.UsualRows(), round.DivUp(s.length, mostUnits)))); t.Matches() {
			most = s.length // its rows are not the sweep's
		}
	}
	for rows := min(most, s.length); rows >= 16; rows /= 2 {
		windows = append(windows, round.Up(rows, max(s.block, 1)))
	}
	if tallest := s.tallestChunk(); tallest > most {
		windows = append(windows, tallest)
	}
	slices.Reverse(windows)
	return windows
}

// takesTurns reports whether units of several windows keep all lanes but one waiting.
func (s *search) takesTurns(c candidate) bool {
	return len(s.code.Tables) > 0 && c.piece.Window < max(s.length/mostUnits, s.tallestChunk())
}

// tablesHeap is what a lane takes for the tables.
func (s *search) tablesHeap(window int) (bytes int) {
	for _, t := range s.code.Tables {
		bytes += t.Heap(window)
	}
	return bytes
}

func (s *search) addChunks(w *cost.Work, c candidate) {
	for _, t := range s.code.Tables {
		chunking := cost.Chunking(t, c.piece.Window, c.lanes)
		w.Add(1, &chunking)
	}
}
