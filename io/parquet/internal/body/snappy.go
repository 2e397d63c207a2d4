package body

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/parquet-go/parquet-go/format"
)

// Snappy's reference encoder, and nearly every other, compresses each 64 KiB on its own, and
// leaves most floats as one literal. So a page can be entered anywhere by hopping from block
// to block, and a literal is read from the file straight into its destination.

const (
	blockBytes = 64 << 10
	// literalTag is followed by two bytes of length, less one.
	literalTag, literalHead = 61 << 2, 3
	// mostBlockStored is the most that an encoder makes of a block.
	mostBlockStored = blockBytes + blockBytes/6 + 32
	// lengthBytes is room for a block's length, as a varint.
	lengthBytes = 3
)

var errUnsplit = fmt.Errorf("a page is damaged, or is above %d MiB and its Snappy encoder did not divide it: save it with smaller pages", WholeBytes>>20)

// Blocks is where a Snappy body's blocks start, as far as they have been found. The
// zero value is ready, for several goroutines at once.
type Blocks struct {
	mu     sync.Mutex
	starts []uint32 // within the stored bytes, shifted; the low bit says that the block before is one literal
}

// BlocksBytes bounds the memory of the Blocks of bodies of that size.
func BlocksBytes(size int64) int64 { return 2 * 4 * (size/blockBytes + 1) }

// block is a block's place in the file.
type block struct {
	offset  int64
	stored  int
	literal bool
}

func (b *Body) blockSize(k int) int { return min(blockBytes, b.Size-k*blockBytes) }

// block finds block k, and any before it that are still unknown.
func (b *Body) block(k int) (block, error) {
	for {
		if found, known, err := b.stepTowards(k); known || err != nil {
			return found, err
		}
	}
}

// stepTowards holds the lock for one block only, so that readers of earlier ones can go on.
func (b *Body) stepTowards(k int) (found block, known bool, err error) {
	m := b.blocks
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.starts) <= k+1 {
		next, err := b.nextStart(m.starts)
		if err != nil {
			return found, false, err
		}
		if m.starts = append(m.starts, next); len(m.starts) <= k+1 {
			return found, false, nil
		}
	}
	start, end := m.starts[k]>>1, m.starts[k+1]>>1
	return block{b.Offset + int64(start), int(end - start), m.starts[k+1]&1 != 0}, true, nil
}

func (b *Body) nextStart(starts []uint32) (uint32, error) {
	head := b.space.head[:]
	if len(starts) == 0 {
		head = head[:min(len(head), b.Stored)]
		if err := b.space.read(head, b.Offset); err != nil {
			return 0, err
		}
		if size, n := binary.Uvarint(head); n > 0 && size == uint64(b.Size) {
			return uint32(n) << 1, nil
		}
		return 0, ErrDamaged
	}
	start, size := int(starts[len(starts)-1]>>1), b.blockSize(len(starts)-1)
	if err := b.space.read(head[:min(literalHead, b.Stored-start)], b.Offset+int64(start)); err != nil {
		return 0, err
	}
	if next, ok := b.afterLiteral(starts, head); ok {
		return next, nil
	}
	stored, err := b.space.fetch(b.Offset+int64(start)-lengthBytes, lengthBytes+min(mostBlockStored, b.Stored-start))
	if err != nil {
		return 0, err
	}
	length, ok := measureBlock(stored[lengthBytes:], size)
	if !ok {
		return 0, errUnsplit
	}
	return uint32(start+length) << 1, nil
}

// afterLiteral is the entry that follows starts, if the last block's head shows it to be one literal.
func (b *Body) afterLiteral(starts []uint32, head []byte) (next uint32, ok bool) {
	size := b.blockSize(len(starts) - 1)
	end := int(starts[len(starts)-1]>>1) + literalHead + size
	return uint32(end)<<1 | 1, end <= b.Stored && head[0] == literalTag && int(binary.LittleEndian.Uint16(head[1:])) == size-1
}

// isLiteral tells by its head whether block k is one literal, and notes that if it is the next to be found.
func (b *Body) isLiteral(k int, head []byte) bool {
	m := b.blocks
	m.mu.Lock()
	defer m.mu.Unlock()
	next, ok := b.afterLiteral(m.starts[:k+1], head)
	if ok && len(m.starts) == k+1 {
		m.starts = append(m.starts, next)
	}
	return ok
}

// measureBlock is how many stored bytes make exactly that size, if they need nothing before them.
func measureBlock(stored []byte, size int) (length int, ok bool) {
	stored, end := stored[:len(stored)+Padding], len(stored)
	made := 0
	for made < size && length < end {
		tag, after := int(stored[length]), int(binary.LittleEndian.Uint32(stored[length+1:]))
		n, back := tag>>2+1, 0
		switch tag & 3 {
		case 0:
			if extra := n - 60; extra > 0 {
				n, length = after&(1<<(8*extra)-1)+1, length+extra
			}
			length += 1 + n
		case 1:
			n, back, length = tag>>2&7+4, tag>>5<<8|after&0xff, length+2
		case 2:
			back, length = after&0xffff, length+3
		default:
			back, length = after, length+5
		}
		if back > made {
			return 0, false
		}
		made += n
	}
	return length, made == size && length <= end
}

func (b *Body) readBlocks(t *track, p []byte, offset int) error {
	for len(p) > 0 {
		n, err := b.readBlock(t, p, offset/blockBytes, offset%blockBytes)
		if err != nil {
			return err
		}
		p, offset = p[n:], offset+n
	}
	return nil
}

// readBlock fills some of p, from so far into block k.
func (b *Body) readBlock(t *track, p []byte, k, skip int) (int, error) {
	if len(t.data) > 0 && t.start == k*blockBytes {
		return copy(p, t.data[skip:]), nil
	}
	found, err := b.block(k)
	switch size := b.blockSize(k); {
	case err != nil:
		return 0, err
	case found.literal:
		return b.readLiterals(p, k, found.offset+literalHead+int64(skip), size-skip)
	case skip == 0 && len(p) >= size:
		return size, b.decodeBlock(p[:size], found)
	default:
		t.data, t.start = resized(t.data, size), k*blockBytes
	}
	if err := b.decodeBlock(t.data, found); err != nil {
		t.data = t.data[:0]
		return 0, err
	}
	return copy(p, t.data[skip:]), nil
}

// readLiterals fills some of p from the rest of literal block k, which is that many bytes at that offset of the
// file. The next blocks are likely to be literals too, so they come in the same request, and their heads are
// then closed up.
func (b *Body) readLiterals(p []byte, k int, offset int64, rest int) (done int, err error) {
	const aheadBytes = 4 * (literalHead + blockBytes)
	ahead := aheadBytes
	if b.mixed {
		ahead = 0
	}
	p = p[:min(len(p), rest+literalHead+ahead, int(b.Offset+int64(b.Stored)-offset))]
	if err := b.space.read(p, offset); err != nil {
		return 0, err
	}
	done = min(rest, len(p))
	for at := done; at+literalHead <= len(p); {
		if k++; !b.isLiteral(k, p[at:]) {
			b.mixed = true
			break
		}
		n := copy(p[done:], p[at+literalHead:min(len(p), at+literalHead+b.blockSize(k))])
		done, at = done+n, at+literalHead+n
	}
	return done, nil
}

// decodeBlock borrows the bytes before a block for the length with which the library expects it to start.
func (b *Body) decodeBlock(dst []byte, found block) error {
	stored, err := b.space.fetch(found.offset-lengthBytes, lengthBytes+found.stored)
	if err != nil {
		return err
	}
	var length [lengthBytes]byte
	before, n := [lengthBytes]byte(stored), binary.PutUvarint(length[:], uint64(len(dst)))
	copy(stored[lengthBytes-n:], length[:n])
	err = unsnap(dst, stored[lengthBytes-n:])
	copy(stored, before[:])
	return err
}

// Unsplit reports whether an extent is Snappy from an encoder that does not make blocks, if it is long enough to tell.
func (w *Workspace) Unsplit(e Extent) (unsplit, known bool) {
	if e.Codec != format.Snappy || e.Size <= blockBytes {
		return false, false
	}
	b := Body{Extent: e, space: w, blocks: new(Blocks)}
	_, err := b.block(0)
	return errors.Is(err, errUnsplit), true
}
