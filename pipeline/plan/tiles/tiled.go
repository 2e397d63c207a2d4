package tiles

import (
	"iter"
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Tiled is the pass that computes every element of a product.
type Tiled struct {
	Feed
	// C has the CSlots rooms that tiles are summed in.
	C      Slots
	CSlots int
	// Epilogue takes a finished tile in its External register.
	Epilogue *program.Program
	// Sums, if not empty, is where the subtotals of a tile are added up in float64, in the
	// space of that register. On the host, each device has its own, Sums.Bytes apart.
	Sums Slots
	// State is the first of the states of the totals in each space. If there are several
	// devices, one follows on the host for each.
	State [program.Spaces]program.Span
	// Search is the room in which a GPU screens a tile, if it does.
	Search program.Span

	totals program.Totals
}

// Programs implements method.Method.
func (t *Tiled) Programs() iter.Seq2[*program.Program, float64] {
	return func(yield func(*program.Program, float64) bool) {
		if yield(t.Epilogue, 1) {
			t.Feed.Programs()(yield)
		}
	}
}

// landsSubtotals reports whether the host adds up what a GPU has multiplied.
func (t *Tiled) landsSubtotals() bool {
	return t.Epilogue.External.Space != t.Factors[Left].External.Space
}

// tiler is the judge of a Tiled.
type tiler struct {
	feeder   *feeder
	code     compile.Assembly
	effort   *cost.Effort
	heap     int
	strip    int
	fetching cost.Work
	// dtype is that of the factors, and order that of a tile.
	dtype matrix.DType
	order matrix.Order
	// summed is set if tiles go through Sums.
	summed bool
	// screens is set if the epilogue ends in a Rank.
	screens bool
	// cSlots has the numbers of slots for C that are worth trying.
	cSlots []int
	// leavesRoom is set if later passes, which may need more memory, will use the same tiles.
	leavesRoom bool
	weighting  weighting
}

// weighting is the products that the epilogue takes of a tile and other factors.
type weighting struct {
	// flops is their arithmetic, which takes that much of cost.Multiply.
	flops, multiply float64
	// factors is the bytes of the other factors, and sums those of the results.
	factors, sums float64
}

func newTiler(pass *compile.Pass, setting method.Setting, blank Feed) *tiler {
	t := &tiler{dtype: setting.FactorType(blank.Product.Term), order: pass.Order(matrix.ColMajor), cSlots: []int{2}}
	if blank.Banded {
		t.order = matrix.ColMajor // workers then share no column
	}
	left, right := blank.Product.Factors()
	blank.Factors = [2]*program.Program{pass.Factor(left, t.dtype), pass.Factor(right.T(), t.dtype)}
	// A device that only multiplies leaves it to the host to add up long sums, and to mirror a
	// triangle, for which the whole tile must be there.
	space, dtype := setting.Budget.Site.Space(), compute.SumType(t.dtype)
	inPlace, helped := space == program.Host, space == program.Device && !setting.Budget.Kernels()
	if t.summed = blank.K > compute.MaxSubtotal || blank.Triangle && helped; t.summed {
		if dtype = matrix.Float64; helped {
			space = program.Host
		}
	}
	t.code = pass.Epilogue(dtype, t.order, space)
	t.strip, t.fetching = setting.Budget.StripOf(t.code.Program), cost.Fetching(t.code.Totals)
	m := setting.Machine
	t.feeder, t.effort, t.heap = newFeeder(setting, blank, pass.Shelves(), t.code), m.Effort(t.code.Program), setting.Budget.Heap(t.code.Program)
	for _, in := range t.code.Program.Instructions {
		if w := &t.weighting; in.Opcode == program.Cross {
			flops := 2 * in.A().Elements() * float64(in.Dst.Rows)
			*w = weighting{w.flops + flops, w.multiply + m.Multiplying(flops, in.A().DType), w.factors + in.Sources[1].Bytes(), w.sums + 8*in.Dst.Elements()}
		}
	}

	// Where storing a tile takes the cores that multiply, a second slot hides only the
	// wait for the disk, and a larger tile may be worth more. Sums serve as a second slot.
	switch multiplying := m.Seconds(cost.Work{cost.Multiply: m.Multiplying(term.ProductFlops(blank.M, blank.N, blank.K, blank.square()), t.dtype)}, m.Full()); {
	case inPlace && t.summed:
		t.cSlots = []int{1}
	case inPlace && multiplying > 2 && m.Spill(t.effort.Stored) < multiplying/32:
		t.cSlots = []int{2, 1}
	}
	return t
}

func (t *tiler) depths() (least, most int) {
	if t.screens {
		return t.feeder.blank.K, compute.MaxSubtotal
	}
	return 1, compute.MaxSubtotal
}

// tiling is a Tiled that is being weighed.
type tiling struct {
	Tiled
	need    budget.Need
	seconds float64
}

func (t *tiler) seconds(g Grid, toBeat float64) float64 { return t.best(g, toBeat).seconds }

func (t *tiler) best(g Grid, toBeat float64) tiling {
	best := tiling{seconds: math.Inf(1)}
	for _, slots := range t.cSlots {
		// Workers' memory is left out at first, because it takes longer to work out.
		c := t.layOut(g, min(slots, g.Units()))
		if !t.fits(c.need) || t.estimate(&c) >= min(toBeat, best.seconds) {
			continue
		}
		worker := t.code.Program.Measure(t.strips(&c.Tiled))
		if c.landsSubtotals() { // subtotals are downloaded in the epilogue's strips
			piece := t.strips(&c.Tiled)
			worker[program.Host] = max(worker[program.Host], program.Shelf(piece.Rows*piece.Cols*c.C.DType.Size()))
		}
		t.feeder.placeWorkers(&c.Feed, &c.need.Arenas, worker)
		if c.seconds = t.estimate(&c); t.fits(c.need) && c.seconds < best.seconds {
			best = c
		}
	}
	return best
}

func (t *tiler) fits(n budget.Need) bool {
	if t.leavesRoom {
		n.Arenas = program.Shelves{2 * n.Arenas[program.Host], 2 * n.Arenas[program.Device]}
	}
	return t.feeder.budget.Fits(n)
}

func (t *tiler) propose(g Grid) *method.Proposal {
	c := t.best(g, math.Inf(1))
	t.feeder.settle(&c.Feed)
	t.code.Program.Place(t.strips(&c.Tiled))
	t.code.Program.Bands = t.bands(&c.Tiled)
	t.code.Totals.Place(g.Cols)
	return &method.Proposal{Method: &c.Tiled, Totals: t.code.Totals, State: c.State[program.Host], Need: c.need, Seconds: c.seconds}
}

// strips has whole columns if there are totals, so that no two workers add to the same one.
func (t *tiler) strips(c *Tiled) program.Piece {
	strip := t.feeder.shared(t.strip, c.Rows*c.Cols, leastStored)
	if c.Banded {
		strip = max(strip, c.Rows)
	}
	return program.Strips(c.C.Layout, strip)
}

// bands is how often the other factors of a weighting are made: in each band, by each finisher that gets a strip.
func (t *tiler) bands(c *Tiled) float64 {
	return float64(round.DivUp(c.N, c.Cols) * min(c.Finishers, round.DivUp(c.Cols, t.strips(c).Cols)))
}

// layOut places all but the workers' memory.
func (t *tiler) layOut(g Grid, cSlots int) tiling {
	site := t.feeder.budget.Site
	feed, all := t.feeder.layOut(g)
	c := tiling{Tiled: Tiled{Feed: feed, CSlots: cSlots, Epilogue: t.code.Program, totals: t.code.Totals}}
	c.C = takeSlots(&all[site.Space()], cSlots, program.Aligned(compute.SumType(t.dtype), g.Rows, g.Cols, t.order, site.Grain().LineAlign))
	heap := g.Devices * t.feeder.withTables(&feed, feed.Loaders*(t.feeder.heap+t.heap)+budget.ResultsHeap(t.code.Totals))
	if t.summed {
		l := matrix.Dense(matrix.Float64, g.Rows, g.Cols, t.order)
		if c.Epilogue.External.Space == program.Host {
			first := all[program.Host].TakeEach(g.Devices, l.Span())
			c.Sums = Slots{program.Room{Layout: l, Offset: first.Start}, first.Len}
		} else { // a checkpoint takes a copy
			c.Sums.Room, heap = all[program.Device].Room(program.Aligned(l.DType, l.Rows, l.Cols, l.Order, compute.TileAlign)), heap+l.Span()
		}
	}
	if t.screens {
		c.Search = all[program.Device].Take(kernels.SearchBytes(g.Rows, g.Cols, g.K))
	}
	state, states := t.code.Totals.Measure(g.Cols), 1
	if g.Devices > 1 {
		states += g.Devices
	}
	c.State = [...]program.Span{all[program.Host].TakeEach(states, state[program.Host]), all[program.Device].Take(state[program.Device])}
	c.need = budget.Need{Arenas: all, Heap: heap, Streams: site.Copiers(feed.Finishers + feed.Loaders), Team: true}
	if t.weighting.flops > 0 {
		c.need.Streams = max(c.need.Streams, feed.Finishers)
	}
	return c
}

func (t *tiler) estimate(c *tiling) float64 {
	m, site, g := t.feeder.machine, t.feeder.budget.Site, &c.Grid
	// Each step packs its factors and goes over its tile.
	grain := site.Grain()
	// Threads divide a tile both ways, and all wait for each other twice in each block of summands.
	threads := site.Multipliers(float64(c.Threads))
	edge := grain.Edge * min(threads, math.Sqrt(2*threads))
	slowing := 1 + edge/float64(g.Rows) + edge/float64(g.Cols) + grain.Thin/min(float64(g.Depth), grain.Deepest)
	w := cost.Work{cost.Multiply: slowing * m.Multiplying(g.Flops(), t.dtype), cost.Wake: 2 * g.steps()}
	w[cost.Wake] += g.steps() * float64(round.DivUp(g.Depth, grain.Block)) * math.Log2(max(1, threads/2)) / 4
	if t.screens {
		w = t.searching(g, slowing)
	}
	if m.Seconds(w, m.Full())/g.steps() > cost.LongestStep && g.Depth > 64 || (t.weighting.flops > 0 || t.leavesRoom) && g.Rows > compute.MaxSubtotal {
		return math.Inf(1)
	}

	down, across, _ := g.counts()
	storing, tile := t.effort.Cut(down, across), c.Epilogue.External
	w.Add(g.share(), &storing)
	moving := cost.Memory
	if tile.Space == program.Device {
		moving = cost.Kernel
		pieces := t.effort.Pieces(max(float64(down*across), tile.Elements()/float64(t.strip)))
		w.Add(1, &pieces)
		w.Add(1, &t.fetching)
		w.Add(1, &cost.Work{cost.Memory: storing[cost.Link] / 2, cost.Launch: g.steps(), cost.Trip: float64(g.Units())})
	} else if c.landsSubtotals() {
		w[cost.Link] += float64(g.subtotals()) * tile.Elements() * float64(c.C.DType.Size())
	}
	if w[moving] += tile.Bytes() / 2; t.summed {
		w[moving] += 2 * float64(g.subtotals()) * tile.Bytes()
	}
	if t.weighting.flops > 0 && tile.Space == program.Device {
		strips := float64(round.DivUp(g.N, t.strips(&c.Tiled).Cols))
		w.Add(1, &cost.Work{
			cost.Multiply: t.weighting.multiply * (1 + grain.Edge*strips/float64(g.N)), cost.Kernel: t.weighting.factors*strips + 2*t.weighting.sums*float64(down),
			cost.Copy: t.weighting.factors * t.bands(&c.Tiled), cost.Link: t.weighting.factors * t.bands(&c.Tiled),
		})
	} else if t.weighting.flops > 0 {
		// Each strip goes over the other factors, and adds to the sums.
		strips := float64(round.DivUp(g.N, t.strips(&c.Tiled).Cols))
		w.Add(1, &cost.Work{
			cost.Multiply: t.weighting.multiply * (1 + grain.Edge*strips/float64(g.N)), cost.Copy: t.weighting.factors * t.bands(&c.Tiled),
			cost.Cache: t.weighting.factors * strips, cost.Memory: 2 * t.weighting.sums * float64(down),
		})
	}

	// What is written last reaches the disk after all else is done.
	late := m.Spill(t.effort.Stored) / 2
	switch {
	case c.CSlots == 1 && !t.summed: // and each tile waits for the one before
		late *= 2
	case t.order == matrix.ColMajor:
		late /= float64(across)
	case across == 1:
		late /= float64(down)
	}
	return t.feeder.seconds(g, w) + late + m.Start(4, c.need)
}
