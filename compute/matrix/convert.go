package matrix

import (
	"math"
	"unsafe"
)

type (
	// Float is a Go type that arithmetic is done in.
	Float interface{ float32 | float64 }

	integer interface {
		int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
	}
)

// chunk is how many elements pass through float64 at a time.
const chunk = 128

// longLine is the number of bytes from which the built-in copy is fastest.
const longLine = 512

// convert copies between row-major views.
func convert(dst, src View) {
	if dst.Contiguous() && src.Contiguous() {
		dst, src = dst.Flat(), src.Flat()
	}
	to, from, cols := dst.DType, src.DType, dst.Cols
	moves := to == from && to != Bool
	if moves && cols == 1 && dst.Rows > 1 { // a kernel would spend most of its time starting lines
		copyColumn(dst, src)
		return
	}
	if moves {
		to, from, cols = Uint8, Uint8, cols*to.Size()
	} else if from == Bool && to.Size() == 1 {
		to = Uint8 // 0 and 1 are the same in every type of one byte
	}
	if (!moves || cols < longLine) && convertVector(to, from, dst.Operand(), src.Operand(), dst.Rows, cols) {
		return
	}
	for i := range dst.Rows {
		convertLine(dst.DType, dst.Line(i), src.DType, src.Line(i))
	}
}

func copyColumn(dst, src View) {
	switch dst.DType.Size() {
	case 1:
		copyColumnAs[uint8](dst, src)
	case 2:
		copyColumnAs[uint16](dst, src)
	case 4:
		copyColumnAs[uint32](dst, src)
	default:
		copyColumnAs[uint64](dst, src)
	}
}

func copyColumnAs[T Number](dst, src View) {
	to, from, toStride, fromStride := Elements[T](dst.Data), Elements[T](src.Data), dst.Stride, src.Stride
	for i := range dst.Rows {
		to[i*toStride] = from[i*fromStride]
	}
}

func convertLine(to DType, dst []byte, from DType, src []byte) {
	switch {
	case from == Bool && to.Size() == 1:
		decodeBool(dst, src)
	case from == to:
		copy(dst, src)
	case to == Float32:
		decode(Elements[float32](dst), from, src)
	case to == Float64:
		decode(Elements[float64](dst), from, src)
	case from == Int64:
		encodeLong(to, dst, Elements[int64](src))
	case from == Uint64:
		encodeLong(to, dst, Elements[uint64](src))
	default:
		var wide [chunk]float64
		for len(src) > 0 {
			n := min(chunk, len(src)/from.Size())
			decode(wide[:n], from, src)
			encode(to, dst, wide[:n])
			dst, src = dst[n*to.Size():], src[n*from.Size():]
		}
	}
}

// decode fills dst from elements of type t.
func decode[F Float](dst []F, t DType, src []byte) {
	switch t {
	case Bool:
		decodeBool(dst, src)
	case Int8:
		cast(dst, Elements[int8](src))
	case Uint8:
		cast(dst, src)
	case Int16:
		cast(dst, Elements[int16](src))
	case Uint16:
		cast(dst, Elements[uint16](src))
	case Int32:
		cast(dst, Elements[int32](src))
	case Uint32:
		cast(dst, Elements[uint32](src))
	case Int64:
		cast(dst, Elements[int64](src))
	case Uint64:
		cast(dst, Elements[uint64](src))
	case Float16:
		for i, h := range Elements[uint16](src)[:len(dst)] {
			dst[i] = F(fromFloat16(h))
		}
	case BFloat16:
		for i, h := range Elements[uint16](src)[:len(dst)] {
			dst[i] = F(fromBFloat16(h))
		}
	case Float32:
		cast(dst, Elements[float32](src))
	case Float64:
		cast(dst, Elements[float64](src))
	}
}

func decodeBool[D Number](dst []D, src []byte) {
	for i, b := range src[:len(dst)] {
		dst[i] = D((int32(b) + 255) >> 8)
	}
}

func cast[D, S Number](dst []D, src []S) {
	for i, x := range src[:len(dst)] {
		dst[i] = D(x)
	}
}

// encode stores all of src as elements of type t.
func encode(t DType, dst []byte, src []float64) {
	switch t {
	case Float16:
		halves := Elements[uint16](dst)
		for i, x := range src {
			halves[i] = toFloat16(roundToOdd(x))
		}
	case BFloat16:
		halves := Elements[uint16](dst)
		for i, x := range src {
			halves[i] = toBFloat16(roundToOdd(x))
		}
	case Float32:
		cast(Elements[float32](dst)[:len(src)], src)
	case Float64:
		copy(dst, Bytes(src))
	default:
		encodeInteger(t, dst, src)
	}
}

// encodeLong is encode for the integers that float64 cannot hold.
func encodeLong[S int64 | uint64](t DType, dst []byte, src []S) {
	if !t.IsFloat() {
		encodeInteger(t, dst, src)
		return
	}
	for i, x := range src {
		encode(t, dst[i*t.Size():], []float64{integerToOdd(x)})
	}
}

func encodeInteger[S int64 | uint64 | float64](t DType, dst []byte, src []S) {
	switch t {
	case Bool:
		for i, x := range src {
			dst[i] = 0
			if x != 0 {
				dst[i] = 1
			}
		}
	case Int8:
		clamp(Elements[int8](dst), src)
	case Uint8:
		clamp(dst, src)
	case Int16:
		clamp(Elements[int16](dst), src)
	case Uint16:
		clamp(Elements[uint16](dst), src)
	case Int32:
		clamp(Elements[int32](dst), src)
	case Uint32:
		clamp(Elements[uint32](dst), src)
	case Int64:
		clamp(Elements[int64](dst), src)
	case Uint64:
		clamp(Elements[uint64](dst), src)
	default:
		panic("matrix: " + t.String() + " is not an integer type")
	}
}

// clamp stores the value of D nearest to each element of src.
func clamp[D integer, S int64 | uint64 | float64](dst []D, src []S) {
	var low D
	if low-1 < 0 {
		low = 1 << (8*unsafe.Sizeof(low) - 1)
	}
	high := ^low
	fractional := S(1)/2 != 0
	for i, x := range src {
		switch {
		case !fractional && x < 0:
			dst[i] = D(max(int64(x), int64(low)))
		case !fractional:
			dst[i] = D(min(uint64(x), uint64(high)))
		case float64(x) <= float64(low):
			dst[i] = low
		case float64(x) >= float64(high):
			dst[i] = high
		case math.IsNaN(float64(x)):
			dst[i] = 0
		default:
			dst[i] = D(math.RoundToEven(float64(x)))
		}
	}
}
