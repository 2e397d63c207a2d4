package sweep

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/io/direct"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// sparingSlowing is how much longer lanes take for having few parts, and so waiting for the slowest.
const sparingSlowing = 1.1

// seconds estimates the sweep, and one panel of it.
func (s *search) seconds(c candidate) (whole, panel float64) {
	panels, shares := round.DivUp(s.length, c.piece.Rows), s.machine.Shares
	turns := s.turns(c)
	// The last round may leave lanes idle.
	active := float64(turns) / float64(round.DivUp(turns, c.lanes*shares)*shares)
	if s.takesTurns(c) {
		active = 1
	}
	threads := min(active, float64(s.budget.Threads))

	w := s.effort.Cut(panels, 1)
	w[cost.Call] += float64(panels * len(s.code.Program.Instructions))
	pieces := s.effort.Pieces(float64(panels))
	w.Add(1, &pieces)
	if s.compressed != nil {
		// A column that is not read to the end of its chunk is decoded again from the start.
		decodes := 1.0
		if s.readsAhead() {
			decodes = float64(round.DivUp(s.tallestChunk(), c.piece.Window)+1) / 2
		}
		w[cost.Decode] += decodes * s.compressed.Bytes()
	}
	for _, t := range s.code.Totals {
		if _, folds := t.Form.(fold.Fold); folds && t.Space == program.Host { // each panel updates each column's state, without vectors
			w[cost.Cache] += float64(panels) * float64(t.Cols*64)
		}
	}
	revisiting := s.revisiting(panels)
	w.Add(1, &revisiting)
	s.addGathering(&w, c)
	s.addChunks(&w, c)
	s.addProducts(&w, c, panels)

	pace := cost.Pace{Threads: threads, Multiplying: threads, Turns: active, GPUs: min(active, float64(c.devices))}
	if each := active / pace.GPUs; s.onDevice { // a few lanes are enough to keep a GPU and its link busy
		pace.Turns = min(float64(panels)/pace.GPUs, each*each)
	}
	whole = s.machine.Seconds(w, pace)
	if c.sparing {
		whole *= sparingSlowing
	}
	around := float64(2*c.lanes+2)*s.drainSeconds(c) + s.machine.Seconds(s.setUp, cost.Alone) + s.machine.Start(c.lanes, c.need)
	if state := float64(c.memory.DeviceState.Len); state > 0 {
		fetching := cost.Fetching(s.code.Totals)
		fetching.Add(float64(c.devices-1), &cost.Work{cost.Link: state, cost.Memory: 2 * state})
		around += s.machine.Seconds(fetching, cost.Alone)
	}
	around += s.machine.Seconds(s.spooling.Work, cost.Pace{Threads: float64(min(c.lanes, s.budget.Threads)), Multiplying: 1, Turns: 1})
	return whole + around, whole / float64(panels) * active
}

// turns is the most pieces of work that lanes can have.
func (s *search) turns(c candidate) int {
	if s.compressed != nil && len(s.code.Tables) == 0 && !s.budget.Throngs() {
		return round.DivUp(s.length, c.piece.Rows)
	}
	windows := round.DivUp(s.length, c.piece.Window)
	if len(s.code.Tables) == 0 && s.block == 0 && len(s.chunks) >= c.lanes*s.machine.Shares { // a lane takes whole chunks
		return len(s.chunks)
	}
	return windows
}

// addProducts adds their arithmetic, and what the lanes' memory costs where it exceeds the cache.
func (s *search) addProducts(w *cost.Work, c candidate, panels int) {
	hot := c.memory.Lane[program.Host].Len - (c.piece.Window-c.piece.Rows)*s.windowRowBytes
	revisited := 0.0 // every panel goes over the whole of a resident or a subtotal
	for i := range s.code.Program.Instructions {
		in := &s.code.Program.Instructions[i]
		var standing, flops float64
		visits := float64(panels)
		if in.Space == program.Device {
			s.addDeviceProduct(w, in, c.piece.Rows, panels)
			continue
		}
		switch in.Opcode {
		case program.Project:
			standing, flops = float64(in.Span.Len*in.Dst.Cols*in.A().DType.Size()), term.ProductFlops(in.A().Rows, in.Dst.Cols, in.Span.Len, false)
			hot += int(min(standing, cost.CacheBytes*2/3))
		case program.Cross:
			standing, flops = in.Dst.Bytes(), term.ProductFlops(in.Dst.Rows, in.Dst.Cols, in.A().Rows, in.Total.Triangle)
			hot -= in.Dst.Span() - min(in.Dst.Span(), cost.CacheBytes/3)
			visits *= float64(2 * round.DivUp(c.piece.Rows, s.budget.Site.Grain().Block)) // each block reads and writes
		case program.Screen: // its arithmetic is part of the effort, and a short panel slows that
			rounded := float64(in.Resident.Packed.Len)
			w[cost.Cache] += 4 * rounded * float64(panels*round.DivUp(c.piece.Rows, in.Search.Cols))
			continue
		default:
			continue
		}
		w[cost.Multiply] += s.machine.Multiplying(flops, in.A().DType)
		switch {
		case standing > 8*cost.CacheBytes:
			w[cost.Memory] += visits * standing
		default:
			w[cost.Cache] += visits * standing
			revisited += visits * standing
		}
	}
	if s.onDevice { // what crosses the link goes through memory however short the panels are
		w[cost.Memory] += s.effort.Moved / 2
		return
	}
	beyond := func(cache float64) float64 { return max(0, 1-cache/float64(hot+1)) }
	w[cost.Cache] += (s.effort.Moved + 2*revisited) * beyond(cost.CacheBytes)
	w[cost.Memory] += s.effort.Moved / 2 * beyond(cost.SharedCacheBytes)
}

// addDeviceProduct adds the work of an instruction on a GPU, if it multiplies. Short panels leave a GPU idle.
func (s *search) addDeviceProduct(w *cost.Work, in *program.Instruction, rows, panels int) {
	var flops, moved float64
	switch in.Opcode {
	case program.Project:
		flops = term.ProductFlops(in.A().Rows, in.Dst.Cols, in.Span.Len, false)
		moved = in.Dst.Bytes() + float64(panels*in.Span.Len*in.Dst.Cols*in.A().DType.Size())
	case program.Cross:
		flops, moved = term.ProductFlops(in.Dst.Rows, in.Dst.Cols, in.A().Rows, in.Total.Triangle), float64(2*panels)*in.Dst.Bytes()
		if in.Total.Landing != nil {
			w[cost.Link] += float64(round.DivUp(s.length, compute.MaxSubtotal)) * in.Dst.Bytes()
		}
	default:
		return
	}
	w[cost.Multiply] += s.machine.Multiplying(flops, in.A().DType) * (1 + s.budget.Site.Grain().Edge/float64(rows))
	w[cost.Kernel] += moved
}

// addGathering adds the writes of gathered columns, and those of many lanes. They bypass the page
// cache if they are long enough.
func (s *search) addGathering(w *cost.Work, c candidate) {
	for _, in := range s.code.Program.Instructions {
		if in.Opcode != program.Store || !in.Access.Value.Place.InFile() || in.Dst == nil && !s.budget.Throngs() {
			continue
		}
		v, rows, lines, width := in.Access.Value, c.piece.Window, 1, in.A().Cols
		if in.Dst == nil {
			rows = c.piece.Rows
		} else if in.Dst.Order == matrix.ColMajor {
			lines, width = width, 1
		}
		requests := float64(round.DivUp(s.length, rows) * lines)
		switch long := rows*width*v.DType.Size() > direct.LongExtent; {
		case rows >= s.length || in.A().Rows == 1:
		case v.Place == program.InOutput && v.Span() >= direct.LeastFile && long:
			w[cost.DirectRequest] += requests
		case lines == 1 && long:
			w[cost.Queue] += requests
		default:
			w.Add(1, &cost.Work{cost.Queue: requests, cost.Scatter: float64(v.Span())})
		}
	}
}

// drainSeconds is the time to add a unit's totals to the pass's, when several are added at once.
func (s *search) drainSeconds(c candidate) float64 {
	drainers := 1
	if len(s.totals[program.Device]) == 0 {
		drainers = s.totals[program.Host].Drainers(c.lanes)
	}
	return s.draining(c, float64(drainers))
}

// draining is that time for that many threads.
func (s *search) draining(c candidate, threads float64) float64 {
	w := s.merging()
	w[cost.Memory] += 2 * float64(c.memory.Part.Len)
	if s.onDevice { // the lane also waits for the GPU to run dry
		w[cost.Kernel], w[cost.Trip] = 4*float64(c.memory.DeviceState.Len), 4
		for _, t := range s.totals[program.Host] {
			if t.Landing != nil {
				w[cost.Link] += t.Landing.Bytes()
			}
		}
	}
	return s.machine.Seconds(w, cost.Pace{Threads: threads, Multiplying: 1, Turns: 1, GPUs: 1})
}
