package screen

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// A piece is sifted a strip of rows at a time. What each strip finds decides how the rest is estimated.
const (
	// probeRows is how many rows are sifted before the others are trusted to bytes.
	probeRows = 8
	// Seeds pay if there are rowsPerSeed rows for each, and one element in crowding has just ranked.
	rowsPerSeed, crowding = 4, 16
)

// bytesPay weighs the cycles that estimating in bytes saves against those spent on
// elements that then did not matter. Where scores lie closer together than
// bytes can tell, estimating with a product of the floats does better.
func bytesPay(elements, wasted, rowBytes int) bool {
	return elements*rowBytes/180 >= wasted*(150+rowBytes/4)
}

// strip is some rows of a piece.
type strip[F matrix.Float] struct {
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
	s.wasSeeded = s.direct.seeded >= 0
	for _, p := range pieces {
		if p.raised {
			p.margin, p.raised = 0, false
			p.setBars()
		}
	}
	return err
}

// addRows takes in the rows of a piece from the first on, and returns where it has stopped.
func (s *Search[F]) addRows(left *Factor[F], first int, pieces []*piece[F], inBytes bool) (int, error) {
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
	if !s.started {
		s.direct.setBars()
	}
	// A column that is empty takes in everything.
	crowded := !s.started && s.Ranker != nil && math.IsNaN(s.Ranker.Floor(s.direct.state, 0))
	cut := func(from, rows int) *strip[F] {
		at := matrix.Rect{Row: from, Rows: min(left.Rows()-from, rows), Cols: cols}
		s.strip = strip[F]{Rect: at, estimates: s.estimates.Sub(at.Shift(-first, 0)), rows: left.rows[from:][:at.Rows]}
		return &s.strip
	}
	var seeded matrix.View // the bounds of all rows from the seeds on, while they last
	s.started = true
	for done, wasted := first, 0; done < left.Rows(); {
		// The second room, which a trend of 0 takes, holds only a strip.
		if rest := left.Rows() - done; crowded && s.direct.seeded < 0 && s.direct.trend != 0 && rest >= rowsPerSeed*s.Ranks() {
			seeded = s.direct.bounds(cut(done, rest))
			if s.direct.seed(seeded, done); len(pieces) > 1 {
				seeded = matrix.View{}
			}
		}
		height := round.Down(stripElements/padded(cols), 8)
		if done == first && (inBytes && !s.trusted || s.wasSeeded) {
			height = probeRows
		}
		b := cut(done, height)
		for _, p := range pieces {
			var bounds matrix.View
			if seeded.Empty() {
				bounds = p.bounds(b)
			} else {
				bounds = seeded.Sub(b.Shift(-p.seeded, 0))
			}
			ranked, missed := p.sift(bounds, b.Rect)
			if wasted += missed; !p.turned {
				crowded = crowding*ranked >= b.Rows*cols
			}
		}
		done += b.Rows
		if s.trusted = inBytes && bytesPay(max(done, left.Rows()/4)*cols, wasted, left.exact.Cols*left.exact.DType.Size()); inBytes && !s.trusted {
			s.resting, s.rest = s.rest+1, 4*s.rest
			return done, nil
		}
	}
	return left.Rows(), nil
}
