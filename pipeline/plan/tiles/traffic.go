package tiles

import (
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// mostFollowed bounds the steps of a device that are followed. They then stand for the rest.
const mostFollowed = 1 << 18

// Traffic is what the pass copies to its GPUs and from them.
func (t *Tiled) Traffic() (all program.Traffic) {
	var followed program.Traffic
	steps := 0
	for device := range t.Devices {
		most := steps + mostFollowed
		for s := range t.Schedule(0, t.Units(), device) {
			followed.Add(1, t.stepTraffic(s))
			if steps++; steps == most {
				break
			}
		}
	}
	all.Add(t.steps()/float64(steps), followed)
	return all
}

func (t *Tiled) stepTraffic(s Step) (step program.Traffic) {
	for _, use := range s.Uses {
		if use.Load {
			step.Add(1, t.Factors[use.Side].TrafficInStrips(use.Piece, t.Loaders))
		}
	}
	if s.ClosesUnit && t.landsSubtotals() {
		step.Down += float64(s.Tile.Rows * s.Tile.Cols * t.C.DType.Size())
	}
	if !s.ClosesTile {
		return step
	}
	if step.Add(1, t.Epilogue.TrafficInStrips(s.Tile, t.Finishers)); t.Triangle && !s.Diagonal {
		step.Add(1, t.Epilogue.TrafficInStrips(s.Tile.T(), t.Finishers))
	}
	for _, total := range t.totals {
		if g := total.Landing; g != nil {
			step.Down += float64(g.Rows * s.Tile.Cols * g.DType.Size())
		} else if s.ClosesBand && total.Space == program.Device {
			step.Down += float64(s.Tile.Cols * total.Form.ColumnBytes())
		}
	}
	return step
}
