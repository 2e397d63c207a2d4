package tiles

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

const (
	longestTile = 1 << 16
	mostSlots   = 1024
)

// Propose chooses the tiles of the draft's seed, and whether to screen it. It is nil if nothing fits.
func Propose(pass *compile.Pass, setting method.Setting) *method.Proposal {
	d, b := pass.Draft, setting.Budget
	product := d.Seed().Ref
	// Every pass that computes the same product must do so in the same tiles. The last bits
	// would otherwise differ, and S >= max(S) could be false everywhere.
	first, repeated := setting.Earlier[product.Term].(*Tiled)
	g := Grid{M: product.Rows(), N: product.Cols(), K: product.Term.A().Cols(), Devices: b.Devices}
	g.Downward = slices.ContainsFunc(d.Members, func(m draft.Member) bool { return m.Role == draft.Collecting })
	if g.M == g.N && !repeated && d.LaterUsers(d.Seed(), 1) == 0 {
		g.Half = wantedHalf(d.Members[1:])
	}
	g.Banded = repeated || d.Repeats || g.Downward || slices.ContainsFunc(d.Members, draft.Member.Total)
	// Totals need every tile of a band, which a triangle does not have. Yet what is
	// kept of a symmetric product must come from one, or it would not be symmetric to the bit.
	keeps := slices.ContainsFunc(d.Members, func(m draft.Member) bool { return m.Role == draft.Writing || m.InPanels() && d.Outlasts(m) })
	if g.Triangle = product.Term.Gram() && !g.Banded; product.Term.Gram() && g.Banded && keeps && !repeated {
		return nil
	}
	blank := Feed{Grid: g, Threads: b.Threads, Finishers: b.Crew, Loaders: b.Crew, Product: product}
	whole := newTiler(pass, setting, blank)
	var best finding
	if repeated {
		if g.Rows, g.Cols, g.Depth = first.Rows, first.Cols, first.Depth; first.Product != product {
			g.Rows, g.Cols = g.Cols, g.Rows
		}
		best = finding{judge: whole, seconds: math.Inf(1)}
		best.try(g)
	} else {
		whole.leavesRoom = d.Repeats
		best = bestOfAll(pass, whole, setting, g)
	}
	if math.IsInf(best.seconds, 1) {
		return nil
	}
	proposal := best.judge.propose(best.grid)
	proposal.Flops, proposal.Scratch = best.grid.Flops()+whole.weighting.flops, whole.feeder.spooling.Spilt
	return proposal
}

// wantedHalf is the triangle that has all the matches, if the members want nothing else.
func wantedHalf(members []draft.Member) compute.Triangle {
	low, high := term.Everywhere.High, term.Everywhere.Low
	for _, m := range members {
		if m.Role != draft.Collecting {
			return compute.Full
		}
		reach := m.Panels[len(m.Panels)-1].Reach()
		low, high = min(low, reach.Low), max(high, reach.High)
	}
	switch {
	case len(members) == 0:
	case high <= 0:
		return compute.Lower
	case low >= 0:
		return compute.Upper
	}
	return compute.Full
}

func bestOfAll(pass *compile.Pass, whole *tiler, setting method.Setting, g Grid) finding {
	side := setting.Budget.Site.Grain().Side
	best, least := finding{judge: whole, seconds: math.Inf(1)}, g
	// If a crew's readers leave no room for the least of tiles, the search would go through them all in vain.
	if least.Rows, least.Cols, least.Depth = 1, 1, 1; whole.fits(whole.layOut(least, 1).need) {
		if best = search(whole, g, side, side); math.IsInf(best.seconds, 1) {
			best = search(whole, g, side, 1)
		}
	}
	if screening := whole.screening(pass.Draft); screening != nil {
		if screened := search(screening, g, side, side); screened.seconds < best.seconds {
			return screened
		}
	}
	weigh := func(j judge) {
		if other := search(j, g, side, side); other.seconds < best.seconds {
			best = other
		}
	}
	g.Triangle = false
	if screener := newScreener(pass, whole, setting, false); screener != nil {
		weigh(screener)
	}
	// One triangle adds to the totals of all bands, so processes cannot share it.
	if g.Triangle = true; !g.Banded || !whole.feeder.blank.Product.Term.Gram() || setting.Machine.Shares > 1 {
		return best
	}
	if screener := newScreener(pass, whole, setting, true); screener != nil {
		weigh(screener)
	}
	if reducer := newReducer(pass.Draft, whole); reducer != nil {
		weigh(reducer)
	}
	return best
}

// judge weighs the grids of one kind of pass.
type judge interface {
	// depths is the least and the most depth of a step.
	depths() (least, most int)
	// seconds is infinite for a grid that does not fit. It need not be exact at or above toBeat.
	seconds(g Grid, toBeat float64) float64
	propose(g Grid) *method.Proposal
}

type finding struct {
	judge   judge
	grid    Grid
	seconds float64
}

// try weighs a grid with each number of slots, and reports whether it is the best so far.
func (f *finding) try(g Grid) (better bool) {
	for g.Slots = range g.slotCounts {
		if seconds := f.judge.seconds(g, f.seconds); seconds < f.seconds {
			f.grid, f.seconds, better = g, seconds, true
		}
	}
	return better
}

// search finds a quick grid with no side under shortest, in multiples of side where it can.
// It looks over every few sizes, and then descends from the best of those.
func search(j judge, g Grid, side, shortest int) finding {
	shallowest, deepest := j.depths()
	sizes := [3][]int{evenCuts(g.M, side, shortest, longestTile), evenCuts(g.N, side, shortest, longestTile), evenCuts(g.K, side, max(shortest, shallowest), deepest)}
	if g.square() {
		sizes[1] = sizes[1][:1] // tiles are square
	}
	best, bestAt := finding{judge: j, seconds: math.Inf(1)}, [3]int{}
	try := func(at [3]int) {
		if g.Rows, g.Cols, g.Depth = sizes[0][at[0]], sizes[1][at[1]], sizes[2][at[2]]; g.square() {
			g.Cols = g.Rows
		}
		if best.try(g) {
			bestAt = at
		}
	}
	const coarse = 4
	for i := 0; i < len(sizes[0])+coarse-1; i += coarse {
		for j := 0; j < len(sizes[1])+coarse-1; j += coarse {
			for k := 0; k < len(sizes[2])+coarse-1; k += coarse {
				try([3]int{min(i, len(sizes[0])-1), min(j, len(sizes[1])-1), min(k, len(sizes[2])-1)})
			}
		}
	}
	for from := [3]int{-1}; from != bestAt; {
		from = bestAt
		for move := range 27 {
			at := [3]int{from[0] + move%3 - 1, from[1] + move/3%3 - 1, from[2] + move/9 - 1}
			if min(at[0], at[1], at[2]) >= 0 && at[0] < len(sizes[0]) && at[1] < len(sizes[1]) && at[2] < len(sizes[2]) {
				try(at)
			}
		}
	}
	return best
}

// evenCuts lists sizes that cut length into nearly equal pieces, largest first.
func evenCuts(length, side, shortest, longest int) (sizes []int) {
	for pieces := round.DivUp(length, longest); ; pieces += max(1, pieces/3) {
		size := round.DivUp(length, pieces)
		for _, granule := range [...]int{side, 64, compute.TileAlign} {
			if size > granule {
				size = min(length, longest, round.Up(size, granule))
				break
			}
		}
		if len(sizes) == 0 || size < sizes[len(sizes)-1] {
			sizes = append(sizes, size)
		}
		if size <= shortest {
			return sizes
		}
	}
}

// slotCounts yields the numbers of slots that are worth having. Two let a piece load while
// another is in use. More pay only if a piece is still there when it is next wanted: with
// room for a whole band of Right, for all of Left, or for both.
func (g Grid) slotCounts(yield func([2]int) bool) {
	down, across, steps := g.counts()
	for choice := range 4 {
		slots, band, left := [2]int{min(2, down*steps), min(2, across*steps)}, choice&1 != 0, choice&2 != 0
		if band && (down == 1 || steps <= 2) || left && (across == 1 || down*steps <= 2 || band && g.Triangle) {
			continue
		}
		if band {
			slots[Right] = steps
		}
		if left {
			slots[Left] = down * steps
		}
		if g.Triangle && (left || down == 1) {
			slots = [2]int{Right: slots[Left]}
		}
		if max(slots[Left], slots[Right]) <= mostSlots && !yield(slots) {
			return
		}
	}
}
