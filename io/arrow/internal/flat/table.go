package flat

import (
	"encoding/binary"
	"io"
	"strings"
)

// region is the bytes of one FlatBuffer. No offset may lead out of it.
type region struct {
	pages      *Pages
	start, end int64
}

func (r region) holds(at, size int64) bool {
	if at < r.start || size < 0 || size > r.end-at {
		_ = r.pages.Fail(ErrDamaged)
		return false
	}
	return true
}

func (r region) int(at int64, size int) int64 {
	if !r.holds(at, int64(size)) {
		return 0
	}
	return r.pages.Int(at, size)
}

// follow is where the offset stored at that place points.
func (r region) follow(at int64) int64 { return at + int64(uint32(r.int(at, 4))) }

func (r region) table(at int64) Table {
	vtable := at - r.int(at, 4)
	return Table{region: r, at: at, vtable: vtable, fields: (int(uint16(r.int(vtable, 2))) - 4) / 2}
}

// Signed is the little-endian integer of 1, 2, 4 or 8 bytes at the start of b.
func Signed(b []byte, size int) int64 {
	switch size {
	case 1:
		return int64(int8(b[0]))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(b)))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(b)))
	default:
		return int64(binary.LittleEndian.Uint64(b))
	}
}

// Table is a record whose fields are numbered. An absent field reads as
// zero or as empty, and so does every field of an absent table.
type Table struct {
	region
	at, vtable int64
	fields     int
}

// Root is the root table of the FlatBuffer with that place and length.
func Root(p *Pages, start, length int64) Table {
	r := region{pages: p, start: start, end: start + length}
	return r.table(r.follow(start))
}

// Present reports whether the table was stored.
func (t Table) Present() bool { return t.pages != nil }

// Offset is where the table lies in its file.
func (t Table) Offset() int64 { return t.at }

func (t Table) field(number int) (at int64, ok bool) {
	if number >= t.fields {
		return 0, false
	}
	offset := int64(uint16(t.int(t.vtable+4+2*int64(number), 2)))
	return t.at + offset, offset != 0
}

// Int is a signed integer field of that many bytes.
func (t Table) Int(number, size int) int64 { return t.IntOr(number, size, 0) }

// IntOr is Int for a field whose absence stands for another value.
func (t Table) IntOr(number, size int, absent int64) int64 {
	if at, ok := t.field(number); ok {
		return t.int(at, size)
	}
	return absent
}

// Pair is a field that is a struct of two 64-bit integers.
func (t Table) Pair(number int) (first, second int64) {
	if at, ok := t.field(number); ok {
		return t.int(at, 8), t.int(at+8, 8)
	}
	return 0, 0
}

// Table is a field that is a table or a union's value.
func (t Table) Table(number int) Table {
	if at, ok := t.field(number); ok {
		return t.table(t.follow(at))
	}
	return Table{}
}

// Vector is a field whose elements take that many bytes each: 4 for tables, 1 for a string.
func (t Table) Vector(number, size int) Vector {
	at, ok := t.field(number)
	if !ok {
		return Vector{}
	}
	at = t.follow(at)
	count := t.int(at, 4)
	if !t.holds(at+4, count*int64(size)) {
		return Vector{}
	}
	return Vector{region: t.region, at: at + 4, size: size, Len: int(count)}
}

// Vector is a stretch of elements, all of which lie within the FlatBuffer.
type Vector struct {
	region
	at   int64
	size int
	Len  int
}

// Through is the same vector, read through another goroutine's pages.
func (v Vector) Through(p *Pages) Vector {
	v.pages = p
	return v
}

// Int is the signed integer of that size, offset bytes into element i.
func (v Vector) Int(i, offset, size int) int64 {
	return v.pages.Int(v.at+int64(i*v.size+offset), size)
}

// Table is element i of a vector of tables.
func (v Vector) Table(i int) Table { return v.table(v.follow(v.at + 4*int64(i))) }

// Text loads a string.
func (v Vector) Text() string {
	b := make([]byte, v.Len)
	_, _ = v.pages.ReadAt(b, v.at) // the pages keep the error
	return string(b)
}

// AppendTo adds a string to b.
func (v Vector) AppendTo(b *strings.Builder) {
	for done := 0; done < v.Len && v.pages.Err() == nil; {
		data := v.pages.from(v.at + int64(done))
		n, _ := b.Write(data[:min(len(data), v.Len-done)])
		done += n
	}
}

// Is reports whether a string equals s, without loading a long one.
func (v Vector) Is(s string) bool { return v.Len == len(s) && v.Text() == s }

// Reader reads a string piece by piece.
func (v Vector) Reader() io.Reader { return io.NewSectionReader(v.pages, v.at, int64(v.Len)) }
