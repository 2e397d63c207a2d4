package survey

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
)

// delimiters are in order of trust: text seldom has a tab, and often a space.
const delimiters = "\t;,| "

// findDelimiter takes the one that makes a steady table from the earliest line on, and
// returns the first lines as it cuts them.
func (s *surveyor) findDelimiter() (best []outline, _ error) {
	c := s.cursor
	c.Syntax.Comments = true
	chosen, candidates, earliest := s.dialect.Delimiter, []byte(nil), 0
	if chosen == 0 {
		var err error
		if candidates, err = s.candidates(); err != nil {
			return nil, err
		}
	}
	for _, c.Syntax.Delimiter = range candidates {
		lines, err := s.outlines()
		if err != nil {
			return nil, err
		}
		first, last, steady := steadyPart(lines)
		if !steady || c.Syntax.Delimiter == line.Spaces && !spaced(lines[0], last) {
			continue
		}
		// Numbers with decimal commas between spaces also make a steady table for the comma.
		winsTie := chosen == ',' && c.Syntax.Delimiter == line.Spaces && last.numbers == len(last.kinds)
		if best == nil || first < earliest || first == earliest && winsTie {
			best, earliest, chosen = lines, first, c.Syntax.Delimiter
		}
	}
	// With none, there is one column, and a comma in it is part of a cell.
	if c.Syntax.Delimiter = cmp.Or(chosen, '\t'); best != nil {
		return best, nil
	}
	return s.outlines()
}

// candidates lists the delimiters that the first lines have outside quotes.
func (s *surveyor) candidates() (found []byte, _ error) {
	const lines, enoughBytes = 500, 64 << 10
	var seen [len(delimiters)]bool
	s.cursor.Move(s.top)
	for n, length := 0, 0; n < lines && (n < 3 || length < enoughBytes); {
		text, err := s.cursor.NextRaw()
		if err != nil {
			if err := unlessEOF(err); err != nil {
				return nil, err
			}
			break
		}
		if len(text) > 0 && !line.IsComment(text) {
			quoted := false
			for part := range bytes.SplitSeq(text, []byte{'"'}) {
				for i := range seen {
					seen[i] = seen[i] || !quoted && bytes.IndexByte(part, delimiters[i]) >= 0
				}
				quoted = !quoted
			}
			n, length = n+1, length+len(text)
		}
	}
	for i := range seen {
		if seen[i] {
			found = append(found, delimiters[i])
		}
	}
	return found, nil
}

// steadyPart reports whether most lines, from some line on, have the same two or more cells.
// It gives that line's number, and the last such line.
func steadyPart(lines []outline) (number int, last outline, steady bool) {
	width := usualWidth(lines)
	usual := func(o outline) bool { return o.cells == width }
	first := slices.IndexFunc(lines, usual)
	if width < 2 {
		return 0, last, false
	}
	for i := first; i+1 < len(lines); i++ { // a title may have that many by chance
		if usual(lines[i]) && usual(lines[i+1]) {
			first = i
			break
		}
	}
	count := 0
	for _, o := range lines[first:] {
		if usual(o) {
			count, last = count+1, o
		}
	}
	return lines[first].place.Number, last, 2*count >= len(lines)-first
}

// spaced tells a table with spaces between its cells from a column of phrases.
func spaced(first, row outline) bool {
	return 2*row.numbers > len(row.kinds) || row.numbers > 0 && first.cells > 1 && (first.cells == row.cells || first.cells == row.cells-1)
}

func hasComma(text []byte) bool { return bytes.IndexByte(text, ',') >= 0 }
