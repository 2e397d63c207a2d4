// Package flat reads FlatBuffers where they lie in a file. Nothing is loaded
// whole, and every offset is checked, so damaged bytes give an error.
package flat

import (
	"errors"
	"io"

	"github.com/gemmbatch/gemmbatch/io/dense"
)

const (
	pageBytes = 16 << 10
	pageCount = 6
	// maxScalar is how far a page overlaps the next, so that no scalar is split.
	maxScalar = 8

	// PagesBytes bounds the memory that Pages holds.
	PagesBytes = pageCount * (pageBytes + 2<<10)
)

// ErrDamaged means that the metadata points outside itself or contradicts itself.
var ErrDamaged = errors.New("the Arrow metadata is damaged")

// Pages keeps the parts of a file that were used last, so that small reads near
// each other cost one request. It serves one goroutine. After a failure, reads
// give zeros and Err gives the cause.
type Pages struct {
	file   io.ReaderAt
	size   int64
	recent [pageCount]page // the most recent first
	err    error
}

type page struct {
	start int64
	data  []byte
}

// NewPages reads a file of that size.
func NewPages(file io.ReaderAt, size int64) *Pages { return &Pages{file: file, size: size} }

// Size is the file's size.
func (p *Pages) Size() int64 { return p.size }

// Err is the first failure.
func (p *Pages) Err() error { return p.err }

// Fail records err, unless something failed before, and returns Err.
func (p *Pages) Fail(err error) error {
	if p.err == nil {
		p.err = err
	}
	return p.err
}

// ReadAt fills b or fails.
func (p *Pages) ReadAt(b []byte, offset int64) (int, error) {
	for done := 0; done < len(b); {
		data := p.from(offset + int64(done))
		if data == nil {
			return done, p.err
		}
		done += copy(b[done:], data)
	}
	return len(b), nil
}

// Int is the signed little-endian integer of 1, 2, 4 or 8 bytes at offset.
func (p *Pages) Int(offset int64, size int) int64 {
	b := p.from(offset)
	if len(b) < size {
		_ = p.Fail(dense.ErrShort)
		return 0
	}
	return Signed(b, size)
}

// from is the file's bytes from offset to the end of a page, or nil on failure.
func (p *Pages) from(offset int64) []byte {
	if p.err != nil || offset < 0 || offset >= p.size {
		_ = p.Fail(dense.ErrShort)
		return nil
	}
	start := offset &^ (pageBytes - 1)
	if first := &p.recent[0]; first.start != start || first.data == nil {
		if p.promote(start); p.err != nil {
			return nil
		}
	}
	return p.recent[0].data[offset-start:]
}

// promote makes the page at start the most recent, loading it over the oldest if need be.
func (p *Pages) promote(start int64) {
	i := 0
	for i < pageCount-1 && p.recent[i].data != nil && p.recent[i].start != start {
		i++
	}
	found := p.recent[i]
	if found.data == nil || found.start != start {
		if found.data == nil {
			found.data = make([]byte, min(p.size, pageBytes+maxScalar))
		}
		found = page{start, found.data[:min(p.size-start, pageBytes+maxScalar)]}
		p.err = dense.ReadFull(p.file, found.data, start)
	}
	copy(p.recent[1:i+1], p.recent[:i])
	p.recent[0] = found
}
