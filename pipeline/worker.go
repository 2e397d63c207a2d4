package pipeline

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// worker is one goroutine's means of running programs.
type worker struct {
	pass *pass
	// own is the worker's memory, and deviceOffset the start of its memory on a GPU.
	own          []byte
	deviceOffset int
	stream       compute.Stream
	copied       compute.Event
	readers      map[*program.Value]matio.Reader
	tally        tally

	program *program.Program
	// views has each register's contents, and pieces the part of its matrix that they are.
	views, sources []matrix.View
	pieces         []matrix.Rect
	// window is the rows that are loaded ahead, or gathered.
	window program.Span
	// totals is the state that the worker adds to, from column firstCol, and summands
	// counts what is in each product's subtotal.
	totals   []byte
	firstCol int
	summands map[*program.Total]int
	// packed has the device's form of each resident, and work is room for factoring.
	packed    map[*program.Resident][]byte
	work      []byte
	appenders map[*program.Table]*appender
	screens   map[*program.Search]panelSearch
}

// hire gives n workers their memory, and the first few a stream each.
func (p *pass) hire(n int, memory [program.Spaces]program.Span) (_ []*worker, err error) {
	r, host, device := p.run, memory[program.Host], memory[program.Device]
	for len(r.workers) < n {
		r.workers = append(r.workers, &worker{readers: map[*program.Value]matio.Reader{}, summands: map[*program.Total]int{}})
	}
	for i, w := range r.workers[:n] {
		w.pass, w.own, w.deviceOffset = p, r.arena[host.Start+i*host.Len:][:host.Len], device.Start+i*device.Len
		if w.stream != nil || i >= p.plan.Streams {
			continue
		}
		if w.stream, err = r.env.Device.NewStream(1); err != nil {
			return nil, err
		}
		if w.copied, err = r.env.Device.NewEvent(); err != nil {
			return nil, err
		}
	}
	return r.workers[:n], nil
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
	return together(ctx, min(len(c), count), func(ctx context.Context, seat int) error {
		w := c[seat]
		defer w.pass.counts.take(&w.tally)
		for n := int(next.Add(1) - 1); n < count; n = int(next.Add(1) - 1) {
			if err := ctx.Err(); err != nil {
				return err
			}
			w.tally.startClock()
			if err := do(ctx, w, seat, n); err != nil {
				return err
			}
		}
		return nil
	})
}

// inStrips calls do for each piece, of the program's size, of a rows×cols tile.
func (c crew) inStrips(ctx context.Context, p *program.Program, rows, cols int, do func(w *worker, strip matrix.Rect) error) error {
	height, width := p.Piece.Rows, p.Piece.Cols
	down, across := round.DivUp(rows, height), round.DivUp(cols, width)
	for _, w := range c {
		w.prepare(p)
	}
	return c.divide(ctx, down*across, func(w *worker, _, n int) error {
		row, col := n/across*height, n%across*width
		return do(w, matrix.Rect{Row: row, Col: col, Rows: min(height, rows-row), Cols: min(width, cols-col)})
	})
}

// fill makes a piece of an operand in dst.
func (c crew) fill(ctx context.Context, p *program.Program, dst compute.Tile, piece matrix.Rect) error {
	return c.inStrips(ctx, p, piece.Rows, piece.Cols, func(w *worker, strip matrix.Rect) error {
		return w.pass.run.site.fill(w, dst.Sub(strip), strip.Shift(piece.Row, piece.Col))
	})
}
