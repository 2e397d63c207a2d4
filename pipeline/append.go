package pipeline

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/pipeline/carry"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// appender is one worker's means of writing a table. It gathers a window of rows, encodes
// them, and writes them where the unit before has left off.
type appender struct {
	worker *worker
	table  *program.Table
	to     program.Access
	fields []field
	// rows counts those in the window. If the table has a where, kept has their numbers in it.
	rows, window int
	kept         []int64
	sieve        []byte
	// A table of matches has the places of a batch of them, and flush empties a full window.
	places []matrix.Place
	flush  func() error

	chunker table.Chunker
	cells   []table.Cells
	out     *bufio.Writer
	// The end of the chunks is known while the lane holds the baton.
	baton baton
	holds bool
	end   int64
}

type field struct {
	window matrix.View
	// A field of tickets has a fetcher, and the cells that it fills.
	fetcher *carry.Fetcher
	fetched table.Cells
}

// newAppender is for a program whose windows have that many rows.
func newAppender(w *worker, in *program.Instruction, window int, b baton) *appender {
	t := in.Table
	a := &appender{worker: w, table: t, to: in.Access, baton: b, chunker: t.Writer.NewChunker()}
	a.out = bufio.NewWriterSize(a, program.WriteBytes)
	var memory []byte
	if a.window = t.Gathered(window); t.Matches() {
		memory, a.places = matrix.New(matrix.Uint8, a.window, t.MatchBytes(), matrix.RowMajor).Data, make([]matrix.Place, 0, min(a.window, program.MatchBatch))
	} else {
		memory = w.own[in.Dst.Offset:]
	}
	if t.Where != nil {
		a.kept, memory = matrix.Elements[int64](memory[:8*a.window]), memory[8*a.window:]
		a.sieve = matrix.New(matrix.Uint8, 1, t.SiftBytes(), matrix.RowMajor).Data
	}
	for _, window := range layOutFields(t, a.window, memory) {
		a.fields = append(a.fields, field{window: window})
	}
	return a
}

// layOutFields divides memory among that many rows of each field.
func layOutFields(t *program.Table, rows int, memory []byte) []matrix.View {
	windows := make([]matrix.View, len(t.Fields))
	for size := 8; size > 0; size /= 2 { // widest first, so that all are aligned
		for i, f := range t.Fields {
			if f.DType.Size() != size {
				continue
			}
			window := matrix.View{Layout: matrix.Dense(f.DType, rows, f.Width, matrix.RowMajor), Data: memory}
			if f.Split {
				window.Order, window.Stride = matrix.ColMajor, rows+program.WindowPad
			}
			windows[i], memory = window, memory[window.Span():]
		}
	}
	return windows
}

// append empties the window, which may be the last of its unit.
func (a *appender) append(ctx context.Context, unit int, last bool) error {
	defer a.worker.tally.charge(writing)
	for row := 0; row < a.rows || last && row == 0; {
		count, parts, err := a.encode(row)
		if err != nil {
			return err
		}
		if !a.holds {
			if a.end, _, err = receive(ctx, a.baton.of(unit)); err != nil {
				return err
			}
		}
		if leader, ok := a.table.Writer.(table.Leader); ok && a.end == 0 && count > 0 {
			parts = slices.Insert(parts, 0, leader.Lead(parts[0]))
		}
		bytes := int64(0)
		for _, part := range parts {
			bytes += int64(len(part))
		}
		row += max(count, 1)
		if a.holds = !last || row < a.rows; !a.holds {
			a.baton.of(unit + 1) <- a.end + bytes
		}
		for _, part := range parts {
			_, _ = a.out.Write(part) // Flush reports it
		}
		if err := a.out.Flush(); err != nil {
			return err
		}
		a.worker.tally.census.add(census{a.to.Value.ID: {Rows: int64(count), Bytes: bytes}})
	}
	a.rows = 0
	return nil
}

// encode makes a chunk of as many rows, from that one on, as a chunk can take.
func (a *appender) encode(row int) (count int, parts [][]byte, err error) {
	most := a.table.ChunkRows(a.window)
	if count = round.DivUp(a.rows-row, max(1, round.DivUp(a.rows-row, most))); count == 0 {
		return 0, nil, nil
	}
	for i := range a.fields {
		if f := &a.fields[i]; f.fetcher != nil {
			f.fetched.Reset()
			tickets := matrix.Elements[float64](f.window.Data)[row*f.window.Cols:][:count*f.window.Cols]
			fetched, err := f.fetcher.Fetch(&f.fetched, tickets, f.window.Cols, a.table.CellBytes(a.table.Fields[i], most))
			if count = fetched / f.window.Cols; err != nil {
				return 0, nil, err
			}
		}
	}
	a.worker.tally.charge(reading)
	a.cells = a.cells[:0]
	for i := range a.fields {
		f := &a.fields[i]
		switch rows := f.window.Sub(matrix.Rect{Row: row, Rows: count, Cols: f.window.Cols}); {
		case f.fetcher != nil:
			f.fetched.Truncate(count*rows.Cols, f.fetcher.Size)
			a.cells = append(a.cells, f.fetched)
		case rows.Order == matrix.RowMajor:
			a.cells = append(a.cells, table.Cells{Data: rows.Data[:rows.Span()]})
		default:
			for col := range rows.Cols {
				a.cells = append(a.cells, table.Cells{Data: rows.Line(col)})
			}
		}
	}
	parts, err = a.chunker.Chunk(count, a.cells)
	if cell, ok := errors.AsType[*table.CellError](err); ok {
		cell.Row = a.sourceRow(row + cell.Row)
	}
	return count, parts, a.blame(err)
}

// blame names the table in an error.
func (a *appender) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", a.to.Value.Term.Ref(), err)
}

// Write stores bytes at the end of the chunks.
func (a *appender) Write(p []byte) (int, error) {
	bytes := matrix.View{Layout: matrix.Dense(matrix.Uint8, 1, len(p), matrix.RowMajor), Data: p}
	at := matrix.Rect{Col: int(a.end), Rows: 1, Cols: len(p)}
	a.end += int64(len(p))
	return len(p), a.worker.pass.run.write(a.to, bytes, at, &a.worker.tally)
}
