package program

import (
	"cmp"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// A chunk of a table is one row group or batch. It has at most mostChunkRows rows,
// and about mostChunkBytes.
const (
	mostChunkRows  = 1 << 20
	mostChunkBytes = 64 << 20
)

// Table is an output that a sweep encodes in chunks, and appends in order.
type Table struct {
	*graph.Table
	// Graph has the columns that its tickets stand for.
	Graph *graph.Graph
	// Window is how many rows a worker gathers, in a table of matches.
	Window int
}

// Gathered is the most rows that a worker holds, in a program whose windows have that many.
func (t *Table) Gathered(window int) int { return cmp.Or(t.Window, min(window, t.Rows)) }

// MatchBytes is the size of a match before it is encoded: its fields, and its row in the mask.
func (t *Table) MatchBytes() int { return t.RowBytes() + 8 }

// ChunkRows is the most rows that are encoded at once, from a window of that many.
func (t *Table) ChunkRows(window int) int {
	return max(1, min(cmp.Or(t.Window, window), mostChunkRows, mostChunkBytes/t.Graph.DataBytes(t.Table)))
}

// UsualRows is how many rows are worth having in a chunk.
func (t *Table) UsualRows() int {
	const chunkBytes, columnBytes = 8 << 20, 64 << 10
	return t.ChunkRows(min(t.Rows, max(chunkBytes, t.Columns()*columnBytes)/t.Graph.DataBytes(t.Table)))
}

// CellBytes is the size at which the cells of a carried field end a chunk that could
// have that many rows. Values may be far longer than usual.
func (t *Table) CellBytes(f graph.Field, rows int) int {
	return rows*f.Width*t.Graph.ValueBytes(f)*3/2 + 4<<10
}

// Columns counts those of the file, a list being one.
func (t *Table) Columns() (count int) {
	for _, f := range t.Fields {
		if count++; f.Split {
			count += f.Width - 1
		}
	}
	return count
}

// SiftBytes is the buffer through which the rows that a where keeps are copied.
func (t *Table) SiftBytes() int {
	bytes := 32 << 10
	for _, f := range t.Fields {
		bytes = max(bytes, 8*f.Width)
	}
	return bytes
}

// MatchBatch is how many matches are picked at a time.
const MatchBatch = 1024

// Band is the Form of the matches that a band of tiles has given so far: a BandHead, and
// then room for Rows matches of that many Bytes, field by field.
type Band struct{ Rows, Bytes int }

// BandHead is the size of two int64s, which count the matches in memory and the batches that are spilt.
const BandHead = 16

// ColumnBytes implements Form.
func (b Band) ColumnBytes() int { return BandHead + b.Rows*b.Bytes }

// Reset implements Form.
func (Band) Reset(state []byte) { clear(state[:BandHead]) }

// Drain implements Form. No band is divided, so nothing calls it.
func (Band) Drain(_, _ []byte) { panic("program: matches cannot be merged") }

// Heap is what it takes to put the matches of a band of that many columns in order.
func (b Band) Heap(cols int) int { return 8*b.Rows + 24*cols + WriteBytes }

// WriteBytes is the buffer in which the short parts of a chunk are joined.
const WriteBytes = 128 << 10

// Heap is what a worker takes to append windows of that many rows.
func (t *Table) Heap(window int) int {
	const cellsBytes, offsetAndNull = 80, 5
	rows, bytes, data := t.ChunkRows(window), WriteBytes+t.SiftBytes()+t.Columns()*cellsBytes, 0
	if t.Matches() {
		bytes += t.Window*t.MatchBytes() + MatchBatch*(8+8*len(t.Fields))
	}
	for _, f := range t.Fields {
		if f.Carries == nil {
			data += rows * f.Width * f.DType.Size()
			continue
		}
		// A slice that grows has spare room, and leaves garbage.
		data, bytes = data+t.CellBytes(f, rows), bytes+2*(t.CellBytes(f, rows)+rows*f.Width*offsetAndNull)
		for _, number := range f.Carries {
			if !f.Shuffled {
				bytes += int(t.Graph.Carried[number].ReaderBytes)
			}
		}
	}
	return bytes + t.Writer.ChunkBytes(rows, data)
}

// Spool is a copy of a carried column in which any row is quick to reach. A pass makes
// it first, if tickets come in no order.
type Spool struct {
	// Column is the number of the carried column, and Slot the bytes that each row takes.
	Column, Slot int
	// Memory is where the slots lie in the arena. If it is empty they are in a temporary file.
	Memory Span
}
