package pipeline

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// worker is one goroutine's means of running programs.
type worker struct {
	*pass
	// own is the worker's memory, and deviceOffset the start of its memory on a GPU.
	own          []byte
	deviceOffset int
	stream       compute.Stream
	copied       compute.Event
	readers      map[*plan.Value]matio.Reader
	tally
	registers
}

// hire gives n workers their memory, and the first few a stream each.
func (p *pass) hire(n int, memory, deviceMemory plan.Span, streams int) (_ []*worker, err error) {
	r := p.job
	for len(r.workers) < n {
		r.workers = append(r.workers, &worker{readers: map[*plan.Value]matio.Reader{}})
	}
	for i, w := range r.workers[:n] {
		w.pass, w.own = p, p.memory[memory.Start+i*memory.Len:][:memory.Len]
		w.deviceOffset = deviceMemory.Start + i*deviceMemory.Len
		if w.stream != nil || i >= streams {
			continue
		}
		if w.stream, err = r.Device.NewStream(1); err != nil {
			return nil, err
		}
		if w.copied, err = r.Device.NewEvent(); err != nil {
			return nil, err
		}
	}
	return r.workers[:n], nil
}

func (w *worker) reader(v *plan.Value) matio.Reader {
	if w.readers[v] == nil {
		if v.Place == plan.InInput {
			w.readers[v] = w.job.Sources[v.ID].NewReader()
		} else {
			w.readers[v] = w.job.values[v].source.NewReader()
		}
	}
	return w.readers[v]
}

// upload and download return when the copy is done. Meanwhile the device works
// for the other streams.
func (w *worker) upload(dst compute.Tile, src matrix.View) error {
	return w.await(uploading, w.stream.Upload(dst, src))
}

func (w *worker) download(dst matrix.View, src compute.Tile) error {
	return w.await(downloading, w.stream.Download(dst, src))
}

func (w *worker) await(copying stage, err error) error {
	if err == nil {
		err = w.stream.Record(w.copied)
	}
	if err == nil {
		err = w.copied.Sync()
	}
	w.charge(copying)
	return err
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

// share hands out the numbers below count to workers as they come free.
func (c crew) share(ctx context.Context, count int, do func(w *worker, seat, n int) error) error {
	var next atomic.Int64
	return together(ctx, min(len(c), count), func(ctx context.Context, seat int) error {
		w := c[seat]
		defer w.counts.take(&w.tally)
		for n := int(next.Add(1) - 1); n < count; n = int(next.Add(1) - 1) {
			if err := ctx.Err(); err != nil {
				return err
			}
			w.startClock()
			if err := do(w, seat, n); err != nil {
				return err
			}
		}
		return nil
	})
}

// inStrips calls do for each piece, of the program's size, of a rows×cols tile.
func (c crew) inStrips(ctx context.Context, program *plan.Program, rows, cols int, do func(w *worker, strip matrix.Rect) error) error {
	height, width := program.PieceRows, program.PieceCols
	down, across := round.DivUp(rows, height), round.DivUp(cols, width)
	for _, w := range c {
		w.prepare(program)
	}
	return c.share(ctx, down*across, func(w *worker, _, n int) error {
		row, col := n/across*height, n%across*width
		return do(w, matrix.Rect{Row: row, Col: col, Rows: min(height, rows-row), Cols: min(width, cols-col)})
	})
}

// fill makes a piece of an operand in dst.
func (c crew) fill(ctx context.Context, program *plan.Program, dst compute.Tile, piece matrix.Rect) error {
	return c.inStrips(ctx, program, piece.Rows, piece.Cols, func(w *worker, strip matrix.Rect) error {
		at := strip.Shift(piece.Row, piece.Col)
		if w.job.shared {
			w.views[program.External.ID] = dst.Sub(strip).View()
			return w.execute(at)
		}
		if err := w.execute(at); err != nil {
			return err
		}
		return w.upload(dst.Sub(strip), w.views[program.External.ID])
	})
}
