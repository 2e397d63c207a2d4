package pipeline

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// panelSearch runs a Screen instruction: it ranks the rows of a resident for each row of a panel.
type panelSearch func(in *program.Instruction, states matrix.View, at matrix.Rect) error

// roundResident readies a resident that is loaded for the lanes to search.
func (s *sweeping) roundResident(r *program.Resident) {
	if s.searchers == nil {
		s.searchers = map[*program.Search]func(*worker) panelSearch{}
	}
	if r.DType == matrix.Float32 {
		s.searchers[r.Search] = panelSearcher[float32](s.pass.run, r)
	} else {
		s.searchers[r.Search] = panelSearcher[float64](s.pass.run, r)
	}
}

func (s *sweeping) screens(w *worker) map[*program.Search]panelSearch {
	all := map[*program.Search]panelSearch{}
	for search, searcher := range s.searchers {
		all[search] = searcher(w)
	}
	return all
}

func panelSearcher[F matrix.Float](r *run, resident *program.Resident) func(*worker) panelSearch {
	whole, plan := r.sites[0].tile(resident.Room, 0), resident.Search
	centres := screen.NewCentres[F](r.arena[resident.Packed.Start:], whole.View(), matrix.View{}, plan.Distance)
	left := screen.NewFactor[F](whole, resident.Packed.Start+screen.CentresBytes(whole.Cols, whole.DType))
	left.Round(&centres, screen.Left)
	return func(w *worker) panelSearch {
		var search *screen.Search[F]
		operands := make([]matrix.View, len(plan.Operands))
		return func(in *program.Instruction, states matrix.View, at matrix.Rect) error {
			if search == nil {
				search = screen.NewSearch[F](&plan.Score, w.searchSetting(w.offset(in.Sources[2]), whole.Rows, plan.Cols))
			}
			panel := w.factor(in.A())
			plan.Ranker.Reset(states.Data[:states.Span()])
			w.tally.flops += int64(term.ProductFlops(panel.Rows, whole.Rows, whole.Cols, false))
			for rows := range panel.Blocks(plan.Cols, panel.Cols) {
				right := screen.NewFactor[F](panel.Sub(rows), w.offset(in.Sources[1]))
				right.Round(&centres, screen.Right)
				for i, g := range plan.Operands {
					v := w.views[g.ID]
					operands[i] = v.Sub(matrix.Rect{Row: rows.Row, Rows: rows.Rows, Cols: v.Cols}.Broadcast(v.Rows, v.Cols)).T()
				}
				search.Begin(right, at.Row+rows.Row, states.Data[rows.Row*states.Cols:])
				if err := search.Add(left, 0, operands, nil); err != nil {
					return err
				}
			}
			return nil
		}
	}
}

// offset is where a register of the worker's lies in the arena.
func (w *worker) offset(g *program.Register) int {
	return cap(w.pass.run.arena) - cap(w.own) + g.Offset
}
