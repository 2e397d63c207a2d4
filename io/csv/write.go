package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/render"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Extensions implements table.Encoder.
func (Format) Extensions() []string { return []string{".csv", ".tsv"} }

// writer lays out a table as pandas does, but where that would not read back the same.
type writer struct {
	delimiter byte
	head      []byte
	fields    []field
	// nothing is for a row's last cell where that cannot be left empty.
	nothing string
	// A row has so many cells. Without the text of those whose values have no Size, they take at
	// most mostBytes and usually usualBytes. The values of the others take fixedBytes.
	cells, mostBytes, usualBytes, fixedBytes int
}

type field struct {
	table.Field
	// A row has count values, of that table.Size.
	count, size int
	render      render.Func
}

// item is the name of value i of a row.
func (f *field) item(i int) string {
	switch {
	case i < len(f.Items):
		return f.Items[i]
	case f.List:
		return f.Name + "_" + strconv.Itoa(i)
	}
	return f.Name
}

// Table implements table.Encoder. A name that a spreadsheet would run gives a
// *table.CellError whose Row is -1.
func (Format) Table(extension string, s table.Schema) (table.Writer, error) {
	w := &writer{delimiter: ','}
	if strings.EqualFold(extension, ".tsv") {
		w.delimiter = '\t'
	}
	for _, given := range s.Fields {
		f := field{Field: given, count: 1, size: table.Size(given.Type)}
		if f.List {
			f.count = f.Width
		}
		w.fields, w.cells = append(w.fields, f), w.cells+f.count
	}
	if w.cells == 0 {
		return nil, errors.New("a CSV file cannot hold rows with no columns: write it as .npy or .parquet")
	}
	text := render.Text{Formulas: s.Formulas, Alone: w.cells == 1}
	for i := range w.fields {
		f := &w.fields[i]
		form, err := render.For(f.Type, text)
		if err != nil {
			return nil, fmt.Errorf("the column %q: %w", f.Name, err)
		}
		if f.count > 0 {
			w.nothing = `""`
			if arrow.IsFloating(f.Type.ID()) || f.Type.ID() == arrow.FLOAT16 {
				w.nothing = "NaN" // for the quotes, polars would make the column text
			}
		}
		f.render, w.fixedBytes = form.Append, w.fixedBytes+f.count*f.size
		w.mostBytes, w.usualBytes = w.mostBytes+f.count*(form.MostBytes+1), w.usualBytes+f.count*(form.UsualBytes+1)
	}
	if s.Matrix && len(s.Fields) == 1 && len(s.Fields[0].Items) == 0 {
		return w, nil
	}
	return w, w.name(text)
}

func (w *writer) name(text render.Text) (err error) {
	seen := make(map[string]bool, w.cells)
	for _, f := range w.fields {
		for i := range f.count {
			name := f.item(i)
			if seen[name] {
				return fmt.Errorf("two columns would be named %q: rename one", name)
			}
			if w.head, err = text.AppendName(w.head, name); err != nil {
				return nameError{&table.CellError{Row: -1, Column: name, Err: err}}
			}
			seen[name], w.head = true, append(w.head, w.delimiter)
		}
	}
	w.head[len(w.head)-1] = '\n'
	return nil
}

// nameError is a refused cell of the header.
type nameError struct{ cell *table.CellError }

func (e nameError) Error() string {
	return fmt.Sprintf("the name of the column %q: %v", e.cell.Column, e.cell.Err)
}
func (e nameError) Unwrap() error { return e.cell }

func (w *writer) Head() []byte                             { return w.head }
func (w *writer) NewChunker() table.Chunker                { return &chunker{writer: w} }
func (w *writer) Tail(io.Writer, io.ReaderAt, int64) error { return nil }

// ChunkBytes allows for text that is all quotes, each of which is doubled.
func (w *writer) ChunkBytes(rows, data int) int {
	return rows*(w.mostBytes+len(w.nothing)) + 2*max(0, data-rows*w.fixedBytes)
}

func (w *writer) FileBytes(rows, data int64) int64 {
	return int64(len(w.head)) + rows*int64(w.usualBytes) + max(0, data-rows*int64(w.fixedBytes))
}

type chunker struct {
	*writer
	text  []byte
	parts [1][]byte
}

func (c *chunker) Chunk(rows int, fields []table.Cells) (_ [][]byte, err error) {
	data := 0
	for _, cells := range fields {
		data += len(cells.Data)
	}
	if most := c.ChunkBytes(rows, data); cap(c.text) < most {
		c.text = make([]byte, 0, most)
	}
	text := c.text[:0]
	for row := range rows {
		start := len(text)
		for i := range c.fields {
			f, cells := &c.fields[i], &fields[i]
			for at := row * f.count; at < (row+1)*f.count; at++ {
				if !cells.IsNull(at) {
					if text, err = f.render(text, cells.Value(at, f.size)); err != nil {
						return nil, &table.CellError{Row: row, Column: f.item(at - row*f.count), Err: err}
					}
				}
				text = append(text, c.delimiter)
			}
		}
		text = append(c.plainly(text[:len(text)-1], start, row == 0 && c.head == nil), '\n')
	}
	c.parts[0] = text
	return c.parts[:], nil
}

// plainly ends a row so that it cannot be taken for anything else. A row of empty cells would
// look like a spare row. With no header, the file's first row could make an empty last column
// look like a spare delimiter.
func (w *writer) plainly(text []byte, start int, mayBeFirst bool) []byte {
	if row := text[start:]; len(row) == w.cells-1 || mayBeFirst && row[len(row)-1] == w.delimiter {
		return append(text, w.nothing...)
	}
	return text
}

// Lead is a plus if a first row of 0, 1, 2 and so on would look like the names that pandas gives.
func (w *writer) Lead(part []byte) []byte {
	if w.head != nil {
		return nil
	}
	row, _, _ := bytes.Cut(part, []byte("\n"))
	i := 0
	for cell := range bytes.SplitSeq(row, []byte{w.delimiter}) {
		if string(cell) != strconv.Itoa(i) {
			return nil
		}
		i++
	}
	return []byte("+")
}
