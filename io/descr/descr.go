// Package descr reads and writes the names that NumPy has for element types.
package descr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// codes has, for each type, the code that NumPy writes and the other spellings that
// numpy.dtype takes or once took, beside the type's name. Those of C's long and of a
// pointer are 64 bits, as on Linux and macOS; from a file where they are not, the
// size is wrong and is refused. NumPy knows bfloat16 only as two untyped bytes.
var codes = [...]struct{ sized, others string }{
	matrix.Bool:     {"b1", "? bool_ bool8"},
	matrix.Int8:     {"i1", "b byte"},
	matrix.Uint8:    {"u1", "B ubyte"},
	matrix.Int16:    {"i2", "h short"},
	matrix.Uint16:   {"u2", "H ushort"},
	matrix.Int32:    {"i4", "i intc"},
	matrix.Uint32:   {"u4", "I uintc"},
	matrix.Int64:    {"i8", "l q n p int int_ long longlong intp int0"},
	matrix.Uint64:   {"u8", "L Q N P uint ulong ulonglong uintp uint0"},
	matrix.Float16:  {"f2", "e half"},
	matrix.BFloat16: {"V2", ""},
	matrix.Float32:  {"f4", "f single"},
	matrix.Float64:  {"f8", "d double float float_"},
}

// Of is the type as numpy.save writes it.
func Of(t matrix.DType) string {
	if t.Size() == 1 {
		return "|" + codes[t].sized
	}
	return "<" + codes[t].sized
}

// Parse reads a type, and whether it is big-endian. bfloat16 says that the user named untyped elements.
func Parse(descr string, bfloat16 bool) (matrix.DType, bool, error) {
	code, bigEndian := split(descr)
	for t := matrix.Bool; t <= matrix.Float64; t++ {
		switch {
		case code != codes[t].sized && code != t.String() && !slices.Contains(strings.Fields(codes[t].others), code):
			continue
		case code == codes[matrix.BFloat16].sized && !bfloat16:
			return 0, false, errors.New("its elements are two untyped bytes (V2): if they are bfloat16, give the input `dtype: bfloat16`")
		case bfloat16 && t.Size() == 2 && !t.IsFloat():
			return 0, false, fmt.Errorf("it holds %s, and `dtype: bfloat16` only names untyped elements: if these are bfloat16 bits, save array.view('V2')", t)
		}
		return t, bigEndian && t.Size() > 1, nil
	}
	return 0, false, fmt.Errorf("it holds %s (%.40q): only bool, integers, float16, bfloat16, float32 and float64 can be read", unreadable(code), descr)
}

// split takes off the byte order, and an empty shape on either side of it. It
// writes the size after a letter plainly, which NumPy reads as any integer.
func split(descr string) (code string, bigEndian bool) {
	code = strings.TrimSpace(strings.Replace(descr, "()", "", 1))
	if strings.IndexAny(code, "<>|=") == 0 {
		code, bigEndian = strings.TrimSpace(code[1:]), code[0] == '>'
	}
	if code != "" {
		if size, err := strconv.Atoi(strings.TrimSpace(code[1:])); err == nil {
			code = code[:1] + strconv.Itoa(size)
		}
	}
	return code, bigEndian
}

// unreadable names a kind of element that is not a real number of a known type.
func unreadable(code string) string {
	switch kind := code[:min(1, len(code))]; {
	case slices.Contains([]string{"f16", "f12", "g", "longdouble", "float128", "float96"}, code):
		return "long double numbers"
	case code == "V1" || code == "f1":
		return "8-bit floats or untyped bytes"
	case kind == "c" || kind == "F" || kind == "D" || kind == "G":
		return "complex numbers"
	case kind == "O" || code == "object":
		return "pickled Python objects, as an object array of ragged rows does"
	case kind == "U" || kind == "S" || kind == "a":
		return "text"
	case kind == "M" || kind == "m":
		return "dates or durations"
	case kind == "V":
		return "untyped or structured records"
	default:
		return "elements of an unknown type"
	}
}
