package arrow

import (
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

const (
	// tableBytes is the memory of a table of no columns, and columnBytes what each adds.
	tableBytes  = 16 << 10
	columnBytes = int64(unsafe.Sizeof(column{}))
)

// tableSource is a matrix made of an Arrow table's columns, side by side.
type tableSource struct {
	file      matio.Input
	header    matio.Header
	bigEndian bool
	batches   message.Batches
	columns   []column
	index     index
	survey    body.Survey

	dictionaries map[int64]*dictionary
	converters   tabular.Converters
	// separate gives each column cursors of its own, so that a reader can go down
	// compressed rows without decoding any column twice.
	separate bool
	// vector is set when the table's one column is the matrix's one row.
	vector bool
}

// column is a field and its place in the matrix.
type column struct {
	field        *message.Field
	start, width int
}

func (t *tableSource) Header() matio.Header { return t.header }
func (t *tableSource) NewReader() matio.Reader {
	return t.newReader(flat.NewPages(t.file, t.file.Size()))
}
func (t *tableSource) Close() error { return nil }

func (o *opening) table() (*tableSource, error) {
	schema := o.contents.Schema
	t := &tableSource{
		file: o.file, bigEndian: schema.BigEndian, batches: o.contents.Batches, dictionaries: map[int64]*dictionary{},
		header: matio.Header{Format: "Arrow IPC file"},
	}
	if t.batches.Stream {
		t.header.Format = "Arrow IPC stream"
	}
	if err := t.choose(o); err != nil {
		return nil, o.pages.Fail(err)
	}
	found, err := t.scan(o)
	if err != nil {
		return nil, err
	}
	if err := t.place(found, o.sel.Siblings); err != nil {
		return nil, err
	}
	t.converters = tabular.ChooseType(&t.header, t.numbers, func() bool { return found.nulls }, o.sel.Rules)
	t.describe(found)
	t.countMemory(found, o)
	t.vector = tabular.ApplyRank(&t.header, len(schema.Fields), schema.Metadata(tabular.RankKey).Is)
	return t, nil
}

// choose finds the table's columns.
func (t *tableSource) choose(o *opening) error {
	chosen, err := tabular.Choose(&t.header, o, o.findIndex, o.sel, o.first.Rows == 0)
	if err != nil {
		return err
	}
	t.columns = make([]column, len(chosen.Used))
	for i, used := range chosen.Used {
		f := &o.contents.Schema.Fields[used]
		t.columns[i] = column{field: f, width: f.Type.Width}
		if f.Type.Kind != message.FixedList && tabular.IsList(o, chosen, used) {
			t.columns[i].width = tabular.UnknownWidth
		}
		if f.Type.Index != 0 && !f.Type.Untyped() {
			t.dictionaries[f.Type.Dictionary] = &dictionary{numbers: f.Type}
		}
	}
	return nil
}

// place gives each column its place in the matrix, and the matrix its shape.
func (t *tableSource) place(found findings, siblings matio.Siblings) (err error) {
	t.header.Shape = tabular.Shape(found.rows)
	for i := 0; i < len(t.columns) && err == nil; i++ {
		c := &t.columns[i]
		c.start, c.width, err = tabular.Place(&t.header, c.field.Name, c.width, found.nullLists[c], siblings)
	}
	return err
}

// numbers yields the type of each column.
func (t *tableSource) numbers(yield func(number.Type) bool) {
	for _, c := range t.columns {
		if !yield(c.field.Type.Number) {
			return
		}
	}
}

// describe says how the table lies in its file.
func (t *tableSource) describe(found findings) {
	h := &t.header
	h.Chunking = found.chunking()
	if h.Compressed = found.sequential; h.Compressed {
		h.ChunkStarts = t.index.rows
	}
	t.separate = h.Compressed && h.Order == matrix.RowMajor
}

func (t *tableSource) countMemory(found findings, o *opening) {
	h := &t.header
	h.SourceBytes = o.taken + t.index.bytes() + 8*int64(cap(h.ListWidths))

	cursors := t.survey.CursorBytes(found.itemBytes) + t.survey.CursorBytes(found.offsetBytes) + 2*t.survey.CursorBytes(found.validityBytes)
	if t.separate {
		cursors *= int64(len(t.columns))
	}
	h.ReaderBytes = flat.PagesBytes + dense.BufferBytes + int64(unsafe.Sizeof(scratch{})) + t.survey.WorkspaceBytes() + cursors
	if len(t.converters) > 0 {
		h.ReaderBytes += convertingBytes
	}
	if len(t.dictionaries) > 0 {
		h.ReaderBytes += dense.BufferBytes + 2*t.survey.CursorBytes(found.entryBytes)
	}
	for _, d := range t.dictionaries {
		shared, each := d.bytes(t.heldType(d))
		h.SourceBytes += shared
		h.ReaderBytes += each
	}
	// A shard is opened again by whoever reads it.
	h.ReaderBytes = max(h.ReaderBytes, o.passing)
}
