package encode

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// column is how a field is stored.
type column struct {
	name string
	list bool
	// width is the values in a row. size and stored are the bytes of one in the cells and in the file,
	// apart from the length of text.
	width, size, stored int
	// written is the cells' type, or the nearest that Parquet has.
	written table.Type
	leaf    format.SchemaElement
	// encode is nil if the cells are the stored values.
	encode encoding
}

// defined is the definition level of a value. As pyarrow has it, anything may be null: a list, and its items.
func (c *column) defined() byte {
	if c.list {
		return 3
	}
	return 1
}

// slots is how many that many rows take. An empty list takes one.
func (c *column) slots(rows int) int { return rows * max(c.width, 1) }

var errBFloat16 = errors.New("the Parquet format has no bfloat16: use dtype float16 or float32, or write NPY")

func newColumn(f table.Field) (column, error) {
	if f.Type == nil {
		return column{}, errBFloat16
	}
	c := column{list: f.List, width: 1, size: table.Size(f.Type), written: f.Type}
	if c.stored = c.size; f.List {
		c.width = f.Width
	}
	if !c.chooseType(f.Type) {
		return c, fmt.Errorf("the column %q is %s, which Parquet has no type for: write Arrow", f.Name, f.Type)
	}
	if most := math.MaxInt32 / (c.stored + 1 + lengthBytes); c.width > most {
		return c, fmt.Errorf("a Parquet list holds at most %d such values, and a row has %d; write NPY", most, c.width)
	}
	return c, nil
}

// noOlderName is the converted type of a logical one that has none.
const noOlderName deprecated.ConvertedType = -1

// store sets the leaf's types. Spark and other readers still go by the older name of the logical one.
func (c *column) store(physical format.Type, logical format.LogicalTypeValue, older deprecated.ConvertedType) bool {
	c.leaf = format.SchemaElement{Type: thrift.New(physical), RepetitionType: thrift.New(format.Optional), LogicalType: format.LogicalType{Value: logical}}
	if older != noOlderName {
		c.leaf.ConvertedType = thrift.New(older)
	}
	if physical == format.FixedLenByteArray {
		c.leaf.TypeLength = thrift.New(int32(c.size))
	}
	return true
}

func (c *column) chooseType(t table.Type) bool {
	if e := table.ElementType(t); e != 0 {
		return c.storeElement(e)
	}
	switch t := t.(type) {
	case *arrow.NullType:
		c.stored, c.encode = 0, nothing
		return c.store(format.Int32, &format.NullType{}, noOlderName)
	case *arrow.StringType, *arrow.LargeStringType:
		c.encode = text
		return c.store(format.ByteArray, &format.StringType{}, deprecated.UTF8)
	case *arrow.BinaryType, *arrow.LargeBinaryType:
		c.encode = byteArrays
		return c.store(format.ByteArray, nil, noOlderName)
	case *arrow.FixedSizeBinaryType:
		if t == table.UUID {
			return c.store(format.FixedLenByteArray, &format.UUIDType{}, noOlderName)
		}
		return c.size > 0 && c.store(format.FixedLenByteArray, nil, noOlderName)
	case arrow.DecimalType:
		return c.storeDecimal(t.GetPrecision(), t.GetScale())
	case *arrow.DurationType:
		return c.store(format.Int64, nil, noOlderName)
	case *arrow.Date64Type:
		c.written, c.stored, c.encode = arrow.FixedWidthTypes.Date32, 4, days
		return c.chooseType(c.written)
	case *arrow.Date32Type:
		return c.store(format.Int32, &format.DateType{}, deprecated.Date)
	case *arrow.Time32Type:
		if t.Unit == arrow.Second {
			c.written, c.encode = arrow.FixedWidthTypes.Time32ms, milliseconds[int32]
		}
		return c.store(format.Int32, &format.TimeType{Unit: unit(t.Unit)}, deprecated.TimeMillis)
	case *arrow.Time64Type:
		older := [...]deprecated.ConvertedType{arrow.Microsecond: deprecated.TimeMicros, arrow.Nanosecond: noOlderName}[t.Unit]
		return c.store(format.Int64, &format.TimeType{Unit: unit(t.Unit)}, older)
	case *arrow.TimestampType:
		return c.storeTimestamp(t)
	}
	return false
}

func (c *column) storeElement(e matrix.DType) bool {
	switch e {
	case matrix.Bool:
		c.encode = bools
		return c.store(format.Boolean, nil, noOlderName)
	case matrix.Float16:
		return c.store(format.FixedLenByteArray, &format.Float16Type{}, noOlderName)
	case matrix.Float32:
		return c.store(format.Float, nil, noOlderName)
	case matrix.Float64:
		return c.store(format.Double, nil, noOlderName)
	default:
	}
	older := [...]deprecated.ConvertedType{
		matrix.Int8: deprecated.Int8, matrix.Int16: deprecated.Int16, matrix.Int32: deprecated.Int32, matrix.Int64: deprecated.Int64,
		matrix.Uint8: deprecated.Uint8, matrix.Uint16: deprecated.Uint16, matrix.Uint32: deprecated.Uint32, matrix.Uint64: deprecated.Uint64,
	}[e]
	physical := format.Int32
	if e.Size() == 8 {
		physical = format.Int64
	} else if c.stored = 4; e.Size() < c.stored {
		c.encode = widened(e)
	}
	return c.store(physical, &format.IntType{BitWidth: int8(8 * e.Size()), IsSigned: older >= deprecated.Int8}, older)
}

func (c *column) storeDecimal(precision, scale int32) bool {
	c.store(format.FixedLenByteArray, &format.DecimalType{Precision: precision, Scale: scale}, deprecated.Decimal)
	c.leaf.Precision, c.leaf.Scale, c.encode = thrift.New(precision), thrift.New(scale), bigEndian
	return scale >= 0 && scale <= precision
}

func (c *column) storeTimestamp(t *arrow.TimestampType) bool {
	if t.Unit == arrow.Second {
		c.written, c.encode = &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: t.TimeZone}, milliseconds[int64]
	}
	older := [...]deprecated.ConvertedType{deprecated.TimestampMillis, deprecated.TimestampMillis, deprecated.TimestampMicros, noOlderName}[t.Unit]
	return c.store(format.Int64, &format.TimestampType{IsAdjustedToUTC: t.TimeZone != "", Unit: unit(t.Unit)}, older)
}

// unit is milliseconds for seconds, which Parquet lacks.
func unit(u arrow.TimeUnit) format.TimeUnit {
	return format.TimeUnit{Value: [...]format.TimeUnitValue{&format.MilliSeconds{}, &format.MilliSeconds{}, &format.MicroSeconds{}, &format.NanoSeconds{}}[u]}
}

// The names of the group inside a list, and of its leaf.
const listName, itemName = "list", "element"

// elements is the column's part of the schema.
func (c *column) elements() []format.SchemaElement {
	leaf := c.leaf
	if leaf.Name = c.name; !c.list {
		return []format.SchemaElement{leaf}
	}
	leaf.Name = itemName
	one := thrift.New[int32](1)
	return []format.SchemaElement{{
		Name: c.name, RepetitionType: thrift.New(format.Optional), NumChildren: one,
		ConvertedType: thrift.New(deprecated.List), LogicalType: format.LogicalType{Value: &format.ListType{}},
	}, {Name: listName, RepetitionType: thrift.New(format.Repeated), NumChildren: one}, leaf}
}
