package csv

import (
	"fmt"
	"strconv"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/survey"
)

// columnBytes is the memory for a column's name, without its text, and its place in the matrix.
const columnBytes = 16 + 16 + 8 + 8

// opened is a surveyed file with its names. It presents them as a columns.Table.
type opened struct {
	file  matio.Input
	table *survey.Table
	names []string // nil if there is no header
	// shard is set if the file is decoded beside others, and so from its start.
	shard bool
}

func open(f matio.Input, sel matio.Selection) (o *opened, err error) {
	o = &opened{file: f, shard: sel.Siblings != nil}
	if o.table, err = survey.Of(f, sel); err != nil {
		return nil, err
	}
	if err := sel.Afford(fmt.Sprintf("its %d columns", o.Len()), o.bytes(sel)+o.table.NamesBytes()); err != nil {
		return nil, err
	}
	o.names, err = o.table.Names(f)
	return o, err
}

// tableBytes is the memory of the survey's result.
func (o *opened) tableBytes() int64 {
	bytes := o.table.Bytes(o.file.Size())
	if !o.shard {
		bytes += o.table.Encoding.ResumeBytes(o.file.Size())
	}
	return bytes
}

// bytes adds the memory of the names, and of choosing among them.
func (o *opened) bytes(sel matio.Selection) int64 {
	return 4<<10 + o.tableBytes() + o.table.HeaderBytes*9/8 + columns.Bytes(o.Len(), sel) + int64(max(o.Len(), len(sel.Columns)))*columnBytes
}

// readerBytes is that many or, as a shard is opened again by whoever reads it, what that takes.
func (o *opened) readerBytes(own int64) int64 {
	if own += o.table.RowsBytes(); o.shard {
		return max(own, o.table.WorkBytes)
	}
	return own
}

func (o *opened) Len() int { return o.table.Columns }

// name is a column's place, from 0, if there is no header.
func (o *opened) name(i int) string {
	if o.names == nil {
		return strconv.Itoa(i)
	}
	return o.names[i]
}

// Column makes whole numbers floats too, unless they seem to be ids.
func (o *opened) Column(i int) matio.Column {
	c := matio.Column{Name: o.name(i), Type: "numbers", Kind: matio.FloatColumn}
	note, found := o.table.Note(i)
	if !found {
		return c
	}
	switch c.Kind, c.Type = note.Kind, note.Type; {
	case note.Kind == matio.TextColumn:
		c.Obstacle = fmt.Sprintf("does not hold numbers: it has %.40q on line %d", note.Stray.Text, note.Stray.Line)
	case note.Stray != nil:
		c.Obstacle = o.table.Explain([]byte(note.Stray.Text), note.Stray.Line)
	}
	return c
}

func (o *opened) Sample(i int) (string, error) {
	if note, _ := o.table.Note(i); note.Stray != nil {
		return note.Stray.Text, nil
	}
	return "", nil
}
