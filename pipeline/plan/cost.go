package plan

import (
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// The cost model only has to rank plans, so its figures are round. Rates are in
// bytes per second, and the rest in seconds.
const (
	readRate  = 8e9 // between the page cache and a disk
	writeRate = 2.5e9
	// Parts of lines must go through the page cache, where a file takes one write at a time.
	scatterRate = 1.6e9
	// These are for one thread.
	copyRate   = 14e9 // from the page cache
	decodeRate = 1.5e9
	cacheRate  = 30e9
	memoryRate = 8e9
	randomRate = 2e9
	qrRate     = 20e9 // operations

	readRequest   = 1.2e-6
	writeRequest  = 3e-6
	directRequest = 60e-6
	callSeconds   = 0.5e-6
	copySeconds   = 20e-6   // a trip to a GPU and back
	wakeSeconds   = 20e-6   // starting a worker
	touchSeconds  = 1.25e-9 // a byte of memory used for the first time

	// One core's own cache, and that with its share of the next.
	cacheBytes, sharedCacheBytes = 900 << 10, 2500 << 10
	// A file of up to cachedFile bytes is taken to stay in the page cache.
	cachedFile = 1 << 30
	// longestStep keeps a run responsive to signals.
	longestStep = 0.5
)

// rate is the operations per second of the whole device.
func (b *budget) rate(t matrix.DType) float64 {
	if b.Device.Shared {
		return b.Device.Rates[t] * float64(b.threads)
	}
	return b.Device.Rates[t]
}

// touch is the time to bring an arena of that size into use.
func (p *planner) touch(arena int) float64 {
	// Memory that is paid for still costs a little, so that no pass takes it for nothing.
	return touchSeconds * float64(p.Shards) * (float64(max(0, arena-p.peak.arena)) + float64(arena)/16)
}

// qrSeconds is one thread's time to factor panels with that many elements in all.
func qrSeconds(elements float64, cols int) float64 { return 4 * elements * float64(cols) / qrRate }

// effort is what a program takes over its whole frame, products aside.
type effort struct {
	disk float64 // seconds that threads do not shorten
	work float64 // seconds of one thread, with its data in the cache
	link float64 // seconds of copies to and from a GPU
	// moved is the bytes that pass through registers, and stored those that go to files.
	moved, stored float64
	// rowCut is the seconds of extra requests for each piece that the rows are cut
	// into, and colCut the same for columns.
	rowCut, colCut float64
	// rowScatter and colScatter are the further seconds if there is such a cut at all,
	// which threads do not shorten.
	rowScatter, colScatter float64
	heap                   int
}

func (p *planner) effort(program *Program) (e effort) {
	readers := map[*Value]bool{}
	sinks := 0
	for _, in := range program.Instructions {
		g := in.Dst
		if g == nil || in.Op >= FoldAcross && in.Op != FoldResult {
			g = in.A
		}
		bytes := g.bytes()
		switch in.Op {
		case Load, Store:
			v := in.Access.Value
			if !v.Place.InFile() {
				break
			}
			e.transfer(in.Op, g, in.Access, p.Shards == 1 && v.Span() <= cachedFile)
			if in.Op == Store {
				sinks = matio.SinkBytes
			} else if !readers[v] {
				readers[v] = true
				e.heap += p.readerBytes(v)
			}
		case Generate:
			e.work += bytes / randomRate
		case Upload, Download:
			e.link += bytes / p.Device.LinkRate
		case FoldDown, FoldAcross:
			if _, top := in.Term.Fold.(fold.Top); !top {
				e.work += bytes / cacheRate
			}
		case PanelR, PanelQ:
			e.work += qrSeconds(g.elements(), g.Cols)
		}
		e.moved += bytes
	}
	e.disk *= float64(p.Shards) // they share one file server, and times are for all of them together
	e.work += e.moved / cacheRate
	e.heap += sinks
	return e
}

func (p *planner) readerBytes(v *Value) int {
	if v.Place == InInput {
		return int(p.inputs[v.ID].ReaderBytes)
	}
	return workerBytes / 4
}

func (e *effort) transfer(op Op, g *Register, a Access, cached bool) {
	bytes := g.elements() * float64(a.Value.DType.Size())
	rate, request, scatter := readRate, readRequest, 0.0
	if op == Store {
		rate, request, scatter = writeRate, writeRequest, bytes/scatterRate
		e.stored += bytes
	}
	if op == Load && cached {
		e.work += bytes / copyRate
	} else {
		e.disk += bytes / rate
	}
	switch {
	case g.Rows == 1 || g.Cols == 1 || g.readsAhead || g.gathers:
	case a.order() == matrix.RowMajor:
		e.colCut, e.colScatter = e.colCut+float64(g.Rows)*request, e.colScatter+scatter
	default:
		e.rowCut, e.rowScatter = e.rowCut+float64(g.Cols)*request, e.rowScatter+scatter
	}
}

// seconds is the host's time when the frame is cut into that many pieces down
// and across, and that many threads work on them.
func (e effort) seconds(down, across int, threads float64) float64 {
	disk, work := e.disk, e.work
	if down > 1 {
		disk, work = disk+e.rowScatter, work+float64(down)*e.rowCut
	}
	if across > 1 {
		disk, work = disk+e.colScatter, work+float64(across)*e.colCut
	}
	return disk + work/threads
}

// saving is roughly what the members other than the seed would take in passes of their own.
func (d *draft) saving() (seconds float64) {
	for _, m := range d.members[1:] {
		t := m.ref.Term
		seconds += 4 * wakeSeconds
		for _, panel := range m.panels {
			seconds += panel.Bytes() * (float64(d.Shards)/readRate + 3/cacheRate/float64(d.threads))
		}
		seconds += m.heldBytes() * (1/readRate + touchSeconds)
		switch t.Kind {
		case term.Product:
			seconds += 1.1 * t.Flops() / d.rate(d.operandType(t))
		case term.PanelR, term.PanelQ:
			seconds += qrSeconds(t.A().Elements(), t.Cols) / float64(d.threads)
		}
		if t.Kind == term.Output || d.outlasts(m) {
			seconds += m.ref.Bytes() * float64(d.Shards) / writeRate
		}
	}
	return seconds
}

// count works out the pass's exact work and traffic, and adds the elements that
// it reads from each input to read.
func (p *Pass) count(read []float64) {
	var flops, bytesRead, bytesWritten float64
	run := func(program *Program, times float64) {
		for _, in := range program.Instructions {
			if v := in.Access.Value; in.Op == Load && v.Place.InFile() {
				bytesRead += times * in.Dst.elements() * float64(v.DType.Size())
				if v.Place == InInput {
					read[v.ID] += times * in.Dst.elements()
				}
			}
		}
	}
	if s := p.Sweep; s != nil {
		for _, m := range p.draft.members {
			flops += m.ref.Term.Flops()
		}
		run(s.Program, 1)
		for _, r := range s.Residents {
			run(r.Program, 1)
		}
	} else {
		t := p.Tiled
		left, right := t.countLoads()
		run(t.Left.Program, left)
		run(t.Right.Program, right)
		run(t.Epilogue, 1)
		flops = t.flops()
	}
	for _, v := range p.Makes {
		if v.Place.InFile() {
			bytesWritten += float64(v.Span())
		}
	}
	const most = 1 << 62
	p.Flops, p.BytesRead, p.BytesWritten = int64(min(flops, most)), int64(min(bytesRead, most)), int64(min(bytesWritten, most))
}
