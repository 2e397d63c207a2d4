package encode

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
)

// writerName has the form that parquet-java parses.
const writerName = "gemmbatch version 1.0.0"

var errDamaged = errors.New("the row groups that were written before are damaged")

// group is a chunk that has been written.
type group struct {
	// Its columns' pages take that many bytes from start on.
	start, bytes, rows int64
	columns            []byte // of its summary
}

func pair(b []byte) (first, second int64) {
	return int64(binary.LittleEndian.Uint64(b)), int64(binary.LittleEndian.Uint64(b[8:]))
}

// eachGroup visits the chunks that lie in file from the head's end up to end.
func (w *Writer) eachGroup(file io.ReaderAt, end int64, visit func(group)) error {
	summary := make([]byte, w.summaryBytes())
	for at := int64(len(meta.Magic)); at != end; {
		if err := dense.ReadFull(file, summary, at); err != nil {
			return err
		}
		g := group{start: at + int64(len(summary)), columns: summary[pairBytes:]}
		g.rows, g.bytes = pair(summary)
		var sum int64
		for i := range w.columns {
			bytes, _ := pair(g.columns[i*pairBytes:])
			sum += bytes
		}
		if g.rows <= 0 || g.bytes <= 0 || g.bytes != sum || g.bytes > end-g.start {
			return errDamaged
		}
		visit(g)
		at = g.start + g.bytes
	}
	return nil
}

// footer writes Thrift piece by piece. Its buffer keeps the first error.
type footer struct {
	out     *bufio.Writer
	length  int64
	thrift  thrift.Writer
	records *thrift.Encoder
}

func (f *footer) Write(p []byte) (int, error) {
	f.length += int64(len(p))
	return f.out.Write(p)
}

// field starts one whose id is that far after the last one's.
func (f *footer) field(step int16, t thrift.Type) {
	_ = f.thrift.WriteField(thrift.Field{ID: step, Type: t, Delta: true})
}

func (f *footer) number(step int16, t thrift.Type, x int64) {
	f.field(step, t)
	_ = f.thrift.WriteInt64(x)
}

// structs starts a list of that many, as the next field.
func (f *footer) structs(count int) {
	f.field(1, thrift.LIST)
	_ = f.thrift.WriteList(thrift.List{Size: int32(count), Type: thrift.STRUCT})
}

func (f *footer) end() { f.field(0, thrift.STOP) }

func put[T format.SchemaElement | format.ColumnChunk | format.KeyValue](f *footer, record *T) {
	_ = f.records.Encode(record)
}

// Tail implements table.Writer. It writes a format.FileMetaData, whose fields are numbered from 1.
func (w *Writer) Tail(dst io.Writer, file io.ReaderAt, end int64) error {
	var groups, rows int64
	if err := w.eachGroup(file, end, func(g group) { groups, rows = groups+1, rows+g.rows }); err != nil {
		return err
	}
	f := &footer{out: bufio.NewWriter(dst)}
	f.thrift = new(thrift.CompactProtocol).NewWriter(f)
	f.records = thrift.NewEncoder(f.thrift)

	const version = 1
	f.number(1, thrift.I32, version)
	w.writeSchema(f)
	f.number(1, thrift.I64, rows)
	f.structs(int(groups))
	if err := w.eachGroup(file, end, func(g group) { w.writeGroup(f, g) }); err != nil {
		return err
	}
	f.structs(len(w.keys))
	for i := range w.keys {
		put(f, &w.keys[i])
	}
	f.field(1, thrift.BINARY)
	_ = f.thrift.WriteString(writerName)
	if f.end(); f.length > math.MaxInt32 {
		return fmt.Errorf("%d row groups are too many for one Parquet file: allow more memory, so that they are longer", groups)
	}
	_, _ = f.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(f.length)), meta.Magic...))
	return f.out.Flush()
}

func (w *Writer) writeSchema(f *footer) {
	count := 1
	for i := range w.columns {
		count += len(w.columns[i].elements())
	}
	f.structs(count)
	put(f, &format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(w.columns)))})
	for i := range w.columns {
		for _, e := range w.columns[i].elements() {
			put(f, &e)
		}
	}
}

// writeGroup writes a format.RowGroup: its columns, bytes and rows, and after one field that it lacks, its offset and stored bytes.
func (w *Writer) writeGroup(f *footer, g group) {
	f.structs(len(w.columns))
	chunk := new(format.ColumnChunk)
	encodings, path := []format.Encoding{format.Plain, format.RLE}, []string{"", listName, itemName}
	for i, at := 0, g.start; i < len(w.columns); i++ {
		c := &w.columns[i]
		bytes, nulls := pair(g.columns[i*pairBytes:])
		chunk.MetaData = format.ColumnMetaData{
			Type: c.leaf.Type.V, Encoding: encodings, PathInSchema: path, NumValues: int64(c.slots(int(g.rows))),
			TotalUncompressedSize: bytes, TotalCompressedSize: bytes, DataPageOffset: at, Statistics: format.Statistics{NullCount: nulls},
		}
		if path[0], at = c.name, at+bytes; !c.list {
			chunk.MetaData.PathInSchema = path[:1]
		}
		put(f, chunk)
	}
	f.number(1, thrift.I64, g.bytes)
	f.number(1, thrift.I64, g.rows)
	f.number(2, thrift.I64, g.start)
	f.number(1, thrift.I64, g.bytes)
	f.end()
}
