package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// worker is one goroutine's means of running programs.
type worker struct {
	pass *pass
	site *site
	// own is the worker's memory, and deviceOffset the start of its memory on a GPU.
	own          []byte
	deviceOffset int
	stream       compute.Stream
	// reached is for waiting on the stream, and queued is set if that has work which was not waited for.
	reached compute.Event
	queued  bool
	readers map[*program.Value]matio.Reader
	tally   tally

	program *program.Program
	// views, or tiles on a GPU, has each register's contents, and pieces the part of its matrix that they are.
	views, sources []matrix.View
	tiles          []compute.Tile
	pieces         []matrix.Rect
	// window is the rows that are loaded ahead, or gathered.
	window program.Span
	// unsettled has, in a sweep, what each Store has put in memory during the unit.
	unsettled map[*program.Instruction]matrix.Rect
	// totals is the state that the worker adds to, from column firstCol, and summands
	// counts what is in each product's subtotal.
	totals   []byte
	firstCol int
	// twinned is set if a piece is also folded as its transpose.
	twinned  bool
	summands map[*program.Total]int
	// deviceTotals is where that state starts on a GPU. While opening is set, it is yet to be emptied.
	deviceTotals int
	opening      bool
	// packed has the device's form of each resident, and work is room for factoring.
	packed map[*program.Resident][]byte
	work   []byte
	// search has what a Rank needs to know of the step.
	search    kernels.Search
	appenders map[*program.Table]*appender
	screens   map[*program.Search]panelSearch
}

// hire gives n workers their memory, and the first few a stream each. They are dealt to the devices in turn.
func (p *pass) hire(n int, memory [program.Spaces]program.Span) (crew, error) {
	r, host, device := p.run, memory[program.Host], memory[program.Device]
	for i := len(r.workers); i < n; i++ {
		r.workers = append(r.workers, &worker{site: r.sites[i%len(r.sites)], readers: map[*program.Value]matio.Reader{}, summands: map[*program.Total]int{}})
	}
	for i, w := range r.workers[:n] {
		w.pass, w.own, w.deviceOffset = p, r.arena[host.Start+i*host.Len:][:host.Len], device.Start+i/len(r.sites)*device.Len
	}
	return r.workers[:n], crew(r.workers[:min(n, p.plan.Streams)]).equip()
}

// equip gives a stream to each worker that has none.
func (c crew) equip() (err error) {
	for _, w := range c {
		if w.stream != nil {
			continue
		}
		if w.stream, err = w.site.newStream(1); err != nil {
			return err
		}
		if w.reached, err = w.site.NewEvent(); err != nil {
			return err
		}
	}
	return nil
}

// at is the workers that have that device.
func (c crew) at(s *site) crew {
	return slices.DeleteFunc(slices.Clone(c), func(w *worker) bool { return w.site != s })
}

func (w *worker) reader(v *program.Value) matio.Reader {
	if w.readers[v] == nil {
		if v.Place == program.InInput {
			w.readers[v] = w.pass.run.env.Sources[v.ID].NewReader()
		} else {
			w.readers[v] = w.pass.run.values[v].source.NewReader()
		}
	}
	return w.readers[v]
}

// alone counts what the worker does outside a crew.
func (w *worker) alone(do func(w *worker) error) error {
	defer w.pass.counts.take(&w.tally)
	w.tally.startClock()
	return do(w)
}

// crew is workers that share a tile among them.
type crew []*worker

// rest closes the workers' readers.
func (c crew) rest() (err error) {
	for _, w := range c {
		for _, reader := range w.readers {
			err = errors.Join(err, reader.Close())
		}
		clear(w.readers)
	}
	return err
}

// divide hands out the numbers below count to workers as they come free.
func (c crew) divide(ctx context.Context, count int, do func(w *worker, seat, n int) error) error {
	return c.divideUntil(ctx, count, func(_ context.Context, w *worker, seat, n int) error { return do(w, seat, n) })
}

// divideUntil is divide for workers that wait for each other, with a context that ends if one fails.
func (c crew) divideUntil(ctx context.Context, count int, do func(ctx context.Context, w *worker, seat, n int) error) error {
	var next atomic.Int64
	return c.share(ctx, count, func(int, int) int { return int(next.Add(1) - 1) }, do)
}

// share gives each worker the numbers that pick returns for its seat and its turn, until they reach count.
func (c crew) share(ctx context.Context, count int, pick func(seat, turn int) int, do func(ctx context.Context, w *worker, seat, n int) error) error {
	return together(ctx, min(len(c), count), func(ctx context.Context, seat int) error {
		w := c[seat]
		defer w.pass.counts.take(&w.tally)
		for turn := 0; ; turn++ {
			n := pick(seat, turn)
			if n >= count {
				return w.finishQueued()
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			w.tally.startClock()
			if err := do(ctx, w, seat, n); err != nil {
				return err
			}
		}
	})
}

// inStrips calls do for each piece, of the program's size, of a rows×cols tile.
func (c crew) inStrips(ctx context.Context, p *program.Program, rows, cols int, do func(w *worker, strip matrix.Rect) error) error {
	height, width := p.Piece.Rows, p.Piece.Cols
	down, across := p.Strips(matrix.Rect{Rows: rows, Cols: cols})
	for _, w := range c {
		w.prepare(p)
	}
	strip := func(w *worker, _, n int) error {
		row, col := n/across*height, n%across*width
		return do(w, matrix.Rect{Row: row, Col: col, Rows: min(height, rows-row), Cols: min(width, cols-col)})
	}
	if !p.Uses(program.Device) {
		return c.divide(ctx, down*across, strip)
	}
	// What a worker keeps decides what it uploads, and that is to be as Program.Traffic predicts.
	return c.share(ctx, down*across, func(seat, turn int) int { return turn*len(c) + seat }, func(_ context.Context, w *worker, seat, n int) error {
		if min(down, across) > 1 {
			clear(w.pieces)
		}
		return strip(w, seat, n)
	})
}

// fill makes a piece of an operand in dst.
func (c crew) fill(ctx context.Context, p *program.Program, dst compute.Tile, piece matrix.Rect) error {
	return c.inStrips(ctx, p, piece.Rows, piece.Cols, func(w *worker, strip matrix.Rect) error {
		w.lend(dst.Sub(strip))
		return w.execute(strip.Shift(piece.Row, piece.Col))
	})
}

// lend makes a tile the program's External register.
func (w *worker) lend(t compute.Tile) {
	if g := w.program.External; g.Space == program.Device {
		w.tiles[g.ID] = t
	} else {
		w.views[g.ID] = t.View()
	}
}
