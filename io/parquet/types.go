package parquet

import (
	"math"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// valueType is what the values of a leaf are.
type valueType struct {
	name string // for people, as Arrow's reader has it
	kind matio.ColumnKind
	// number is zero unless they are numbers, and cells is nil if they cannot be carried.
	number number.Type
	cells  table.Type
	stored values.Type
}

func (t *valueType) isNumber() bool { return t.number != number.Type{} }

// typeOf goes by the physical type alone if the logical one is unknown or does not suit it.
// Arrow's type of the numbers shows two that Parquet lacks.
func typeOf(f *meta.Field, arrowNumber number.Type) valueType {
	t := valueType{stored: values.Type{Physical: f.Physical, Stored: f.StoredBytes()}}
	switch {
	case t.stored.Stored < 0:
		t.name = "unknown"
	case arrowNumber == number.Of(matrix.Bool) && f.Physical == format.Int32:
		t.becomeElement(matrix.Bool)
		t.stored.Convert = values.Truth
	case (arrowNumber == number.Int128 || arrowNumber == number.Uint128) && t.stored.Stored == arrowNumber.Size() && f.Logical == nil:
		t.name, t.kind, t.number, t.stored.Size = arrowNumber.String(), matio.IntegerColumn, arrowNumber, arrowNumber.Size()
	case !t.becomeLogical(f.Logical):
		t.becomePhysical()
	}
	return t
}

func (t *valueType) become(name string, kind matio.ColumnKind, cells table.Type) bool {
	t.name, t.kind, t.cells, t.stored.Size = name, kind, cells, table.Size(cells)
	return true
}

func (t *valueType) becomeElement(e matrix.DType) bool {
	if t.number = number.Of(e); e.Size() < t.stored.Stored {
		t.stored.Convert = values.Narrow
	}
	return t.become(e.String(), tabular.NumberKind(t.number), table.TypeOf(e))
}

func (t *valueType) becomePhysical() {
	switch t.stored.Physical {
	case format.Boolean:
		t.becomeElement(matrix.Bool)
	case format.Int32:
		t.becomeElement(matrix.Int32)
	case format.Int64:
		t.becomeElement(matrix.Int64)
	case format.Float:
		t.becomeElement(matrix.Float32)
	case format.Double:
		t.becomeElement(matrix.Float64)
	case format.Int96:
		t.becomeInstants(arrow.Nanosecond)
	case format.ByteArray:
		t.become("binary", matio.BytesColumn, arrow.BinaryTypes.Binary)
	case format.FixedLenByteArray:
		t.become("binary", matio.BytesColumn, &arrow.FixedSizeBinaryType{ByteWidth: t.stored.Stored})
	}
}

func (t *valueType) becomeInstants(unit arrow.TimeUnit) {
	t.become("timestamp", matio.OtherColumn, &arrow.TimestampType{Unit: unit})
	t.stored.Convert = values.Instants(unit.Multiplier())
}

func (t *valueType) becomeLogical(logical format.LogicalTypeValue) bool {
	physical, known := t.stored.Physical, arrow.FixedWidthTypes
	isFixed := func(size int) bool { return physical == format.FixedLenByteArray && t.stored.Stored == size }
	switch l := logical.(type) {
	case *format.NullType:
		return t.become("null", matio.NullColumn, arrow.Null)
	case *format.StringType, *format.EnumType, *format.JsonType:
		return physical == format.ByteArray && t.become("string", matio.TextColumn, arrow.BinaryTypes.String)
	case *format.IntType:
		e := integerType(l)
		return e != 0 && (physical == format.Int32 && e.Size() <= 4 || physical == format.Int64 && e.Size() == 8) && t.becomeElement(e)
	case *format.Float16Type:
		return isFixed(2) && t.becomeElement(matrix.Float16)
	case *format.DecimalType:
		return t.becomeDecimal(l.Precision, l.Scale, l.Precision > mostDigits128)
	case *format.DateType:
		return physical == format.Int32 && t.become("date", matio.OtherColumn, known.Date32)
	case *format.TimeType:
		cells := [...]table.Type{arrow.Millisecond: known.Time32ms, arrow.Microsecond: known.Time64us, arrow.Nanosecond: known.Time64ns}[unitOf(l.Unit)]
		return t.becomeTemporal("time", cells)
	case *format.TimestampType:
		cells := &arrow.TimestampType{Unit: unitOf(l.Unit)}
		if l.IsAdjustedToUTC {
			cells.TimeZone = "UTC"
		}
		return l.Unit.Value != nil && t.becomeTemporal("timestamp", cells)
	case *format.UUIDType:
		return isFixed(table.Size(table.UUID)) && t.become("uuid", matio.OtherColumn, table.UUID)
	case *meta.Interval:
		return isFixed(12) && t.become("interval", matio.OtherColumn, &arrow.FixedSizeBinaryType{ByteWidth: 12})
	}
	return false
}

func (t *valueType) becomeTemporal(name string, cells table.Type) bool {
	isInteger := t.stored.Physical == format.Int32 || t.stored.Physical == format.Int64
	return isInteger && cells != nil && table.Size(cells) == t.stored.Stored && t.become(name, matio.OtherColumn, cells)
}

// unitOf is seconds, which Parquet lacks, for an unknown unit.
func unitOf(u format.TimeUnit) arrow.TimeUnit {
	if u.Value == nil {
		return arrow.Second
	}
	return map[time.Duration]arrow.TimeUnit{time.Millisecond: arrow.Millisecond, time.Microsecond: arrow.Microsecond, time.Nanosecond: arrow.Nanosecond}[u.Value.Duration()]
}

func integerType(l *format.IntType) matrix.DType {
	ofSize := [...]matrix.DType{1: matrix.Uint8, 2: matrix.Uint16, 4: matrix.Uint32, 8: matrix.Uint64}
	if l.IsSigned {
		ofSize = [...]matrix.DType{1: matrix.Int8, 2: matrix.Int16, 4: matrix.Int32, 8: matrix.Int64}
	}
	if l.BitWidth < 0 || l.BitWidth > 64 || l.BitWidth%8 != 0 {
		return 0
	}
	return ofSize[l.BitWidth/8]
}

// The digits that decimals of 128 and 256 bits hold.
const mostDigits128, mostDigits256 = 38, 76

func (t *valueType) becomeDecimal(precision, scale int32, wide bool) bool {
	switch t.stored.Physical {
	case format.Int32, format.Int64:
		t.stored.Convert = values.Signed
	case format.ByteArray, format.FixedLenByteArray:
		t.stored.Convert = values.BigEndian
	default:
		return false
	}
	// Its digits alone would be a wrong number, so one that cannot be read is not taken for anything else.
	if t.name, t.kind = "decimal", matio.NestedColumn; precision <= 0 || precision > mostDigits256 || scale < math.MinInt8 || scale > math.MaxInt8 {
		return true
	}
	if t.cells = (&arrow.Decimal128Type{Precision: precision, Scale: scale}); wide {
		t.cells = &arrow.Decimal256Type{Precision: precision, Scale: scale}
	}
	t.number = number.Decimal(uint8(table.Size(t.cells)), int8(scale))
	return t.become(t.name, tabular.NumberKind(t.number), t.cells)
}

// sparkKey is in the metadata of the files that Spark writes.
const sparkKey = "org.apache.spark.version"

// refine gives the cells what only the Arrow schema's type, or the writer, tells.
func (t *valueType) refine(embedded table.Type, bySpark bool) {
	// Spark counts microseconds, and nanoseconds would not reach the year 9999 that it is often given.
	if t.stored.Physical == format.Int96 && t.stored.Convert != nil && bySpark {
		t.becomeInstants(arrow.Microsecond)
	}
	if t.isNumber() && t.cells == nil { // a 128-bit integer
		if t.stored.Convert = values.Signed; t.number == number.Uint128 {
			t.stored.Convert = values.Unsigned
		}
		t.become(t.name, t.kind, embedded)
	}
	if embedded == nil || t.cells == nil {
		return
	}
	switch from, to := t.cells.ID(), embedded.ID(); {
	case from == arrow.STRING && to == arrow.LARGE_STRING, from == arrow.BINARY && to == arrow.LARGE_BINARY,
		from == arrow.INT64 && to == arrow.DURATION, from == arrow.FIXED_SIZE_BINARY && embedded == table.UUID && arrow.TypeEqual(t.cells, embedded):
		t.cells = embedded
	case from == arrow.TIMESTAMP && to == arrow.TIMESTAMP:
		if zone := embedded.(*arrow.TimestampType).TimeZone; zone != "" {
			t.cells = &arrow.TimestampType{Unit: t.cells.(*arrow.TimestampType).Unit, TimeZone: zone}
		}
	case from == arrow.DECIMAL128 && to == arrow.DECIMAL256:
		narrow := t.cells.(*arrow.Decimal128Type)
		t.becomeDecimal(narrow.Precision, narrow.Scale, true)
	}
}
