package screen

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// A piece is sifted a strip of rows at a time. What each strip finds decides how the rest is estimated.

// probeRows is how many rows are sifted before the others are trusted to bytes.
const probeRows = 8

// bytesPay weighs the cycles that estimating in bytes saves against those spent on
// elements that then did not matter. Where scores lie closer together than
// bytes can tell, estimating with a product of the floats does better.
func bytesPay(elements, wasted, rowBytes int) bool {
	return elements*rowBytes/180 >= wasted*(60+rowBytes/12)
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
	if len(pieces) > 1 && s.twin.raised { // other searches use these bars
		s.twin.resetBars(0)
	}
	return err
}

// addRows takes in the rows of a piece from the first on, and returns where it has stopped.
func (s *Search[F]) addRows(left *Factor[F], first int, pieces []*piece[F], inBytes bool) (int, error) {
	rest, cols := left.Sub(first, left.Rows()), s.right.Rows()
	if err := s.estimate(&rest, inBytes); err != nil {
		return 0, err
	}
	if len(pieces) > 1 {
		s.twin.allowFor(s.margin)
	}
	if !s.started {
		s.direct.resetBars(0)
	}
	reset := s.direct.allowFor(s.margin)
	// A column that is empty takes in everything.
	empty := !s.started && s.Ranker != nil && math.IsNaN(s.Ranker.Floor(s.direct.state, 0))
	cut := func(from, rows int) *strip[F] {
		at := matrix.Rect{Row: from, Rows: min(left.Rows()-from, rows), Cols: cols}
		s.strip = strip[F]{Rect: at, estimates: s.estimates.Sub(at.Shift(-first, 0)), rows: left.rows[from:][:at.Rows]}
		return &s.strip
	}
	var seeded matrix.View // the bounds of all rows from the seeds on, while they last
	// The second room, which a trend of 0 takes, holds only a strip.
	seedable := func(from int) bool {
		return s.Ranker != nil && s.direct.seeded < 0 && s.direct.trend != 0 && left.Rows()-from >= rowsPerSeed*s.Ranks()
	}
	seed := func(from int) {
		seeded = s.direct.bounds(cut(from, left.Rows()))
		if s.direct.seed(seeded, from); len(pieces) > 1 {
			seeded = matrix.View{}
		}
	}
	if s.started = true; empty && seedable(first) {
		seed(first)
	}
	for done, wasted := first, 0; done < left.Rows(); {
		height := round.Down(stripElements/padded(cols), 8)
		// A crowd of ties needs no seeds: it is gone once its first row has raised the bars.
		tied := done == first && s.direct.tied && reset
		if tied {
			height, s.direct.tied = 1, false
		} else if done == first && inBytes && !s.trusted {
			height = probeRows
		}
		var bounds matrix.View
		b := cut(done, height)
		if seeded.Empty() {
			bounds = s.direct.bounds(b)
		} else {
			bounds = seeded.Sub(b.Shift(-s.direct.seeded, 0))
		}
		hits := s.direct.hits(bounds, b)
		if !tied && seedable(done) && crowding*countLanes(hits) >= b.Rows*cols {
			seed(done)
			continue
		}
		for _, p := range pieces {
			if p.ranked, p.wasted = 0, 0; p.turned {
				bounds = p.bounds(b)
				hits = p.hits(bounds, b)
			}
			p.sift(bounds, b, hits)
			wasted += p.wasted - p.ranked // near misses become rarer as the rankings settle
		}
		done += b.Rows
		if s.trusted = inBytes && bytesPay(max(done, left.Rows()/4)*cols, wasted, left.exact.Cols*left.exact.DType.Size()); inBytes && !s.trusted {
			s.resting, s.rest = s.rest+1, 4*s.rest
			return done, nil
		}
	}
	return left.Rows(), nil
}
