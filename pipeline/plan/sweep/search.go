package sweep

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/qr"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// search has what is the same for every shape of a sweep.
type search struct {
	budget  *budget.Budget
	machine cost.Machine
	code    compile.Assembly
	effort  *cost.Effort
	// onDevice is set if a GPU runs any of the program.
	onDevice bool
	totals   [program.Spaces]program.Totals
	// length is the number of rows, and block the height of panels if a member dictates it.
	length, block int
	// compressed is the register that such an input arrives in, and chunks has the rows
	// at which its chunks start.
	compressed *program.Register
	chunks     []int
	// windowRowBytes is the size of a row of all the registers that hold a window.
	windowRowBytes int
	spooling       method.Spooling
	// running has the forms of the totals that are triangular factors.
	running []qr.Running
	// below is the memory under the lanes': values, spools and residents.
	below program.Shelves
	// setUp is the work of loading the residents.
	setUp cost.Work
	// A lane takes this much for loading residents, for factoring, and on the heap.
	loading         program.Shelves
	workBytes, heap int
	// windows and heights are those that are worth trying.
	windows, heights []int
}

// candidate is one way to run the sweep.
type candidate struct {
	lanes, devices int
	// sparing is set if there are few more parts than lanes.
	sparing bool
	piece   program.Piece
	memory  Memory
	need    budget.Need
}

// Propose chooses the lanes and the panel of a sweep. It is nil if none fits.
func Propose(pass *compile.Pass, setting method.Setting) *method.Proposal {
	d, b := pass.Draft, setting.Budget
	s := &search{budget: b, machine: setting.Machine, length: d.Seed().Length, block: d.Block}
	proposal, outline := new(method.Proposal), method.Outline{Kind: "sweep"}
	for _, m := range d.Members {
		t := m.Ref.Term
		if m.StandingBytes() > float64(slices.Max(b.Arenas[:])) {
			return nil
		}
		if proposal.Flops += t.Flops(); t.Block > 0 {
			s.workBytes = max(s.workBytes, qr.WorkBytes(t.Block, t.Cols))
		}
		if outline.Triangle = outline.Triangle || t.Gram(); m.Role == draft.Projecting {
			outline.Residents = append(outline.Residents, m.Whole)
		}
	}
	s.code = pass.Sweep()
	s.totals = s.code.Totals.BySpace()
	s.effort, s.below, s.onDevice = s.machine.Effort(s.code.Program), pass.Shelves(), s.code.Program.Uses(program.Device)
	if !s.findChunks(d.Seed().Ref, setting) {
		return nil
	}
	s.findRunning()
	s.spooling = setting.PlaceSpools(s.code.Tables, &s.below[program.Host])
	s.heap = s.spooling.Heap
	s.placeResidents()
	for _, g := range s.code.Program.Registers {
		if g.Windowed() {
			s.windowRowBytes += g.Cols * g.DType.Size()
		}
	}
	best, seconds := s.best()
	if best.lanes == 0 {
		return nil
	}
	s.code.Program.Place(best.piece)
	s.code.Totals.Place(math.MaxInt)
	outline.Screened = slices.ContainsFunc(s.code.Residents, func(r *program.Resident) bool { return r.Search != nil })
	outline.Tile, outline.Threads = []int{best.piece.Rows}, best.lanes
	proposal.Method = &Sweep{s.code.Program, s.code.Residents, s.spooling.Spools, best.lanes, best.memory, s.cutUnits(best, seconds), s.totals, best.devices, outline}
	proposal.Totals, proposal.State, proposal.Need, proposal.Seconds = s.code.Totals, best.memory.State, best.need, seconds
	proposal.Scratch = s.spooling.Spilt
	return proposal
}

// finding is the quickest candidate so far.
type finding struct {
	candidate
	seconds float64
}

func (s *search) best() (candidate, float64) {
	best := finding{seconds: math.Inf(1)}
	s.windows, s.heights = s.listWindows(), s.listHeights()
	for lanes := s.budget.Lanes; lanes > 0; lanes = s.fewer(lanes) {
		s.try(lanes, &best)
	}
	// Halving may have passed over the most that fit.
	for step := best.lanes / 2; step > best.lanes/16 && s.budget.Devices == 1; step /= 2 {
		if best.lanes+step < s.budget.Lanes {
			s.try(best.lanes+step, &best)
		}
	}
	if best.lanes > 0 && s.budget.Throngs() && s.turns(best.candidate) < best.lanes {
		s.try(s.turns(best.candidate), &best)
	}
	return best.candidate, best.seconds
}

// try weighs each panel and window for that many lanes.
func (s *search) try(lanes int, best *finding) {
	for _, window := range s.windows {
		if window > 0 && s.budget.Throngs() && s.block == 0 && len(s.chunks) == 0 { // each lane gets as many
			window = round.DivUp(s.length, round.Up(round.DivUp(s.length, window), lanes))
		}
		for _, rows := range s.heights {
			c := candidate{lanes: lanes}
			if c = s.layOut(c, rows, max(rows, window)); !s.budget.Fits(c.need) && len(s.code.Totals) > 0 {
				c.sparing = true
				c = s.layOut(c, rows, max(rows, window))
			}
			if c = s.widest(c); !s.budget.Fits(c.need) {
				break
			}
			seconds, panelSeconds := s.seconds(c)
			if panelSeconds > cost.LongestStep && best.lanes > 0 {
				break
			}
			// A window of a table cannot be cut short for a checkpoint.
			slow := len(s.code.Tables) > 0 && panelSeconds*float64(window/rows) > longestUnit
			if seconds < best.seconds && (!slow || best.lanes == 0) {
				*best = finding{c, seconds}
			}
		}
	}
}

// fewer is the next number of lanes to try. Each device has as many, or else one has the only one.
func (s *search) fewer(lanes int) int {
	if devices := s.budget.Devices; lanes > devices {
		return lanes / devices / 2 * devices
	}
	return min(1, lanes-1)
}

// findChunks notes how a compressed input is cut. It is false if the sweep would
// have to read one against its grain.
func (s *search) findChunks(seed term.Ref, setting method.Setting) bool {
	if seed.Term.Kind != term.Unpack {
		return true
	}
	input := seed.Term.A().Term
	h := setting.Inputs[input.Index]
	s.compressed = s.code.Program.Registers[0]
	if seed.Flip {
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

func (s *search) tallestChunk() (rows int) {
	end := s.length
	for _, start := range slices.Backward(s.chunks) {
		rows, end = max(rows, end-start), start
	}
	return rows
}

func (s *search) readsAhead() bool {
	return s.compressed != nil && s.compressed.Use == program.ReadsAhead
}

func (s *search) placeResidents() {
	site := s.budget.Site
	for _, r := range s.code.Residents {
		g := r.Program.External
		r.Room = s.below[site.Space()].Room(program.Aligned(g.DType, g.Rows, g.Cols, g.Order, site.Grain().LineAlign))
		if r.Search != nil {
			r.Packed = s.below[program.Host].Take(screen.CentresBytes(g.Cols, g.DType) + screen.FactorBytes(g.Rows, g.Cols, g.DType))
		} else if s.budget.Limits.Arena == 0 {
			r.Packed = s.below[program.Host].Take(site.PackedBytes(r.Layout))
		}
		loading := s.machine.Effort(r.Program).Cut(1, 1)
		if g.Space == program.Host {
			loading[cost.Memory] += 2 * g.Bytes()
		}
		s.setUp.Add(float64(s.machine.Shares*s.budget.Devices), &loading)
		r.Program.Place(program.Strips(r.Layout, s.budget.StripOf(r.Program)))
		s.heap, s.loading = max(s.heap, s.budget.Heap(r.Program)), s.loading.Union(r.Program.Measure(r.Program.Piece))
	}
	s.heap += s.budget.Heap(s.code.Program)
}

// crosses reports whether the program sums a product over its panels.
func (s *search) crosses() bool {
	return slices.ContainsFunc(s.code.Totals, func(t *program.Total) bool { return t.Subtotal != nil })
}

// listHeights lists the panel heights worth trying. Multiples of 48 suit every kernel.
func (s *search) listHeights() (heights []int) {
	if s.block > 0 {
		return []int{s.block}
	}
	most := min(s.length, 1<<20)
	if s.effort.Sorts() {
		most = min(s.length, 1<<23)
	}
	if s.crosses() {
		most = min(most, compute.MaxSubtotal)
	}
	for rows := 1; rows < most; rows *= 2 {
		switch rows {
		case 32:
			rows = 48
		case 384: // a multiple of 5 as well, for kernels of that width
			heights = append(heights, 240)
		case 768: // the deepest block
			heights = append(heights, s.budget.Site.Grain().Block)
		}
		heights = append(heights, rows)
	}
	return append(heights, most)
}

// listWindows lists the least rows to gather that are worth trying.
func (s *search) listWindows() []int {
	windows := []int{0}
	if len(s.code.Tables) > 0 && !s.readsAhead() {
		return append(windows, s.tableWindows()...)
	}
	first := 4 << 10
	if s.budget.Throngs() {
		first /= 8 // whole rows make long writes sooner than columns do
	}
	for rows := first; rows < s.length && rows <= 1<<20 && s.windowRowBytes > 0 && !s.readsAhead(); rows *= 2 {
		windows = append(windows, round.Up(rows, max(s.block, 1)))
	}
	return windows
}

// widest gives whatever memory is left to reading more of each compressed column at once.
func (s *search) widest(c candidate) candidate {
	if !s.readsAhead() || !s.budget.Fits(c.need) {
		return c
	}
	spare := s.budget.Spare(c.need) - c.lanes*program.Align*len(s.code.Program.Registers)
	most, chunk := c.piece.Rows+max(0, spare)/c.lanes/s.windowRowBytes, s.tallestChunk()
	if each := c.lanes / max(1, len(s.chunks)); each > 1 && s.budget.Throngs() { // several lanes share each chunk
		most = min(most, max(c.piece.Rows, round.DivUp(chunk, each)))
	}
	for len(s.code.Tables) > 0 && most > c.piece.Rows && !s.budget.Fits(s.layOut(c, c.piece.Rows, min(most, chunk)).need) {
		most = max(c.piece.Rows, min(most, chunk)*7/8) // their chunks take heap as well
	}
	window := max(c.piece.Rows, round.DivUp(chunk, round.DivUp(chunk, most)))
	return s.layOut(c, c.piece.Rows, round.Down(window, max(s.block, 1)))
}

// layOut gives a candidate's lanes that panel and that window.
func (s *search) layOut(c candidate, rows, window int) candidate {
	lanes := c.lanes
	c.devices, c.piece = min(lanes, s.budget.Devices), program.Piece{Rows: rows, Cols: math.MaxInt, Window: window}
	lane, all, m := s.code.Program.Measure(c.piece), s.below, &c.memory
	m.Work = lane[program.Host].Take(s.workBytes)
	lane = lane.Union(s.loading)
	for space, count := range [...]int{program.Host: lanes, program.Device: lanes / c.devices} {
		m.Lane[space] = all[space].TakeEach(count, int(lane[space]))
	}
	state, wholes := s.code.Totals.Measure(math.MaxInt), 1
	if each := lanes / c.devices; c.sparing {
		m.Parts = each + each/4
	} else if len(s.code.Totals) > 0 {
		m.Parts = 2*each - 1
	}
	if state[program.Device] > 0 { // merging the state of a share takes a second one
		wholes = max(c.devices, min(2, s.machine.Shares))
	}
	m.State = all[program.Host].TakeEach(wholes, state[program.Host])
	m.Part = all[program.Host].TakeEach(c.devices*m.Parts, s.totals[program.Host].Measure(math.MaxInt)[program.Host])
	m.DeviceState = all[program.Device].TakeEach(1+m.Parts, state[program.Device])
	c.need = budget.Need{Arenas: all, Heap: lanes*(s.heap+s.tablesHeap(window)) + budget.ResultsHeap(s.code.Totals)}
	if s.crosses() || len(s.code.Residents) > 0 || s.onDevice {
		c.need.Streams = lanes
	}
	return c
}
