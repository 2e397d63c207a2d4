package pipeline

import (
	"context"
	"errors"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// screening runs a screened product: one crew loads the next factors while another searches.
type screening[F matrix.Float] struct {
	banded
	feeding
	plan      *tiles.Screened
	searchers []*searcher[F] // by seat
}

func newScreening(p *pass, m *tiles.Screened) method {
	if m.DType == matrix.Float32 {
		return &screening[float32]{feeding: newFeeding(p, &m.Feed), plan: m}
	}
	return &screening[float64]{feeding: newFeeding(p, &m.Feed), plan: m}
}

func (*screening[F]) carried(int) []byte { return nil }

func (s *screening[F]) compute(ctx context.Context, units program.Span) error {
	if _, err := s.start(units, 0); err != nil {
		return err
	}
	err := s.openTables(ctx, nil)
	if err == nil {
		err = s.run(ctx, units, s.search)
	}
	return errors.Join(s.tables.explain(err), s.closeTables())
}

func (s *screening[F]) search(ctx context.Context) error {
	for seat, w := range s.finishers {
		s.searchers = append(s.searchers, newSearcher[F](w, s.plan, seat))
	}
	return s.eachStep(ctx, s.searchTile)
}

func (s *screening[F]) searchTile(ctx context.Context, step tiles.Step) error {
	factors, err := s.round(ctx, step)
	if err != nil {
		return err
	}
	return s.inPieces(ctx, step, s.plan.Program.Piece, func(_ *worker, seat int, piece piece) error {
		search, at := s.searchers[seat], piece.Shift(step.Tile.Row, step.Tile.Col)
		if piece.opensStint {
			first := piece.Col
			if s.plan.Triangle {
				first = at.Col
			}
			search.Begin(factors[screen.Right].Sub(piece.Col, piece.Cols), at.Col, s.state(first))
		}
		var twin *screen.Twin
		if piece.twinned {
			twin = &screen.Twin{State: s.state(at.Row), First: piece.newRows}
		}
		return search.add(factors[screen.Left].Sub(piece.Row, piece.Rows), at, twin)
	})
}

// state is that of the rankings, if there are any, from that column on.
func (s *screening[F]) state(col int) []byte {
	if s.plan.Ranker == nil {
		return nil
	}
	return s.pass.plan.Totals[0].In(s.totals, col)
}

// round makes the bytes of a step's factors.
func (s *screening[F]) round(ctx context.Context, step tiles.Step) (factors [2]screen.Factor[F], _ error) {
	const batch = 256
	left, right := s.factor(step.Uses[tiles.Left]), s.factor(step.Uses[tiles.Right])
	centres := screen.NewCentres[F](s.pass.run.arena[s.plan.Centres.Start:], left.View(), right.View(), s.plan.Distance)
	factors = [2]screen.Factor[F]{screen.NewFactor[F](left, s.plan.Rounded[tiles.Left]), screen.NewFactor[F](right, s.plan.Rounded[tiles.Right])}
	batches := round.DivUp(left.Rows, batch)
	return factors, s.finishers.divide(ctx, batches+round.DivUp(right.Rows, batch), func(w *worker, _, n int) error {
		side := screen.Left
		if n >= batches {
			side, n = screen.Right, n-batches
		}
		rows := factors[side].Sub(n*batch, batch)
		rows.Round(&centres, side)
		w.tally.charge(computing)
		return nil
	})
}
