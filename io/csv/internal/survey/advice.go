package survey

import (
	"bytes"
	"fmt"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
)

// ErrCells is the error for a row with too many or too few cells.
func (t *Table) ErrCells(text []byte, number int) error {
	count := t.Syntax.Count(text, 0)
	fix := "fill it in, or delete it"
	switch {
	case count > t.Cells:
		fix = "put quotes around a cell that has " + plural(t.Syntax.Delimiter) + " in it"
	case number == t.lastLine:
		fix = "the file may have been cut short. If its last row is a note, add this to the input:\n  footer: 1"
	}
	return fmt.Errorf("line %d has %s and the table has %d, with %s between them: %s", number, cells(count), t.Cells, plural(t.Syntax.Delimiter), fix)
}

// Explain says what is wrong with a cell that is no number, and what to do. It follows a column's name.
func (t *Table) Explain(cell []byte, number int) string {
	const shown = 40
	cell = bytes.TrimSpace(cell)
	where := fmt.Sprintf("has %.*q on line %d", shown, cell, number)
	if _, kind := t.Notation.Either(cell); kind == numeral.Bool {
		return where + ", among numbers: write it as 1 or 0"
	} else if kind.Number() {
		return where + ", where the mark may come before a fraction or between thousands: say which comes before a fraction in this file, " +
			"by adding to the input `decimal: \",\"` or `decimal: \".\"`"
	}
	if t.Notation.Dressed(cell) {
		return where + ", which is not a plain number: save it with the digits 0 to 9, any minus in front, and no unit, currency sign or bracket"
	}
	if len(cell) > shown {
		return where + ", which is not a number"
	}
	return fmt.Sprintf("%s, which is not a number: correct it or, if it stands for a missing one, add to the input `na: %q`", where, cell)
}

func cells(count int) string {
	if count == 1 {
		return "1 cell"
	}
	return fmt.Sprintf("%d cells", count)
}

// plural names a delimiter.
func plural(delimiter byte) string {
	switch delimiter {
	case ',':
		return "commas"
	case ';':
		return "semicolons"
	case '\t':
		return "tabs"
	case line.Spaces:
		return "spaces"
	}
	return fmt.Sprintf("%q", string(delimiter))
}
