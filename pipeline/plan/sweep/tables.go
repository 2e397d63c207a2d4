package sweep

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/carry"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Units append to a table in turn, and a lane holds only one window meanwhile. So in a
// sweep that writes tables a unit is one window, or else the lanes would wait for each other.

// tableWindows lists the windows that are worth trying for tables.
func (s *search) tableWindows() (windows []int) {
	most := 1
	for _, t := range s.code.Tables {
		most = max(most, t.ChunkRows(max(t.UsualRows(), round.DivUp(s.length, mostUnits))))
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

// placeSpools finds room for the carried columns whose tickets come in no order.
func (s *search) placeSpools() {
	room := int(s.budget.Arenas[program.Host]-s.below[program.Host]) / 4
	for _, t := range s.code.Tables {
		for _, f := range t.Fields {
			for _, number := range f.Carries {
				if !f.Shuffled || slices.ContainsFunc(s.spools, func(p program.Spool) bool { return p.Column == number }) {
					continue
				}
				column := t.Graph.Carried[number]
				spool := program.Spool{Column: number, Slot: carry.Slot(column.Rows, column.ValueBytes(), column.Type)}
				if bytes := spool.Slot * column.Rows; bytes <= room {
					spool.Memory, room = s.below[program.Host].Take(bytes), room-bytes
				} else {
					s.spilt += int64(bytes)
					s.spooling.Add(float64(s.machine.Shares), &cost.Work{cost.Write: float64(bytes), cost.ReadRequest: float64(t.Rows * f.Node.Cols / s.machine.Shares)})
				}
				s.spooling[cost.Decode] += float64(s.machine.Shares) * float64(column.Bytes)
				s.spools, s.heap = append(s.spools, spool), max(s.heap, carry.FillBytes+int(column.ReaderBytes))
			}
		}
	}
}
