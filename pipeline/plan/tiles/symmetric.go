package tiles

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Symmetric is the pass that reduces the columns of a symmetric function of a product, as kernel
// sums do, from one triangle. Each step covers all of K. A finisher multiplies a piece, runs the
// epilogue on it, and folds the result both down and across.
type Symmetric struct {
	Feed
	Epilogue *program.Program
	// Work is the first finisher's room for a piece.
	Work program.Span
}

// Programs implements method.Method.
func (s *Symmetric) Programs() iter.Seq2[*program.Program, float64] {
	return func(yield func(*program.Program, float64) bool) {
		if yield(s.Epilogue, s.computed()) {
			s.Feed.Programs()(yield)
		}
	}
}

// Fingerprint implements method.Method.
func (s *Symmetric) Fingerprint() string { return fmt.Sprint(s.Feed.Fingerprint(), s.Epilogue.Piece) }

// reducer is the judge of a Symmetric.
type reducer struct {
	feeder *feeder
	whole  *tiler
}

// newReducer is nil unless the processor can do in one triangle what whole does with the product.
func newReducer(d *draft.Draft, whole *tiler) *reducer {
	// A long ranking loses more by taking its elements a piece at a time than a triangle saves.
	const mostRanks = 64
	other := func(m draft.Member) bool {
		top, _ := m.Ref.Term.Fold.(fold.Top)
		return m.Role != draft.Delivering && (m.Role != draft.FoldingDown || m.Panels[0] != m.Panels[0].T() || top.K > mostRanks)
	}
	if !whole.feeder.budget.Limits.Device.Shared || whole.summed || len(d.Members) == 1 || slices.ContainsFunc(d.Members[1:], other) || d.LaterUsers(d.Seed(), 1) > 0 {
		return nil
	}
	f := *whole.feeder
	f.blank.Finishers = f.blank.Threads
	return &reducer{&f, whole}
}

func (r *reducer) depths() (least, most int) { return r.feeder.blank.K, compute.MaxSubtotal }

func (r *reducer) layOut(g Grid) (pass Symmetric, piece program.Piece, state program.Span, need budget.Need) {
	const mostCols, pieceBytes = 192, 288 << 10
	code := r.whole.code
	pass.Feed, need.Arenas = r.feeder.layOut(g)
	host, size := &need.Arenas[program.Host], code.Program.External.DType.Size()
	piece = g.piece(pass.Threads, mostCols, func(cols int) int { return round.Down(pieceBytes/size/cols, 48) })
	state, pass.Work = host.Take(code.Totals.Measure(g.N)[program.Host]), host.TakeEach(pass.Threads, piece.Rows*piece.Cols*size)
	r.feeder.placeWorkers(&pass.Feed, &need.Arenas, code.Program.Measure(piece))
	need.Streams, need.Heap = pass.Threads, pass.Loaders*r.feeder.heap+pass.Finishers*r.whole.heap+budget.ResultsHeap(code.Totals)
	return pass, piece, state, need
}

func (r *reducer) propose(g Grid) *method.Proposal {
	pass, piece, state, need := r.layOut(g)
	code, seconds := r.whole.code, r.seconds(g, 0)
	r.feeder.settle(&pass.Feed)
	code.Totals.Place(g.N)
	code.Program.Place(piece)
	pass.Epilogue = code.Program
	return &method.Proposal{Method: &pass, Totals: code.Totals, State: state, Need: need, Seconds: seconds}
}

func (r *reducer) seconds(g Grid, _ float64) float64 {
	pass, piece, _, need := r.layOut(g)
	if !r.feeder.budget.Fits(need) {
		return math.Inf(1)
	}
	m, grain, elements := r.feeder.machine, r.feeder.budget.Site.Grain(), float64(g.M)*float64(g.N)
	slowing := 1 + grain.Edge/float64(piece.Rows) + grain.Edge/float64(piece.Cols) + grain.Thin/min(float64(g.K), grain.Deepest)
	whole := r.whole.effort.Cut(round.DivUp(g.M, piece.Rows), round.DivUp(g.N, piece.Cols))
	whole.Add(1, &cost.Work{cost.Multiply: slowing * m.Multiplying(2*elements*float64(g.K), r.whole.dtype), cost.Cache: 8 * elements * float64(len(r.whole.code.Totals))})
	w := cost.Work{cost.Wake: 4 * g.steps()}
	w.Add(g.computed()*g.idling(pass.Threads, piece), &whole)
	seconds := m.Seconds(w, m.Full())
	if seconds/g.steps() > longestPiecework {
		return math.Inf(1)
	}
	return r.feeder.seconds(&g, cost.Work{cost.Multiply: seconds * float64(pass.Threads)}) + m.Start(4, need)
}
