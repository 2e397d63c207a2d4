package tiles

import (
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// longestPiecework is the most seconds for a step whose finishers multiply pieces of their
// own. It is short because such a step is finished even after a signal.
const longestPiecework = 0.1

// piece is what each of that many threads takes at a time: at most that many columns, and
// the rows that suit those.
func (g *Grid) piece(threads, cols int, rows func(cols int) int) (piece program.Piece) {
	const turnsPerThread = 4
	piece.Cols = min(max(round.Up(round.DivUp(g.Cols, turnsPerThread*threads), 48), screen.LeastCols), cols, g.Cols)
	if piece.Rows = min(rows(piece.Cols), g.Rows); g.Triangle { // each thread needs rows of its own
		piece.Rows = min(piece.Rows, max(screen.LeastCols, round.Up(g.Rows/(2*threads), 48)))
	}
	return piece
}

// idling is how much longer threads take for being left idle: in the last round of a step,
// and in a triangle while they wait for their turns.
func (g *Grid) idling(threads int, piece program.Piece) float64 {
	across := round.DivUp(g.Cols, piece.Cols)
	rounds := float64(round.DivUp(across, threads)) + 0.5
	if across <= threads && threads > 2 { // all start together, and end nearly so
		rounds = 1.15
	}
	idling := rounds * float64(threads) / float64(across)
	if g.Triangle {
		return max(idling, float64(threads)/float64(round.DivUp(g.Rows, piece.Rows)))
	}
	return idling
}

// computed is the part of the product's elements that its tiles have.
func (g *Grid) computed() float64 {
	down, across, _ := g.counts()
	return float64(g.tiles()) / float64(down) / float64(across)
}

// Halve is where to cut a square on the diagonal, or 0 if that would leave too few pieces for that many threads.
func Halve(side int, piece program.Piece, threads int) int {
	if half := round.Down(side/2+piece.Cols/2, piece.Cols); half >= 2*threads*max(piece.Rows, piece.Cols) {
		return half
	}
	return 0
}
