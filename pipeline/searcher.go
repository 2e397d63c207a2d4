package pipeline

import (
	"cmp"
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// searcher is one finisher's means of searching the columns of a screened tile.
type searcher[F matrix.Float] struct {
	*screen.Search[F]
	worker *worker
	plan   *tiles.Screened
	// at is the piece being searched.
	at              matrix.Rect
	operands, twins []matrix.View

	// A table of matches has an appender. For each of its places, results has the fields
	// that the search works out, and err is the first failure to add them.
	appender *appender
	results  []float64
	err      error
}

// searchSetting is for searches with the room at that offset of the arena.
func (w *worker) searchSetting(work, rows, cols int) screen.Setting {
	r := w.pass.run
	// The plan may come from another node of a cluster.
	floatsOnly := r.env.Device.Info().Rates[matrix.Int8] == 0
	return screen.Setting{Stream: w.stream, FloatsOnly: floatsOnly, Buffer: compute.HostBuffer(r.arena), Work: work, Rows: rows, Cols: cols}
}

func newSearcher[F matrix.Float](w *worker, plan *tiles.Screened, seat int) *searcher[F] {
	s := &searcher[F]{worker: w, plan: plan}
	setting := w.searchSetting(plan.Work.Start+seat*plan.Work.Len, plan.Program.Piece.Rows, plan.Program.Piece.Cols)
	if w.prepare(plan.Program); plan.Ranker == nil {
		s.appender, setting.Found = w.appenders[plan.Matches[0].Table], s.found
	}
	s.Search = screen.NewSearch[F](&plan.Score, setting)
	return s
}

// down searches the columns of at, for all rows of left. If there is a next search, it gives that
// a turn after each piece, and if there is one before, it waits for its own.
func (s *searcher[F]) down(ctx context.Context, left screen.Factor[F], at matrix.Rect, before, next chan struct{}) error {
	w, height := s.worker, s.plan.Program.Piece.Rows
	for first := 0; first < left.Rows(); first += height {
		rows := left.Sub(first, height)
		s.at = matrix.Rect{Row: at.Row + first, Col: at.Col, Rows: rows.Rows(), Cols: at.Cols}
		err := w.execute(s.at)
		if err == nil && before != nil {
			_, _, err = receive(ctx, before)
		}
		if err != nil {
			return err
		}
		var twin *screen.Twin
		if s.operands, s.twins = w.viewsOf(s.operands, s.plan.Operands), w.viewsOf(s.twins, s.plan.Twins); next != nil {
			twin = &screen.Twin{State: w.pass.plan.Totals[0].In(w.pass.totals, s.at.Row), Operands: s.twins, First: before == nil}
		}
		if err := s.Add(rows, s.at.Row, s.operands, twin); err != nil {
			return err
		}
		if next != nil {
			next <- struct{}{}
		}
		if s.addFound(); s.err != nil {
			return s.err
		}
	}
	if s.appender != nil {
		return s.appender.flush()
	}
	return nil
}

// viewsOf has the registers' contents, in the memory of old.
func (w *worker) viewsOf(old []matrix.View, registers []*program.Register) []matrix.View {
	views := old[:0]
	for _, g := range registers {
		views = append(views, w.views[g.ID])
	}
	return views
}

// found takes a match. The product is the transpose of the mask.
func (s *searcher[F]) found(row, col int, results []float64) {
	a := s.appender
	a.places, s.results = append(a.places, matrix.Place{Row: int32(col - s.at.Col), Col: int32(row - s.at.Row)}), append(s.results, results...)
	if len(a.places) == cap(a.places) {
		s.addFound()
	}
}

func (s *searcher[F]) addFound() {
	a := s.appender
	if a == nil || len(a.places) == 0 {
		return
	}
	results, next := matrix.View{Layout: matrix.Dense(matrix.Float64, len(a.places), len(s.results)/len(a.places), matrix.RowMajor), Data: matrix.Bytes(s.results)}, 0
	s.err = cmp.Or(s.err, a.addPlaces(s.at.Col, func(i int) matrix.View {
		if g := s.plan.Fields[i]; g != nil {
			return a.pick(s.worker.views[g.ID].T())
		}
		next++
		return results.Sub(matrix.Rect{Col: next - 1, Rows: results.Rows, Cols: 1})
	}))
	a.places, s.results = a.places[:0], s.results[:0]
}
