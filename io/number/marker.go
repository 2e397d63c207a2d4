package number

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Marker is the stored value that stands for a missing one.
type Marker struct {
	nearest float64
	exact   *big.Rat // nil for an infinity
}

// ParseMarker reads a number as strconv.ParseFloat does, but keeps every digit.
// NaN gives nil, as it is missing anyway.
func ParseMarker(text string) (*Marker, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) {
		return nil, err
	}
	m := &Marker{nearest: x, exact: new(big.Rat).SetFloat64(x)}
	// Reading digits exactly takes quadratic time, and no stored type has this many.
	const mostDigits = 400
	if x != 0 && len(text) <= mostDigits {
		if exact, ok := new(big.Rat).SetString(text); ok {
			m.exact = exact
		}
	}
	return m, nil
}

// Float is the float64 nearest to the marker.
func (m *Marker) Float() float64 { return m.nearest }

// String is the same for equal markers, however they were written.
func (m *Marker) String() string {
	switch {
	case m == nil:
		return "none"
	case m.exact == nil:
		return fmt.Sprint(m.nearest)
	}
	return m.exact.RatString()
}

// Check fails if none of the types can store the marker.
func (m *Marker) Check(types []Type) (err error) {
	for _, t := range types {
		if _, err = m.as(t); err == nil {
			break
		}
	}
	return err
}

// as is the marker's bytes in a stored type. As in NumPy, a float type rounds it.
func (m *Marker) as(t Type) ([]byte, error) {
	if t.long() || t.FixedPoint() {
		if stored, ok := m.exactly(t); ok {
			return stored, nil
		}
	}
	if t.FixedPoint() {
		return nil, fmt.Errorf("the value %v does not fit in %s", m.nearest, t)
	}
	wide, stored := matrix.New(matrix.Float64, 1, 1, matrix.RowMajor), matrix.New(t.element, 1, 1, matrix.RowMajor)
	matrix.Fill(wide, m.nearest)
	err := matrix.CopyExact(stored, wide)
	return stored.Data, err
}

// exactly is the marker as the integer that t would store, if there is one.
func (m *Marker) exactly(t Type) ([]byte, bool) {
	if m.exact == nil {
		return nil, false
	}
	scaled := new(big.Rat).Mul(m.exact, powerOfTen(int(t.scale)))
	if !scaled.IsInt() {
		return nil, false
	}
	// Two's complement is the remainder modulo the type's range.
	stored := new(big.Int).Mod(scaled.Num(), rangeOf(t)).FillBytes(make([]byte, t.Size()))
	slices.Reverse(stored)
	return stored, t.integer(stored).Cmp(scaled.Num()) == 0
}
