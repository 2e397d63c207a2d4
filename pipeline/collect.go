package pipeline

import (
	"context"
	"slices"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// collector holds the matches of a band of tiles until the band ends, and then appends them
// in order. Those of one row of the mask arrive in order, so a stable sort by row is enough.
// Whenever its memory is full, it sorts that and spills it as a batch.
type collector struct {
	mutex sync.Mutex
	table *program.Table
	crew  crew
	open  func() (TemporaryFile, error)

	// head and columns are in the pass's totals, and so in its checkpoints. The first column
	// has each match's row in the mask, and the others its fields.
	head    *bandHead
	columns []matrix.View
	// band is the rows of the mask that the band has, and chunks counts those that are appended.
	band   program.Span
	chunks int

	// order is the matches as sorted, among which starts has the first of each row.
	order, starts []int64
	spilt         spilt
}

// bandHead counts the matches in memory, and the batches that are spilt.
type bandHead [2]int64

func (h *bandHead) count() int   { return int(h[0]) }
func (h *bandHead) batches() int { return int(h[1]) }

func newCollector(r *run, totals []byte, in *program.Instruction, finishers crew, open func(*run) (TemporaryFile, error)) *collector {
	rows, state := in.Total.Form.(program.Band).Rows, in.Total.In(totals, 0)
	c := &collector{table: in.Table, crew: finishers, open: func() (TemporaryFile, error) { return open(r) }, head: (*bandHead)(matrix.Elements[int64](state))}
	state = state[program.BandHead:]
	c.columns = slices.Insert(layOutFields(in.Table, rows, state[8*rows:]), 0, matrix.View{Layout: matrix.Dense(matrix.Int64, rows, 1, matrix.RowMajor), Data: state})
	for _, w := range finishers {
		a := w.appenders[in.Table]
		a.flush = func() error { return c.take(a) }
	}
	return c
}

func (c *collector) capacity() int { return c.columns[0].Rows }

// columns has the same columns of an appender's window as a collector has.
func (a *appender) columns(yield func(int, matrix.View) bool) {
	more := yield(0, matrix.View{Layout: matrix.Dense(matrix.Int64, a.window, 1, matrix.RowMajor), Data: matrix.Bytes(a.kept)})
	for i := 0; more && i < len(a.fields); i++ {
		more = yield(1+i, a.fields[i].window)
	}
}

func rowsOf(column matrix.View, first, count int) matrix.View {
	return column.Sub(matrix.Rect{Row: first, Rows: count, Cols: 1})
}

// take empties an appender's window.
func (c *collector) take(a *appender) error {
	if a.rows == 0 {
		return nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for done := 0; done < a.rows; {
		if c.head.count() == c.capacity() {
			if err := c.spill(); err != nil {
				return a.blame(err)
			}
		}
		count := min(a.rows-done, c.capacity()-c.head.count())
		for i, column := range a.columns {
			copy(rowsOf(c.columns[i], c.head.count(), count).Data, rowsOf(column, done, count).Data)
		}
		c.head[0], done = c.head[0]+int64(count), done+count
	}
	a.rows = 0
	return nil
}

// sort sets order and starts, for matches that lie in those rows of the mask.
func (c *collector) sort(span program.Span) {
	rows := matrix.Elements[int64](c.columns[0].Data)[:c.head.count()]
	if cap(c.order) < len(rows) {
		c.order = make([]int64, c.capacity())
	}
	c.order, c.starts = c.order[:len(rows)], slices.Grow(c.starts[:0], span.Len+2)[:span.Len+2]
	clear(c.starts)
	for _, row := range rows {
		c.starts[int(row)-span.Start+2]++
	}
	for i := 2; i < len(c.starts); i++ {
		c.starts[i] += c.starts[i-1]
	}
	for i, row := range rows {
		next := &c.starts[int(row)-span.Start+1]
		c.order[*next], *next = int64(i), *next+1
	}
	c.starts = c.starts[:span.Len+1]
}

// closeBand appends the band's matches.
func (c *collector) closeBand(ctx context.Context) error {
	if c.head.batches() == 0 {
		return c.emit(ctx, c.band)
	}
	err := c.spill()
	if err == nil {
		err = c.merge(ctx)
	}
	return err
}

// emit appends the matches in memory, which lie in those rows of the mask. The crew encodes them.
func (c *collector) emit(ctx context.Context, span program.Span) error {
	if c.head.count() == 0 {
		return nil
	}
	c.sort(span)
	first, chunks := c.chunks, round.DivUp(len(c.order), c.table.Window)
	c.chunks, c.head[0] = first+chunks, 0
	return c.crew.divideUntil(ctx, chunks, func(ctx context.Context, w *worker, _, n int) error {
		a, order := w.appenders[c.table], c.order[n*len(c.order)/chunks:(n+1)*len(c.order)/chunks]
		for i, column := range a.columns {
			matrix.Gather(rowsOf(column, 0, len(order)), c.columns[i], order, 0)
		}
		a.rows = len(order)
		return a.append(ctx, first+n, true)
	})
}
