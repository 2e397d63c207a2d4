package program

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Traffic is the bytes that go to a GPU and come from it.
type Traffic struct{ Up, Down float64 }

// Add takes in that many times other.
func (t *Traffic) Add(times float64, other Traffic) {
	t.Up, t.Down = t.Up+times*other.Up, t.Down+times*other.Down
}

// Strips is how many of the program's pieces a rectangle is cut into, down and across.
func (p *Program) Strips(r matrix.Rect) (down, across int) {
	return round.DivUp(r.Rows, min(r.Rows, p.Piece.Rows)), round.DivUp(r.Cols, min(r.Cols, p.Piece.Cols))
}

// Traffic is that of running the program on a rectangle of its frame, in that many pieces down
// and across, which that many workers take in turn. They start with nothing Kept, and keep
// nothing if the rectangle is cut both ways.
func (p *Program) Traffic(r matrix.Rect, down, across, workers int) (t Traffic) {
	for i := range p.Instructions {
		in := &p.Instructions[i]
		if in.Opcode == Append && in.Space == Device { // the number of matches, on which their bytes depend
			t.Down += 8 * float64(down) * float64(across)
		}
		if in.Opcode != Upload && in.Opcode != Download {
			continue
		}
		// A dimension that is not cut with the frame's crosses again with each piece.
		g, times := in.Dst, 1
		if g.Rows == 1 || g.AllRows {
			times *= down
		}
		if g.Cols == 1 || g.AllCols {
			times *= across
		}
		if g.Use == Kept && min(down, across) == 1 {
			times = min(times, workers)
		}
		piece := g.Piece(r)
		if bytes := float64(times) * float64(piece.Rows) * float64(piece.Cols) * float64(g.DType.Size()); in.Opcode == Upload {
			t.Up += bytes
		} else {
			t.Down += bytes
		}
	}
	return t
}

// TrafficInStrips is Traffic for a rectangle that is cut into the program's own pieces.
func (p *Program) TrafficInStrips(r matrix.Rect, workers int) Traffic {
	down, across := p.Strips(r)
	return p.Traffic(r, down, across, workers)
}
