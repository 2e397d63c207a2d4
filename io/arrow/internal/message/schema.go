package message

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// Keys and values of custom metadata.
const (
	ExtensionNameKey     = "ARROW:extension:name"
	ExtensionMetadataKey = "ARROW:extension:metadata"
	TensorExtension      = "arrow.fixed_shape_tensor"
	UUIDExtension        = "arrow.uuid"
)

const uuidName = "uuid"

// Field is a column of the schema. It is small, as there may be a million.
type Field struct {
	Name  string
	Type  *Type // shared by the fields of one type
	place place
}

// place counts what comes before a column in a batch's flat lists. The limit on a
// message's length keeps each count in range.
type place struct {
	nodes, buffers int32
	views          int32 // each adds as many buffers as the batch says
	unions         int32 // each adds a buffer in version 4
}

// Schema describes the columns.
type Schema struct {
	Fields    []Field
	BigEndian bool
	// Bytes bounds the memory of the Fields, and of a Batch of them.
	Bytes            int64
	stored, metadata flat.Vector
}

// Metadata is the value of a key in the schema's custom metadata, or empty.
func (s Schema) Metadata(key string) flat.Vector { return lookUp(s.metadata, key) }

// Permit is asked, before a schema is loaded, whether it may take that many bytes.
type Permit func(fields int, bytes int64) error

const (
	maxDepth = 64
	// leastFieldBytes is the least that a field takes in a message.
	leastFieldBytes = 24
	// maxShapeBytes bounds what is read of a tensor's metadata, which is one line of JSON.
	maxShapeBytes = 64 << 10
)

type schemaParser struct {
	pages *flat.Pages
	next  place
	// allowance stops fields that share their children or their names from
	// taking more time and memory than the metadata's length accounts for.
	allowance int64
}

func readSchema(p *flat.Pages, t flat.Table, length int64, permit Permit) (Schema, place, error) {
	if !t.Present() {
		return Schema{}, place{}, p.Fail(flat.ErrDamaged)
	}
	parser := schemaParser{pages: p, allowance: 2 * min(length, MaxBytes)}
	fields := t.Vector(1, 4)
	s := Schema{BigEndian: t.Int(0, 2) == 1, stored: fields, metadata: t.Vector(2, 4)}
	var nameBytes int
	if nameBytes, s.Bytes = parser.measure(fields); p.Err() != nil {
		return Schema{}, place{}, p.Err()
	}
	if err := permit(fields.Len, s.Bytes); err != nil {
		return Schema{}, place{}, err
	}
	var names strings.Builder // one allocation for them all
	names.Grow(nameBytes)
	s.Fields = make([]Field, fields.Len)
	shared, last := map[Type]*Type{}, new(Type)
	for i := 0; i < fields.Len && p.Err() == nil; i++ {
		field, start := fields.Table(i), names.Len()
		field.Vector(0, 1).AppendTo(&names)
		f := &s.Fields[i]
		f.Name, f.place = names.String()[start:], parser.next
		if t := parser.typeOf(field, f.Name, 0); t != *last {
			if last = shared[t]; last == nil {
				last = new(t)
				shared[t] = last
			}
		}
		f.Type = last
	}
	return s, parser.next, p.Err()
}

// measure gives the length of the fields' names, and a bound on the schema's memory.
func (s *schemaParser) measure(fields flat.Vector) (names int, bytes int64) {
	// ownTypeBytes covers a Type that no other field shares, and its dictionary.
	const ownTypeBytes, viewBytes = 768, 16
	for i := range fields.Len {
		field := fields.Table(i)
		length := field.Vector(0, 1).Len
		if !s.spend(length + 4) {
			break
		}
		names += length
		switch code := field.Int(2, 1); {
		case field.Table(4).Present() || field.Vector(5, 4).Len > 0:
			bytes += ownTypeBytes
		case code == typeStringView || code == typeBinaryView:
			bytes += viewBytes
		}
	}
	return names, bytes + int64(names) + int64(fields.Len)*int64(unsafe.Sizeof(Field{}))
}

func (s *schemaParser) spend(bytes int) bool {
	if s.allowance -= int64(bytes); s.allowance < 0 {
		_ = s.pages.Fail(flat.ErrDamaged)
	}
	return s.pages.Err() == nil
}

// typeOf moves past a field of the named column.
func (s *schemaParser) typeOf(field flat.Table, column string, depth int) Type {
	code, metadata, start := field.Int(2, 1), field.Vector(6, 4), s.next
	switch {
	case !s.spend(leastFieldBytes + 4*metadata.Len):
		return Type{}
	case depth > maxDepth:
		_ = s.pages.Fail(fmt.Errorf("a column's type is nested more than %d deep", maxDepth))
		return Type{}
	case code <= 0 || code >= int64(len(types)):
		_ = s.pages.Fail(fmt.Errorf("column %q has the unknown Arrow type %d", column, code))
		return Type{}
	}
	details := field.Table(3)
	s.count(code, details)
	var item Type
	children := field.Vector(5, 4)
	for i := 0; i < children.Len && s.pages.Err() == nil; i++ {
		item = s.typeOf(children.Table(i), column, depth+1)
	}

	t := Type{Name: types[code].name, Kind: types[code].kind, Width: 1}
	switch code {
	case typeInt, typeFloat, typeBool, typeDecimal:
		t.becomeNumber(code, details)
	case typeList, typeLargeList, typeFixedList, typeListView, typeLargeListView:
		if t = listOf(code, details, item); children.Len != 1 || t.Width < 0 {
			_ = s.pages.Fail(flat.ErrDamaged)
		}
	case typeRunEnds: // its last child has the values
		t = runsOf(item)
	}
	s.applyExtension(&t, column, metadata)
	if encoding := field.Table(4); encoding.Present() {
		s.next = start
		s.applyDictionary(&t, encoding)
	}
	return t
}

// count moves past one node and its buffers.
func (s *schemaParser) count(code int64, details flat.Table) {
	s.next.nodes++
	s.next.buffers += types[code].buffers
	switch code {
	case typeBinaryView, typeStringView:
		s.next.views++
	case typeUnion:
		s.next.unions++
		if dense := details.Int(0, 2) == 1; dense {
			s.next.buffers++
		}
	}
}

func (s *schemaParser) applyExtension(t *Type, column string, metadata flat.Vector) {
	switch name := lookUp(metadata, ExtensionNameKey); {
	case name.Len == 0:
	case name.Is("pandas.period"): // dates, stored as integers
		*t = Type{Name: "period"}
	case name.Is("pandas.interval"): // the labels that pandas.cut gives, stored as structs
		*t = Type{Name: "interval"}
	case name.Is(UUIDExtension):
		*t = Type{Name: uuidName}
	case name.Is("arrow.bool8") && t.Number == number.Of(matrix.Int8):
		t.Number, t.Name = number.Of(matrix.Bool), "bool"
	case name.Is("arrow.variable_shape_tensor"):
		*t = Type{Name: "variable-shape tensor", Kind: OtherList}
	case name.Is(TensorExtension) && t.Kind == FixedList:
		var tensor struct{ Shape []int64 }
		text := lookUp(metadata, ExtensionMetadataKey)
		if !s.spend(text.Len) {
			return
		}
		if err := json.NewDecoder(io.LimitReader(text.Reader(), maxShapeBytes)).Decode(&tensor); err != nil {
			_ = s.pages.Fail(fmt.Errorf("column %q: the tensor's shape cannot be read: %w", column, err))
		}
		if len(tensor.Shape) > 1 {
			t.Kind, t.Name = DeepTensor, fmt.Sprintf("%d-dimensional tensor", len(tensor.Shape))
		}
	}
}

// applyDictionary leaves the field only its indices: the rest is in dictionary batches.
func (s *schemaParser) applyDictionary(t *Type, encoding flat.Table) {
	s.count(typeInt, flat.Table{})
	t.Dictionary, t.Index = encoding.Int(0, 8), matrix.Int32
	if index := encoding.Table(1); index.Present() {
		t.Index = elementType(typeInt, index)
	}
	if t.Index == 0 {
		_ = s.pages.Fail(flat.ErrDamaged)
	}
	if t.Kind.Readable() && t.Kind != Scalar {
		t.Kind, t.Name = OtherList, "dictionary-encoded "+t.Name
	}
}
