package survey

import (
	"bytes"
	"errors"
	"io"
	"sort"
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/plain"
)

// Rows reads the rows of a table, for one goroutine.
type Rows struct {
	table  *Table
	cursor *line.Cursor
	// next is the row that the cursor is at, and sought the last that Seek went to.
	next, sought rowPlace
}

type rowPlace struct {
	row   int
	place line.Place
}

// NewRows takes RowsBytes of memory.
func (t *Table) NewRows(f matio.Input) *Rows {
	start := t.start(0)
	return &Rows{table: t, cursor: line.NewCursor(t.Encoding.NewReader(f), t.Syntax, t.bufferBytes), next: start, sought: start}
}

// RowsBytes bounds the memory of Rows.
func (t *Table) RowsBytes() int64 {
	return int64(t.bufferBytes) + 16<<10 + t.Encoding.ReaderBytes()
}

func (t *Table) start(i int) rowPlace {
	m := t.marks[i]
	if t.keepsEmpty {
		return rowPlace{m.filled + m.empty, m.place}
	}
	return rowPlace{m.filled, m.place}
}

// Starts lists the rows that can be reached with no reading of those before.
func (t *Table) Starts() []int {
	starts := make([]int, 1, len(t.marks))
	for i := 1; i < len(t.marks) && t.start(i).row < t.Rows; i++ {
		starts = append(starts, t.start(i).row)
	}
	return starts
}

// Seek makes that row the next.
func (r *Rows) Seek(row int) error {
	t := r.table
	from := t.start(sort.Search(len(t.marks), func(i int) bool { return t.start(i).row > row }) - 1)
	for _, known := range [...]rowPlace{r.sought, r.next} {
		if known.row <= row && known.row >= from.row {
			from = known
		}
	}
	r.cursor.Move(from.place)
	for r.next = from; r.next.row < row; {
		if _, _, err := r.Next(); err != nil {
			return err
		}
	}
	r.sought = r.next
	return nil
}

// Next gives the next row and the number of its line. The text is nil if the row is empty.
func (r *Rows) Next() (text []byte, number int, err error) {
	for {
		number = r.cursor.Place().Number
		if text, err = r.cursor.Next(); errors.Is(err, io.EOF) {
			return nil, 0, errors.New("it has fewer rows than it had: the file changed while the job was running")
		} else if err != nil {
			return nil, 0, err
		}
		class, _ := r.table.classify(text)
		if class == noRow || class == emptyRow && !r.table.keepsEmpty {
			continue
		}
		if r.next = (rowPlace{r.next.row + 1, r.cursor.Place()}); class == emptyRow {
			text = nil
		}
		return text, number, nil
	}
}

// Names reads the name of each column. It is nil if there is no header.
// It takes NamesBytes of memory beside them.
func (t *Table) Names(f matio.Input) ([]string, error) {
	return t.names(line.NewCursor(t.Encoding.NewReader(f), t.Syntax, int(t.HeaderBytes)))
}

// NamesBytes bounds the memory of reading the header.
func (t *Table) NamesBytes() int64 { return t.HeaderBytes + t.Encoding.ReaderBytes() }

func (t *Table) names(c *line.Cursor) ([]string, error) {
	if t.Header.Number == 0 {
		return nil, nil
	}
	c.Move(t.Header)
	c.Syntax.Comments = true
	text, err := c.Next()
	if c.Syntax = t.Syntax; err != nil {
		return nil, err
	}
	if line.IsComment(text) {
		text = uncommented(text)
	}
	// They share one string, as there may be millions.
	var all strings.Builder
	all.Grow(len(text))
	names, name := make([]string, t.Columns), []byte(nil)
	rest := names
	if t.RowNames {
		rest = names[1:]
	}
	for i, cell := range t.Syntax.Cells(text) {
		if i < len(rest) {
			name = bytes.TrimSpace(plain.UTF8(cell.Append(name[:0])))
			all.Write(name)
			rest[i] = all.String()[all.Len()-len(name):]
		}
	}
	return names, nil
}

func uncommented(text []byte) []byte { return bytes.TrimLeft(text, "# ") }
