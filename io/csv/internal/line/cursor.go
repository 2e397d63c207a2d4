package line

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
)

const (
	// Padding is the bytes that can be read beyond a line. The first is a line break or a blank.
	Padding = 64
	// BufferBytes is long enough to make reads cheap, and stays in a core's cache.
	BufferBytes = 128 << 10
	// firstRead is for a cursor that has just moved, and may want no more than a line.
	firstRead = 16 << 10
	// LongestLine bounds a line, and longestQuote a cell with line breaks.
	LongestLine, longestQuote = 256 << 20, 16 << 20
)

// Place is the start of a line.
type Place struct {
	Offset int64
	Number int // as an editor shows it
}

// Cursor reads lines, for one goroutine.
type Cursor struct {
	Syntax Syntax
	// Afford, unless nil, lets the buffer grow for a long line.
	Afford func(what string, bytes int64) error

	text io.ReaderAt
	// buffer[:end] is the text from base on, and the next line starts at buffer[at].
	buffer  []byte
	base    int64
	at, end int
	number  int
	// quote, unless it is before at, is the first quote from there on, or end.
	quote   int
	ended   bool
	request int
}

// QuoteError is a quote that makes no cell.
type QuoteError struct{ number int }

func (e *QuoteError) Error() string {
	return fmt.Sprintf(`line %d opens a quote that is not closed at the end of a cell: the file was cut short, or a quote in its text is not written as ""`, e.number)
}

// ErrLong is the error of a cursor that may not grow.
var ErrLong = errors.New("a line is longer than it was: the file changed while the job was running")

// NewCursor makes a cursor for lines of up to size bytes, which has yet to Move.
func NewCursor(text io.ReaderAt, syntax Syntax, size int) *Cursor {
	return &Cursor{Syntax: syntax, text: text, buffer: newBuffer(size + 1), quote: -1, request: firstRead}
}

// newBuffer has room for a last line break that the text lacks.
func newBuffer(size int) []byte {
	// The collector would only drop the last such buffer once both had been in memory.
	const large = 4 << 20
	if size >= large {
		debug.FreeOSMemory()
	}
	return make([]byte, size, size+1+Padding)
}

// Bytes is the size of the buffer.
func (c *Cursor) Bytes() int64 { return int64(cap(c.buffer)) }

// Place is that of the next line.
func (c *Cursor) Place() Place { return Place{c.base + int64(c.at), c.number} }

// Move makes the line at that place the next.
func (c *Cursor) Move(to Place) {
	if to.Offset < c.base || to.Offset > c.base+int64(c.end) {
		c.base, c.end, c.ended, c.request = to.Offset, 0, false, firstRead
	}
	c.at, c.number, c.quote = int(to.Offset-c.base), to.Number, -1
}

// Next is the next line without its end, until the next call, or else io.EOF.
func (c *Cursor) Next() ([]byte, error) {
	for {
		rest := c.buffer[c.at:c.end]
		n, breaks, open := bytes.IndexByte(rest, c.Syntax.Break), 0, -1
		if n >= 0 && c.Syntax.Delimiter != Spaces && c.quoteBefore(c.at+n) && (!c.Syntax.Comments || !IsComment(rest[:n])) {
			n, breaks, open = c.pastQuotes(rest, n)
		}
		switch {
		case n >= 0:
			c.at, c.number = c.at+n+1, c.number+breaks+1
			for n > 0 && (rest[n-1] == '\r' || rest[n-1] == '\n' || c.Syntax.Delimiter == Spaces && isBlank(rest[n-1])) {
				n--
			}
			return rest[:n], nil
		case open >= 0 && (n == misplaced || c.ended || len(rest)-open > longestQuote):
			return nil, &QuoteError{c.number + breaks}
		case c.ended:
			return nil, io.EOF
		case len(rest) == len(c.buffer):
			if err := c.grow(open >= 0); err != nil {
				return nil, err
			}
		}
		if err := c.fill(); err != nil {
			return nil, err
		}
	}
}

// NextRaw is Next with no regard to quotes.
func (c *Cursor) NextRaw() ([]byte, error) {
	defer func(delimiter byte) { c.Syntax.Delimiter = delimiter }(c.Syntax.Delimiter)
	c.Syntax.Delimiter = Spaces
	return c.Next()
}

func (c *Cursor) quoteBefore(end int) bool {
	if c.quote < c.at {
		c.quote = c.end
		if n := bytes.IndexByte(c.buffer[c.at:c.end], '"'); n >= 0 {
			c.quote = c.at + n
		}
	}
	return c.quote < end
}

// misplaced says that a quote closes on a later line, and inside a cell. It was surely
// never meant to open one, and would swallow the rows between.
const misplaced = -2

// pastQuotes moves the end of a line, which is at its first break, beyond the breaks in quotes.
// It gives -1 if the text is too short, and then or with misplaced, open may be a quote at fault.
func (c *Cursor) pastQuotes(text []byte, end int) (_, breaks, open int) {
	s := c.Syntax
	for at := 0; ; {
		n := bytes.IndexByte(text[at:end], '"')
		if n < 0 {
			return end, breaks, -1
		}
		open, at = at+n, at+n+1
		if before := bytes.TrimRight(text[:open], " "); len(before) > 0 && before[len(before)-1] != s.Delimiter {
			continue
		}
		closed := closing(text, open)
		if closed < 0 {
			return -1, breaks, open
		}
		if at = closed + 1; closed < end {
			continue
		}
		if n = bytes.IndexByte(text[at:], s.Break); n < 0 {
			return -1, breaks, -1
		}
		if after := bytes.TrimLeft(text[at:at+n], " "); len(bytes.TrimLeft(after, "\r")) > 0 && after[0] != s.Delimiter {
			return misplaced, breaks, open
		}
		breaks, end = breaks+bytes.Count(text[end:closed], []byte{s.Break}), at+n
	}
}

func (c *Cursor) fill() error {
	c.base, c.end = c.base+int64(c.at), copy(c.buffer, c.buffer[c.at:c.end])
	c.at, c.quote = 0, -1
	room := c.buffer[c.end:min(len(c.buffer), c.end+max(c.request, c.end))]
	n, err := c.text.ReadAt(room, c.base+int64(c.end))
	c.end, c.request = c.end+n, min(2*c.request, BufferBytes)
	if !errors.Is(err, io.EOF) {
		return err
	}
	if c.ended = true; c.end > 0 && c.buffer[c.end-1] != c.Syntax.Break {
		c.buffer[:c.end+1][c.end] = c.Syntax.Break
		c.end++
	}
	return nil
}

// grow makes room for more of a line that fills the buffer. It measures the line first,
// so that one that is refused takes no memory.
func (c *Cursor) grow(quoting bool) error {
	if c.Afford == nil {
		return ErrLong
	}
	length := len(c.buffer)
	for found := quoting; !found && length <= LongestLine; {
		n, err := c.text.ReadAt(c.buffer, c.base+int64(length))
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		before, _, cut := bytes.Cut(c.buffer[:n], []byte{c.Syntax.Break})
		length, found = length+len(before), cut || err != nil
	}
	if length > LongestLine {
		return fmt.Errorf("line %d is longer than the limit of %d MiB", c.number, LongestLine>>20)
	}
	what, size := fmt.Sprintf("line %d, which has %d bytes", c.number, length), length+length/4+1
	if quoting {
		what, size = fmt.Sprintf("line %d, which opens a quote that is not closed in %d bytes", c.number, length), 2*length
	}
	if err := c.Afford(what, int64(size)); err != nil {
		return err
	}
	c.buffer, c.end, c.request = nil, 0, size
	c.buffer = newBuffer(size)
	return nil
}
