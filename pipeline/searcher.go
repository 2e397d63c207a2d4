package pipeline

import (
	"cmp"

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
	floatsOnly := !r.env.Device.Info().QuickBytes()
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

// add searches a piece, whose rows are those of left.
func (s *searcher[F]) add(left screen.Factor[F], at matrix.Rect, twin *screen.Twin) error {
	w := s.worker
	if err := w.execute(at); err != nil {
		return err
	}
	if s.at, s.operands, s.twins = at, w.viewsOf(s.operands, s.plan.Operands), w.viewsOf(s.twins, s.plan.Twins); twin != nil {
		twin.Operands = s.twins
	}
	if err := s.Add(left, at.Row, s.operands, twin); err != nil || s.appender == nil {
		return err
	}
	s.addFound()
	return cmp.Or(s.err, s.appender.flush())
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
	if len(a.places) == 0 {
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
