package tiles

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
)

// A GPU screens a float32 product that is only ranked, if it multiplies float16 faster. The pass is
// a Tiled whose steps have all of K, and whose epilogue is given the factors and ends in a Rank.

// screening is the judge of such a pass, or nil.
func (t *tiler) screening(d *draft.Draft) *tiler {
	rates := t.feeder.budget.Limits.Device.Rates
	// The elements that it computes need not have the bits that another pass would give them.
	if t.dtype != matrix.Float32 || rates[matrix.Float16] <= rates[matrix.Float32] || !t.feeder.budget.Kernels() || d.LaterUsers(d.Seed(), 1) > 0 {
		return nil
	}
	s, feeder := *t, *t.feeder
	if s.code.Program = t.code.Program.Ranking(feeder.blank.K); s.code.Program == nil {
		return nil
	}
	feeder.blank.Finishers = 1
	s.feeder, s.effort, s.screens, s.cSlots, s.strip = &feeder, feeder.machine.Effort(s.code.Program), true, []int{1}, math.MaxInt
	return &s
}

// searching is the work of screening, for scores that are spread as those of random rows are.
func (t *tiler) searching(g *Grid, slowing float64) cost.Work {
	const looksPerRank, unscreenedRows = 3, 2048
	machine, m, n, k := t.feeder.machine, float64(g.M), float64(g.N), float64(g.K)
	down, across, _ := g.counts()
	top := float64(t.code.Totals[0].Ranks())
	looks := n * min(m, looksPerRank*top*(1+math.Log(m/top)))
	// The first rows of a band are all computed, and by a slower kernel.
	head := 2 * machine.Multiplying(g.Flops(), matrix.Float32) * min(1, max(unscreenedRows, 64*top)/m)
	return cost.Work{
		cost.Multiply: slowing*machine.Multiplying(g.Flops(), matrix.Float16) + head,
		cost.Kernel:   4*m*n + 8*k*(looks+m*float64(across)+n*float64(down)),
		cost.Launch:   8 * g.steps(),
	}
}

// Screens reports whether the pass is of that kind.
func (t *Tiled) Screens() bool { return t.Search.Len > 0 }

// Outline implements method.Method.
func (t *Tiled) Outline() method.Outline {
	o := t.Feed.Outline()
	o.Screened = t.Screens()
	return o
}
