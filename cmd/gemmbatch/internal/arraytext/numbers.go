package arraytext

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// smallestPlain is the least magnitude that is written without an exponent.
const smallestPlain = 1e-4

// columns is the text of each element of a dense view, all of one width.
func columns(v matrix.View) []string {
	var cells []string
	switch v.DType {
	case matrix.Float32:
		cells = floats(matrix.Elements[float32](v.Data), 32, 1e6)
	case matrix.Float64:
		cells = floats(matrix.Elements[float64](v.Data), 64, 1e8)
	case matrix.Bool:
		for _, b := range v.Data {
			cells = append(cells, [...]string{"False", " True"}[b])
		}
	case matrix.Uint64:
		cells = integers(matrix.Elements[uint64](v.Data))
	default:
		cells = integers(matrix.Elements[int64](v.Data))
	}
	width := 0
	for _, cell := range cells {
		width = max(width, len(cell))
	}
	for i, cell := range cells {
		cells[i] = fmt.Sprintf("%*s", width, cell)
	}
	return cells
}

func integers[T int64 | uint64](values []T) (cells []string) {
	for _, n := range values {
		cells = append(cells, fmt.Sprint(n))
	}
	return cells
}

// floats writes values so that their points line up once they are right-aligned.
func floats[T matrix.Float](values []T, bits int, largestPlain T) []string {
	style := notation(values, largestPlain)
	numerals := make([]numeral, len(values))
	fraction, exponent := 0, 0
	for i, x := range values {
		n := newNumeral(float64(x), style, -1, bits)
		if len(n.fraction) > precision {
			n = newNumeral(float64(x), style, precision, bits)
			n.fraction = strings.TrimRight(n.fraction, "0")
		}
		numerals[i], fraction, exponent = n, max(fraction, len(n.fraction)), max(exponent, len(n.exponent))
	}
	cells := make([]string, len(values))
	for i, n := range numerals {
		switch x := float64(values[i]); {
		case !finite(x):
			cells[i] = nonFinite(x)
		case style == 'f':
			cells[i] = fmt.Sprintf("%s.%-*s", n.whole, fraction, n.fraction)
		default:
			if len(n.fraction) < fraction {
				n = newNumeral(x, style, fraction, bits)
			}
			cells[i] = fmt.Sprintf("%s.%se%s%0*s", n.whole, n.fraction, n.exponent[:1], exponent-1, n.exponent[1:])
		}
	}
	return cells
}

// notation is strconv's 'e' if magnitudes are extreme or far apart, else 'f'.
func notation[T matrix.Float](values []T, largestPlain T) byte {
	least, most := T(math.Inf(1)), T(0)
	for _, x := range values {
		if x != 0 && finite(float64(x)) {
			least, most = min(least, max(x, -x)), max(most, x, -x)
		}
	}
	if most >= largestPlain || least < smallestPlain || most/least > 1000 {
		return 'e'
	}
	return 'f'
}

// numeral is a number's text in parts. The exponent, if any, has its sign.
type numeral struct{ whole, fraction, exponent string }

func newNumeral(x float64, style byte, digits, bits int) numeral {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, style, digits, bits), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	return numeral{whole, fraction, exponent}
}

// scalar writes a lone element with every digit that it needs.
func scalar(v matrix.View) string {
	if !v.DType.IsFloat() {
		return strings.TrimSpace(columns(v)[0])
	}
	x, bits, largestPlain := v.At(0, 0), 64, 1e16
	if v.DType == matrix.Float32 {
		bits, largestPlain = 32, 1e6
	}
	switch size := math.Abs(x); {
	case !finite(x):
		return nonFinite(x)
	case x != 0 && (size < smallestPlain || size >= largestPlain):
		return strconv.FormatFloat(x, 'e', -1, bits)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, bits)
	default:
		return strconv.FormatFloat(x, 'f', -1, bits)
	}
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func nonFinite(x float64) string { return strings.TrimPrefix(strings.ToLower(fmt.Sprint(x)), "+") }
