package body

import (
	"encoding/binary"
	"io"

	"github.com/gemmbatch/gemmbatch/io/dense"
)

// Cursor reads the decoded bytes of one buffer at a time. In a compressed buffer,
// a read carries on from the last one, which it may overlap by 8 bytes; a read
// from further back starts again. The zero value is ready.
type Cursor struct {
	space  *Workspace
	buffer Buffer
	file   io.ReaderAt
	// decoder is nil until the first read, and then one of the three below.
	decoder decoder
	raw     rawBytes
	lz4     lz4Frame
	zstd    zstdFrames

	end  int64 // of the last read
	tail []byte
	last [8]byte // holds tail, the bytes before end
}

// decoder fills p from a decoded offset that is not before the end of its last read.
type decoder interface {
	read(p []byte, offset int64) error
}

// stored is a compressed buffer after its prefix.
type stored struct {
	space      *Workspace
	file       io.ReaderAt
	start, end int64
	size       int64 // decoded
}

// On points the cursor at b. It keeps its place if it was there already.
func (c *Cursor) On(w *Workspace, b Buffer) *Cursor {
	if c.space != w || c.buffer != b {
		c.space, c.buffer, c.decoder, c.file = w, b, nil, w.file
		if b.Length <= smallBytes {
			c.file = w.pages
		}
	}
	return c
}

// Direct is the shortest way to the decoded bytes, and their offset there: for a
// plain buffer the file itself, which a strided read can ask to fetch ahead.
func (c *Cursor) Direct() (io.ReaderAt, int64) {
	if c.buffer.Codec == Plain {
		return c.file, c.buffer.Offset
	}
	return c, 0
}

// ReadAt fills p, which must lie within the buffer's Size, or fails.
func (c *Cursor) ReadAt(p []byte, offset int64) (int, error) {
	if c.buffer.Codec == Plain {
		return c.file.ReadAt(p, c.buffer.Offset+offset)
	}
	if err := c.decode(p, offset); err != nil {
		c.decoder = nil
		return 0, err
	}
	return len(p), nil
}

func (c *Cursor) decode(p []byte, offset int64) error {
	if c.decoder == nil || offset < c.end-int64(len(c.tail)) {
		if err := c.rewind(); err != nil {
			return err
		}
	}
	if offset < c.end {
		p = p[copy(p, c.tail[len(c.tail)-int(c.end-offset):]):]
		offset = c.end
	}
	if len(p) == 0 {
		return nil
	}
	if err := c.decoder.read(p, offset); err != nil {
		return err
	}
	c.end = offset + int64(len(p))
	c.tail = append(c.last[:0], p[max(0, len(p)-len(c.last)):]...)
	return nil
}

func (c *Cursor) rewind() error {
	c.end, c.tail = 0, nil
	size, head, err := c.space.readHead(c.file, c.buffer)
	if err != nil {
		return err
	}
	s := stored{c.space, c.file, c.buffer.Offset + prefixBytes, c.buffer.Offset + c.buffer.Length, size}
	switch {
	case size == storedRaw:
		c.decoder, c.raw = &c.raw, rawBytes(s)
		return nil
	case c.buffer.Codec == LZ4:
		c.decoder = &c.lz4
		return c.lz4.open(s, head)
	default:
		c.decoder = &c.zstd
		c.zstd.open(s)
		return nil
	}
}

// DecodedSize is the length of a buffer whose Size is not known, with any padding.
func (w *Workspace) DecodedSize(b Buffer) (int64, error) {
	if b.Codec == Plain || b.Length == 0 {
		return b.Length, nil
	}
	size, _, err := w.readHead(w.file, b)
	if size == storedRaw {
		size = b.Length - prefixBytes
	}
	return size, err
}

// readHead gives a compressed buffer's decoded size, or storedRaw, and the start of its frame.
func (w *Workspace) readHead(f io.ReaderAt, b Buffer) (size int64, head []byte, err error) {
	if b.Length < prefixBytes {
		return 0, nil, errDamaged
	}
	if head, err = w.load(f, b.Offset, min(b.Length, headBytes)); err != nil {
		return 0, nil, err
	}
	size = int64(binary.LittleEndian.Uint64(head))
	stored := size
	if size == storedRaw {
		stored = b.Length - prefixBytes
	}
	if stored < b.Size || !b.Codec.CanHold(b.Length, stored) {
		return 0, nil, errDamaged
	}
	return size, head[prefixBytes:], nil
}

// rawBytes is a buffer that its writer found not worth compressing.
type rawBytes stored

func (r *rawBytes) read(p []byte, offset int64) error {
	return dense.ReadFull(r.file, p, r.start+offset)
}
