package dense

import (
	"errors"
	"io"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

const (
	// pieceBytes caps one request: much longer ones copy more slowly.
	pieceBytes = 1 << 20
	// gapBytes is the longest gap that is cheaper to read through than to skip
	// with another request.
	gapBytes = 4 << 10
	// longLineBytes is the length from which a request for each line beats a
	// second copy.
	longLineBytes = 16 << 10
)

// ErrShort means that the file ends before the elements do.
var ErrShort = errors.New("the file ends early: it was cut short or is being rewritten")

// Reader reads rectangles for one goroutine. The zero value is ready, and comes
// to hold at most BufferBytes.
type Reader struct {
	// Forward makes the requests of one Read ascend, for a file that is decoded
	// as it is read.
	Forward bool

	buffer []byte
}

// Release gives up the reader's buffer for another to use.
func (r *Reader) Release() {
	if r.buffer != nil {
		spare.give(r.buffer)
		r.buffer = nil
	}
}

// Read fills dst, of any type, order and stride, with the rectangle of m whose
// top left corner is (row, col).
func (r *Reader) Read(f io.ReaderAt, m Matrix, dst matrix.View, row, col int) error {
	if dst.Empty() {
		return nil
	}
	m, dst = m.facing(dst, row, col)
	// Bool goes through a copy, which turns every byte but 0 into 1.
	verbatim := dst.DType == m.DType && dst.Order == m.Order && m.DType != matrix.Bool
	switch {
	case verbatim && m.Contiguous() && dst.Contiguous():
		return m.readExtent(f, dst.Data[:dst.Span()], m.Offset)
	case verbatim && (m.lineBytes() >= longLineBytes || m.sparse()):
		return m.readLines(f, dst)
	default:
		return r.readBlocks(f, m, dst)
	}
}

// sparse reports whether the gaps between lines are worth skipping.
func (m Matrix) sparse() bool { return m.Lines() > 1 && m.strideBytes()-m.lineBytes() > gapBytes }

// readBlocks reads through the buffer.
func (r *Reader) readBlocks(f io.ReaderAt, m Matrix, dst matrix.View) error {
	if r.buffer == nil {
		r.buffer = spare.take()
	}
	pitch := m.Stride
	if m.sparse() || m.Rows == 1 {
		pitch = m.Cols
	}
	for rect := range m.Blocks(m.blockFor(dst, pitch, r.Forward)) {
		block, err := r.fetch(f, m.Sub(rect))
		if err != nil {
			return err
		}
		matrix.Copy(dst.Sub(rect), block)
	}
	return nil
}

// fetch brings the elements of a row-major m into the buffer.
func (r *Reader) fetch(f io.ReaderAt, m Matrix) (matrix.View, error) {
	if !m.sparse() && m.Span() <= len(r.buffer) {
		block := matrix.View{Layout: m.Layout, Data: r.buffer[:m.Span()]}
		return block, m.readExtent(f, block.Data, m.Offset)
	}
	block := matrix.View{Layout: matrix.Dense(m.DType, m.Rows, m.Cols, m.Order), Data: r.buffer}
	return block, m.readLines(f, block)
}

func (m Matrix) readLines(f io.ReaderAt, dst matrix.View) error {
	start, before, prefetched := time.Now(), time.Duration(0), 0
	for i := range m.Rows {
		if err := m.readExtent(f, dst.Line(i), m.lineOffset(i)); err != nil {
			return err
		}
		if i+1 >= prefetched && m.sparse() {
			now := time.Since(start)
			if i >= prefetched && missed(m.lineBytes(), now-before) {
				prefetched = m.prefetch(f, i+1)
			}
			before = now
		}
	}
	return nil
}

// readExtent fills b with the elements at offset, in the host's byte order.
func (m Matrix) readExtent(f io.ReaderAt, b []byte, offset int64) error {
	for len(b) > 0 {
		piece := b[:min(len(b), pieceBytes)]
		if err := ReadFull(f, piece, offset); err != nil {
			return err
		}
		if m.BigEndian {
			matrix.SwapBytes(piece, m.DType.Size())
		}
		b, offset = b[len(piece):], offset+int64(len(piece))
	}
	return nil
}

// ReadFull fills b from offset or fails.
func ReadFull(f io.ReaderAt, b []byte, offset int64) error {
	n, err := f.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return ErrShort
	default:
		return err
	}
}
