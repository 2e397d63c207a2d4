package plan

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/qr"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Sweep is a pass in which each lane takes a unit of rows at a time and runs the
// whole program on one panel of it after another, while the panel is in its cache.
type Sweep struct {
	Program   *Program
	Residents []*Resident
	Lanes     int
	// Window is the number of rows that the program loads ahead or gathers, or else of a panel.
	Window int
	// Starts has the first row of each unit, and then the number of rows.
	Starts []int
	// Lane is the first lane's memory, and DeviceLane its memory on a GPU. The
	// other lanes' follow.
	Lane, DeviceLane Span
	// Work is the space for factoring a panel, within a lane's memory.
	Work Span
	// State is the offset of the totals. Parts more copies follow, each for the
	// totals of one unit, which are added to the first in order of unit.
	State, Parts, PartBytes int
}

// sweepShape is one way to run a sweep: panels of rows, within windows of at least window.
type sweepShape struct{ lanes, rows, window int }

// sweeper chooses the lanes and the panel of a sweep.
type sweeper struct {
	*draft
	*Sweep
	totals Totals
	base   int
	effort effort
	// packed is the register that compressed input arrives in, and chunks has the
	// rows at which its chunks start.
	packed *Register
	chunks []int
	// windowed has the registers that hold a whole window: columns that grow long before
	// they are written, and compressed ones that are read ahead.
	windowed []*Register
	// What it takes to load the residents.
	setUpSeconds float64
	setUpHeap    int
	setUpBytes   int
	residents    shelves
}

func (d *draft) buildSweep(pass *Pass, k *keeper) bool {
	a := d.newAssembly(k, math.MaxInt, d.order(matrix.RowMajor), matrix.RowMajor)
	a.compile()
	a.totals.layOut(math.MaxInt)
	s := sweeper{draft: d, Sweep: &Sweep{Program: a.program, Residents: a.residents}, totals: a.totals, base: k.top(), effort: d.effort(a.program)}
	if !s.findChunks(a.compiler) {
		return false
	}
	s.layOutResidents()
	for _, g := range s.Program.Registers {
		if g.gathers || g == s.packed && g.readsAhead {
			s.windowed = append(s.windowed, g)
		}
	}

	var best sweepShape
	least, windows, heights := math.Inf(1), s.windows(), s.heights()
	for lanes := d.lanes; lanes > 0; lanes /= 2 {
		for _, window := range windows {
			for _, rows := range heights {
				shape := sweepShape{lanes, rows, window}
				n, fits := s.layOut(shape)
				if !fits {
					break
				}
				seconds, panelSeconds := s.seconds(n)
				if panelSeconds > longestStep && best.rows > 0 {
					break
				}
				if seconds < least {
					best, least = shape, seconds
				}
			}
		}
	}
	if best.lanes == 0 {
		return false
	}
	pass.need, _ = s.layOut(best)
	s.cutUnits(least)
	pass.Sweep, pass.Totals, pass.Base, pass.Seconds = s.Sweep, s.totals, s.base, least
	return true
}

// findChunks notes how a compressed input is cut. It is false if the sweep would
// have to read one against its grain.
func (s *sweeper) findChunks(c *compiler) bool {
	m := s.seed()
	if m.ref.Term.Op != term.Unpack {
		return true
	}
	input := m.ref.Term.A.Term
	h := s.inputs[input.Index]
	s.packed = c.value(m.ref)
	if m.ref.Flip {
		return h.Order == matrix.ColMajor || input.Rows == 1
	}
	s.chunks = []int{0}
	for _, start := range h.ChunkStarts {
		if start -= input.Row; start > 0 && start < input.Rows {
			s.chunks = append(s.chunks, start)
		}
	}
	return true
}

func (s *sweeper) tallestChunk() (rows int) {
	end := s.length()
	for _, start := range slices.Backward(s.chunks) {
		rows, end = max(rows, end-start), start
	}
	return rows
}

func (s *sweeper) layOutResidents() {
	s.residents = s.shelves()
	for _, r := range s.Residents {
		g := r.Program.External
		r.Layout, r.Slots = aligned(g.DType, g.Rows, g.Cols, g.Order, s.lineAlign()), 1
		r.Offset = s.residents.tiles().take(r.Span())
		if s.Device.Shared && g.Rows <= compute.MaxRun && g.Cols > 1 && s.Arena == 0 {
			r.Packed.Len = round.Up(g.Rows, 4)*round.Up(g.Cols+63, 16)*g.DType.Size() + deviceAlign
			r.Packed.Len += int(float64(r.Packed.Len) * s.Device.PackExtra)
			r.Packed.Start = s.residents.host.take(r.Packed.Len)
		}
		e := s.planner.effort(r.Program)
		s.setUpSeconds += float64(s.Shards) * (e.seconds(1, 1, 1) + 2*g.bytes()/memoryRate)
		s.setUpHeap = max(s.setUpHeap, e.heap)
		s.setUpBytes = max(s.setUpBytes, r.Program.layOutStrips(r.Layout, s.stripElements()))
	}
}

// heights lists the panel heights worth trying. Multiples of 48 suit every kernel.
func (s *sweeper) heights() (heights []int) {
	if s.block > 0 {
		return []int{s.block}
	}
	most := min(s.length(), 1<<20)
	if slices.ContainsFunc(s.totals, func(t *Total) bool { return t.Fold == nil }) {
		most = min(most, compute.MaxRun)
	}
	for rows := 1; rows < most; rows *= 2 {
		switch rows {
		case 32:
			rows = 48
		case 384: // whole tiles of 5 columns
			heights = append(heights, 240)
		case 768: // the deepest block
			heights = append(heights, s.blockDepth())
		}
		heights = append(heights, rows)
	}
	return append(heights, most)
}

// windows lists the least rows to gather that are worth trying.
func (s *sweeper) windows() []int {
	windows := []int{0}
	if len(s.windowed) == 0 || s.readsAhead() {
		return windows
	}
	for rows := 4 << 10; rows < s.length() && rows <= 1<<20; rows *= 2 {
		windows = append(windows, round.Up(rows, max(s.block, 1)))
	}
	return windows
}

// layOut places everything for a shape.
func (s *sweeper) layOut(shape sweepShape) (n need, fits bool) {
	lanes, rows := shape.lanes, shape.rows
	s.Lanes, s.Parts = lanes, 0
	if !s.readsAhead() {
		return s.place(rows, max(rows, shape.window))
	}
	// Whatever memory is left goes to reading more of each compressed column at once.
	if n, fits = s.place(rows, rows); !fits {
		return n, false
	}
	spare := min(s.arena, s.spare(n.union(s.peak))) - n.arena - lanes*deviceAlign*len(s.windowed)
	most := rows + max(0, spare)/lanes/s.windowRowBytes()
	chunk := s.tallestChunk()
	window := max(rows, round.DivUp(chunk, round.DivUp(chunk, most)))
	return s.place(rows, round.Down(window, max(s.block, 1)))
}

func (s *sweeper) readsAhead() bool { return s.packed != nil && s.packed.readsAhead }

func (s *sweeper) windowRowBytes() (bytes int) {
	for _, g := range s.windowed {
		bytes += g.Cols * g.DType.Size()
	}
	return bytes
}

func (s *sweeper) place(rows, window int) (n need, fits bool) {
	s.Window = window
	for _, g := range s.windowed {
		g.Ahead = window
	}
	lane, all := s.shelves(), s.residents
	s.Program.layOut(rows, math.MaxInt, &lane)
	multiplies := len(s.Residents) > 0
	for _, t := range s.totals {
		if t.Fold == nil {
			multiplies = true
			t.Partial.Offset = lane.host.take(t.Partial.Span())
			if !s.Device.Shared {
				t.DevicePartial.Layout = aligned(t.Partial.DType, t.Sums.Rows, t.Sums.Cols, t.Sums.Order, compute.TileAlign)
				t.DevicePartial.Offset = lane.device.take(t.DevicePartial.Span())
			}
		}
	}
	for _, m := range s.members {
		if t := m.ref.Term; t.Block > 0 {
			s.Work.Len = max(s.Work.Len, qr.WorkBytes(t.Block, t.Cols))
		}
	}
	s.Work.Start = lane.host.take(s.Work.Len)

	s.Lane.Len, s.DeviceLane.Len = max(int(lane.host), s.setUpBytes), int(lane.device)
	s.Lane.Start, s.DeviceLane.Start = all.host.take(s.Lanes*s.Lane.Len), all.device.take(s.Lanes*s.DeviceLane.Len)
	if len(s.totals) > 0 {
		s.Parts = 2*s.Lanes - 1
	}
	s.PartBytes = round.Up(s.totals.Bytes(), deviceAlign)
	s.State = all.host.take((1 + s.Parts) * s.PartBytes)
	n = need{arena: s.base + int(all.host), heap: s.Lanes*(s.effort.heap+s.setUpHeap) + s.totals.heap(), device: int(all.device)}
	if multiplies {
		n.streams = s.Lanes
	}
	return n, s.holds(n.union(s.peak))
}

// heap is what writing the results takes.
func (ts Totals) heap() (bytes int) {
	for _, t := range ts {
		bytes = max(bytes, workerBytes)
		if t.Fold != nil {
			bytes = max(bytes, workerBytes+8*t.Fold.K)
		}
	}
	return bytes
}
