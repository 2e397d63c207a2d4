package plan

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
)

// Screening is what a Tiled has in place of slots of C and an epilogue, when all that
// is wanted of the product is the top of each column. Each step has all the terms, and
// Threads workers search Cols columns of it at a time.
type Screening struct {
	// Left and Right are the offsets of the rooms for each piece's screen.Factor.
	Left, Right int
	// Work is the first worker's room.
	Work Span
	Cols int
}

const (
	// A search's estimates stay in a core's cache. Multiples of 48 suit every kernel.
	leastSearchCols, mostSearchCols = 96, 384
	// longestSearch is short because a step is finished even after a signal.
	longestSearch = 0.1
)

// screenable reports whether a tiled product only feeds one selection, and could be
// estimated in bytes.
func (d *draft) screenable(totals Totals) bool {
	product := d.seed().ref
	other := func(m member) bool { return m.role != delivering && (m.role != foldingDown || m.panels[0] != product) }
	return d.Device.Shared && d.Device.Rates[matrix.Int8] > 0 && d.operandType(product.Term).IsFloat() &&
		product.Term.A().Cols() <= compute.MaxRun && len(totals) == 1 && totals[0].Ranks() > 0 &&
		!slices.ContainsFunc(d.members[1:], other) && !d.outlasts(d.seed())
}

// screened is the same product, set up for screening.
func (s tiler) screened() *tiler {
	t := *s.Tiled
	a, b := s.seed().ref.Factors()
	t.Left, t.Right = s.rowMajorOperand(a, t.C.DType), s.rowMajorOperand(b.T(), t.C.DType)
	t.Screening, t.Storers = new(Screening), t.Threads
	s.Tiled, s.left, s.right = &t, s.effort(t.Left.Program), s.effort(t.Right.Program)
	return &s
}

// placeScreening returns the workers' need apart from the arena.
func (s *tiler) placeScreening(host *shelf) need {
	const searchesPerThread = 4
	c := s.Screening
	c.Cols = min(max(round.Up(round.DivUp(s.C.Cols, searchesPerThread*s.threads), 48), leastSearchCols), mostSearchCols, s.C.Cols)
	c.Left, c.Right = host.take(screen.FactorBytes(s.C.Rows, s.K)), host.take(screen.FactorBytes(s.C.Cols, s.K))
	c.Work.Len = round.Up(screen.WorkBytes(c.Cols, s.C.DType), deviceAlign)
	c.Work.Start = host.take(s.threads * c.Work.Len)
	return need{streams: s.threads}
}

// screeningSeconds is the time of the searches. It takes the scores to be spread as
// those of random rows are, and leaves a margin for data that is less kind.
func (s *tiler) screeningSeconds(leftLoads float64) float64 {
	const (
		margin         = 1.25
		looksPerRank   = 3     // elements computed for each that ranks for a while
		lookSeconds    = 80e-9 // finding and ranking one
		roundingFactor = 2     // passes over a piece
	)
	m, n, k, top := float64(s.M), float64(s.N), float64(s.K), float64(s.totals[0].Ranks())
	cols, size := float64(s.Screening.Cols), float64(s.C.DType.Size())
	work := s.flops() / s.Device.Rates[matrix.Int8] * (1 + 32/cols + 32/k + 24/min(float64(s.C.Rows), screen.GroupRows))
	work += m * n * 2 / cacheRate
	work += n * min(m, looksPerRank*top*(1+math.Log(m/top))) * (lookSeconds + k*size/cacheRate)
	searches := round.DivUp(s.C.Cols, s.Screening.Cols)
	// The last round of searches leaves threads idle.
	work *= (float64(round.DivUp(searches, s.threads)) + 0.5) / float64(searches)
	rounding := roundingFactor * (leftLoads*m + n) * k * size / memoryRate / float64(s.threads)
	return margin*work + rounding + float64(s.tiles())*8*wakeSeconds
}
