package survey

import (
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
	"github.com/gemmbatch/gemmbatch/io/dialect"
)

// head is the first lines of a file: titles, a header and rows, in that order.
type head struct {
	lines     []outline
	width     int
	delimiter byte
	// body is the last lines of that width, which are surely rows.
	body []outline
	// numeric is set for the columns in which the body has mostly numbers, and quoted if in quotes.
	numeric, quoted []bool
	// The body has at most fullest cells filled, and they are all before reach.
	fullest, reach       int
	hasText, hasIntegers bool
}

// findTable finds the header, and the first row.
func (s *surveyor) findTable(lines []outline) (err error) {
	if len(lines) == 0 {
		s.Cells, s.first = 1, s.top
		return nil
	}
	h := newHead(lines, s.cursor.Syntax.Delimiter)
	first, named := 0, s.dialect.Header == dialect.Yes
	if s.dialect.Header == dialect.Unsaid || named && s.dialect.Skip == 0 {
		if first, named, err = h.guess(named); err != nil {
			return err
		}
	}
	o := lines[first]
	if s.dialect.Header == dialect.No {
		h.width = o.cells
	}
	s.Cells, s.first, s.cursor.Syntax.Comments = h.width, o.place, h.numeric[0]
	switch {
	case named && !h.fits(o):
		return h.errWidth(o)
	case named:
		s.Header, s.first, s.Columns = o.place, o.next, o.reach
		if s.RowNames = h.namesRows(o); s.RowNames {
			s.Columns++
		}
	case first == 0 && o.comment.Number == 0:
		s.first = s.top // empty rows may come first
	case o.comment.Number > 0 && s.dialect.Header == dialect.Unsaid:
		return s.adoptComment(o.comment)
	}
	return nil
}

// adoptComment makes a header of a comment with a word for each column, as numpy.savetxt writes one.
func (s *surveyor) adoptComment(comment line.Place) error {
	c := s.cursor
	c.Move(comment)
	text, err := c.NextRaw()
	if text = uncommented(text); len(text) > 0 {
		if o := s.outline(text); o.cells == s.Cells && o.numbers == 0 {
			s.Header, s.Columns = comment, s.Cells
		}
	}
	return err
}

func newHead(lines []outline, delimiter byte) *head {
	h := &head{lines: lines, width: usualWidth(lines), delimiter: delimiter}
	h.body = slices.DeleteFunc(slices.Clone(lines), func(o outline) bool { return o.cells != h.width })
	h.body = h.body[len(h.body)/2:]
	h.numeric, h.quoted = make([]bool, len(h.body[0].kinds)), make([]bool, len(h.body[0].kinds))
	for i := range h.numeric {
		numbers, words := 0, 0
		for _, o := range h.body {
			switch kind := o.kinds[i]; {
			case kind.Number():
				numbers, h.hasIntegers = numbers+1, h.hasIntegers || kind == numeral.Integer
			case kind == numeral.Word:
				words++
			}
			h.quoted[i] = h.quoted[i] || o.quoted[i]
		}
		h.numeric[i] = numbers > 0 && numbers >= words
		h.hasText = h.hasText || words > numbers
	}
	for _, o := range h.body {
		h.fullest, h.reach = max(h.fullest, o.filled), max(h.reach, o.reach)
	}
	return h
}

// guess finds the first line of the table, and whether it is a header. It may be told so.
func (h *head) guess(told bool) (first int, named bool, err error) {
	for first < len(h.lines)-1 && (h.likeTitle(h.lines[first]) || h.setApart(first)) {
		first++
	}
	if !h.fits(h.lines[first]) {
		return 0, false, h.errWidth(h.lines[first])
	}
	if named, err = h.isHeader(first); named || err != nil {
		if told {
			return first, true, nil
		}
		return first, named, err
	}
	// What seemed to be titles may be rows with few numbers, below a header with few names.
	for first > 0 && h.lines[first-1].cells == h.width && h.misfits(h.lines[first-1]) == 0 {
		first--
	}
	if first > 0 && h.fits(h.lines[first-1]) && h.misfits(h.lines[first-1]) > 0 && !h.setApart(first-1) {
		if named, err = h.isHeader(first - 1); told || named {
			return first - 1, true, nil
		}
		return 0, false, err
	}
	if told {
		return first, true, nil
	}
	return first, false, h.checkAboveRows(first)
}

func (h *head) likeTitle(o outline) bool {
	sparse := 2*o.filled <= h.fullest || o.filled <= 2 && h.fullest >= 3
	return o.lead == numeral.Word && (sparse || !h.fits(o))
}

// setApart is true of a lone word above numbers with an empty line after it, unless it is the
// name of the only column.
func (h *head) setApart(i int) bool {
	o, next := h.lines[i], h.lines[i+1]
	return o.reach == 1 && o.lead == numeral.Word && h.numeric[0] && o.next != next.place && (h.width > 1 || next.lead == numeral.Word)
}

// fits reports whether the line could be a header. Either it or the rows may end in delimiters.
func (h *head) fits(o outline) bool {
	return o.cells >= h.reach && o.reach <= h.width || h.namesRows(o)
}

// namesRows reports whether a header lacks a cell for the first column, as R writes it. With
// commas and no quotes, it is more likely that a comma in a number has split it.
func (h *head) namesRows(o outline) bool {
	first := h.body[0].kinds[0]
	return o.cells == h.width-1 && h.reach == h.width && (first == numeral.Word || first == numeral.Integer) &&
		(!slices.Contains(o.quoted, false) || o.cells > 1 && o.numbers == 0 && h.delimiter != ',')
}

// above counts the words and the numbers that a line has in columns of numbers. A number
// in quotes that those below lack is a word.
func (h *head) above(o outline) (words, numbers int) {
	shift := 0
	if h.namesRows(o) {
		shift = 1
	}
	for i, kind := range o.kinds {
		switch column := i + shift; {
		case column >= len(h.numeric):
		case kind == numeral.Word && h.numeric[column], kind != numeral.Word && o.quoted[i] && !h.quoted[column]:
			words++
		case kind.Number() && h.numeric[column]:
			numbers++
		}
	}
	return words, numbers
}

func (h *head) misfits(o outline) int {
	words, _ := h.above(o)
	return words
}

// isHeader decides about line i, which fits.
func (h *head) isHeader(i int) (bool, error) {
	o, next := h.lines[i], outline{}
	if i+1 < len(h.lines) {
		next = h.lines[i+1]
	}
	s := o.series
	switch words, numbers := h.above(o); {
	case words > 0 && numbers == 0, words > numbers:
		if words, numbers := h.above(next); words > 1 && numbers == 0 && next.cells == h.width {
			return true, fmt.Errorf("lines %d and %d both have words above the numbers. If the second is units or a note, delete it. "+
				"If it is the names, add this to the input:\n  skip: %d", o.place.Number, next.place.Number, next.place.Number-1)
		}
		return true, h.checkLoneName(i)
	case words > 0 && s.rising && (s.consecutive && (s.first == 0 || numbers > 1) || s.yearsOnly || numbers > 3):
		return true, nil
	case words > 0:
		return false, errHeader(o, "has both words and numbers")
	case o.numbers == 0:
		return o.filled > 0 && o.lead == numeral.Word && !slices.Contains(h.numeric, true), nil
	case next.cells == 0:
		return false, nil
	}
	return h.areNames(o, next)
}

// checkLoneName refuses a second word above a single column of numbers.
func (h *head) checkLoneName(i int) error {
	below := slices.IndexFunc(h.lines[i+1:], func(o outline) bool { return o.filled > 0 })
	if h.width > 1 || below < 0 || h.misfits(h.lines[i+1+below]) == 0 {
		return nil
	}
	second := h.lines[i+1+below].place.Number
	return fmt.Errorf("lines %d and %d both have a word above the numbers. If the second stands for a missing number, give it as `na`, and if it is a unit, delete it. "+
		"If it is the name, add this to the input:\n  skip: %d", h.lines[i].place.Number, second, second-1)
}

// areNames decides about a line with numbers and no misfit.
func (h *head) areNames(o, next outline) (bool, error) {
	s, count := o.series, o.numbers
	// pandas numbers the columns that have no names, and leaves the cell above its index empty.
	// A count that goes on in the next line is more likely a matrix of 0, 1, 2 and so on.
	goesOn := count > 1 && next.series.consecutive && next.series.first == s.last+1
	counted := s.consecutive && s.first == 0 && !goesOn
	indexed := o.kinds[0] == numeral.Empty && !slices.ContainsFunc(h.body, func(row outline) bool { return row.kinds[0] <= numeral.Missing })
	switch {
	case indexed && (s.consecutive && s.first == 0 || !h.numeric[0]), counted && count > 2 && !h.hasIntegers:
		return true, nil
	case counted && count == 1:
		return false, errHeader(o, "has a 0, which is how pandas heads a Series with no name")
	case counted:
		return false, errHeader(o, "counts from 0, as pandas names columns")
	case !s.rising || count < 2:
		return false, nil
	case s.whole && !h.hasIntegers && (count > 2 || s.yearsOnly),
		(h.hasText || indexed) && (s.yearsOnly && !next.series.yearsOnly || (s.consecutive && count > 2 || count > 7) && !next.series.rising):
		return false, errHeader(o, "has rising numbers unlike those below, such as years")
	}
	return false, nil
}

// checkAboveRows refuses to drop, from a table with no header, what may be a header or a row.
func (h *head) checkAboveRows(first int) error {
	if o := h.lines[first]; first < len(h.lines)-1 && o.filled == 1 && h.likeTitle(o) {
		return fmt.Errorf("line %d may be a title, or a row with no numbers. Add to the input `skip: %[1]d` if it is a title, or else `header: false`", o.place.Number)
	}
	// One name above two integers may be above one number with a decimal comma.
	split := h.delimiter == ',' && h.width == 2 && slices.ContainsFunc(h.body, func(row outline) bool {
		return row.kinds[0] >= numeral.Integer && row.kinds[1] >= numeral.Integer
	})
	for i, o := range h.lines[:first] {
		if !o.hashed && (o.numbers > 0 || i == first-1 && (o.reach > 1 || split && o.cells == 1)) {
			return h.errWidth(o)
		}
	}
	return nil
}

func errHeader(o outline, cause string) error {
	return fmt.Errorf("line %d may be names or a row, as it %s. Add to the input `header: true` if it is names, or else `header: false`", o.place.Number, cause)
}

func (h *head) errWidth(o outline) error {
	hint := ""
	if h.delimiter == ',' && o.cells < h.width {
		hint = ` If commas inside numbers have split them, save the file with quotes or semicolons, or for one column give it delimiter: ";".`
	}
	return fmt.Errorf("line %d has %s and line %d has %d, with %s between them.%s If line %[1]d is no part of the table, add this to the input:\n  skip: %[1]d",
		o.place.Number, cells(o.cells), h.body[0].place.Number, h.width, plural(h.delimiter), hint)
}
