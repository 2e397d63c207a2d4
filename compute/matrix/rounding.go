package matrix

import "fmt"

// MaxWhole is the size up to which float64 holds every integer.
const MaxWhole = 1 << 53

// RoundingError is an integer above MaxWhole in size that was to become a float.
type RoundingError struct {
	Row, Col int    // its place in the view that was given
	Value    string // in decimal; empty if it is not known
}

// Error leaves it to the caller to say where the integer is.
func (e *RoundingError) Error() string {
	integer := "an integer"
	if e.Value != "" {
		integer = "the integer " + e.Value
	}
	return fmt.Sprintf("%s is above 2^53 in size, where float64 drops digits: to accept that, give the input `dtype: float64`", integer)
}

// CheckRounding returns a *RoundingError for the first element, in storage order,
// that is an integer above MaxWhole in size. Only Int64 and Uint64 have any.
func CheckRounding(v View) error {
	at := beforeRounded(v)
	if at < 0 {
		return nil
	}
	row, col := v.Place(at)
	return &RoundingError{Row: row, Col: col, Value: v.text(row, col)}
}

// FitsFloat64 reports whether CheckRounding would pass, and allocates nothing.
func FitsFloat64(v View) bool { return beforeRounded(v) < 0 }

// beforeRounded counts the elements before the first such integer, or is -1.
func beforeRounded(v View) int {
	if v.DType != Int64 && v.DType != Uint64 || v.Empty() {
		return -1
	}
	flat := v.Flat()
	for i := range flat.Rows {
		if at := firstAboveWhole(v.DType, Elements[uint64](flat.Line(i))); at >= 0 {
			return i*flat.Cols + at
		}
	}
	return -1
}

// Place is where the element lies that has n others before it in storage.
func (l Layout) Place(n int) (row, col int) {
	if l.Order == ColMajor {
		return n % l.Rows, n / l.Rows
	}
	return n / l.Cols, n % l.Cols
}

// firstAboveWhole is the index of the first such integer of type t, or -1.
func firstAboveWhole(t DType, integers []uint64) int {
	// The shift takes the signed range to an unsigned one that starts at 0.
	var shift uint64
	if t == Int64 {
		shift = MaxWhole
	}
	most, i := shift+MaxWhole, 0
	// An OR is at least as large as each of its operands, and saves seven branches.
	for ; i+8 <= len(integers); i += 8 {
		x := (*[8]uint64)(integers[i:])
		if (x[0]+shift)|(x[1]+shift)|(x[2]+shift)|(x[3]+shift)|(x[4]+shift)|(x[5]+shift)|(x[6]+shift)|(x[7]+shift) > most {
			break
		}
	}
	for ; i < len(integers); i++ {
		if integers[i]+shift > most {
			return i
		}
	}
	return -1
}
