// Package screen finds the best elements in each column of a product, or those beyond
// a threshold, without computing most of them.
//
// Both factors are centred and rounded to bytes, which multiply several times faster. By the
// Cauchy-Schwarz inequality, the norms of two rows and of their rounding errors bound
// how far their rough product is from the true one. Only an element that could then
// matter is computed in full, from its two rows. So the result is that of computing
// every element this way, and equal rows give equal values.
package screen

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

const (
	// LeastCols is the fewest columns with which a Search is quick. Multiples of 48 suit every kernel.
	LeastCols = 96
	// MostCols is the most that it takes.
	MostCols = 384
	// The estimates of a piece stay in a core's cache, and the bounds of a strip in its quickest.
	pieceElements, stripElements = 288 * MostCols, 16 * MostCols
	mostPieceRows                = 1920
)

// PieceRows is how many rows are estimated at once against that many columns.
func PieceRows(cols int) int { return min(round.Down(pieceElements/padded(cols), 48), mostPieceRows) }

// ColsFor is the most columns to search at once if a piece is to have that many rows.
func ColsFor(rows int) int {
	return min(max(round.Down(pieceElements/round.Up(rows, 48), 48), LeastCols), MostCols)
}

// WorkBytes is the room for a Search of up to that many rows at a time, and that many columns.
func (s *Score) WorkBytes(rows, cols int, t matrix.DType) int {
	elements := min(rows*padded(cols), pieceElements)
	return (2*elements+min(elements, stripElements)+2*weightLines*padded(cols))*t.Size() + s.seedCount(rows, cols)*(8+fold.Extreme{}.ColumnBytes())
}

func (s *Score) seedCount(rows, cols int) int {
	return min(s.Ranks()*padded(cols), min(rows*padded(cols), pieceElements)/rowsPerSeed)
}

// Search goes down some columns of a product. It serves one goroutine.
type Search[F matrix.Float] struct {
	*Score
	stream     compute.Stream
	floatsOnly bool
	found      func(row, col int, results []float64)
	// columnBytes is the Ranker's, if there is one.
	columnBytes int

	// work is the offset of the estimates in the factors' buffer, and the rest lies after them.
	work            int
	rooms           [2][]byte
	weights         [2]weights[F]
	seeds           []int64
	seedState       []byte
	values, results []float64
	constants       [op.MostOperands]F

	right        part[F]
	direct, twin piece[F]
	// started is set after the first piece, and trusted while bytes pay. Floats take their
	// place for the next resting pieces, and for rest more if bytes then fail again.
	started, trusted bool
	resting, rest    int

	strip strip[F]
	hits  [mostHits]hit
	queue []candidate[F]

	estimates matrix.View
	inBytes   bool
	margin    float64 // of estimates that are products of floats
}

// Setting is what a Search works with.
type Setting struct {
	Stream compute.Stream
	// FloatsOnly is for a stream that cannot multiply bytes.
	FloatsOnly bool
	// Work is the offset, in the factors' Buffer, of the WorkBytes for Rows and Cols.
	Buffer           compute.HostBuffer
	Work, Rows, Cols int
	// Found takes the elements for which a mask is true, down each column, with the formula's other results.
	Found func(row, col int, results []float64)
}

// NewSearch is ready for Begin.
func NewSearch[F matrix.Float](score *Score, setting Setting) *Search[F] {
	s := &Search[F]{Score: score, stream: setting.Stream, floatsOnly: setting.FloatsOnly, found: setting.Found, work: setting.Work}
	cols, size := padded(setting.Cols), typeOf[F]().Size()
	elements := min(setting.Rows*cols, pieceElements)
	room := setting.Buffer[s.work:][:score.WorkBytes(setting.Rows, cols, typeOf[F]())][elements*size:]
	take := func(bytes int) (taken []byte) {
		taken, room = room[:bytes], room[bytes:]
		return taken
	}
	s.rooms = [2][]byte{take(elements * size), take(min(elements, stripElements) * size)}
	for i := range s.weights {
		s.weights[i].lines = matrix.Elements[F](take(weightLines * cols * size))
	}
	s.seeds, s.seedState = matrix.Elements[int64](take(8*score.seedCount(setting.Rows, cols))), room
	s.values = make([]float64, max(len(score.Nodes), len(score.Diagonal.Nodes)))
	s.queue, s.results = make([]candidate[F], 0, queueLength), make([]float64, len(score.Results)-1)
	if s.Ranker != nil {
		s.columnBytes = s.Ranker.ColumnBytes()
	}
	s.direct.search, s.twin.search, s.twin.turned = s, s, true
	return s
}

// Begin starts on the columns from col on, one for each row of right. A Ranker has their state.
func (s *Search[F]) Begin(right Factor[F], col int, state []byte) {
	s.right = newPart(right, s.Score)
	s.direct.right, s.direct.col, s.direct.state, s.twin.left, s.twin.row = s.right, col, state, s.right, col
	s.weights[0].end, s.weights[1].end, s.started, s.trusted, s.direct.tied, s.resting, s.rest = end{}, end{}, false, false, false, 0, 4
}

// Twin asks that the elements of a symmetric product also stand for those across the diagonal.
// Searches must then take turns at each row.
type Twin struct {
	// State starts at the column that has the number of the first row.
	State []byte
	// Operands are the transposes of those across the diagonal.
	Operands []matrix.View
	// First is set unless another Search has had these rows since they were rounded.
	First bool
}

// Add takes in the rows of left, which are numbered from row. The operands broadcast against them.
// A Ranker may be given its rows in any order.
func (s *Search[F]) Add(left Factor[F], row int, operands []matrix.View, twin *Twin) error {
	cols := s.right.Rows()
	for first, height := 0, PieceRows(cols); first < left.Rows(); first += height {
		rows := newPart(left.Sub(first, height), s.Score)
		at, above := matrix.Rect{Row: first, Rows: rows.Rows(), Cols: cols}, s.direct.col-row-first
		if above+cols <= s.Reach.Low || above-at.Rows >= s.Reach.High {
			continue
		}
		s.direct.left, s.direct.row = rows, row+first
		s.direct.begin(operands, at)
		pieces := []*piece[F]{&s.direct, &s.twin}
		if twin == nil {
			pieces = pieces[:1]
		} else {
			s.twin.right, s.twin.col, s.twin.state = rows, row+first, twin.State[first*s.columnBytes:]
			if s.twin.begin(twin.Operands, at); twin.First {
				s.twin.setBars()
			}
		}
		if err := s.addPiece(&rows.Factor, pieces); err != nil {
			return err
		}
	}
	return nil
}
