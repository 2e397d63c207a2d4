package survey

import (
	"bytes"
	"cmp"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
)

// sample visits rows from all over the file, once each: those at the top, some after
// each of several marks, and the last. It goes further from the top while curious says so.
func (s *surveyor) sample(curious func() bool, visit func(text []byte, number int) error) error {
	const (
		topRows, topBytes, markBytes = 50, 8 << 10, 1 << 10
		mostMarks, mostBytes         = 32, 1 << 20
	)
	c, rows := s.cursor, s.tally.filled-s.dialect.Footer
	row, taken := 0, 0
	run := func(from mark, more func(rows, bytes int) bool) error {
		if from.filled < row {
			return nil
		}
		c.Move(from.place)
		before := taken
		for row = from.filled; row < rows && more(row-from.filled, taken-before); {
			number := c.Place().Number
			text, err := c.Next()
			if class, _ := s.classify(text); err == nil && class == filledRow {
				row, taken, err = row+1, taken+len(text), visit(text, number)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := run(s.marks[0], func(rows, bytes int) bool {
		return rows < 3 || bytes < mostBytes && (rows < topRows || bytes < topBytes || curious())
	})
	if s.sampledAll = row == rows; s.Encoding.Sequential() {
		return err
	}
	step, budget := len(s.marks)/mostMarks+1, taken+mostBytes
	for i := step; err == nil && i < len(s.marks) && taken < budget; i += step {
		err = run(s.marks[i], func(_, bytes int) bool { return bytes < markBytes })
	}
	return cmp.Or(err, run(mark{place: s.tally.lastFilled, filled: s.tally.filled - 1}, func(int, int) bool { return true }))
}

// findNotation goes by the numbers that only one mark before the fraction explains.
func (s *surveyor) findNotation() error {
	n, delimiter := s.Notation, s.Syntax.Delimiter
	if s.dialect.Decimal != 0 {
		s.Notation = n.With(s.dialect.Decimal)
		return nil
	}
	// Those who part cells with semicolons often write a thousand as 1.000.
	semicolons := delimiter == ';'
	var points, commas, marked bool
	err := s.sample(func() bool { return (semicolons || marked) && !points && !commas }, func(text []byte, _ int) error {
		if points && (!hasComma(text) || delimiter == ',' && bytes.IndexByte(text, '"') < 0) || !bytes.ContainsAny(text, ".,") {
			return nil
		}
		for _, cell := range s.Syntax.Cells(text) {
			comma := hasComma(cell.Text)
			if !comma && (points || bytes.IndexByte(cell.Text, '.') < 0) && !semicolons {
				continue
			}
			_, withPoint := n.With('.').Parse(cell.Text)
			_, withComma := n.With(',').Parse(cell.Text)
			marked = marked || comma && withPoint.Number()
			points = points || withPoint.Number() && !withComma.Number()
			commas = commas || withComma.Number() && !withPoint.Number() && (comma || semicolons)
		}
		return nil
	})
	switch {
	case points && !commas:
		s.Notation = n.With('.')
	case commas && !points:
		s.Notation = n.With(',')
	case !semicolons:
		s.Notation.Point = '.'
	}
	return err
}

// spacedOut reports whether a space follows each delimiter of a row, as no part of a cell.
func spacedOut(syntax line.Syntax, text []byte) bool {
	delimiters := 0
	for at := 0; at <= len(text); {
		if _, at = syntax.Cell(text, at); at < len(text) {
			if delimiters++; text[at] != ' ' {
				return false
			}
		}
	}
	return delimiters > 0
}
