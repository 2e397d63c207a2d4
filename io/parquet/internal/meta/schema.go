package meta

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Shape is how a column holds its values.
type Shape uint8

// The shapes.
const (
	Plain     Shape = iota // one in each row
	List                   // any number in each row
	DeepList               // in lists of lists
	Struct                 // in fields
	Map                    // under keys
	OtherList              // in lists of structs or maps
)

// Field is a column of the table. Only a Plain one or a List can be read; it has one leaf.
type Field struct {
	Name  string
	Shape Shape
	// A slot whose definition level is Defined has a value. One from Present up is a null
	// value, and one below that a null or empty list.
	Defined, Present uint8
	// Physical and Logical are the type of the first leaf, Length its bytes if it is a fixed-length
	// array, and Leaf its place among a row group's chunks.
	Physical     format.Type
	Logical      format.LogicalTypeValue
	Length, Leaf int32
}

// maxLength bounds a fixed-length array, each null of which takes that much memory.
const maxLength = 16 << 20

// StoredBytes is the size of one of the leaf's values: 0 if they vary, 1 for a bool, and negative if the type is unknown.
func (f *Field) StoredBytes() int {
	switch {
	case f.Physical == format.FixedLenByteArray && f.Length > 0 && f.Length <= maxLength:
		return int(f.Length)
	case f.Physical >= format.Boolean && f.Physical <= format.ByteArray:
		return [...]int{format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8, format.ByteArray: 0}[f.Physical]
	}
	return -1
}

// Interval is the logical type of months, days and milliseconds, which has only the older name.
type Interval struct{ format.BsonType }

const maxDepth = 64

// schemaReader takes the elements of a schema, which are its tree in depth-first order.
type schemaReader struct {
	footer *Footer
	left   int
}

func (f *Footer) readSchema(t thrift.Type, permit Permit) (err error) {
	s := schemaReader{footer: f}
	if s.left, err = f.decoder.structs(t); err != nil {
		return err
	}
	const leastElement, logicalBytes = 3, 32
	elements := s.left
	root, err := s.next()
	count := int(root.NumChildren.V)
	if err != nil || count < 0 || count > s.left || int64(s.left) > (f.end-f.start)/leastElement {
		return f.decoder.blame(ErrDamaged)
	}
	bytes := int64(count) * int64(unsafe.Sizeof(Field{})+logicalBytes)
	// A visitor may keep one row group's chunks while it is given another's.
	more := 2*int64(elements)*int64(unsafe.Sizeof(Chunk{})) + 2*footerBuffer
	// Until the names are counted, they are allowed for as the allocator rounds a short one.
	const usualName = 16
	bytes += int64(count) * usualName
	if err := permit(count, bytes, more); err != nil {
		return err
	}
	f.Fields = make([]Field, 0, min(count, mostParts))
	for range count {
		field := Field{Leaf: int32(f.leaves)}
		if err := s.column(&field); err != nil {
			return err
		}
		if len(f.Fields) == mostParts { // so many have proved to be there
			f.Fields = append(make([]Field, 0, count), f.Fields...)
		}
		if f.Fields = append(f.Fields, field); len(field.Name) > usualName {
			bytes += int64(len(field.Name)) * 9 / 8
			if err := permit(count, bytes, more); err != nil {
				return err
			}
		}
	}
	if s.left != 0 {
		return ErrDamaged
	}
	return nil
}

func (s *schemaReader) next() (e format.SchemaElement, err error) {
	if s.left--; s.left < 0 {
		return e, ErrDamaged
	}
	err = record(s.footer.decoder, &e)
	return e, err
}

// column reads a child of the root.
func (s *schemaReader) column(f *Field) error {
	e, err := s.next()
	if err != nil {
		return err
	}
	f.Name = e.Name
	return s.descend(f, &e, false, 0)
}

// descend reads what is under e. inList says that its parent is marked as a list.
func (s *schemaReader) descend(f *Field, e *format.SchemaElement, inList bool, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("a column's type is nested more than %d deep", maxDepth)
	}
	first, repeated := s.footer.leaves == int(f.Leaf), e.RepetitionType.V == format.Repeated
	if first && e.RepetitionType.V != format.Required {
		f.Defined++
	}
	if first && repeated && f.Shape <= DeepList {
		f.Shape, f.Present = min(f.Shape+1, DeepList), f.Defined
	}
	children, logical := int(e.NumChildren.V), logicalType(e)
	if children <= 0 && e.Type.Valid {
		if s.footer.leaves++; first {
			f.Physical, f.Logical, f.Length = e.Type.V, logical, e.TypeLength.V
		}
		return nil
	}
	_, isList := logical.(*format.ListType)
	// Old writers made the repeated group itself the item, and gave it these names.
	wrapsItem := inList && repeated && children == 1 && e.Name != "array" && !strings.HasSuffix(e.Name, "_tuple")
	if isList = isList && children == 1; f.Shape <= DeepList && !isList && !wrapsItem {
		if _, isMap := logical.(*format.MapType); f.Shape != Plain {
			f.Shape = OtherList
		} else if f.Shape = Struct; isMap {
			f.Shape = Map
		}
	}
	for range children {
		child, err := s.next()
		if err == nil {
			err = s.descend(f, &child, isList, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// logicalType goes by the older annotation where the newer is missing.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch old := e.ConvertedType.V; old {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (old - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (old - deprecated.Int8), IsSigned: true}
	case deprecated.Interval:
		return &Interval{}
	default:
		return nil
	}
}
