package render

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// appendFloat writes the shortest digits that give x back in that many bits, laid out
// as Python does. NaN is an empty cell.
func appendFloat(dst []byte, x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case size >= 1e-4 && size < 1e16, size == 0:
		if dst = strconv.AppendFloat(dst, x, 'f', -1, bits); x == math.Trunc(x) {
			dst = append(dst, ".0"...)
		}
		return dst
	case x != x:
		return dst
	case math.IsInf(x, 1):
		return append(dst, "inf"...)
	case math.IsInf(x, -1):
		return append(dst, "-inf"...)
	}
	return strconv.AppendFloat(dst, x, 'e', -1, bits)
}

// twiceRounded is the one float32 whose shortest digits, 7.038531e-26, give its neighbour
// when they are read as a float64 first, as most programs do.
const twiceRounded = 0x15ae43fd

func appendFloat32(dst []byte, bits uint32) []byte {
	x := float64(math.Float32frombits(bits))
	if bits&^(1<<31) == twiceRounded {
		return strconv.AppendFloat(dst, x, 'e', 7, 64)
	}
	return appendFloat(dst, x, 32)
}

// halves has the text of each float16 that is not negative, after its length.
type halves [1 << 15][12]byte

func (h *halves) append(dst []byte, bits uint16) []byte {
	text := &h[bits&^(1<<15)]
	if bits>>15 != 0 && text[0] > 0 {
		dst = append(dst, '-')
	}
	return append(dst, text[1:1+text[0]]...)
}

var shortestHalves = sync.OnceValue(func() *halves {
	h, half := new(halves), matrix.New(matrix.Float16, 1, 1, matrix.RowMajor)
	for bits := range h {
		le.PutUint16(half.Data, uint16(bits))
		x := half.At(0, 0)
		if x > 0 && !math.IsInf(x, 0) {
			x = shortestHalf(half, x)
		}
		h[bits][0] = byte(len(appendFloat(h[bits][1:1], x, 64)))
	}
	return h
})

// shortestHalf is the number with the fewest digits that rounds to x. It writes in half.
func shortestHalf(half matrix.View, x float64) float64 {
	for digits := 0; ; digits++ {
		// Above a power of two there is more room than below, so the nearest may fail where the next does not.
		for _, near := range [...]float64{x, x * (1 + 0x1p-11)} {
			short, _ := strconv.ParseFloat(strconv.FormatFloat(near, 'e', digits, 64), 64)
			if matrix.Fill(half, short); half.At(0, 0) == x {
				return short
			}
		}
	}
}

// appendDecimal writes every digit of a little-endian integer over 10^scale.
func appendDecimal(dst, value []byte, scale int) []byte {
	var buffer [80]byte
	var digits []byte
	if low := signed(value[:8]); bytes.Count(value[8:], []byte{byte(low >> 63)}) == len(value)-8 {
		digits = strconv.AppendInt(buffer[:0], low, 10)
	} else {
		bigEndian := slices.Clone(value)
		slices.Reverse(bigEndian)
		n := new(big.Int).SetBytes(bigEndian)
		if bigEndian[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		digits = n.Append(buffer[:0], 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	switch whole := len(digits) - scale; {
	case scale <= 0 && digits[0] == '0':
		return append(dst, '0')
	case scale <= 0:
		return append(append(dst, digits...), strings.Repeat("0", -scale)...)
	case whole <= 0:
		return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...)
	default:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
}
