package survey

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
)

// class is what a line below the header is.
type class uint8

const (
	filledRow class = iota
	emptyRow        // only delimiters, or blank in a table of one column
	noRow           // blank, or a comment
)

// classify also counts the delimiters that end the line.
func (t *Table) classify(text []byte) (_ class, trailing int) {
	trailing, only := t.Syntax.Trailing(text)
	switch {
	case only && (trailing > 0 || t.Cells == 1):
		return emptyRow, trailing
	case only, t.Syntax.Comments && line.IsComment(text):
		return noRow, trailing
	}
	return filledRow, trailing
}

// tally is what a stretch of lines holds.
type tally struct {
	end           line.Place
	filled, empty int
	// emptyAtEnd come after lastFilled. Places mean nothing if there is no such row.
	emptyAtEnd             int
	firstEmpty, lastFilled line.Place
	longest                int64
	// trailing is the fewest delimiters that end a filled row.
	trailing int
}

// scan adds the lines that start before that offset. It gives io.EOF if the text ends first.
func (t *Table) scan(c *line.Cursor, sum *tally, until int64) error {
	for c.Move(sum.end); sum.end.Offset < until; {
		text, err := c.Next()
		if err != nil {
			return err
		}
		switch class, trailing := t.classify(text); class {
		case filledRow:
			sum.filled, sum.emptyAtEnd, sum.lastFilled, sum.trailing = sum.filled+1, 0, sum.end, min(sum.trailing, trailing)
		case emptyRow:
			if sum.empty == 0 {
				sum.firstEmpty = sum.end
			}
			sum.empty, sum.emptyAtEnd = sum.empty+1, sum.emptyAtEnd+1
		case noRow:
		}
		next := c.Place()
		sum.end, sum.longest = next, max(sum.longest, next.Offset-sum.end.Offset)
	}
	return nil
}

// extend adds the stretch that comes next, whose lines are numbered from 0.
func (t *tally) extend(next tally) {
	for _, place := range []*line.Place{&next.end, &next.firstEmpty, &next.lastFilled} {
		place.Number += t.end.Number
	}
	if t.empty == 0 {
		t.firstEmpty = next.firstEmpty
	}
	if next.filled > 0 {
		t.lastFilled, t.emptyAtEnd = next.lastFilled, 0
	}
	t.end, t.filled, t.empty, t.emptyAtEnd = next.end, t.filled+next.filled, t.empty+next.empty, t.emptyAtEnd+next.emptyAtEnd
	t.longest, t.trailing = max(t.longest, next.longest), min(t.trailing, next.trailing)
}

// mark is a place from which rows can be counted.
type mark struct {
	place         line.Place
	filled, empty int // the rows before it
}

func (s *surveyor) mark() {
	if n := len(s.marks); n == 0 || s.marks[n-1].filled < s.tally.filled {
		s.marks = append(s.marks, mark{s.tally.end, s.tally.filled, s.tally.empty})
	}
}

// count scans the rows, and marks places among them.
func (s *surveyor) count() error {
	s.tally = tally{end: s.first, trailing: s.Cells - 1}
	s.mark()
	if s.Encoding.Sequential() {
		return unlessEOF(s.countInOrder())
	}
	return unlessEOF(s.countInParallel())
}

// countInOrder marks a row soon after each place where decoding can resume.
func (s *surveyor) countInOrder() error {
	for passed := 0; ; {
		if err := s.scan(s.cursor, &s.tally, s.tally.end.Offset+line.BufferBytes); err != nil {
			return err
		}
		for resumes := s.Encoding.Resumes; passed < len(resumes) && resumes[passed].Offset() <= s.tally.end.Offset; passed++ {
			s.mark()
		}
	}
}

// stretch is a tally from a line that only seemed to be a row: it may be inside quotes.
type stretch struct {
	start int64 // 0 if the tally failed
	tally tally
}

// stretchBytes grows with a file, so that a large one has many marks but not too many to keep.
func stretchBytes(size int64) int64 { return max(256<<10, int64(128*math.Sqrt(float64(size)))) }

// countInParallel tallies stretches at once. Each counts if a line of the one before leads
// to its start, and is otherwise scanned again. The marks do not depend on which.
func (s *surveyor) countInParallel() error {
	length := stretchBytes(s.file.Size())
	stretches := make([]stretch, (s.file.Size()-s.first.Offset)/length+1)
	bound := func(i int) int64 { return s.first.Offset + int64(i)*length }
	var group sync.WaitGroup
	var next atomic.Int64
	for range s.scanners(len(stretches)) {
		group.Go(func() {
			c := line.NewCursor(s.file, s.Syntax, int(s.cursor.Bytes()))
			for i := int(next.Add(1) - 1); i < len(stretches); i = int(next.Add(1) - 1) {
				stretches[i] = s.guessStretch(c, bound(i), bound(i+1))
			}
		})
	}
	group.Wait()
	for i, guess := range stretches {
		s.mark()
		if err := s.scan(s.cursor, &s.tally, min(guess.start, bound(i+1))); err != nil {
			return err
		}
		if guess.start > 0 && guess.start == s.tally.end.Offset && guess.start < bound(i+1) {
			s.tally.extend(guess.tally)
		}
		if err := s.scan(s.cursor, &s.tally, bound(i+1)); err != nil {
			return err
		}
	}
	return nil
}

// guessStretch starts at the first line after from that has a row's cells.
func (s *surveyor) guessStretch(c *line.Cursor, from, until int64) stretch {
	const mostTries = 1000
	start := line.Place{Offset: from}
	for tries := 0; tries < mostTries && start.Offset < until; tries++ {
		c.Move(start)
		if _, err := c.NextRaw(); err != nil {
			break
		}
		start.Offset = c.Place().Offset
		if text, err := c.Next(); err != nil || s.Syntax.Count(text, 0) != s.Cells {
			continue
		}
		guess := stretch{start.Offset, tally{end: start, trailing: s.Cells - 1}}
		if unlessEOF(s.scan(c, &guess.tally, until)) != nil {
			break
		}
		return guess
	}
	return stretch{}
}
