// Package body reads the buffers in the body of an Arrow message, plain or
// compressed, in memory that does not depend on their length.
package body

import (
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

// Codec is a kind of compression.
type Codec uint8

// The codecs.
const (
	Plain Codec = iota
	LZ4
	ZSTD
)

// String is the codec's name for people.
func (c Codec) String() string { return [...]string{"plain", "LZ4", "ZSTD"}[c] }

// CanHold reports whether length bytes could decode to size bytes.
func (c Codec) CanHold(length, size int64) bool {
	bestRatio := [...]int64{Plain: 1, LZ4: 256, ZSTD: 1 << 15}
	return size/bestRatio[c] <= length
}

// Buffer is a stretch of bytes in a message's body.
type Buffer struct {
	Offset, Length int64 // as stored in the file
	Size           int64 // of the decoded bytes that are used; padding may follow
	Codec          Codec
}

// Seekable reports whether any part of the buffer costs little more to reach than
// its start. LZ4 leaves data that it cannot shrink, as most floats, verbatim.
func (b Buffer) Seekable() bool {
	const quickBytes = 16 << 10 // decode in a few microseconds
	return b.Codec == Plain || b.Codec == LZ4 && (b.Length >= b.Size || b.Size <= quickBytes)
}

var errDamaged = errors.New("the compressed data is damaged")

const (
	// prefixBytes start a compressed buffer. They give its decoded length, or storedRaw.
	prefixBytes = 8
	storedRaw   = -1
	// headBytes cover the prefix, either codec's frame header and a block's header.
	headBytes = 32
	// smallBytes is the length up to which a buffer is read along with its neighbours.
	smallBytes = 4 << 10
)

// Workspace is what the cursors of one goroutine share.
type Workspace struct {
	file   io.ReaderAt
	pages  *flat.Pages
	input  []byte
	survey *Survey
	// zstd decodes whole buffers, and so keeps nothing between reads.
	zstd *zstd.Decoder
}

// NewWorkspace reads a file through pages and directly. Frames are refused if
// they take much more memory than the survey found.
func NewWorkspace(file io.ReaderAt, pages *flat.Pages, s *Survey) *Workspace {
	return &Workspace{file: file, pages: pages, survey: s}
}

// load brings stored bytes into memory that the next load reuses.
func (w *Workspace) load(f io.ReaderAt, offset, length int64) ([]byte, error) {
	w.input = resized(w.input, int(length))
	return w.input, dense.ReadFull(f, w.input, offset)
}

// resized is n bytes of any content, in b's memory if they fit.
func resized(b []byte, n int) []byte {
	if n > cap(b) {
		b = make([]byte, n+n/16) // the next block is seldom much longer
	}
	return b[:n]
}
