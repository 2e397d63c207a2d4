package csv

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/plain"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/survey"
	"github.com/gemmbatch/gemmbatch/io/spell"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// column is one column as it was typed. An empty cell is null, unless it has quotes.
type column struct {
	file   matio.Input
	table  *survey.Table
	header table.Header
	name   string
	index  int
}

func (c *column) Header() table.Header    { return c.header }
func (c *column) NewReader() table.Reader { return &columnReader{column: c} }
func (c *column) Close() error            { return nil }

func openColumn(f matio.Input, name string, sel matio.Selection) (*column, error) {
	o, err := open(f, sel)
	if err != nil {
		return nil, err
	}
	t := o.table
	c := &column{file: f, table: t, name: name}
	if c.index, err = o.find(name); err != nil && t.Rows > 0 {
		return nil, err
	}
	c.header = table.Header{
		Type: arrow.BinaryTypes.String, Rows: t.Rows, Bytes: t.TextBytes / int64(t.Cells),
		SourceBytes: o.tableBytes() + 1<<10, ReaderBytes: o.readerBytes(0),
	}
	if note, _ := t.Note(c.index); note.Kind == matio.TextColumn {
		c.header.Bytes = min(t.TextBytes, max(c.header.Bytes, int64(t.Rows*len(note.Stray.Text))))
	}
	if o.shard {
		c.header.ReaderBytes += o.bytes(matio.Selection{})
	}
	return c, nil
}

func (o *opened) find(name string) (index int, _ error) {
	count := 0
	for i := range o.Len() {
		if o.name(i) == name {
			index, count = i, count+1
		}
	}
	switch {
	case count == 1:
		return index, nil
	case count > 1:
		return 0, fmt.Errorf("%d columns are named %q, so the name picks none of them", count, name)
	case o.names == nil:
		return 0, fmt.Errorf(`there is no column %q: it has no header, so its columns are "0" to "%d"`, name, o.Len()-1)
	}
	return 0, fmt.Errorf("there is no column %q: %s", name, cmp.Or(spell.Fix(name, o.names), "it has "+matio.Names(o.names)))
}

type columnReader struct {
	column *column
	rows   *survey.Rows
}

func (r *columnReader) Close() error {
	r.rows = nil
	return nil
}

func (r *columnReader) Read(dst *table.Cells, row, count, most int) (n int, err error) {
	c := r.column
	if r.rows == nil {
		r.rows = c.table.NewRows(c.file)
	}
	for err = r.rows.Seek(row); err == nil && n < count && (n == 0 || len(dst.Data) < most); {
		if err = r.next(dst); err == nil {
			n++
		}
	}
	return n, matio.InFile(c.file.Name(), err)
}

func (r *columnReader) next(dst *table.Cells) error {
	c, t := r.column, r.column.table
	text, number, err := r.rows.Next()
	if err != nil {
		return err
	}
	var cell line.Cell
	cells, at := 0, 0
	for ; cells <= c.index && at <= len(text); cells++ {
		cell, at = t.Syntax.Cell(text, at)
	}
	if text != nil && cells+t.Syntax.Count(text, at) != t.Cells {
		return t.ErrCells(text, number)
	}
	if t.SpacedOut && !cell.Quoted {
		cell.Text = bytes.Trim(cell.Text, " ")
	}
	if len(cell.Text) == 0 && !cell.Quoted {
		dst.AppendNull(0)
		return nil
	}
	cell.Text = plain.UTF8(cell.Text)
	if err := dst.Admit(len(cell.Text)); err != nil {
		return err
	}
	dst.Data = cell.Append(dst.Data)
	dst.Append(nil, 0)
	return nil
}
