// Package plain presents a file as plain text, be it gzipped or UTF-16.
package plain

import (
	"bytes"
	"errors"
	"io"
	"sort"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// GzipMagic starts a gzip file.
const GzipMagic = "\x1f\x8b"

// Encoding is how a file holds its text.
type Encoding struct {
	Gzip, UTF16 bool
	// Start is the offset of the text after a byte order mark.
	Start int64
	// Resumes are the places, in order, from which gzip can be decoded.
	Resumes []Resume
}

// Detect reads the first bytes of a file.
func Detect(f matio.Input) (e Encoding, err error) {
	start := make([]byte, 3)
	if _, err = f.ReadAt(start, 0); bytes.HasPrefix(start, []byte(GzipMagic)) {
		e.Gzip = true
		clear(start)
		_, err = e.NewReader(f).ReadAt(start, 0)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return e, err
	}
	if e.UTF16 = MarkedUTF16(start); string(start) == "\ufeff" {
		e.Start = 3
	}
	return e, nil
}

// MarkedUTF16 reports whether text starts with a byte order mark of UTF-16.
func MarkedUTF16(start []byte) bool {
	return bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
}

// UTF8 is a name or a cell as UTF-8. If it is not that already, it is taken to be Windows-1252, as Excel saves text.
func UTF8(text []byte) []byte {
	if !utf8.Valid(text) {
		text, _ = charmap.Windows1252.NewDecoder().Bytes(text) // every byte stands for something
	}
	return text
}

// Sequential reports whether the text has to be decoded in order.
func (e *Encoding) Sequential() bool { return e.Gzip || e.UTF16 }

// ReaderBytes bounds the memory of a reader.
func (e *Encoding) ReaderBytes() int64 {
	if e.Sequential() {
		return 384 << 10
	}
	return 0
}

// NewReader reads the text for one goroutine.
func (e *Encoding) NewReader(f matio.Input) io.ReaderAt {
	if !e.Sequential() {
		return f
	}
	return &stream{encoding: e, file: f}
}

// NewExplorer is NewReader, and adds to Resumes as it passes them. Nothing else may use e meanwhile.
func (e *Encoding) NewExplorer(f matio.Input) io.ReaderAt {
	if !e.Gzip || e.UTF16 {
		return e.NewReader(f)
	}
	return &stream{encoding: e, file: f, gunzip: gunzip{found: &e.Resumes}}
}

// stream reads at any offset by decoding from the nearest place before it.
type stream struct {
	encoding *Encoding
	file     matio.Input
	gunzip   gunzip
	text     io.Reader
	offset   int64
}

func (s *stream) ReadAt(b []byte, offset int64) (int, error) {
	var from Resume
	resumes := s.encoding.Resumes
	if i := sort.Search(len(resumes), func(i int) bool { return resumes[i].Offset() > offset }); i > 0 {
		from = resumes[i-1]
	}
	if s.text == nil || offset < s.offset || from.Offset() > s.offset {
		s.restart(from)
	}
	if offset > s.offset {
		n, err := io.CopyN(io.Discard, s.text, offset-s.offset)
		if s.offset += n; err != nil {
			return 0, err
		}
	}
	n, err := io.ReadFull(s.text, b)
	if s.offset += int64(n); errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (s *stream) restart(from Resume) {
	s.text, s.offset = io.NewSectionReader(s.file, 0, s.file.Size()), from.Offset()
	if s.encoding.Gzip {
		s.gunzip.restart(s.file, from)
		s.text = &s.gunzip
	}
	if s.encoding.UTF16 {
		s.text = transform.NewReader(s.text, unicode.BOMOverride(transform.Nop))
	}
}
