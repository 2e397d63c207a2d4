package matrix

import (
	"math"
	"math/bits"
)

// Bit patterns of float32.
const (
	signBit  = 1 << 31
	infBits  = 0xff << 23
	quietBit = 1 << 22
)

// rebias turns a float16 exponent, in float32's position, into float32's.
const rebias = (127 - 15) << 23

func fromFloat16(h uint16) float32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7fff)
	var b uint32
	switch {
	case rest < 0x400:
		b = math.Float32bits(float32(rest) * 0x1p-24)
	case rest < 0x7c00:
		b = rest<<13 + rebias
	case rest == 0x7c00:
		b = infBits
	default:
		b = rest<<13 | infBits | quietBit
	}
	return math.Float32frombits(sign | b)
}

func toFloat16(x float32) uint16 {
	b := math.Float32bits(x)
	sign, rest := uint16(b>>16)&0x8000, b&^signBit
	switch {
	case rest > infBits:
		return sign | 0x7e00 | uint16(rest>>13)&0x3ff
	case rest < rebias+1<<23:
		// Just above 0.5, float32 values are as far apart as float16's subnormals. So adding
		// 0.5 does the rounding, and leaves the result in the low bits.
		return sign | uint16(math.Float32bits(math.Float32frombits(rest)+0.5))
	}
	return sign | uint16(min(shiftToEven(rest-rebias, 13), 0x7c00))
}

func fromBFloat16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

func toBFloat16(x float32) uint16 {
	b := math.Float32bits(x)
	if b&^signBit > infBits {
		return uint16((b | quietBit) >> 16)
	}
	return uint16(shiftToEven(b, 16))
}

// shiftToEven drops the low n bits, rounding to nearest even.
func shiftToEven(b uint32, n uint) uint32 { return (b + (1<<(n-1) - 1) + b>>n&1) >> n }

// roundToOdd narrows x so that a second rounding, to 16 bits, gives what one
// direct rounding would. It keeps 13 bits, few enough to be exact among
// float32's subnormals wherever bfloat16 is not zero, and sets the last of them
// if any dropped bit was set.
func roundToOdd(x float64) float32 {
	const dropped = 1<<40 - 1
	b := math.Float64bits(x)
	return float32(math.Float64frombits((b | (b&dropped + dropped)) &^ dropped))
}

// integerToOdd is roundToOdd for integers too long for float64.
func integerToOdd[T int64 | uint64](x T) float64 {
	size, sign := uint64(x), 1.0
	if x < 0 {
		size, sign = -size, -1
	}
	dropped := uint64(1)<<max(bits.Len64(size)-53, 0) - 1
	return sign * float64((size|(size&dropped+dropped))&^dropped)
}
