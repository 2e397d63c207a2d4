package csv

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// mark makes NaN of the values that stand for a missing one.
func mark(values []float64, missing *number.Marker) {
	for i, x := range values {
		if x == missing.Float() {
			values[i] = math.NaN()
		}
	}
}

// value reads a cell that the scanner does not.
func (s *source) value(cell []byte, column, number int) (float64, error) {
	x, kind := s.table.Notation.Parse(cell)
	switch {
	case kind == numeral.Word, kind == numeral.Bool && !s.takesBools(column):
		return 0, fmt.Errorf("column %q %s. To go without the column, name it in `exclude`", s.name(column), s.table.Explain(cell, number))
	case kind == numeral.Long && (s.rules.Missing != nil || !s.rules.Round):
		x, refused := s.long(s.table.Notation.Digits(cell), x)
		if refused != nil {
			return 0, fmt.Errorf("column %q: line %d: %w", s.name(column), number, refused)
		}
		return x, nil
	case s.rules.Missing != nil && x == s.rules.Missing.Float():
		return math.NaN(), nil
	}
	return x, nil
}

func (s *source) takesBools(column int) bool {
	note, _ := s.table.Note(column)
	return note.Kind == matio.BoolColumn || note.Kind == matio.NullColumn
}

// long applies the rules to an integer above 2^53 in size, of which nearest is the float.
func (s *source) long(digits string, nearest float64) (float64, *matrix.RoundingError) {
	const mostDigits = 38 // that 128 bits always hold
	if len(digits) > mostDigits {
		switch {
		case s.rules.Missing != nil && nearest == s.rules.Missing.Float():
			return math.NaN(), nil
		case !s.rules.Round:
			return 0, new(matrix.RoundingError)
		}
		return nearest, nil
	}
	n, _ := new(big.Int).SetString(digits, 10)
	stored := n.Mod(n, new(big.Int).Lsh(big.NewInt(1), 128)).FillBytes(make([]byte, 16)) // two's complement
	slices.Reverse(stored)
	var x [1]float64
	refused := s.long128.Convert(x[:], stored)
	return x[0], refused
}

func (s *source) checkWatched(cell []byte, column, number int) error {
	if _, kind := s.table.Notation.Parse(cell); kind.Number() && kind != numeral.Bool {
		return fmt.Errorf("column %q seemed to have no numbers, and was left out of the matrix, but has %.40q on line %d: name it in `exclude` to go without it. "+
			"If its other cells are missing numbers, give their word as `na`, and name the matrix in `columns`", s.name(column), cell, number)
	}
	return nil
}
