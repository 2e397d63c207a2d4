package arrow

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// OpenColumn implements matio.CarryingFormat.
func (IPC) OpenColumn(f matio.Input, name string, sel matio.Selection) (table.Column, error) {
	o, err := startOpening(f, matio.Selection{Memory: sel.Memory})
	if err == nil && o.contents.Tensor != nil {
		err = errors.New("it holds an Arrow tensor, which has no named columns")
	}
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	i, err := columns.Named(o, name)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	c := &carried{file: f, batches: o.contents.Batches, field: o.contents.Schema.Fields[i]}
	c.field.Name = name // and not a part of all the names, which would stay in memory
	if err := c.open(o, i); err != nil {
		return nil, c.fault(err)
	}
	return c, nil
}

// carried is a table.Column.
type carried struct {
	file    matio.Input
	header  table.Header
	batches message.Batches
	field   message.Field
	survey  body.Survey
	// rows has the column's values or else, if it is dictionary-encoded, indices into entries.
	rows, entries series
	editions      []stretch
}

// series is the values in the batches of one message.Series, numbered from 0.
type series struct {
	of      message.Series
	storage message.Storage
	index   index
	length  int
	bytes   int64 // as cells, at most
	// The largest decoded buffers of each kind.
	validityBytes, dataBytes, heapBytes int64
}

// stretch is the entries that make up one edition of a dictionary.
type stretch struct {
	start         int64 // batches that lie after this offset use it
	first, length int
	bytes         int64
}

func (c *carried) Header() table.Header { return c.header }
func (c *carried) Close() error         { return nil }
func (c *carried) encoded() bool        { return c.field.Type.Index != 0 }

func (c *carried) fault(err error) error {
	return matio.InFile(c.file.Name(), fmt.Errorf("column %q: %w", c.field.Name, err))
}

func (c *carried) open(o *opening, field int) error {
	storage, err := o.contents.Schema.Storage(field)
	if err = cmp.Or(o.pages.Err(), err); err != nil {
		return err
	}
	if storage.Size > maxValueBytes {
		return errLongValue
	}
	if c.rows.storage = storage; c.encoded() {
		c.rows.storage, c.entries.storage = o.contents.Schema.Indices(field), storage
		c.entries.of = message.Series{IsDictionary: true, ID: c.field.Type.Dictionary}
	}
	if err := c.scan(o); err != nil {
		return err
	}
	h := &c.header
	h.Type, h.Rows, h.Bytes = storage.Type, c.rows.length, c.rows.bytes
	h.SourceBytes = tableBytes + c.rows.index.bytes() + c.entries.index.bytes() + int64(cap(c.editions))*int64(unsafe.Sizeof(stretch{}))
	h.ReaderBytes = flat.PagesBytes + o.contents.Schema.Bytes + c.survey.WorkspaceBytes() + c.rows.readerBytes(&c.survey)
	if c.encoded() {
		h.Bytes = int64(min(float64(h.Rows)*float64(c.entries.bytes)/float64(max(c.entries.length, 1)), message.MaxElements))
		h.ReaderBytes += c.entries.readerBytes(&c.survey) + c.decodingBytes()
	}
	// A shard is opened again by whoever reads it.
	h.ReaderBytes = max(h.ReaderBytes, o.taken)
	return nil
}

// scan checks every batch's metadata, and builds the indexes.
func (c *carried) scan(o *opening) error {
	const editionBytes = 2 * int64(unsafe.Sizeof(stretch{})) // in a list that grows by copying
	var b message.Batch
	space, editions := body.NewWorkspace(c.file, o.pages, &c.survey), int64(0)
	for at := c.batches.First; ; {
		next, more, err := c.batches.Next(o.pages, at, &b)
		switch {
		case err != nil:
		case !more:
			return cmp.Or(o.borrow(fmt.Sprintf("its %d dictionaries", editions), editions*editionBytes), c.survey.Measure(space))
		case !b.IsDictionary:
			err = c.add(&c.rows, &b, at, space)
		case b.Series() == c.entries.of:
			if !b.IsDelta || editions == 0 {
				editions++
			}
			// Once there are too many they are only counted, to say how much memory would do.
			if o.sel.Allows(o.taken + editions*editionBytes) {
				err = c.addEntries(&b, at, space)
			}
		}
		if err != nil {
			return err
		}
		at = next
	}
}

func (c *carried) addEntries(b *message.Batch, at message.Position, space *body.Workspace) error {
	if !b.IsDelta || len(c.editions) == 0 {
		if !c.batches.Stream && len(c.editions) > 0 {
			return errDictionaryTwice
		}
		c.editions = append(c.editions, stretch{start: b.Start, first: c.entries.length})
	}
	before, e := c.entries.bytes, &c.editions[len(c.editions)-1]
	err := c.add(&c.entries, b, at, space)
	e.length, e.bytes = c.entries.length-e.first, e.bytes+c.entries.bytes-before
	return err
}

func (c *carried) add(s *series, b *message.Batch, at message.Position, space *body.Workspace) error {
	if b.Rows == 0 {
		return nil
	}
	v, err := b.Values(&c.field, s.storage)
	if err != nil {
		return err
	}
	c.survey.Note(v.Validity, &s.validityBytes)
	c.survey.Note(v.Data, &s.dataBytes)
	bytes := int64(b.Rows) * int64(table.Size(s.storage.Type))
	if s.storage.Form == message.Views {
		bytes = int64(b.Rows) * inlineBytes
	}
	for i := 0; i < v.Heaps && bytes <= message.MaxElements; i++ {
		heap, err := b.Heap(&v, i, space)
		if err != nil {
			return err
		}
		c.survey.Note(heap, &s.heapBytes)
		bytes += heap.Size
	}
	s.index.add(s.length, at, bytes)
	if s.length, s.bytes = s.length+b.Rows, s.bytes+bytes; max(int64(s.length), s.bytes) > message.MaxElements {
		return flat.ErrDamaged
	}
	return nil
}

// readerBytes bounds the memory of a seriesReader.
func (s *series) readerBytes(survey *body.Survey) int64 {
	bytes := 3*body.WindowBytes + survey.CursorBytes(s.validityBytes) + survey.CursorBytes(s.dataBytes) + survey.CursorBytes(s.heapBytes)
	if s.storage.Form == message.Views {
		bytes += mostRequests * int64(unsafe.Sizeof(request{}))
	}
	return bytes
}

func (c *carried) NewReader() table.Reader {
	pages := flat.NewPages(c.file, c.file.Size())
	space := body.NewWorkspace(c.file, pages, &c.survey)
	over := func(s *series) seriesReader {
		walk := walker{batches: &c.batches, index: &s.index, pages: pages, series: s.of}
		return seriesReader{field: &c.field, storage: s.storage, space: space, walk: walk, largestHeap: s.heapBytes}
	}
	if c.encoded() {
		return &carriedReader{column: c, cells: &decoding{editions: c.editions, indices: over(&c.rows), entries: over(&c.entries), pieceRows: mostIndices}}
	}
	return &carriedReader{column: c, cells: new(over(&c.rows))}
}

// cellReader is a table.Reader that may stop early, as at the end of a batch.
type cellReader interface {
	readSome(dst *table.Cells, row, count, most int) (int, error)
}

// readCells keeps the promise of table.Reader.
func readCells(r cellReader, dst *table.Cells, row, count, most int) (done int, err error) {
	most = min(most, 1<<31) // so that Ends do not overflow
	for n := 0; err == nil && done < count && (done == 0 || len(dst.Data) < most); done += n {
		n, err = r.readSome(dst, row+done, count-done, most)
	}
	return done, err
}

type carriedReader struct {
	column *carried
	cells  cellReader
}

func (r *carriedReader) Read(dst *table.Cells, row, count, most int) (int, error) {
	n, err := readCells(r.cells, dst, row, count, most)
	if err != nil {
		return 0, r.column.fault(err)
	}
	return n, nil
}

func (r *carriedReader) Close() error {
	r.cells = nil
	return nil
}
