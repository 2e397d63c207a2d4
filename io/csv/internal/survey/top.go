package survey

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/line"
)

// findBreak looks at the first stretch of text that has a line break.
func findBreak(text io.ReaderAt, offset int64) (byte, error) {
	buffer := make([]byte, 8<<10)
	for ; offset < line.LongestLine; offset += int64(len(buffer)) {
		n, err := text.ReadAt(buffer, offset)
		if unlessEOF(err) != nil {
			return 0, err
		}
		if bytes.Count(buffer[:n], []byte{0}) > n/4 {
			return 0, errors.New("it is not UTF-8 text, or UTF-16 with a byte order mark: save it as CSV UTF-8")
		}
		feeds, returns := bytes.Count(buffer[:n], []byte("\n")), 0
		for i := 0; i+1 < n; i++ {
			if buffer[i] == '\r' && buffer[i+1] != '\r' && buffer[i+1] != '\n' {
				returns++
			}
		}
		if returns > feeds {
			return '\r', nil
		}
		if feeds > 0 || err != nil {
			break
		}
	}
	return '\n', nil
}

// findTop finds the first line that is not to be skipped.
func (s *surveyor) findTop() error {
	c := s.cursor
	for c.Move(line.Place{Offset: s.Encoding.Start, Number: 1}); c.Place().Number <= s.dialect.Skip; {
		if _, err := c.NextRaw(); err != nil {
			return cmp.Or(unlessEOF(err), errors.New("`skip` is more than the lines that it has"))
		}
	}
	s.top = c.Place()
	text, err := c.NextRaw()
	// This is how a file tells Excel its delimiter. A tab there has been trimmed.
	if mark, found := bytes.CutPrefix(bytes.Trim(text, `"`), []byte("sep=")); found && (len(mark) == 0 || len(mark) == 1 && bytes.ContainsAny(mark, delimiters)) {
		s.top, s.dialect.Delimiter = c.Place(), cmp.Or(s.dialect.Delimiter, (string(mark) + "\t")[0])
	}
	return unlessEOF(err)
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
