package survey

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"unicode"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
	"github.com/gemmbatch/gemmbatch/io/dialect"
)

// profile is what the sample shows of a column.
type profile struct {
	numbers, bools, gaps int32
	// dressed counts the words that are nearly numbers, and words the others. Of those,
	// changes differ from the one before, whose checksum is lastWord.
	dressed, words, changes int32
	lastWord                uint32
	// steps counts the numbers that are 1 more than the last.
	steps            int32
	real, fractional bool
	padded, fell     bool
	last, sum        float64
	lastLine         int
	stray            *Stray
}

// Stray is a cell that is no number.
type Stray struct {
	Text string // its start
	Line int
}

// Note describes a column that is not plain numbers.
type Note struct {
	Column int
	Kind   matio.ColumnKind
	Type   string
	// Stray is set if the column has text. In one of numbers, it cannot be read.
	Stray *Stray
	// Watched is set if so little shows that the column has no numbers that it is
	// an error to meet one, if the column is left out for that.
	Watched bool
}

// wordsPerNumber is how many different words outweigh a number, as titles do "1984".
const wordsPerNumber = 10

// Note is that of a column, if it has one.
func (t *Table) Note(column int) (_ Note, found bool) {
	i, found := slices.BinarySearchFunc(t.Notes, column, func(n Note, column int) int { return cmp.Compare(n.Column, column) })
	if !found {
		return Note{}, false
	}
	return t.Notes[i], true
}

// profiles reads the sample.
func (s *surveyor) profiles() ([]profile, error) {
	profiles, unknown, rows := make([]profile, s.Columns), s.Columns, 0
	return profiles, s.sample(func() bool { return unknown > 0 }, func(text []byte, number int) error {
		if rows++; rows == 1 {
			s.SpacedOut = spacedOut(s.Syntax, text)
		}
		if s.Syntax.Count(text, 0) != s.Cells {
			return s.ErrCells(text, number)
		}
		for i, cell := range s.Syntax.Cells(text) {
			if i == len(profiles) {
				break
			}
			p := &profiles[i]
			known := p.known()
			if s.add(p, cell.Text, number); p.known() && !known {
				unknown--
			}
		}
		return s.afford()
	})
}

func (p *profile) known() bool { return p.numbers > 0 || p.stray != nil }

func (s *surveyor) add(p *profile, cell []byte, number int) {
	x, kind := s.Notation.Parse(cell)
	switch kind {
	case numeral.Empty, numeral.Missing:
		p.gaps++
		return
	case numeral.Bool:
		p.bools++
	case numeral.Word:
		if s.Notation.Dressed(cell) {
			p.dressed++
		} else if sum := crc32.ChecksumIEEE(cell); p.words == 0 || sum != p.lastWord {
			p.words, p.changes, p.lastWord = p.words+1, p.changes+1, sum
		} else {
			p.words++
		}
	default:
		if p.fell = p.fell || p.numbers > 0 && x <= p.last; p.numbers > 0 && x == p.last+1 {
			p.steps++
		}
		p.real, p.fractional, p.padded = p.real || kind == numeral.Real, p.fractional || x != math.Trunc(x), p.padded || kind == numeral.Padded
		p.numbers, p.last, p.sum, p.lastLine = p.numbers+1, x, p.sum+x, number
		return
	}
	// The first word takes the place of a bool, which may be no stray.
	if p.stray == nil || kind == numeral.Word && p.words+p.dressed == 1 {
		p.stray = &Stray{string(cell[:min(len(cell), columns.SampleBytes)]), number}
		s.noteBytes += noteBytes + int64(len(p.stray.Text))
	}
}

// takeNotes decides what each column is.
func (s *surveyor) takeNotes(profiles []profile, names []string) {
	fractions := slices.ContainsFunc(profiles, func(p profile) bool { return p.fractional })
	for i, p := range profiles {
		name, note := "0", Note{Column: i, Stray: p.stray}
		if names != nil {
			name = names[i]
		}
		const leastSteps = 19
		numberLike := p.numbers + p.bools + p.dressed
		switch counts := i == 0 && fractions && !p.real && !p.fell && p.steps >= leastSteps && 2*p.steps > p.numbers; {
		case !p.known() && name == "":
			note.Kind, note.Type, note.Watched = matio.OtherColumn, "empty", true
		case !p.known():
			note.Kind, note.Type, note.Watched = matio.NullColumn, "empty", true
		case p.words > 0 && name != "" && columns.NamedLikeID(name):
			note.Kind, note.Type = matio.TextColumn, "text"
		case numberLike*wordsPerNumber < p.changes:
			note.Kind, note.Type, note.Watched = matio.TextColumn, "text", p.changes <= wordsPerNumber
		case p.bools == numberLike && p.words == 0:
			note.Kind, note.Type, note.Stray = matio.BoolColumn, "bools", nil
		case p.stray != nil:
			note.Kind, note.Type = matio.FloatColumn, "numbers"
		case !p.fractional && p.padded && !p.real:
			note.Kind, note.Type = matio.IntegerColumn, "integers with leading zeros"
		case !p.fractional && (columns.NamedLikeID(name) || namedLikeLabel(name)):
			note.Kind, note.Type = matio.IntegerColumn, "integers"
		case counts:
			note.Kind, note.Type = matio.IntegerColumn, "integers that count the rows"
		case i == 0 && name == "":
			note.Kind, note.Type = matio.IntegerColumn, "numbers with no name, as an index has"
		default:
			continue
		}
		s.Notes = append(s.Notes, note)
	}
}

// namedLikeLabel knows more names than a format with types needs, where any integers
// beside floats are in doubt.
func namedLikeLabel(name string) bool {
	labels := []string{
		"no", "nr", "key", "code", "zip", "zipcode", "postcode", "phone", "sku", "isbn", "date", "timestamp",
		"patient", "subject", "participant", "respondent", "sample", "customer", "client", "user", "account",
	}
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	if n := len(words); n > 1 && (words[n-1] == "number" || words[n-1] == "num") {
		words = words[:n-1]
	}
	return name == "#" || len(words) > 0 && slices.Contains(labels, words[len(words)-1])
}

// settleEmptyRows decides between a spreadsheet's spare rows and rows of NaN, which look alike.
func (s *surveyor) settleEmptyRows(profiles []profile) error {
	if s.keepsEmpty = s.dialect.KeepEmpty == dialect.Yes; s.dialect.KeepEmpty != dialect.Unsaid || s.tally.empty == 0 {
		return nil
	}
	// A row of data would have had its label. And pandas would have made floats of integers beside NaN.
	labelled := slices.ContainsFunc(s.Notes, func(n Note) bool {
		return profiles[n.Column].gaps == 0 && (n.Kind == matio.TextColumn || n.Kind == matio.IntegerColumn)
	})
	integers := slices.ContainsFunc(profiles, func(p profile) bool { return p.numbers > 0 && p.gaps == 0 && !p.real })
	if labelled && s.Cells > 1 || s.tally.emptyAtEnd == s.tally.empty && (integers || s.Cells == 1) {
		return nil
	}
	return fmt.Errorf("line %d has nothing in its cells, so it may be a spare row or a row of missing numbers. "+
		"Add to the input `empty_rows: drop` to leave out such rows, or `empty_rows: keep` to read them as NaN", s.tally.firstEmpty.Number)
}
