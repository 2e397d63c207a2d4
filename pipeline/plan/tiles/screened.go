package tiles

import (
	"fmt"
	"iter"
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Screened is the pass for a product of which only the best of each column is wanted, or only
// the matches. It estimates the elements, and computes those that may matter. Each step
// covers all of K, and each finisher searches Search.Cols columns of it at a time.
type Screened struct {
	Feed
	compile.Screening
	// Centres is the room for the screen.Centres, and Rounded has the offset of each side's screen.Factor.
	Centres program.Span
	Rounded [2]int
	// Work is the first finisher's room.
	Work program.Span
}

// Outline implements method.Method.
func (s *Screened) Outline() method.Outline {
	o := s.Feed.Outline()
	o.Screened = true
	return o
}

// Programs implements method.Method.
func (s *Screened) Programs() iter.Seq2[*program.Program, float64] {
	return func(yield func(*program.Program, float64) bool) {
		if yield(s.Program, 1) {
			s.Feed.Programs()(yield)
		}
	}
}

// Fingerprint implements method.Method.
func (s *Screened) Fingerprint() string { return fmt.Sprint(s.Feed.Fingerprint(), " screened") }

// rowsPerRank keeps a piece so tall that few of its rows can rank, even if the scores rise.
const rowsPerRank = 24

// screener is the judge of a Screened.
type screener struct {
	feeder *feeder
	code   *compile.Screening
	effort *cost.Effort
	totals program.Totals
}

// newScreener is nil unless the product can be screened, in place of what whole does with it.
func newScreener(pass *compile.Pass, whole *tiler, setting method.Setting, triangle bool) *screener {
	if len(whole.code.Totals) != 1 {
		return nil
	}
	code, blank := pass.Screening(triangle), whole.feeder.blank
	if code == nil {
		return nil
	}
	left, right := blank.Product.Factors()
	blank.Factors = [2]*program.Program{pass.RowMajorFactor(left, code.DType), pass.RowMajorFactor(right.T(), code.DType)}
	blank.Finishers = blank.Threads
	return &screener{newFeeder(setting, blank, pass.Shelves(), whole.code), code, setting.Machine.Effort(code.Program), whole.code.Totals}
}

func (s *screener) depths() (least, most int) { return s.feeder.blank.K, compute.MaxSubtotal }

// ranked is the most columns that have rankings at once.
func (g *Grid) ranked() int {
	if g.Triangle {
		return g.N
	}
	return g.Cols
}

// layOut also returns the pieces that a search takes.
func (s *screener) layOut(g Grid) (pass Screened, piece program.Piece, state program.Span, need budget.Need) {
	pass.Feed, need.Arenas = s.feeder.layOut(g)
	host, t := &need.Arenas[program.Host], s.code.DType
	piece = g.piece(pass.Threads, screen.ColsFor(1+rowsPerRank*s.code.Ranks()), screen.PieceRows)
	state, pass.Centres = host.Take(s.totals.Measure(g.ranked())[program.Host]), host.Take(screen.CentresBytes(g.K, t))
	pass.Rounded = [2]int{host.Take(screen.FactorBytes(g.Rows, g.K, t)).Start, host.Take(screen.FactorBytes(g.Cols, g.K, t)).Start}
	pass.Work = host.TakeEach(pass.Threads, s.code.WorkBytes(piece.Rows, piece.Cols, t))
	s.feeder.placeWorkers(&pass.Feed, &need.Arenas, s.code.Program.Measure(piece))
	need.Streams = pass.Threads
	need.Heap = s.feeder.withTables(&pass.Feed, pass.Loaders*s.feeder.heap+pass.Finishers*s.feeder.budget.Heap(s.code.Program)+budget.ResultsHeap(s.totals))
	return pass, piece, state, need
}

func (s *screener) propose(g Grid) *method.Proposal {
	pass, piece, state, need := s.layOut(g)
	s.feeder.settle(&pass.Feed)
	s.totals.Place(g.ranked())
	s.code.Program.Place(piece)
	pass.Screening, s.code.Cols = *s.code, piece.Cols
	return &method.Proposal{Method: &pass, Totals: s.totals, State: state, Need: need, Seconds: s.seconds(g, 0)}
}

func (s *screener) seconds(g Grid, _ float64) float64 {
	const margin = 1.25 // for data that is less kind
	pass, piece, _, need := s.layOut(g)
	if !s.feeder.budget.Fits(need) {
		return math.Inf(1)
	}
	machine, search := s.feeder.machine, *s.code.Search
	elements, threads := float64(g.M)*float64(g.N)*g.computed(), float64(pass.Threads)
	search.Cols = piece.Cols
	searching := machine.Estimating(&search, elements, g.K)
	searching[cost.Multiply] *= 1 + 24/float64(piece.Rows)
	searching.Add(1, new(cost.Looking(&search, g.M, g.N, g.K)))
	searching.Add(1, new(s.effort.Cut(round.DivUp(g.M, piece.Rows), round.DivUp(g.N, piece.Cols))))
	if g.Triangle { // both directions are sifted
		searching[cost.Cache] *= 1.5
	}
	rounded := g.steps() * float64(g.Rows+g.Cols)
	w := cost.Rounding(&search, rounded, g.K)
	w.Add(1, &cost.Work{cost.Memory: rounded * float64(g.K*search.DType.Size()), cost.Wake: 8 * g.steps()})
	w.Add(margin*g.idling(pass.Threads, piece), &searching)
	seconds := machine.Seconds(w, machine.Full())
	if seconds/g.steps() > longestPiecework {
		return math.Inf(1)
	}
	// All threads search, while only a crew loads.
	w = cost.Work{cost.Multiply: seconds * threads}
	for _, in := range pass.Matches {
		w.Add(1, new(machine.Appending(in.Table)))
	}
	return s.feeder.seconds(&g, w) + machine.Start(4, need)
}
