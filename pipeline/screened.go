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
	for {
		step, open, err := receive(ctx, s.loaded)
		if err != nil || !open {
			return err
		}
		// The totals hold part of a unit nearly all the time, so stopping at once would
		// leave nothing to save.
		s.pass.torn = true
		s.openUnit(step)
		if err := s.searchTile(context.WithoutCancel(ctx), step); err != nil {
			return err
		}
		s.queued <- struct{}{}
		if err := s.closeUnit(ctx, step); err != nil {
			return err
		}
	}
}

func (s *screening[F]) searchTile(ctx context.Context, step tiles.Step) error {
	factors, err := s.round(ctx, step)
	if err != nil {
		return err
	}
	defer s.pass.counts.take(&tally{flops: int64(step.Flops()), progress: step.Flops() / s.plan.Flops()})
	// Off the diagonal of a triangle every search adds to the rankings of the tile's rows as well.
	// Each gets a turn at some rows from the search before it, so that timing decides nothing.
	cols := s.plan.Search.Cols
	turns := make([]chan struct{}, round.DivUp(step.Tile.Cols, cols)+1)
	for i := 1; i < len(turns) && s.plan.Triangle && !step.Diagonal; i++ {
		turns[i] = make(chan struct{}, round.DivUp(step.Tile.Rows, s.plan.Program.Piece.Rows))
	}
	return s.finishers.divideUntil(ctx, len(turns)-1, func(ctx context.Context, w *worker, seat, n int) error {
		defer w.tally.charge(computing)
		right, col := factors[screen.Right].Sub(n*cols, cols), step.Tile.Col+n*cols
		var state []byte
		if first := n * cols; s.plan.Ranker != nil {
			if s.plan.Triangle {
				first = col
			}
			state = s.pass.plan.Totals[0].In(s.pass.totals, first)
		}
		s.searchers[seat].Begin(right, col, state)
		return s.searchers[seat].down(ctx, factors[screen.Left], matrix.Rect{Row: step.Tile.Row, Col: col, Cols: right.Rows()}, turns[n], turns[n+1])
	})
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
