package plan

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

const (
	longestTile = 1 << 16
	mostSlots   = 1024
)

// holding is how much of the operands stays in their slots.
type holding uint8

const (
	holdNothing holding = iota
	holdBand            // Right's pieces for the current band
	holdLeft            // all of Left
	holdBoth
)

// tileShape is one way to cut a product.
type tileShape struct {
	rows, cols, depth int
	holding           holding
	// lone is set for a single slot of C, which the next tile then waits for.
	lone bool
}

// tiler chooses the tiles of a product.
type tiler struct {
	*draft
	*Tiled
	totals           Totals
	base             int
	left, right, out effort
	deviceRate       float64
	// lateWrites is set if no part of an output is complete before the last band.
	lateWrites bool
}

func (d *draft) buildTiled(pass *Pass, k *keeper) bool {
	product := d.seed().ref
	a, b := product.Factors()
	dtype := d.operandType(product.Term)
	t := &Tiled{M: a.Rows(), N: b.Cols(), K: a.Cols(), Threads: d.threads, Storers: d.crew, Crew: d.crew}
	t.Left, t.Right = d.operand(a, dtype), d.operand(b.T(), dtype)

	folds := slices.ContainsFunc(d.members, func(m member) bool { return m.role == foldingDown })
	// Folds need every tile of a band, which a triangle does not have. Yet what is
	// kept of a symmetric product must come from one.
	if t.Triangle = product.Term.Gram() && !folds; product.Term.Gram() && folds && d.keepsPanels() {
		return false
	}
	order := d.order(matrix.ColMajor)
	if folds {
		order = matrix.ColMajor // workers then share no column
	}
	t.C.Layout = matrix.Layout{DType: compute.SumType(dtype), Order: order}
	assembly := d.newAssembly(k, t.N, order, order)
	tile := assembly.register(t.C.DType, t.M, t.N, order)
	if t.K > compute.MaxRun || t.Triangle && !d.Device.Shared {
		t.Sums.DType, tile.DType = matrix.Float64, matrix.Float64
	}
	tile.Borrowed = d.Device.Shared || t.Sums.DType != 0
	assembly.program.External = tile
	assembly.define(product, tile)
	assembly.compile()
	t.Epilogue = assembly.program

	s := &tiler{
		draft: d, Tiled: t, totals: assembly.totals, base: k.top(), deviceRate: d.rate(dtype), lateWrites: order == matrix.RowMajor,
		left: d.effort(t.Left.Program), right: d.effort(t.Right.Program), out: d.effort(t.Epilogue),
	}
	best, seconds := s.search(s.granule())
	if math.IsInf(seconds, 1) {
		best, seconds = s.search(1)
	}
	if d.screenable(s.totals) {
		screened := s.screened()
		if shape, less := screened.search(s.granule()); less < seconds {
			s, best, seconds = screened, shape, less
		}
	}
	if math.IsInf(seconds, 1) {
		return false
	}
	pass.need, _ = s.layOut(best)
	pass.Tiled, pass.Totals, pass.Base, pass.Seconds = s.Tiled, s.totals, s.base, seconds
	return true
}

// keepsPanels reports whether anything that comes in panels is written or stored.
func (d *draft) keepsPanels() bool {
	return slices.ContainsFunc(d.members, func(m member) bool { return m.role == writing || m.inPanels() && d.outlasts(m) })
}

// search finds a quick shape that fits and has no side under shortest. It looks
// over a coarse grid of sizes, and then descends from the best of them.
func (s *tiler) search(shortest int) (best tileShape, least float64) {
	sizes := [3][]int{s.evenCuts(s.M, shortest, longestTile), s.evenCuts(s.N, shortest, longestTile), s.evenCuts(s.K, shortest, compute.MaxRun)}
	if s.Triangle {
		sizes[1] = sizes[1][:1]
	}
	if s.Screening != nil {
		sizes[2] = sizes[2][:1]
	}
	least = math.Inf(1)
	var bestAt [3]int
	// On the processor, storing a tile takes the same cores as multiplying, so a
	// second slot hides only the wait for the disk. With sums, those are the second slot.
	lone := []bool{false}
	if s.Device.Shared && s.Sums.DType != 0 {
		lone[0] = true
	} else if s.Device.Shared && s.flops()/s.deviceRate > 2 && s.out.stored/writeRate < s.flops()/s.deviceRate/32 {
		lone = append(lone, true)
	}
	try := func(at [3]int) {
		shape := tileShape{rows: sizes[0][at[0]], cols: sizes[1][at[1]], depth: sizes[2][at[2]]}
		if s.Triangle {
			shape.cols = shape.rows
		}
		for shape.holding = range holdBoth + 1 {
			for _, shape.lone = range lone {
				if seconds := s.secondsIfBelow(shape, least); seconds < least {
					best, bestAt, least = shape, at, seconds
				}
			}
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
	return best, least
}

// secondsIfBelow is infinite for a shape that does not fit or does not beat least.
func (s *tiler) secondsIfBelow(shape tileShape, least float64) float64 {
	if !s.cut(shape) {
		return math.Inf(1)
	}
	// Workers' memory is left out at first, because it takes longer to work out.
	if n := s.placeTiles(); !s.holds(n) || s.seconds(n) >= least {
		return math.Inf(1)
	}
	if n, fits := s.layOut(shape); fits {
		return s.seconds(n)
	}
	return math.Inf(1)
}

// granule is the side of the blocks that the device works in.
func (s *tiler) granule() int {
	if s.Device.Shared {
		return 64
	}
	return 256
}

// evenCuts lists sizes that cut length into nearly equal pieces, largest first.
func (s *tiler) evenCuts(length, shortest, longest int) (sizes []int) {
	for pieces := round.DivUp(length, longest); ; {
		size := round.DivUp(length, pieces)
		for _, granule := range [...]int{s.granule(), 64, compute.TileAlign} {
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
		pieces += max(1, pieces/3)
	}
}

// cut sets the sizes of tiles and the numbers of slots. It is false for a
// holding that makes no difference or takes too many.
func (s *tiler) cut(shape tileShape) bool {
	s.C.Rows, s.C.Cols, s.Depth = shape.rows, shape.cols, shape.depth
	down, across, steps := s.grid()
	if s.C.Slots = min(2, s.units()); shape.lone {
		s.C.Slots = 1
	}
	if s.Screening != nil {
		s.C.Slots = 0
	}
	s.Left.Slots, s.Right.Slots = min(2, down*steps), min(2, across*steps)
	band, left := shape.holding&holdBand != 0, shape.holding&holdLeft != 0
	if band && (down == 1 || steps <= 2) || left && (across == 1 || down*steps <= 2 || band && s.Triangle) {
		return false
	}
	if band {
		s.Right.Slots = steps
	}
	if left {
		s.Left.Slots = down * steps
	}
	if s.Triangle && (left || down == 1) {
		s.Left.Slots, s.Right.Slots = 0, s.Left.Slots
	}
	return max(s.Left.Slots, s.Right.Slots) <= mostSlots
}

// placeTiles lays out all but the workers' memory.
func (s *tiler) placeTiles() need {
	all := s.shelves()
	place := func(o *Operand, l matrix.Layout) {
		// Lines a power of two apart would share a few cache sets, and the kernels
		// want each to start a cache line. Short lines are better read without gaps.
		if size := l.DType.Size(); l.Stride*size >= 4096 {
			l.Stride = (round.DivUp(l.Stride*size, 64) | 1) * 64 / size
		}
		o.Layout, o.SlotBytes = l, round.Up(l.Span(), deviceAlign)
		o.Offset = all.tiles().take(o.Slots * o.SlotBytes)
	}
	left, right := s.Left.Program.External, s.Right.Program.External
	place(&s.Left, aligned(left.DType, s.C.Rows, s.Depth, left.Order, s.lineAlign()))
	place(&s.Right, aligned(right.DType, s.C.Cols, s.Depth, right.Order, s.lineAlign()))
	place(&s.C, aligned(s.C.DType, s.C.Rows, s.C.Cols, s.C.Order, s.lineAlign()))
	if s.Sums.DType != 0 {
		s.Sums.Layout = matrix.Dense(matrix.Float64, s.C.Rows, s.C.Cols, s.C.Order)
		s.Sums.Offset = all.host.take(s.Sums.Span())
	}
	s.totals.layOut(s.C.Cols)
	s.State = all.host.take(s.totals.Bytes())
	n := need{team: true}
	if s.Screening != nil {
		n = s.placeScreening(&all.host)
	} else if !s.Device.Shared {
		n.streams = s.Storers + s.Crew
	}
	s.Worker.Start = int(all.host)
	n.arena, n.device = s.base+int(all.host), int(all.device)
	n.heap = s.Crew*(s.left.heap+s.right.heap+s.out.heap) + s.totals.heap()
	return n
}

func (s *tiler) layOut(shape tileShape) (n need, fits bool) {
	s.cut(shape)
	n = s.placeTiles()
	strip := s.stripElements()
	s.Worker.Len = max(s.Left.Program.layOutStrips(s.Left.Layout, strip), s.Right.Program.layOutStrips(s.Right.Layout, strip))
	if len(s.totals) > 0 {
		strip = max(strip, s.C.Rows)
	}
	s.Worker.Len = max(s.Worker.Len, s.Epilogue.layOutStrips(s.C.Layout, strip))
	if s.Sums.DType != 0 && !s.Device.Shared {
		// Runs are downloaded in the epilogue's strips.
		s.Worker.Len = max(s.Worker.Len, round.Up(s.Epilogue.PieceRows*s.Epilogue.PieceCols*s.C.DType.Size(), deviceAlign))
	}
	n.arena += (s.Storers + s.Crew) * s.Worker.Len
	return n, s.holds(n.union(s.peak))
}
