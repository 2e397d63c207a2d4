// Package meta reads a Parquet file's footer and page headers where they lie, a record
// at a time. A footer can be larger than memory allows, and a damaged one can declare anything.
package meta

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/gemmbatch/gemmbatch/io/dense"
)

// ErrDamaged means that the metadata points outside the file or contradicts itself.
var ErrDamaged = errors.New("the Parquet metadata is damaged")

// stream reads a stretch of a file through a buffer, and skips without reading.
type stream struct {
	file    io.ReaderAt
	at, end int64
	buffer  []byte
	ahead   []byte // the buffered bytes from at on
	// err is a failure of the file, as opposed to a fault in its bytes.
	err error
}

func (s *stream) fill() error {
	if s.at >= s.end {
		return io.ErrUnexpectedEOF
	}
	s.ahead = s.buffer[:min(int64(len(s.buffer)), s.end-s.at)]
	if s.err = dense.ReadFull(s.file, s.ahead, s.at); s.err != nil {
		s.ahead = nil
	}
	return s.err
}

func (s *stream) ReadByte() (byte, error) {
	if len(s.ahead) == 0 {
		if err := s.fill(); err != nil {
			return 0, err
		}
	}
	b := s.ahead[0]
	s.at, s.ahead = s.at+1, s.ahead[1:]
	return b, nil
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.ahead) == 0 {
		if err := s.fill(); err != nil {
			return 0, err
		}
	}
	return s.Discard(copy(p, s.ahead))
}

func (s *stream) Discard(n int) (int, error) {
	if int64(n) > s.end-s.at {
		return 0, io.ErrUnexpectedEOF
	}
	s.at, s.ahead = s.at+int64(n), s.ahead[min(n, len(s.ahead)):]
	return n, nil
}

const (
	// mostParts bounds the fields and containers of one record.
	mostParts = 4096
	// maxName bounds the one kind of string that records keep.
	maxName = 1 << 20
)

// guard limits one record, because the library recurses as deep as the bytes nest.
type guard struct {
	unguarded
	parts int
}

type unguarded = thrift.Reader

func (g *guard) spend() error {
	if g.parts--; g.parts < 0 {
		return ErrDamaged
	}
	return nil
}

func (g *guard) ReadField() (thrift.Field, error) {
	if err := g.spend(); err != nil {
		return thrift.Field{}, err
	}
	return g.unguarded.ReadField()
}

func (g *guard) ReadList() (thrift.List, error) {
	if err := g.spend(); err != nil {
		return thrift.List{}, err
	}
	return g.unguarded.ReadList()
}

// Parquet has no sets or maps.
func (*guard) ReadSet() (thrift.Set, error) { return thrift.Set{}, ErrDamaged }
func (*guard) ReadMap() (thrift.Map, error) { return thrift.Map{}, ErrDamaged }

func (g *guard) ReadString() (string, error) {
	n, err := g.ReadLength()
	if err != nil || n > maxName {
		return "", ErrDamaged
	}
	text := make([]byte, n)
	_, err = io.ReadFull(g.Reader(), text)
	return string(text), err
}

// Decoder reads Thrift records from a file, for one goroutine.
type Decoder struct {
	stream  stream
	guard   guard
	records *thrift.Decoder
	page    pageRecord
}

// NewDecoder reads that many bytes at a time.
func NewDecoder(file io.ReaderAt, bufferBytes int) *Decoder {
	d := &Decoder{stream: stream{file: file, buffer: make([]byte, bufferBytes)}}
	d.guard.unguarded = new(thrift.CompactProtocol).NewReader(&d.stream)
	d.records = thrift.NewDecoder(&d.guard)
	return d
}

func (d *Decoder) seek(at, end int64) {
	d.stream.at, d.stream.end, d.stream.ahead, d.stream.err = at, end, nil, nil
}

// blame turns any error of the library into the file's own, or else ErrDamaged.
func (d *Decoder) blame(err error) error {
	switch {
	case err == nil:
		return nil
	case d.stream.err != nil:
		return d.stream.err
	}
	return ErrDamaged
}

// record decodes the next struct into the zeroed *into.
func record[T any](d *Decoder, into *T) error {
	var zero T
	*into, d.guard.parts = zero, mostParts
	return d.blame(d.records.Decode(into))
}

// fields calls visit for each field of the next struct. It has to read the value, or call skip.
func (d *Decoder) fields(visit func(id int16, t thrift.Type) error) error {
	for id := int16(0); ; {
		f, err := d.guard.unguarded.ReadField()
		if err != nil || f.Type == thrift.STOP {
			return d.blame(err)
		}
		if !f.Delta {
			id = 0
		}
		id += f.ID
		if err := visit(id, f.Type); err != nil {
			return err
		}
	}
}

// structs starts a field that has to be a list of structs, and gives its length.
func (d *Decoder) structs(t thrift.Type) (int, error) {
	list, err := d.guard.unguarded.ReadList()
	if err == nil && (t != thrift.LIST || list.Size > 0 && list.Type != thrift.STRUCT || int64(list.Size) > d.stream.end-d.stream.at) {
		err = ErrDamaged
	}
	return int(list.Size), d.blame(err)
}

// Span is a stretch of the file.
type Span struct{ Offset, Len int64 }

// text passes a string, and says where it is.
func (d *Decoder) text() (Span, error) {
	n, err := d.guard.ReadLength()
	found := Span{d.stream.at, int64(n)}
	if err == nil {
		_, err = d.stream.Discard(n)
	}
	return found, d.blame(err)
}

// skip passes a field of the footer or of a row group.
func (d *Decoder) skip(t thrift.Type) (err error) {
	switch t {
	case thrift.TRUE, thrift.FALSE:
	case thrift.I8:
		_, err = d.guard.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = d.guard.ReadInt64()
	case thrift.BINARY:
		_, err = d.text()
	case thrift.STRUCT:
		err = record(d, new(ignored))
	default:
		var n int
		for n, err = d.structs(t); n > 0 && err == nil; n-- {
			err = record(d, new(ignored))
		}
	}
	return d.blame(err)
}

// ignored takes any struct, and keeps nothing.
type ignored struct{}
