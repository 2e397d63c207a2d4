package arrow

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/number"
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
	// converters has the stored types that need more than a plain copy.
	converters map[number.Type]*number.Converter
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

// unknownWidth is the width of variable lists until one with items has been seen.
const unknownWidth = -1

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
	t.chooseType(found, o.sel.Rules)
	t.describe(found)
	t.countMemory(found, o)

	rank := schema.Metadata(rankKey)
	isVector, isScalar := rank.Is("1"), rank.Is("0")
	if h := &t.header; len(schema.Fields) == 1 && len(h.ColumnNames) == 1 && (isVector || isScalar && h.Rows == 1) {
		t.vector, h.ColumnNames = true, nil
		h.Rows, h.Cols, h.Order, h.Rank = 1, h.Rows, matrix.RowMajor, 0
		if isVector {
			h.Rank = 1
		}
		h.ChunkStarts = h.ChunkStarts[:min(1, len(h.ChunkStarts))]
	}
	return t, nil
}

// choose finds the table's columns.
func (t *tableSource) choose(o *opening) error {
	sel, empty := o.sel, o.first.Rows == 0
	if empty {
		sel.Siblings = nil
	}
	var chosen *columns.Choice
	err := o.findIndex()
	if err == nil {
		chosen, err = columns.Choose(o, sel)
	}
	if _, tooLarge := errors.AsType[*matio.MemoryError](err); err != nil && empty && !tooLarge {
		return nil // with no rows to go by, a writer gives columns any types, or none
	}
	if err != nil {
		return err
	}
	h := &t.header
	t.columns, h.ColumnsUsed, h.LeftOut = make([]column, len(chosen.Used)), chosen.Names(), chosen.Omissions()
	h.ColumnNames = h.ColumnsUsed
	for i, used := range chosen.Used {
		f := &o.contents.Schema.Fields[used]
		t.columns[i] = column{field: f, width: f.Type.Width}
		standsForList := f.Type.Untyped() && f.Type.Kind == message.Scalar && chosen.Column(used).Kind == matio.ListColumn
		if f.Type.Variable() || standsForList {
			t.columns[i].width = unknownWidth
		}
		if f.Type.Kind != message.Scalar || standsForList {
			h.ColumnNames = nil
		}
		if f.Type.Index != 0 && !f.Type.Untyped() {
			t.dictionaries[f.Type.Dictionary] = &dictionary{numbers: f.Type}
		}
	}
	return nil
}

// place gives each column its place in the matrix, and the matrix its shape.
func (t *tableSource) place(found findings, siblings matio.Siblings) (err error) {
	h := &t.header
	h.Shape = matio.Shape{Rows: found.rows, Rank: 2, Order: matrix.ColMajor}
	for i := range t.columns {
		c := &t.columns[i]
		if c.width == unknownWidth && h.Rows > 0 && siblings != nil {
			if c.width, err = siblings.Width(c.field.Name); err != nil {
				return err
			}
		}
		// Lists that are all empty, and none null, are how a matrix of no columns is saved.
		if c.width <= 0 && found.nullLists[c] {
			return fmt.Errorf("every list in column %q is null or empty, so the matrix has no width", c.field.Name)
		}
		c.start, c.width = h.Cols, max(c.width, 0)
		if h.Cols += c.width; h.Cols > message.MaxElements/max(h.Rows, 1) {
			return flat.ErrDamaged
		}
		if h.ColumnNames == nil {
			h.Order, h.ListWidths = matrix.RowMajor, append(h.ListWidths, c.width)
		}
	}
	return nil
}

// chooseType finds the matrix's type, and how each stored type reaches it.
func (t *tableSource) chooseType(found findings, rules number.Rules) {
	h := &t.header
	var stored []number.Type
	var types []matrix.DType
	for _, c := range t.columns {
		if numbers := c.field.Type.Number; !c.field.Type.Untyped() && !slices.Contains(stored, numbers) {
			stored, types = append(stored, numbers), append(types, numbers.DType())
		}
	}
	if h.Untyped = len(types) == 0; h.Untyped {
		h.DType = matrix.Float64
		return
	}
	h.DType = matio.CommonType(types)
	h.Nullable = found.nulls && h.Cols > 0 && !h.DType.IsFloat()
	if !rules.InSource(stored, h.DType, h.Nullable) {
		return
	}
	h.Converted, h.Nullable, t.converters = stored, !h.DType.IsFloat(), map[number.Type]*number.Converter{}
	for _, numbers := range stored {
		if converter := rules.For(numbers); converter != nil {
			t.converters[numbers] = converter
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
