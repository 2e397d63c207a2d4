package tiles

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Screened is the pass for a product of which only the top of each column is wanted. It
// estimates the elements in bytes, and computes those that may rank. Each step covers all
// of K, and each finisher searches SearchCols columns of it at a time.
type Screened struct {
	Feed
	// Rounded has the offset of the room for each side's screen.Factor.
	Rounded [2]int
	// Work is the first finisher's room.
	Work       program.Span
	SearchCols int
}

// Outline implements method.Method.
func (s *Screened) Outline() method.Outline {
	o := s.Feed.Outline()
	o.Screened = true
	return o
}

const (
	// A search's estimates stay in a core's cache. Multiples of 48 suit every kernel.
	leastSearchCols, mostSearchCols = 96, 384
	searchesPerThread               = 4
	// longestSearch is short because a step is finished even after a signal.
	longestSearch = 0.1
)

// screener is the judge of a Screened.
type screener struct {
	feeder *feeder
	totals program.Totals
	dtype  matrix.DType
}

// newScreener is nil unless the product only feeds one ranking, and the host can estimate it in bytes.
func newScreener(pass *compile.Pass, setting method.Setting, blank Feed, totals program.Totals) *screener {
	d, dtype := pass.Draft, setting.FactorType(blank.Product.Term)
	other := func(m draft.Member) bool {
		return m.Role != draft.Delivering && (m.Role != draft.FoldingDown || m.Panels[0] != blank.Product)
	}
	if setting.Budget.Site.Space() != program.Host || !setting.Machine.Multiplies(matrix.Int8) || !dtype.IsFloat() || blank.K > compute.MaxSubtotal ||
		len(totals) != 1 || totals[0].Ranks() == 0 || slices.ContainsFunc(d.Members[1:], other) || d.LaterUsers(d.Seed(), 1) > 0 {
		return nil
	}
	left, right := blank.Product.Factors()
	blank.Factors = [2]*program.Program{pass.RowMajorFactor(left, dtype.Float()), pass.RowMajorFactor(right.T(), dtype.Float())}
	blank.Finishers = blank.Threads
	return &screener{newFeeder(setting, blank, pass.Shelves()), totals, dtype.Float()}
}

func (s *screener) depths() (least, most int) { return s.feeder.blank.K, compute.MaxSubtotal }

func (s *screener) layOut(g Grid) (pass Screened, state program.Span, need budget.Need) {
	pass.Feed, need.Arenas = s.feeder.layOut(g)
	host := &need.Arenas[program.Host]
	pass.SearchCols = min(max(round.Up(round.DivUp(g.Cols, searchesPerThread*pass.Threads), 48), leastSearchCols), mostSearchCols, g.Cols)
	state = host.Take(s.totals.Measure(g.Cols)[program.Host])
	pass.Rounded = [2]int{host.Take(screen.FactorBytes(g.Rows, g.K)).Start, host.Take(screen.FactorBytes(g.Cols, g.K)).Start}
	pass.Work = host.TakeEach(pass.Threads, screen.WorkBytes(pass.SearchCols, s.dtype))
	s.feeder.placeWorkers(&pass.Feed, &need.Arenas, program.Shelves{})
	need.Streams, need.Heap = pass.Threads, pass.Loaders*s.feeder.heap+budget.ResultsHeap(s.totals)
	return pass, state, need
}

func (s *screener) propose(g Grid) *method.Proposal {
	pass, state, need := s.layOut(g)
	s.feeder.settle(&pass.Feed)
	s.totals.Place(g.Cols)
	return &method.Proposal{Method: &pass, Totals: s.totals, State: state, Need: need, Seconds: s.seconds(g, 0)}
}

// seconds takes the scores to be spread as those of random rows are.
func (s *screener) seconds(g Grid, _ float64) float64 {
	const (
		margin       = 1.25 // for data that is less kind
		looksPerRank = 3    // elements computed for each that enters a column's top
	)
	pass, _, need := s.layOut(g)
	if !s.feeder.budget.Fits(need) {
		return math.Inf(1)
	}
	machine, m, n, k := s.feeder.machine, float64(g.M), float64(g.N), float64(g.K)
	rowBytes, top := k*float64(s.dtype.Size()), float64(s.totals[0].Ranks())
	// Of m values in random order, about top·(1 + ln(m/top)) are among the best so far when they come.
	looks := n * min(m, looksPerRank*top*(1+math.Log(m/top)))
	slowing := 1 + 32/float64(pass.SearchCols) + 32/k + 24/min(float64(g.Rows), screen.GroupRows)
	searching := cost.Work{cost.Multiply: slowing * machine.Multiplying(g.Flops(), matrix.Int8), cost.Cache: 2*m*n + looks*rowBytes, cost.Look: looks}

	// The last round of a step's searches leaves threads idle. Rounding goes over each piece twice.
	searches := round.DivUp(g.Cols, pass.SearchCols)
	idling := (float64(round.DivUp(searches, pass.Threads)) + 0.5) * float64(pass.Threads) / float64(searches)
	w := cost.Work{cost.Memory: 2 * (s.feeder.loads(&g)[Left]*m + n) * rowBytes, cost.Wake: 8 * g.steps()}
	w.Add(margin*idling, &searching)
	seconds := machine.Seconds(w, machine.Full())
	if seconds/g.steps() > longestSearch {
		return math.Inf(1)
	}
	// All threads search, while only a crew loads.
	return s.feeder.seconds(&g, cost.Work{cost.Multiply: seconds * float64(pass.Threads)}) + machine.Start(4, need)
}
