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
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

const (
	// A Search takes up to MostCols columns, and is slow with fewer than LeastCols. Multiples of 48 suit every kernel.
	LeastCols = 96
	MostCols  = 384
	// The estimates of a piece stay in a core's cache, and the bounds of a band in its quickest.
	pieceElements, bandElements = 288 * MostCols, 32 * MostCols
	mostPieceRows               = 1920
	// probeRows is how many rows are sifted before the others are trusted to bytes.
	probeRows = 8
)

// PieceRows is how many rows are estimated at once against that many columns.
func PieceRows(cols int) int { return min(round.Down(pieceElements/padded(cols), 48), mostPieceRows) }

// ColsFor is the columns to search at once where there are only that many rows, which are best had in one piece.
func ColsFor(rows int) int {
	return min(max(round.Down(pieceElements/round.Up(rows, 48), 48), LeastCols), MostCols)
}

// WorkBytes is the room for a Search of up to that many rows at a time, and that many columns.
func WorkBytes(rows, cols int, t matrix.DType) int {
	elements := min(rows*padded(cols), pieceElements)
	return (2*elements+min(elements, bandElements)+2*weightLines*padded(cols))*t.Size() + padded(cols)*(8+fold.Extreme{}.ColumnBytes())
}

// bytesPay weighs the cycles that estimating in bytes saves against those spent on
// elements that then did not matter. Where scores lie closer together than
// bytes can tell, estimating with a product of the floats does better.
func bytesPay(elements, wasted, rowBytes int) bool {
	return elements*rowBytes/180 >= wasted*(150+rowBytes/4)
}

// Search goes down some columns of a product. It serves one goroutine.
type Search[F matrix.Float] struct {
	*Score
	stream     compute.Stream
	floatsOnly bool
	found      func(row, col int, results []float64)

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
	room := setting.Buffer[s.work:][:WorkBytes(setting.Rows, cols, typeOf[F]())][elements*size:]
	take := func(bytes int) (taken []byte) {
		taken, room = room[:bytes], room[bytes:]
		return taken
	}
	s.rooms = [2][]byte{take(elements * size), take(min(elements, bandElements) * size)}
	for i := range s.weights {
		s.weights[i].lines = matrix.Elements[F](take(weightLines * cols * size))
	}
	s.seeds, s.seedState = matrix.Elements[int64](take(8*cols)), room
	s.values = make([]float64, max(len(score.Nodes), len(score.Diagonal.Nodes)))
	s.results = make([]float64, len(score.Results)-1)
	s.direct.search, s.twin.search, s.twin.turned = s, s, true
	return s
}

// Begin starts on the columns from col on, one for each row of right. A Ranker has their state.
func (s *Search[F]) Begin(right Factor[F], col int, state []byte) {
	s.right = newPart(right, s.Score)
	s.direct.right, s.direct.col, s.direct.state, s.twin.left, s.twin.row = s.right, col, state, s.right, col
	s.weights[0].end, s.weights[1].end, s.started, s.trusted, s.resting, s.rest = end{}, end{}, false, false, 0, 4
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
			s.twin.right, s.twin.col, s.twin.state = rows, row+first, twin.State[first*s.Ranker.ColumnBytes():]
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

// band is some rows of a piece.
type band[F matrix.Float] struct {
	matrix.Rect
	estimates matrix.View
	rows      []row[F]
	// holds is what the first room has for it.
	holds end
}

func (s *Search[F]) room(number int, r matrix.Rect) matrix.View {
	return matrix.View{Layout: matrix.Layout{DType: typeOf[F](), Rows: r.Rows, Cols: r.Cols, Stride: padded(r.Cols)}, Data: s.rooms[number]}
}

// addPiece estimates in bytes for as long as they pay, and then in floats.
func (s *Search[F]) addPiece(left *Factor[F], pieces []*piece[F]) (err error) {
	done := 0
	if s.resting = max(0, s.resting-1); s.resting == 0 && !s.floatsOnly {
		done, err = s.addRows(left, 0, pieces, true)
	}
	if err == nil && done < left.Rows() {
		_, err = s.addRows(left, done, pieces, false)
	}
	for _, p := range pieces {
		if p.raised {
			p.margin, p.raised = 0, false
			p.setBars()
		}
	}
	return err
}

// addRows takes in the rows of a piece from the first on, and returns where it has stopped.
func (s *Search[F]) addRows(left *Factor[F], first int, pieces []*piece[F], inBytes bool) (done int, err error) {
	rest, cols := left.Sub(first, left.Rows()), s.right.Rows()
	if err := s.estimate(&rest, inBytes); err != nil {
		return 0, err
	}
	for _, p := range pieces {
		// Added to the estimates, a margin that one long row has set would hide the others' differences.
		if s.margin > 0 && p.plain() {
			p.margin, p.raised = s.margin, true
			p.setBars()
		}
	}
	var all matrix.View // the bounds, if they are made at once
	if !s.started {
		if s.started = true; len(pieces) == 1 && s.wantsSeeds() {
			all = s.direct.bounds(&band[F]{Rect: matrix.Rect{Rows: rest.Rows(), Cols: cols}, estimates: s.estimates, rows: rest.rows})
			s.direct.seed(all)
		}
		s.direct.setBars()
	}
	wasted := 0
	for done = first; done < left.Rows(); {
		height := round.Down(bandElements/padded(cols), 8)
		if inBytes && !s.trusted {
			height = probeRows
		}
		b := band[F]{Rect: matrix.Rect{Row: done, Rows: min(left.Rows()-done, height), Cols: cols}}
		b.estimates, b.rows, done = s.estimates.Sub(b.Shift(-first, 0)), left.rows[done:][:b.Rows], done+b.Rows
		for _, p := range pieces {
			if all.Empty() {
				wasted += p.sift(p.bounds(&b), b.Rect)
			} else {
				wasted += p.sift(all.Sub(b.Rect), b.Rect)
			}
		}
		if s.trusted = inBytes && bytesPay(max(done, left.Rows()/4)*cols, wasted, left.exact.Cols*left.exact.DType.Size()); inBytes && !s.trusted {
			s.resting, s.rest = s.rest+1, 4*s.rest
			break
		}
	}
	return done, nil
}

// wantsSeeds reports whether the columns are empty, and keep only one element.
func (s *Search[F]) wantsSeeds() bool {
	return s.Ranker != nil && s.Ranker.ColumnBytes() <= fold.Top{K: 1}.ColumnBytes() && math.IsNaN(s.Ranker.Floor(s.direct.state, 0)) &&
		s.direct.trend != 0 // the second room holds only a band
}
