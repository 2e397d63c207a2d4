package survey

import (
	"errors"
	"io"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
)

// mostOutlined is how many cells of a line tell what it is.
const mostOutlined = 2048

// outline is a line near the top of a file, with something in its cells.
type outline struct {
	place, next line.Place
	// It has so many cells, of which those from reach on are empty.
	cells, reach int
	hashed       bool // it starts with #
	// comment is the comment line directly above it, if its Number is not 0.
	comment line.Place

	// The rest is about its first cells.
	kinds           []numeral.Kind
	quoted          []bool // although there is no need
	filled, numbers int
	lead            numeral.Kind // of the first that is not empty
	series          series
}

// series is what a line's numbers have in common with numbers that name columns.
type series struct {
	first, last                           float64
	whole, rising, consecutive, yearsOnly bool
}

func (s *series) add(x float64, kind numeral.Kind, isFirst bool) {
	if isFirst {
		*s = series{first: x, last: x - 1, whole: true, rising: true, consecutive: true, yearsOnly: true}
	}
	s.whole = s.whole && kind == numeral.Integer
	s.rising, s.consecutive = s.rising && x > s.last, s.consecutive && s.whole && x == s.last+1
	s.last, s.yearsOnly = x, s.yearsOnly && s.whole && x >= 1800 && x <= 2200
}

// outlines reads lines until they have settled on a width. One whose quotes make no sense ends
// them: the delimiter is wrong, or else the scan will say so.
func (s *surveyor) outlines() (lines []outline, err error) {
	const mostLines, enoughBytes, mostBytes, leastLines, steadyLines = 500, 4 << 10, 1 << 20, 5, 12
	c, comment, steady := s.cursor, line.Place{}, 0
	c.Move(s.top)
	for bytes := 0; len(lines) < mostLines && (bytes < enoughBytes || steady < steadyLines) && (bytes < mostBytes || len(lines) < leastLines); {
		place := c.Place()
		text, err := c.Next()
		if _, quote := errors.AsType[*line.QuoteError](err); quote || errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		trailing, empty := c.Syntax.Trailing(text)
		if line.IsComment(text) {
			comment = place
		} else if !empty {
			o := s.outline(text)
			o.place, o.next, o.reach, o.comment, comment = place, c.Place(), o.cells-trailing, comment, line.Place{}
			if steady++; len(lines) == 0 || lines[len(lines)-1].cells != o.cells || o.numbers == 0 && steady == steadyLines && bytes < 8*enoughBytes {
				steady = 0
			}
			lines, bytes = append(lines, o), bytes+len(text)
		}
	}
	return lines, nil
}

func (s *surveyor) outline(text []byte) outline {
	o := outline{cells: s.cursor.Syntax.Count(text, 0), hashed: text[0] == '#'}
	o.kinds, o.quoted = make([]numeral.Kind, min(o.cells, mostOutlined)), make([]bool, min(o.cells, mostOutlined))
	for i, cell := range s.cursor.Syntax.Cells(text) {
		if i == len(o.kinds) {
			break
		}
		x, kind := s.Notation.Either(cell.Text)
		o.kinds[i], o.quoted[i] = kind, cell.Quoted && kind != numeral.Empty && (kind == numeral.Word || !hasComma(cell.Text))
		if kind.Number() {
			o.series.add(x, kind, o.numbers == 0)
			o.numbers++
		}
		if kind != numeral.Empty {
			if o.filled++; o.filled == 1 {
				o.lead = kind
			}
		}
	}
	return o
}

// usualWidth is the number of cells in the lines that have most of the cells.
func usualWidth(lines []outline) (width int) {
	cells := map[int]int{}
	for _, o := range lines {
		// A line that is alone in its width, such as a wordy title, counts for little.
		if _, seen := cells[o.cells]; seen || o.lead != numeral.Word {
			cells[o.cells] += 2 * o.cells
		} else {
			cells[o.cells] = o.numbers + 1
		}
		if cells[o.cells] > cells[width] {
			width = o.cells
		}
	}
	return width
}
