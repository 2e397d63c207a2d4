package arrow

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/frame"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Table implements table.Encoder. Each chunk is a record batch.
func (IPC) Table(_ string, s table.Schema) (table.Writer, error) {
	f, err := newFrame(s, false)
	if err != nil {
		return nil, err
	}
	return &tableWriter{fields: s.Fields, frame: f}, nil
}

// fieldEntries is the most nodes and buffers that a field has, and fieldParts the most parts.
const fieldEntries, fieldParts = 2 + 5, 8

type tableWriter struct {
	fields []table.Field
	frame  frame.File
}

func (w *tableWriter) Head() []byte              { return w.frame.Head }
func (w *tableWriter) NewChunker() table.Chunker { return &chunker{writer: w} }

func (w *tableWriter) Tail(dst io.Writer, file io.ReaderAt, end int64) error {
	return w.frame.Tail(dst, func(visit func(frame.Block)) error { return w.frame.Walk(file, end, visit) })
}

func (w *tableWriter) ChunkBytes(rows, _ int) int {
	// The metadata is gathered and then joined, in lists that grow by copying.
	metadata := 2*frame.MessageBytes(fieldEntries*len(w.fields)) + fieldParts*len(w.fields)*int(unsafe.Sizeof([]byte{}))
	return 2*metadata + w.madeBytes(rows)
}

// madeBytes bounds the buffers that the cells do not have as Arrow wants them.
func (w *tableWriter) madeBytes(rows int) (bytes int) {
	for _, f := range w.fields {
		values := valuesIn(f, rows)
		bytes += 2 * (values/8 + 1) // validity, and bools
		if offsetBytes(f.Type) == 8 {
			bytes += 8 * (values + 1)
		}
		if f.List && f.Width == 0 {
			bytes += 4*rows + frame.Alignment
		}
	}
	return bytes
}

func (w *tableWriter) FileBytes(rows, data int64) int64 {
	bytes := int64(len(w.frame.Head)+frame.MessageBytes(fieldEntries*len(w.fields))) + data + w.frame.TailBytes(1)
	for _, f := range w.fields {
		values := rows * int64(valuesIn(f, 1))
		if bytes += values * int64(offsetBytes(f.Type)); f.Nullable {
			bytes += values / 8
		}
		if f.Type.ID() == arrow.BOOL {
			bytes -= values - values/8
		}
	}
	return bytes
}

type chunker struct {
	writer  *tableWriter
	batch   frame.Batch
	message []byte
	made    []byte // has room for a whole chunk's, so that parts stay where they are
	parts   [][]byte
}

// padding is never written to.
var padding [frame.Alignment]byte

func (c *chunker) Chunk(rows int, fields []table.Cells) ([][]byte, error) {
	if need := c.writer.madeBytes(rows); cap(c.made) < need {
		c.made = make([]byte, need)
	}
	c.batch.Reset()
	c.made, c.parts = c.made[:0], append(c.parts[:0], nil)
	for i, f := range c.writer.fields {
		if len(fields[i].Data) > math.MaxInt32 && offsetBytes(f.Type) == 4 {
			return nil, fmt.Errorf("%d rows of the column %q take more than the 2 GiB that its type allows", rows, f.Name)
		}
		c.addPart(c.zeros(addLists(&c.batch, f, rows)))
		c.addValues(f.Type, &fields[i], valuesIn(f, rows))
	}
	c.message = c.batch.AppendMessage(c.message[:0], rows)
	c.parts[0] = c.message
	return c.parts, nil
}

func (c *chunker) addValues(t table.Type, cells *table.Cells, count int) {
	if t.ID() == arrow.NULL {
		c.batch.Node(count, count)
		return
	}
	var validity []byte
	var nulls int
	if len(cells.Null) > 0 {
		validity = c.zeros((count + 7) / 8)
		flags := unsafe.Slice((*byte)(unsafe.Pointer(&cells.Null[0])), count)
		if nulls = count - packBits(validity, flags, 1); nulls == 0 {
			validity = nil
		}
	}
	c.batch.Node(count, nulls)
	c.addBuffer(validity)
	switch offsetBytes(t) {
	case 4:
		c.addBuffer(padding[:4], matrix.Bytes(cells.Ends))
	case 8:
		offsets := c.zeros(8 * (count + 1))
		for i, end := range cells.Ends {
			binary.LittleEndian.PutUint32(offsets[8*(i+1):], end)
		}
		c.addBuffer(offsets)
	}
	data := cells.Data
	if t.ID() == arrow.BOOL {
		data = c.zeros((count + 7) / 8)
		packBits(data, cells.Data, 0)
	}
	c.addBuffer(data)
}

func (c *chunker) zeros(length int) []byte {
	c.made = append(c.made, make([]byte, length)...)
	return c.made[len(c.made)-length:]
}

func (c *chunker) addBuffer(pieces ...[]byte) {
	length := 0
	for _, piece := range pieces {
		length += len(piece)
		c.addPart(piece)
	}
	c.addPart(padding[:c.batch.Buffer(length)])
}

func (c *chunker) addPart(part []byte) {
	if len(part) > 0 {
		c.parts = append(c.parts, part)
	}
}
