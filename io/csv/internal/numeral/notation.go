package numeral

import (
	"bytes"
	"math"
	"strconv"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Notation is how a file writes numbers. Spaces and apostrophes may always part thousands.
type Notation struct {
	// Point comes before a fraction. It is 0 if the file does not show which mark does.
	Point byte
	// Thousands is the other mark, or 0 if the file does not show that it has that use.
	Thousands byte
	// NA is one more word for a missing number.
	NA string
}

// With is the notation in which that mark is known to come before a fraction.
func (n Notation) With(point byte) Notation {
	return Notation{Point: point, Thousands: '.' + ',' - point, NA: n.NA}
}

// Kind is what a cell holds.
type Kind uint8

// The kinds.
const (
	Empty   Kind = iota
	Missing      // NA, nan and the like
	Word
	Bool
	Real    // has a point, an exponent, a plus or thousands
	Integer // only digits, and perhaps a minus
	Padded  // an Integer with a leading zero
	Long    // a whole number with no point or exponent, above 2^53 in size
)

// Number reports whether the cell is a number or a bool.
func (k Kind) Number() bool { return k > Word }

// Parse reads a cell. The value of one that is no number is NaN.
func (n Notation) Parse(cell []byte) (float64, Kind) {
	if cell = bytes.TrimSpace(cell); len(cell) == 0 {
		return math.NaN(), Empty
	}
	// No float64 takes so many digits, and reading them would take a copy.
	const longest = 4 << 10
	if len(cell) > longest {
		return math.NaN(), Word
	}
	var buffer [32]byte
	text, whole, ok := n.normal(buffer[:0], cell)
	if !ok {
		return n.word(cell)
	}
	if !whole {
		x, _ := strconv.ParseFloat(string(text), 64) // too large is infinite
		return x, Real
	}
	digits, sign := text, 1.0
	if text[0] == '-' {
		digits, sign = text[1:], -1
	}
	var size uint64
	for _, c := range digits {
		if size = 10*size + uint64(c-'0'); size > matrix.MaxWhole {
			x, _ := strconv.ParseFloat(string(text), 64)
			return x, Long
		}
	}
	switch x := sign * float64(size); {
	case len(text) != len(cell):
		return x, Real
	case len(digits) > 1 && digits[0] == '0':
		return x, Padded
	default:
		return x, Integer
	}
}

// Either is Parse with whichever mark makes a number of the cell.
func (n Notation) Either(cell []byte) (float64, Kind) {
	if x, kind := n.With('.').Parse(cell); kind != Word {
		return x, kind
	}
	return n.With(',').Parse(cell)
}

// Digits is a Long cell as strconv would take it.
func (n Notation) Digits(cell []byte) string {
	text, _, _ := n.normal(nil, bytes.TrimSpace(cell))
	return string(text)
}

// normal appends a number as strconv would take it, and says if it has only digits.
func (n Notation) normal(dst, cell []byte) (_ []byte, whole, ok bool) {
	if rest, found := cutAny(cell, "-", "\u2212"); found {
		dst, cell = append(dst, '-'), rest
	} else {
		cell, _ = cutAny(cell, "+")
	}
	signed := len(dst)
	if dst, cell = takeDigits(dst, cell); len(cell) == 0 {
		return dst, true, len(dst) > signed
	}
	if first := dst[signed:]; len(first) > 0 && len(first) <= 3 && first[0] != '0' {
		if dst, cell = n.takeThousands(dst, cell); len(cell) == 0 {
			return dst, true, true
		}
	}
	digits, pointed := len(dst)-signed, n.Point != 0 && cell[0] == n.Point
	if pointed {
		before := len(cell) - 1
		dst, cell = takeDigits(append(dst, '.'), cell[1:])
		if digits += before - len(cell); n.Point == ',' && before == len(cell) {
			return dst, false, false
		}
	}
	// Fortran marks a double's exponent with D.
	if len(cell) > 1 && (cell[0]|0x20 == 'e' || pointed && cell[0]|0x20 == 'd') {
		if dst, cell = append(dst, 'e'), cell[1:]; len(cell) > 1 && (cell[0] == '-' || cell[0] == '+') {
			dst, cell = append(dst, cell[0]), cell[1:]
		}
		dst, cell = takeDigits(dst, cell)
	}
	return dst, false, digits > 0 && len(cell) == 0
}

// takeThousands takes groups of digits that each follow the same mark. The last has three;
// others may have two, as in India.
func (n Notation) takeThousands(dst, cell []byte) (_, rest []byte) {
	group, found := cutAny(cell, " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019", "\xa0") // the last is Latin-1
	if !found {
		if group = cell[1:]; n.Thousands == 0 || cell[0] != n.Thousands {
			return dst, cell
		}
	}
	mark, kept := cell[:len(cell)-len(group)], len(dst)
	for more := true; more; {
		before := len(dst)
		dst, rest = takeDigits(dst, group)
		group, more = bytes.CutPrefix(rest, mark)
		if digits := len(dst) - before; digits != 3 && (digits != 2 || !more || mark[0] != ',') {
			return dst[:kept], cell
		}
	}
	return dst, rest
}

func takeDigits(dst, cell []byte) (_, rest []byte) {
	i := 0
	for i < len(cell) && cell[i]-'0' <= 9 {
		i++
	}
	return append(dst, cell[:i]...), cell[i:]
}

func cutAny(cell []byte, prefixes ...string) (rest []byte, found bool) {
	for _, prefix := range prefixes {
		if len(cell) >= len(prefix) && string(cell[:len(prefix)]) == prefix {
			return cell[len(prefix):], true
		}
	}
	return cell, false
}

// word knows the missing values of pandas, and how programs spell infinity and bools.
func (n Notation) word(cell []byte) (float64, Kind) {
	if string(cell) == n.NA {
		return math.NaN(), Missing
	}
	switch string(cell) {
	case "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None", `\N`,
		"nan", "NaN", "NAN", "-nan", "-NaN", "+nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN":
		return math.NaN(), Missing
	case "inf", "Inf", "INF", "Infinity", "infinity", "+inf", "+Inf", "+INF", "+Infinity", "+infinity":
		return math.Inf(1), Real
	case "-inf", "-Inf", "-INF", "-Infinity", "-infinity":
		return math.Inf(-1), Real
	case "True", "TRUE", "true":
		return 1, Bool
	case "False", "FALSE", "false":
		return 0, Bool
	}
	return math.NaN(), Word
}
