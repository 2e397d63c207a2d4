// Package render writes values as the cells of a CSV file, in forms that pandas reads.
package render

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/io/table"
)

// Func appends the cell for a value, as table.Cells holds it.
type Func func(dst, value []byte) ([]byte, error)

// Form is how one type is written.
type Form struct {
	Append Func
	// MostBytes and UsualBytes are a cell's length, apart from the text of a type with no Size.
	MostBytes, UsualBytes int
}

var le = binary.LittleEndian

// For is the form of a type.
func For(t table.Type, text Text) (Form, error) {
	switch t := t.(type) {
	case *arrow.NullType:
		return Form{Append: func(dst, _ []byte) ([]byte, error) { return dst, nil }}, nil
	case *arrow.BooleanType:
		return Form{appendBool, 5, 5}, nil
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		return Form{func(dst, value []byte) ([]byte, error) { return strconv.AppendInt(dst, signed(value), 10), nil }, 5*table.Size(t)/2 + 2, 1 + table.Size(t)}, nil
	case *arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type, *arrow.Uint64Type:
		return Form{func(dst, value []byte) ([]byte, error) { return strconv.AppendUint(dst, unsigned(value), 10), nil }, 5*table.Size(t)/2 + 2, 1 + table.Size(t)}, nil
	case *arrow.Float16Type:
		halves := shortestHalves()
		return Form{func(dst, value []byte) ([]byte, error) { return halves.append(dst, le.Uint16(value)), nil }, 10, 6}, nil
	case *arrow.Float32Type:
		return Form{func(dst, value []byte) ([]byte, error) { return appendFloat32(dst, le.Uint32(value)), nil }, 19, 10}, nil
	case *arrow.Float64Type:
		return Form{func(dst, value []byte) ([]byte, error) {
			return appendFloat(dst, math.Float64frombits(le.Uint64(value)), 64), nil
		}, 24, 19}, nil
	case arrow.DecimalType:
		scale := int(t.GetScale())
		return Form{func(dst, value []byte) ([]byte, error) { return appendDecimal(dst, value, scale), nil }, 5*table.Size(t)/2 + 4 + max(scale, -scale), 12}, nil
	case *arrow.FixedSizeBinaryType:
		if t == table.UUID {
			return Form{func(dst, v []byte) ([]byte, error) {
				return fmt.Appendf(dst, "%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:]), nil
			}, 36, 36}, nil
		}
		return Form{func(dst, value []byte) ([]byte, error) { return hex.AppendEncode(dst, value), nil }, 2 * t.ByteWidth, 2 * t.ByteWidth}, nil
	case arrow.BinaryDataType:
		return Form{text.Append, len(`"'"`), 0}, nil
	}
	if form, ok := temporal(t); ok {
		return form, nil
	}
	return Form{}, fmt.Errorf("a CSV file cannot hold %s: write it as .parquet or .arrow", t)
}

func appendBool(dst, value []byte) ([]byte, error) {
	if value[0] == 0 {
		return append(dst, "False"...), nil
	}
	return append(dst, "True"...), nil
}

func unsigned(value []byte) uint64 {
	switch len(value) {
	case 1:
		return uint64(value[0])
	case 2:
		return uint64(le.Uint16(value))
	case 4:
		return uint64(le.Uint32(value))
	}
	return le.Uint64(value)
}

func signed(value []byte) int64 {
	spare := 64 - 8*len(value)
	return int64(unsigned(value)) << spare >> spare
}
