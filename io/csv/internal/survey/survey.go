// Package survey finds what a CSV file does not say: its delimiter, header and notation,
// what its columns hold, and where its rows are.
//
// The first lines give the layout. A scan, which looks only at line breaks and quotes,
// counts the rows. A sample from all over the file gives the notation and the kinds of
// the columns. Whoever reads the rows checks each against all that.
package survey

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/plain"
	"github.com/gemmbatch/gemmbatch/io/dialect"
)

const (
	// baseBytes is for the outlines and a file's small things.
	baseBytes = 256 << 10
	// columnBytes is for a profile and a name, and noteBytes for a note without its text.
	columnBytes, noteBytes = 96, 160
	// A file is scanned by at most mostScanners, whose buffers take at most scannersBytes. A shard's
	// take less, as several shards are opened at once.
	mostScanners, scannersBytes, shardScannersBytes = 16, 32 << 20, 5 * line.BufferBytes
)

// Table is the result of a survey. It does not change, so goroutines may share it.
type Table struct {
	Encoding plain.Encoding
	Syntax   line.Syntax
	Notation numeral.Notation
	// Header has the Number 0 if there is none. RowNames is set if it has no cell for the first column.
	Header   line.Place
	RowNames bool
	// SpacedOut is set if a space after a delimiter is no part of the cell.
	SpacedOut bool
	// Each row has so many Cells. Those beyond the Columns are empty: the row ends in delimiters.
	Rows, Cells, Columns int
	Notes                []Note
	// TextBytes is the length of the rows, and HeaderBytes at least that of the header.
	TextBytes, HeaderBytes int64
	// WorkBytes bounds the memory of surveying it as a shard.
	WorkBytes int64

	marks       []mark
	keepsEmpty  bool
	lastLine    int
	bufferBytes int
	explored    bool // for places where decoding can resume
}

// Describe is the layout, for people.
func (t *Table) Describe() string {
	parts := []string{"CSV", plural(t.Syntax.Delimiter), "no header"}
	if t.Cells == 1 {
		parts[1] = "one column"
	}
	if t.Header.Number > 0 {
		parts[2] = fmt.Sprintf("header on line %d", t.Header.Number)
	} else if first := t.marks[0].place.Number; first > 1 {
		parts = append(parts, fmt.Sprintf("rows from line %d", first))
	}
	if t.Notation.Point == ',' {
		parts = append(parts, "decimal commas")
	}
	if t.Encoding.UTF16 {
		parts = append(parts, "UTF-16")
	}
	return strings.Join(parts, ", ")
}

// Bytes bounds the memory of a table of a file of that size. It is the same whoever surveyed it.
func (t *Table) Bytes(size int64) int64 {
	const markBytes = 2 * 32 // in a slice that grew
	bytes := 512 + markBytes*(size/stretchBytes(size)+1)
	for _, note := range t.Notes {
		if bytes += noteBytes; note.Stray != nil {
			bytes += int64(len(note.Stray.Text))
		}
	}
	return bytes
}

// surveyor is a survey under way.
type surveyor struct {
	Table
	file    matio.Input
	sel     matio.Selection
	dialect dialect.Dialect
	cursor  *line.Cursor
	// top is the first line that counts, and first is where the rows start.
	top, first line.Place
	tally      tally
	noteBytes  int64
	sampledAll bool
	// cutShort is the fault of the last row, which waits for any of an earlier row.
	cutShort error
}

func survey(f matio.Input, sel matio.Selection) (*Table, error) {
	s := &surveyor{file: f, sel: sel, dialect: sel.Dialect}
	s.Notation.NA, s.explored = sel.Dialect.NA, sel.Siblings == nil
	for _, step := range []func() error{s.start, s.findTop, s.findLayout, s.count, s.checkLastRow, s.findNotation, s.findColumns} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return new(s.Table), nil
}

func (s *surveyor) start() (err error) {
	if s.Encoding, err = plain.Detect(s.file); err != nil {
		return err
	}
	// Shards are decoded side by side, and would have too many resumes to keep.
	text := s.Encoding.NewReader(s.file)
	if s.explored {
		text = s.Encoding.NewExplorer(s.file)
	}
	if s.Syntax.Break, err = findBreak(text, s.Encoding.Start); err != nil {
		return err
	}
	if s.bufferBytes = line.BufferBytes; !s.Encoding.Sequential() {
		s.bufferBytes = int(min(line.BufferBytes, s.file.Size()))
	}
	s.cursor = line.NewCursor(text, s.Syntax, s.bufferBytes)
	s.cursor.Afford = func(what string, bytes int64) error { return s.sel.Afford(what, s.taken()-s.cursor.Bytes()+bytes) }
	return nil
}

func (s *surveyor) findLayout() error {
	lines, err := s.findDelimiter()
	if err != nil {
		return err
	}
	if err := s.findTable(lines); err != nil {
		return err
	}
	if s.Syntax = s.cursor.Syntax; s.Header.Number > 0 {
		s.HeaderBytes = s.first.Offset - s.Header.Offset
	}
	return s.afford()
}

func (s *surveyor) findColumns() error {
	s.Columns, s.TextBytes = max(s.Columns, s.Cells-s.tally.trailing), s.tally.end.Offset-s.first.Offset
	s.bufferBytes = max(s.bufferBytes, int(s.tally.longest), int(s.HeaderBytes))
	profiles, err := s.profiles()
	if err != nil || s.cutShort != nil {
		return cmp.Or(err, s.cutShort)
	}
	names, err := s.names(s.cursor)
	if err != nil {
		return err
	}
	s.takeNotes(profiles, names)
	if err := cmp.Or(s.checkSums(profiles), s.settleEmptyRows(profiles)); err != nil {
		return err
	}
	if s.Rows = s.tally.filled - s.dialect.Footer; s.keepsEmpty {
		s.Rows += s.tally.empty
	}
	if s.Rows == 0 && s.Header.Number == 0 && s.dialect.Footer == 0 {
		return errors.New("it has no header and no rows")
	}
	if s.Rows < 0 {
		return errors.New("`footer` is more than the rows that it has")
	}
	// How the cursor grew depends on which lines it was left to scan, so this takes a bound.
	s.WorkBytes = s.taken() - s.resumeBytes() - s.cursor.Bytes() + 2*int64(s.bufferBytes) + min(2*s.file.Size(), shardScannersBytes)
	return nil
}

// taken is the memory that the survey takes so far, on one thread.
func (s *surveyor) taken() int64 {
	return baseBytes + s.cursor.Bytes() + s.Encoding.ReaderBytes() + s.resumeBytes() + int64(s.Cells)*columnBytes + s.HeaderBytes + s.noteBytes
}

func (s *surveyor) resumeBytes() int64 {
	if !s.explored {
		return 0
	}
	return s.Encoding.ResumeBytes(s.file.Size())
}

func (s *surveyor) afford() error {
	if s.sel.Allows(s.taken()) {
		return nil
	}
	return s.sel.Afford(fmt.Sprintf("its %d columns", s.Cells), s.taken())
}

// scanners is how many threads tally so many stretches.
func (s *surveyor) scanners(stretches int) int {
	room := int64(scannersBytes)
	if s.sel.Siblings != nil {
		room = shardScannersBytes
	}
	n := min(runtime.GOMAXPROCS(0), stretches, mostScanners, int(room/s.cursor.Bytes()))
	for n > 0 && !s.sel.Allows(s.taken()+int64(n)*s.cursor.Bytes()) {
		n--
	}
	if n < 2 {
		return 0
	}
	return n
}
