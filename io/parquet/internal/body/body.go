// Package body gives the decompressed bytes of a Parquet page, from any offset and in
// bounded memory. Most writers keep pages near 1 MiB, but DuckDB's reach 100.
package body

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/dense"
)

const (
	// WholeBytes is the size up to which a page may be decompressed at once.
	WholeBytes = 2 << 20
	// ViewBytes is the longest view.
	ViewBytes = 64 << 10
	// Padding is how far the capacity of a view exceeds its length, for vector code that reads too far.
	Padding = 32
)

// ErrDamaged means that a page's bytes contradict its header or each other.
var ErrDamaged = errors.New("a Parquet page is damaged")

// Extent is where some compressed bytes lie.
type Extent struct {
	Offset       int64
	Stored, Size int
	Codec        format.CompressionCodec
}

// CheckCodec fails for a codec that cannot be read.
func CheckCodec(codec format.CompressionCodec) error {
	switch codec {
	case format.Uncompressed, format.Snappy, format.Gzip, format.Brotli, format.Lz4, format.Zstd, format.Lz4Raw:
		return nil
	case format.LZO:
		return errors.New("it is compressed with LZO, which cannot be read: save it with Snappy or ZSTD")
	}
	return fmt.Errorf("it is compressed with the unknown codec %d", codec)
}

// Workspace is what one goroutine's bodies share.
type Workspace struct {
	file io.ReaderAt
	// stored has the bytes of the file from storedAt on that were fetched last.
	stored   []byte
	storedAt int64
	view     []byte
	head     [5]byte // of a Snappy body or block
	zstd     *zstd.Decoder
}

// NewWorkspace allocates nothing yet.
func NewWorkspace(file io.ReaderAt) *Workspace { return &Workspace{file: file} }

// held gives bytes of the file if they were among those fetched last, or else nil.
func (w *Workspace) held(offset int64, n int) []byte {
	if skip := offset - w.storedAt; skip >= 0 && skip+int64(n) <= int64(len(w.stored)) {
		return w.stored[skip:][:n]
	}
	return nil
}

// fetch gives bytes of the file, until the next call.
func (w *Workspace) fetch(offset int64, n int) ([]byte, error) {
	if b := w.held(offset, n); b != nil {
		return b, nil
	}
	w.stored, w.storedAt = resized(w.stored, n), offset
	if err := dense.ReadFull(w.file, w.stored, offset); err != nil {
		w.stored = w.stored[:0]
		return nil, err
	}
	return w.stored, nil
}

// read fills p with bytes of the file.
func (w *Workspace) read(p []byte, offset int64) error {
	if b := w.held(offset, len(p)); b != nil {
		copy(p, b)
		return nil
	}
	return dense.ReadFull(w.file, p, offset)
}

// Verify compares bytes of the file with their checksum.
func (w *Workspace) Verify(offset int64, n int, checksum uint32) error {
	var sum uint32
	for done := 0; done < n; done += WholeBytes {
		b, err := w.fetch(offset+int64(done), min(n-done, WholeBytes))
		if err != nil {
			return err
		}
		sum = crc32.Update(sum, crc32.IEEETable, b)
	}
	if sum != checksum {
		return fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	}
	return nil
}

// resized is b, or a new buffer with some room to spare, and with Padding beyond its length.
func resized(b []byte, n int) []byte {
	if cap(b) < n+Padding {
		return make([]byte, n, n+n/spareShare+Padding)
	}
	return b[:n]
}

// spareShare is the part of a buffer, one in so many, that saves replacing it for each slightly longer page.
const spareShare = 16

// method is how a body's bytes are reached.
type method uint8

const (
	direct   method = iota // they are not compressed
	whole                  // all are decompressed when the first are wanted
	inBlocks               // Snappy: each 64 KiB alone
	streamed               // in sequence, by a decoder for each track
)

// Body is the decompressed bytes of one extent at a time. It keeps its buffers for the next.
type Body struct {
	Extent
	space  *Workspace
	method method

	page   []byte // empty until a whole body is decompressed
	blocks *Blocks
	own    Blocks
	// mixed is set once reading ahead for literals has been in vain.
	mixed  bool
	tracks []track
	window int
}

// track is what is kept of one place in a body.
type track struct {
	// data is decompressed bytes from start on.
	data   []byte
	start  int
	stream *stream
}

// Use says how a body is going to be read.
type Use struct {
	// Sparingly avoids decompressing all at once: little is wanted, or Snappy left most as it was.
	Sparingly bool
	// Blocks, unless nil, is shared with whoever else reads the extent.
	Blocks *Blocks
	// Window is the most history that a stream is expected to need.
	Window int
}

// Open makes b stand for an extent.
func (b *Body) Open(space *Workspace, e Extent, use Use) error {
	b.Extent, b.space, b.page, b.blocks, b.window, b.mixed = e, space, b.page[:0], use.Blocks, use.Window, false
	for i := range b.tracks {
		t := &b.tracks[i]
		if t.data, t.start = t.data[:0], 0; t.stream != nil {
			t.stream.from = nil
		}
	}
	if b.blocks == nil {
		b.blocks, b.own.starts = &b.own, b.own.starts[:0]
	}
	switch {
	case e.Codec == format.Uncompressed && e.Stored < e.Size:
		return ErrDamaged
	case e.Codec == format.Uncompressed || e.Size == 0:
		b.method = direct
	case !use.Sparingly && b.small():
		b.method = whole
	case e.Codec == format.Snappy:
		b.method = inBlocks
	default:
		b.method = streamed
	}
	return nil
}

// small allows for data that compression has made longer.
func (b *Body) small() bool { return b.Size <= WholeBytes && b.Stored <= storedBound(b.Size) }

func storedBound(size int) int { return size + size/6 + 1<<10 }

// Track is a way to read a body. Each place that is read forwards needs its own, as going back
// more than ViewBytes may mean decompressing from the start.
type Track struct {
	body   *Body
	number int
}

// MostTracks is enough for levels, and for each byte of the widest number.
const MostTracks = 1 + 32

// Track is the first.
func (b *Body) Track() Track { return Track{body: b} }

// Next is the track that many after t.
func (t Track) Next(n int) Track { return Track{t.body, (t.number + n) % MostTracks} }

// Size is the body's.
func (t Track) Size() int { return t.body.Size }

func (t Track) kept() *track {
	if missing := t.number + 1 - len(t.body.tracks); missing > 0 {
		t.body.tracks = append(t.body.tracks, make([]track, missing)...)
	}
	return &t.body.tracks[t.number]
}

// Read fills p from an offset.
func (t Track) Read(p []byte, offset int) error {
	b := t.body
	if offset < 0 || len(p) > b.Size-offset {
		return ErrDamaged
	}
	switch b.method {
	case direct:
		return b.space.read(p, b.Offset+int64(offset))
	case streamed:
		return b.readStream(t.kept(), p, offset)
	case inBlocks:
		if err := b.readBlocks(t.kept(), p, offset); !errors.Is(err, errUnsplit) || !b.small() {
			return err
		}
		b.method = whole
	case whole:
	}
	if err := b.decompress(); err != nil {
		return err
	}
	copy(p, b.page[offset:])
	return nil
}

// View gives n bytes, at most ViewBytes, until the next View or Open in the same workspace.
func (t Track) View(offset, n int) ([]byte, error) {
	b := t.body
	if offset < 0 || n < 0 || n > b.Size-offset {
		return nil, ErrDamaged
	}
	if b.method == whole {
		if err := b.decompress(); err != nil {
			return nil, err
		}
		return b.page[offset:][:n], nil
	}
	if cap(b.space.view) < n+Padding {
		b.space.view = make([]byte, min(2*n, ViewBytes)+Padding)
	}
	view := b.space.view[:n]
	return view, t.Read(view, offset)
}

// codecError tells a failure of the disk from a fault in the data.
func codecError(err error) error {
	if _, system := errors.AsType[*fs.PathError](err); err == nil || system || errors.Is(err, ErrDamaged) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}
