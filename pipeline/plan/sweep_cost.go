package plan

import (
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/io/direct"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// seconds estimates the sweep as it is laid out, and one panel of it.
func (s *sweeper) seconds(n need) (whole, panel float64) {
	rows := s.Program.PieceRows
	panels := round.DivUp(s.length(), rows)
	// The last round may leave lanes idle.
	turns := panels
	if s.packed == nil {
		turns = round.DivUp(s.length(), s.Window)
	}
	active := float64(turns) / float64(round.DivUp(turns, s.Lanes*s.Shards)*s.Shards)
	threads := min(active, float64(s.threads))

	e := s.effort
	e.work += float64(panels*len(s.Program.Instructions)) * callSeconds
	hot, products := s.Lane.Len-(s.Window-rows)*s.windowRowBytes(), 0.0
	s.chargeGathering(&e)
	if s.packed != nil {
		// A column that is not read to the end of its chunk is decoded again from the start.
		decodes := 1.0
		if s.packed.readsAhead {
			decodes = float64(round.DivUp(s.tallestChunk(), s.packed.Ahead)+1) / 2
		}
		e.work += decodes * s.packed.bytes() / decodeRate
	}
	revisited := 0.0 // every panel goes over all that the products hold
	for _, in := range s.Program.Instructions {
		held, flops, visits := 0.0, 0.0, panels
		switch in.Op {
		case Project:
			held, flops = float64(in.Span.Len*in.Dst.Cols*in.A.DType.Size()), term.ProductFlops(in.A.Rows, in.Dst.Cols, in.Span.Len, false)
			hot += int(min(held, cacheBytes*2/3))
		case Cross:
			held, flops = float64(in.Total.Partial.Span()), term.ProductFlops(in.A.Cols, in.B.Cols, in.A.Rows, in.Total.Triangle)
			hot -= in.Total.Partial.Span() - min(in.Total.Partial.Span(), cacheBytes/3)
			if s.Device.Shared {
				visits *= 2 * round.DivUp(rows, s.blockDepth()) // each block reads and writes
			}
		default:
			continue
		}
		rate := cacheRate
		switch {
		case !s.Device.Shared:
			rate = 20 * s.Device.LinkRate
		case held > 8*cacheBytes:
			rate = memoryRate
		default:
			revisited += float64(visits) * held
		}
		products += flops/s.Device.Rates[in.A.DType] + float64(visits)*held/rate
	}
	beyond := func(cache float64) float64 { return max(0, 1-cache/float64(hot+1)) }
	e.work += (e.moved+2*revisited)/cacheRate*beyond(cacheBytes) + e.moved/memoryRate/2*beyond(sharedCacheBytes)
	e.work += float64(panels) * float64(s.foldBytes()) / cacheRate

	whole = e.seconds(panels, 1, threads)
	if s.Device.Shared {
		whole += products / threads
	} else {
		device := products + e.link
		if e.link > 0 {
			device += float64(panels) * copySeconds / active
		}
		whole = max(whole, device) + min(whole, device)/active
	}
	panel = whole / float64(panels) * active
	drains := float64(2*s.Lanes+2) * s.drainSeconds()
	return whole + drains + s.setUpSeconds + float64(s.Lanes)*wakeSeconds + s.touch(n.arena), panel
}

// chargeGathering adds the writes of gathered columns, which bypass the page cache if
// they are long enough.
func (s *sweeper) chargeGathering(e *effort) {
	windows := round.DivUp(s.length(), s.Window)
	for _, in := range s.Program.Instructions {
		if in.Op != Store || in.Dst == nil || windows == 1 {
			continue
		}
		v, requests := in.Access.Value, float64(windows*in.Dst.Cols)
		if v.Place == InOutput && v.Span() >= direct.LeastFile && s.Window*v.DType.Size() > direct.LongRun {
			e.work += requests * directRequest
		} else {
			e.disk += requests*writeRequest + float64(v.Span())/scatterRate
		}
	}
}

// foldBytes is the state that each panel updates in full. Top only looks at a threshold.
func (s *sweeper) foldBytes() (bytes int) {
	for _, t := range s.totals {
		if t.Fold != nil {
			bytes += t.Cols * min(t.Fold.ColumnBytes(), 64)
		}
	}
	return bytes
}

func (s *sweeper) drainSeconds() float64 { return 2 * float64(s.totals.Bytes()) / memoryRate }
