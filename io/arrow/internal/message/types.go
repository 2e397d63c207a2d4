package message

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// Kind says how a column holds numbers.
type Kind uint8

// The kinds of column.
const (
	NotNumeric Kind = iota
	Scalar          // a number in each row
	FixedList       // Width numbers in each row
	List            // numbers between 32-bit offsets
	LargeList       // numbers between 64-bit offsets
	DeepTensor      // a tensor of two or more dimensions in each row
	DeepList        // lists of lists of numbers
	OtherList       // lists of numbers in an encoding that is not read
	RunEnds         // a number in each row, in run-end encoding, which is not read
	Nested          // structs, maps, unions, and lists of anything but numbers
	Text            // strings between offsets
	TextView        // strings, the longer of which lie in buffers of their own
	Bytes           // binary values
)

// Readable reports whether a column of this kind can be part of a matrix.
func (k Kind) Readable() bool { return k >= Scalar && k <= LargeList }

// Type is what a column holds.
type Type struct {
	Name string // for people
	Kind Kind
	// Number is the numbers' type, and zero for Arrow's null type. If they are
	// dictionary-encoded, Index is the type of the stored indices and Dictionary is
	// the dictionary's id.
	Number     number.Type
	Bits       bool // the numbers are bools, eight to a byte
	Index      matrix.DType
	Dictionary int64
	Width      int // of a Scalar or a FixedList
}

// Untyped reports whether the column's numbers are all null, and have no buffers.
func (t *Type) Untyped() bool { return t.Number == number.Type{} }

// Variable reports whether the column's lists lie between offsets.
func (t *Type) Variable() bool { return t.Kind == List || t.Kind == LargeList }

// OffsetType is the type of a List's or a LargeList's offsets.
func (t *Type) OffsetType() matrix.DType {
	if t.Kind == List {
		return matrix.Int32
	}
	return matrix.Int64
}

// The type codes.
const (
	typeNull = iota + 1
	typeInt
	typeFloat
	typeBinary
	typeString
	typeBool
	typeDecimal
	typeDate
	typeTime
	typeTimestamp
	typeInterval
	typeList
	typeStruct
	typeUnion
	typeFixedBinary
	typeFixedList
	typeMap
	typeDuration
	typeLargeBinary
	typeLargeString
	typeLargeList
	typeRunEnds
	typeBinaryView
	typeStringView
	typeListView
	typeLargeListView
)

var types = [...]struct {
	name    string
	buffers int32
	kind    Kind // until the details or the children say otherwise
}{
	typeNull: {"null", 0, Scalar}, typeInt: {"wide integer", 2, NotNumeric}, typeFloat: {"float", 2, NotNumeric},
	typeBinary: {"binary", 3, Bytes}, typeString: {"string", 3, Text}, typeBool: {"bool", 2, NotNumeric}, typeDecimal: {"decimal", 2, Nested},
	typeDate: {"date", 2, NotNumeric}, typeTime: {"time", 2, NotNumeric}, typeTimestamp: {"timestamp", 2, NotNumeric},
	typeInterval: {"interval", 2, NotNumeric}, typeDuration: {"duration", 2, NotNumeric},
	typeList: {"list", 2, Nested}, typeStruct: {"struct", 1, Nested}, typeUnion: {"union", 1, Nested},
	typeFixedBinary: {"binary", 2, Bytes}, typeFixedList: {"list", 1, Nested}, typeMap: {"map", 2, Nested},
	typeLargeBinary: {"binary", 3, Bytes}, typeLargeString: {"string", 3, Text}, typeLargeList: {"list", 2, Nested},
	typeRunEnds: {"run-end encoded", 0, NotNumeric}, typeBinaryView: {"binary", 2, Bytes}, typeStringView: {"string", 2, TextView},
	typeListView: {"list view", 3, Nested}, typeLargeListView: {"list view", 3, Nested},
}

// becomeNumber leaves a type whose details no writer gives as it is.
func (t *Type) becomeNumber(code int64, details flat.Table) {
	switch element := elementType(code, details); {
	case element != 0:
		t.Number, t.Bits, t.Name = number.Of(element), element == matrix.Bool, element.String()
	case code == typeInt && details.Int(0, 4) == 128:
		if t.Number = number.Uint128; details.Int(1, 1) != 0 {
			t.Number = number.Int128
		}
		t.Name = t.Number.String()
	case code == typeDecimal:
		t.Number = decimalType(details)
	}
	if !t.Untyped() {
		t.Kind = Scalar
	}
}

const usualDecimalBits = 128

func decimalType(details flat.Table) number.Type {
	scale, width := details.Int(1, 4), cmp.Or(details.Int(2, 4), usualDecimalBits)
	if scale < math.MinInt8 || scale > math.MaxInt8 || !slices.Contains([]int64{32, 64, 128, 256}, width) {
		return number.Type{}
	}
	return number.Decimal(uint8(width/8), int8(scale))
}

// elementType is the element type for an Arrow type, or 0 if there is none.
func elementType(code int64, details flat.Table) matrix.DType {
	switch code {
	case typeBool:
		return matrix.Bool
	case typeFloat:
		if precision := details.Int(0, 2); precision >= 0 && precision <= 2 {
			return [...]matrix.DType{matrix.Float16, matrix.Float32, matrix.Float64}[precision]
		}
	case typeInt:
		switch width := details.Int(0, 4); width {
		case 8, 16, 32, 64:
			ofSize := [...]matrix.DType{matrix.Uint8, matrix.Uint16, matrix.Uint32, matrix.Uint64}
			if signed := details.Int(1, 1) != 0; signed {
				ofSize = [...]matrix.DType{matrix.Int8, matrix.Int16, matrix.Int32, matrix.Int64}
			}
			return ofSize[bits.TrailingZeros64(uint64(width/8))]
		}
	}
	return 0
}

// listOf is the type of lists of items.
func listOf(code int64, details flat.Table, item Type) Type {
	t := item
	t.Name = types[code].name + " of " + item.Name
	switch {
	case item.Kind == NotNumeric || item.Kind >= Nested:
		t.Kind = Nested
	case item.Kind == RunEnds:
		t.Kind = OtherList
	case item.Kind != Scalar:
		t.Kind = DeepList
	case code == typeList:
		t.Kind = List
	case code == typeLargeList:
		t.Kind = LargeList
	case code == typeFixedList:
		t.Kind, t.Width = FixedList, int(details.Int(0, 4))
	default:
		t.Kind = OtherList
	}
	return t
}

// runsOf is the type of run-end encoded values.
func runsOf(value Type) Type {
	t := Type{Name: types[typeRunEnds].name + " " + value.Name, Number: value.Number}
	switch value.Kind {
	case Scalar:
		t.Kind = RunEnds
	case NotNumeric, Text, TextView, Bytes:
	default:
		t.Kind = Nested
	}
	return t
}
