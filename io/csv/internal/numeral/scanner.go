// Package numeral reads numbers as they are written in the cells of a table.
package numeral

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
)

// Scanner reads the cells that programs write, straight from their line. It stops at
// any other, which is for Notation.Parse.
type Scanner struct {
	delimiter byte
	point     int // -1 if there is none
	powers    *powers
}

// NewScanner makes a scanner, which goroutines may share.
func NewScanner(n Notation, delimiter byte) Scanner {
	s := Scanner{delimiter: delimiter, point: int(n.Point), powers: powersOfTen()}
	if n.Point == 0 || n.Point == delimiter {
		s.point = -1
	}
	return s
}

// window is the text from a cell's start on. Indices that are masked need no bounds check.
type window [line.Padding]byte

const (
	mask = line.Padding - 1
	// mostDigits fit in 64 bits.
	mostDigits = 19
)

// Scan fills dst from the cells at that offset of a line from a line.Cursor, as far as it
// can. It returns how many it read, and the offset of the next.
func (s *Scanner) Scan(dst []float64, text []byte, at int) (count, next int) {
	padded := text[:len(text)+line.Padding]
	for count = range dst {
		if at > len(text) {
			return count, at
		}
		start := at
		for padded[start] == ' ' {
			start++
		}
		w, i := (*window)(padded[start:]), 0
		if w[0] == '"' {
			i++
		}
		// Arithmetic, as the compiler would branch on a sign that cannot be predicted.
		first, minus := i, int((uint64(w[i]^'-')-1)>>63)
		i += minus

		var digits uint64
		for ; i < mostDigits && w[i]-'0' <= 9; i++ {
			digits = 10*digits + uint64(w[i]-'0')
		}
		length, exponent := i-first-minus, 0
		if int(w[i]) == s.point {
			// A word at a time, and past the first with no branch, as lengths are hard to predict.
			i++
			word := w.word(i)
			n := digitsIn(word)
			if digits = digits*tens[n&15] + valueOf(word, n); n == 8 {
				second, third := w.word(i+8), w.word(i+16)
				m := digitsIn(second)
				k := digitsIn(third) & -(m >> 3)
				digits, n = (digits*tens[m&15]+valueOf(second, m))*tens[k&15]+valueOf(third, k), 8+m+k
			}
			if i, length, exponent = i+n, length+n, -n; n == 0 || length > mostDigits && length-w.leadingZeros() > mostDigits {
				return count, at
			}
		} else if digits > matrix.MaxWhole {
			return count, at
		}
		if length == 0 {
			if i > 0 || w[0] != s.delimiter && start != len(text) {
				return count, at
			}
			dst[count], at = math.NaN(), start+1
			continue
		}
		if w[i&mask]|0x20 == 'e' {
			// The comma lies between the two signs, so this is 1 or -1 for them.
			power, sign, from := 0, ','-int(w[(i+1)&mask]), i+2
			if sign*sign != 1 {
				sign, from = 1, i+1
			}
			for i = from; i < from+3 && w[i&mask]-'0' <= 9; i++ {
				power = 10*power + int(w[i&mask]-'0')
			}
			if exponent += power * sign; i == from {
				return count, at
			}
		}
		if first > 0 {
			if w[i&mask] != '"' {
				return count, at
			}
			i++
		}
		x, ok := s.powers.nearest(digits, exponent)
		if !ok || w[i&mask] != s.delimiter && start+i != len(text) {
			return count, at
		}
		dst[count], at = math.Float64frombits(x|uint64(minus)<<63), start+i+1
	}
	return len(dst), at
}

func (w *window) word(i int) uint64 { return binary.LittleEndian.Uint64(w[i:]) }

// leadingZeros counts those of a number that has some other digit.
func (w *window) leadingZeros() (zeros int) {
	for _, c := range w {
		if c == '0' {
			zeros++
		} else if c-'0' <= 9 {
			break
		}
	}
	return zeros
}

var tens = [16]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

const eachByte = 0x0101010101010101

// digitsIn counts the digits that a word starts with. A byte below '0' borrows into its top
// bit, and one above '9' carries into it; what that does to later bytes does not matter.
func digitsIn(word uint64) int {
	return bits.TrailingZeros64(((word-'0'*eachByte)|(word+(0x7f-'9')*eachByte))&(0x80*eachByte)) >> 3
}

// valueOf is the number in the first n bytes of a word. Each product joins neighbours.
func valueOf(word uint64, n int) uint64 {
	half := uint(32-4*n) & 63 // two shifts, as one of 64 would cost a test
	word = word << half << half & (0x0f * eachByte)
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}
