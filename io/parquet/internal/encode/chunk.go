package encode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"sort"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/table"
)

const (
	// pageBytes is the most values that a page holds, unless one row takes more.
	pageBytes = 1 << 20
	// pageExtra bounds a page's header and the lengths and first runs of its levels, and pageParts the memory of its parts.
	pageExtra, pageParts = 80, 3 * 24
)

// A chunk starts with a summary, which no offset in the footer leads to and other readers never see:
// its rows and its bytes, and then each column's bytes and nulls, as 64-bit integers.
const pairBytes = 16

func (w *Writer) summaryBytes() int { return pairBytes * (1 + len(w.columns)) }

func putPair(dst []byte, first, second int) {
	binary.LittleEndian.PutUint64(dst, uint64(first))
	binary.LittleEndian.PutUint64(dst[8:], uint64(second))
}

type chunker struct {
	writer  *Writer
	header  format.PageHeader
	headers *thrift.Encoder
	encoded bytes.Buffer // one header
	made    []byte       // has room for a whole chunk's, so that parts stay where they are
	parts   [][]byte
}

// NewChunker implements table.Writer.
func (w *Writer) NewChunker() table.Chunker {
	c := &chunker{writer: w}
	c.headers = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&c.encoded))
	return c
}

// pages bounds the number that a column's rows take, given the bytes of their stored values.
func pages(stored int) int { return 2*stored/pageBytes + 1 }

// madeBytes bounds what is made for a column's rows, whose cells have that much Data. It also gives their pages.
func (c *column) madeBytes(rows, data int, nulls bool) (made, count int) {
	values, stored := rows*c.width, 0
	if stored = values * c.stored; c.size == 0 {
		stored = data + values*lengthBytes
	}
	count = pages(max(stored, c.slots(rows)))
	if made = count * pageExtra; c.list {
		made += rows * 8
	}
	if nulls {
		made += values / 4
	}
	if nulls || c.encode != nil {
		made += stored
	}
	return made, count
}

// ChunkBytes implements table.Writer.
func (w *Writer) ChunkBytes(rows, data int) int {
	const chunkerBytes = 16 << 10 // with what the allocator rounds up
	bytes, varying := chunkerBytes+w.summaryBytes(), data
	for i := range w.columns {
		c := &w.columns[i]
		made, count := c.madeBytes(rows, 0, w.nullable[i])
		bytes, varying = bytes+made+2*count*pageParts, varying-rows*c.width*c.size
	}
	varying = max(0, varying)
	return bytes + bytes/spareShare + varying + varying/spareShare + pages(varying)*(pageExtra+2*pageParts)
}

// spareShare is the part of a buffer, one in so many, that saves replacing it for each slightly longer chunk.
const spareShare = 16

func (c *chunker) Chunk(rows int, fields []table.Cells) ([][]byte, error) {
	w := c.writer
	need := w.summaryBytes()
	for i := range w.columns {
		made, _ := w.columns[i].madeBytes(rows, len(fields[i].Data), len(fields[i].Null) > 0)
		need += made
	}
	if cap(c.made) < need {
		c.made = make([]byte, 0, need+need/spareShare)
	}
	summary := c.made[:w.summaryBytes()]
	c.made, c.parts = summary, append(c.parts[:0], summary)
	all := 0
	for i := range w.columns {
		bytes, nulls, err := c.addColumn(&w.columns[i], &fields[i], rows)
		if err != nil {
			return nil, err
		}
		putPair(summary[pairBytes*(1+i):], bytes, nulls)
		all += bytes
	}
	putPair(summary, rows, all)
	return c.parts, nil
}

func (c *chunker) addColumn(col *column, cells *table.Cells, rows int) (bytes, nulls int, err error) {
	for row := 0; row < rows; {
		s := stretch{Cells: cells, start: row * col.width, size: col.size}
		count := col.pageRows(s, rows-row)
		s.end = s.start + count*col.width
		pageNulls := col.countNulls(s, count)
		size, refused := c.addPage(col, s, count, pageNulls)
		if refused != nil {
			return 0, 0, &table.CellError{Row: refused.index / col.width, Column: col.name, Err: refused.err}
		}
		bytes, nulls, row = bytes+size, nulls+pageNulls, row+count
	}
	return bytes, nulls, nil
}

// pageRows is how many of the rows from the stretch's start on make a page.
func (c *column) pageRows(s stretch, left int) int {
	if c.size > 0 || c.width == 0 {
		return min(left, max(1, pageBytes/max(c.stored*c.width, c.width, 1)))
	}
	return max(1, sort.Search(left, func(rows int) bool {
		values := (rows + 1) * c.width
		return len(s.data(s.start, s.start+values))+values*lengthBytes > pageBytes
	}))
}

// countNulls counts the slots that have no value.
func (c *column) countNulls(s stretch, rows int) (nulls int) {
	if c.width == 0 || c.written.ID() == arrow.NULL {
		return c.slots(rows)
	}
	nulls = s.end - s.start
	for from, to := range s.runs {
		nulls -= to - from
	}
	return nulls
}

var errLongRow = errors.New("the row takes more than the 2 GiB that a Parquet page holds")

// addPage refers to the cells if they are as the file has them.
func (c *chunker) addPage(col *column, s stretch, rows, nulls int) (bytes int, refused *refusal) {
	start := len(c.made)
	if col.list {
		c.made = withLength(c.made, func(b []byte) []byte { return col.appendRepetitions(b, rows) })
	}
	c.made = withLength(c.made, func(b []byte) []byte { return col.appendDefinitions(b, s, rows, nulls) })
	var referred []byte
	switch {
	case col.encode != nil:
		c.made, refused = col.encode(c.made, s)
	case nulls > 0:
		c.made, refused = compacted(c.made, s)
	default:
		referred = s.data(s.start, s.end)
	}
	made := c.made[start:]
	size := len(made) + len(referred)
	if size > math.MaxInt32 {
		refused = &refusal{s.start, errLongRow}
	}
	if refused != nil {
		return 0, refused
	}
	c.header = format.PageHeader{
		Type: format.DataPage, UncompressedPageSize: int32(size), CompressedPageSize: int32(size),
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(col.slots(rows)), Encoding: format.Plain, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			Statistics: format.Statistics{NullCount: int64(nulls)},
		}),
	}
	c.encoded.Reset()
	_ = c.headers.Encode(&c.header) // a buffer takes everything
	c.made = append(c.made, c.encoded.Bytes()...)
	if c.parts = append(c.parts, c.made[len(c.made)-c.encoded.Len():], made); len(referred) > 0 {
		c.parts = append(c.parts, referred)
	}
	return c.encoded.Len() + size, nil
}
