package tiles

import (
	"iter"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Feed is the part of a pass that brings the factors to the device, piece by piece.
type Feed struct {
	Grid
	// Factors make the pieces, in their External registers, and Rooms takes them.
	Factors [2]*program.Program
	Rooms   [2]Slots
	// Threads multiply. Finishers workers deal with the products, and then Loaders more
	// load, for each device. Worker is the first one's memory in each space.
	Threads, Finishers, Loaders int
	Worker                      [program.Spaces]program.Span

	Product term.Ref
	// Matches has the instruction of each table that the finishers collect, and Spools their carried columns.
	Matches []*program.Instruction
	Spools  []program.Spool
}

// Slots is rooms of one size, Bytes apart.
type Slots struct {
	program.Room
	Bytes int
}

func takeSlots(shelf *program.Shelf, count int, l matrix.Layout) Slots {
	// Lines a power of two apart would share a few cache sets, and the kernels
	// want each to start a cache line. Short lines are better read without gaps.
	if size := l.DType.Size(); l.Stride*size >= 4096 {
		l.Stride = (round.DivUp(l.Stride*size, 64) | 1) * 64 / size
	}
	first := shelf.TakeEach(count, l.Span())
	return Slots{Room: program.Room{Layout: l, Offset: first.Start}, Bytes: first.Len}
}

// Programs implements method.Method.
func (f *Feed) Programs() iter.Seq2[*program.Program, float64] {
	return func(yield func(*program.Program, float64) bool) {
		times := f.countLoads()
		_ = yield(f.Factors[Left], times[Left]) && yield(f.Factors[Right], times[Right])
	}
}

// Outline implements method.Method.
func (f *Feed) Outline() method.Outline {
	o := method.Outline{Kind: "tiles", Tile: []int{f.Rows, f.Cols, f.Depth}, Threads: f.Threads, Triangle: f.square()}
	if f.Product.Flip {
		o.Tile[0], o.Tile[1] = f.Cols, f.Rows
	}
	left, right := f.Product.Factors()
	down, across, steps := f.counts()
	if f.tiles() > 1 && (f.Slots[Left] >= down*steps || f.Slots[Left] == 0) {
		o.Residents = append(o.Residents, left)
	}
	if f.tiles() > 1 && across == 1 && f.Slots[Right] >= steps {
		o.Residents = append(o.Residents, right)
	}
	return o
}

// feeder has what is the same for every Feed of a product.
type feeder struct {
	budget  *budget.Budget
	machine cost.Machine
	// blank has no tile sizes and no memory yet.
	blank   Feed
	efforts [2]*cost.Effort
	strip   [2]int
	heap    int
	// below is the memory that values take.
	below    program.Shelves
	spooling method.Spooling
}

// newFeeder is for a pass that writes the tables of that epilogue.
func newFeeder(setting method.Setting, blank Feed, below program.Shelves, epilogue compile.Assembly) *feeder {
	f := &feeder{budget: setting.Budget, machine: setting.Machine, blank: blank, below: below}
	f.spooling = setting.PlaceSpools(epilogue.Tables, &f.below[program.Host])
	f.blank.Matches, f.blank.Spools = epilogue.Program.Appends(), f.spooling.Spools
	for side, p := range blank.Factors {
		f.efforts[side], f.strip[side], f.heap = f.machine.Effort(p), f.budget.StripOf(p), f.heap+f.budget.Heap(p)
	}
	return f
}

// layOut places the factors' slots, and returns the memory taken so far.
func (f *feeder) layOut(g Grid) (Feed, program.Shelves) {
	feed, all, site := f.blank, f.below, f.budget.Site
	feed.Grid = g
	for side, rows := range [...]int{g.Rows, g.Cols} {
		made := feed.Factors[side].External
		feed.Rooms[side] = takeSlots(&all[site.Space()], g.Slots[side], program.Aligned(made.DType, rows, g.Depth, made.Order, site.Grain().LineAlign))
	}
	return feed, all
}

// withTables is the heap of a pass that takes that much besides its tables. Their spools are filled first.
func (f *feeder) withTables(feed *Feed, bytes int) int {
	for _, in := range feed.Matches {
		bytes += feed.Finishers*in.Table.Heap(in.Table.Window) + in.Total.Form.(program.Band).Heap(feed.Cols)
	}
	return max(bytes, feed.Finishers*f.spooling.Heap)
}

func (f *feeder) strips(feed *Feed, side int) program.Piece {
	room := feed.Rooms[side].Layout
	return program.Strips(room, f.shared(f.strip[side], room.Rows*room.Cols, leastLoaded))
}

// A strip is not made shorter than these, in elements, for the sake of more workers.
const leastLoaded, leastStored = 16 << 10, 48 << 10

// shared shortens a strip so that each of a large crew gets some of that many elements.
func (f *feeder) shared(strip, elements, least int) int {
	if !f.budget.Throngs() {
		return strip
	}
	return min(strip, max(least, round.DivUp(elements, f.budget.Crew)))
}

// working is how many threads have a strip when a crew goes over that many elements.
func (f *feeder) working(elements, least int) float64 {
	crew := min(f.budget.Threads, f.budget.Crew+f.budget.Site.Copiers(f.budget.Crew))
	if f.budget.Throngs() {
		crew = min(crew, round.DivUp(elements, least))
	}
	return float64(crew)
}

// placeWorkers gives each what the factors' programs need, and at least that much.
func (f *feeder) placeWorkers(feed *Feed, all *program.Shelves, least program.Shelves) {
	for side, p := range feed.Factors {
		least = least.Union(p.Measure(f.strips(feed, side)))
	}
	for space, copies := range [...]int{program.Host: feed.Devices, program.Device: 1} {
		feed.Worker[space] = all[space].TakeEach(copies*(feed.Finishers+feed.Loaders), int(least[space]))
	}
}

// settle fits the factors' programs to the feed that was chosen.
func (f *feeder) settle(feed *Feed) {
	for side, p := range feed.Factors {
		p.Place(f.strips(feed, side))
	}
}

// loads is how many times each factor is loaded by all the shares and devices together.
func (f *feeder) loads(g *Grid) [2]float64 {
	times, shares := g.loads(), float64(f.machine.Shares*g.Devices)
	if down, across, _ := g.counts(); shares > 1 {
		// What stays in the slots is still loaded by every share that needs it.
		return [2]float64{max(times[Left], min(shares, float64(across))), max(times[Right], min(float64(down), shares/float64(across)))}
	}
	return times
}

// seconds is the time of a pass that does that work besides loading, apart from its start and end.
func (f *feeder) seconds(g *Grid, w cost.Work) float64 {
	down, across, steps := g.counts()
	for side, times := range f.loads(g) {
		loading := f.efforts[side].Cut([...]int{down, across}[side], steps)
		if made := f.blank.Factors[side].External; made.Space == program.Host {
			loading[cost.Memory] += made.Bytes() / 2
		} else {
			pieces := f.efforts[side].Pieces(max(float64([...]int{down, across}[side]*steps), made.Elements()/float64(f.strip[side])))
			loading.Add(1, &pieces)
			loading[cost.Memory] += loading[cost.Link] / 2
		}
		w.Add(times, &loading)
	}
	w.Add(1, &f.spooling.Work)
	w[cost.Chunk] += float64(across * len(f.blank.Matches))
	pace := f.machine.Full()
	pace.Threads, pace.Turns = f.working((g.Rows+g.Cols)*g.Depth, leastLoaded), 1/(1.0/16+1/g.steps())
	// The last round may leave shares or devices idle.
	parts := g.parts()
	each := round.DivUp(parts, f.machine.Shares)
	pace.GPUs = float64(each) / float64(round.DivUp(each, g.Devices))
	return f.machine.Seconds(w, pace) * float64(round.Up(parts, f.machine.Shares)) / float64(parts)
}
