package table

import "github.com/apache/arrow/go/v15/arrow"

// Column is one column of an open table, to be carried. Its errors name the file.
type Column interface {
	Header() Header
	// NewReader makes a reader for one goroutine. Several may work at once.
	NewReader() Reader
	Close() error
}

// Header is what is known about a column before any value is read.
type Header struct {
	Type Type
	Rows int
	// Bytes estimates the size of all the values.
	Bytes int64
	// SourceBytes bounds the memory that the open column holds, and ReaderBytes what
	// each of its readers adds.
	SourceBytes, ReaderBytes int64
}

// Reader reads a Column.
type Reader interface {
	// Read appends the values from that row on to dst, and returns how many: count, or fewer
	// once dst.Data has grown to most bytes, but always one. It is quickest where the last
	// call ended. Going further on should not cost reading all that lies between.
	Read(dst *Cells, row, count, most int) (int, error)
	// Close frees the reader's buffers and decoders.
	Close() error
}

// Text is a Column of these values, and its own Reader.
type Text []string

// Header implements Column.
func (t Text) Header() Header {
	h := Header{Type: arrow.BinaryTypes.String, Rows: len(t)}
	for _, value := range t {
		h.Bytes += int64(len(value))
	}
	return h
}

// NewReader implements Column.
func (t Text) NewReader() Reader { return t }

// Read implements Reader.
func (t Text) Read(dst *Cells, row, count, most int) (done int, _ error) {
	for ; done < count && (done == 0 || len(dst.Data) < most); done++ {
		dst.Append([]byte(t[row+done]), 0)
	}
	return done, nil
}

// Close implements both.
func (Text) Close() error { return nil }
