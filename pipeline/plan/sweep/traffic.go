package sweep

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Traffic is what the sweep copies to its GPUs and from them.
func (s *Sweep) Traffic() (t program.Traffic) {
	for _, r := range s.Residents {
		t.Add(float64(s.Devices), r.Program.TrafficInStrips(matrix.Rect{Rows: r.Rows, Cols: r.Cols}, s.Lanes/s.Devices))
	}
	for _, total := range s.Totals[program.Device] {
		t.Down += float64(s.Devices * total.DeviceState.Len)
	}
	piece := s.Program.Piece
	for unit, start := range s.Starts[:s.Units()] {
		rows := s.Starts[unit+1] - start
		panels := rows/piece.Window*round.DivUp(piece.Window, piece.Rows) + round.DivUp(rows%piece.Window, piece.Rows)
		t.Add(1, s.Program.Traffic(matrix.Rect{Row: start, Rows: rows, Cols: math.MaxInt}, panels, 1, 1))
		for _, total := range s.Totals[program.Host] {
			if total.Landing != nil {
				t.Down += float64(round.DivUp(panels, compute.MaxSubtotal/piece.Rows)) * total.Landing.Bytes()
			}
		}
	}
	return t
}
