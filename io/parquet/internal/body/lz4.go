package body

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/format"
)

const (
	// lz4Reach is the furthest that a match looks back.
	lz4Reach = 64 << 10
	lz4Bytes = 3 * lz4Reach
)

// lz4Reader decodes LZ4 blocks piece by piece. The library needs all of a block in memory,
// and a page is one block, or several in Hadoop's framing.
type lz4Reader struct {
	source *bufio.Reader
	hadoop bool
	// size is what the page has yet to give, frame what its frame has, and stored what is left of the block.
	size, frame, stored int

	token                 byte
	literals, match, back int
	matchFollows          bool
	recent                []byte // the last bytes decoded
}

func (r *lz4Reader) reset(source *bufio.Reader, e Extent) *lz4Reader {
	if r.recent == nil {
		r.recent = make([]byte, 0, lz4Bytes)
	}
	*r = lz4Reader{source: source, size: e.Size, stored: e.Stored, frame: math.MaxInt, recent: r.recent[:0]}
	// Some writers put bare blocks under Hadoop's codec. Those start with a literal, which makes a huge size.
	if head, err := source.Peek(4); e.Codec == format.Lz4 && err == nil && int(binary.BigEndian.Uint32(head)) <= e.Size {
		r.hadoop, r.stored, r.frame = true, 0, 0
	}
	return r
}

func (r *lz4Reader) Read(p []byte) (int, error) {
	if r.size == 0 {
		return 0, io.EOF
	}
	if len(r.recent) == lz4Bytes {
		r.recent = r.recent[:copy(r.recent, r.recent[lz4Bytes-lz4Reach:])]
	}
	start := len(r.recent)
	for end := min(lz4Bytes, start+min(len(p), r.size)); len(r.recent) < end; {
		if err := r.step(end - len(r.recent)); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.recent[start:])
	r.size -= n
	return n, nil
}

// step decodes at most that many bytes, or else reads what comes before them.
func (r *lz4Reader) step(most int) (err error) {
	at := len(r.recent)
	switch {
	case r.literals > 0:
		n := min(most, r.literals)
		r.recent, r.literals, r.stored, r.frame = r.recent[:at+n], r.literals-n, r.stored-n, r.frame-n
		_, err = io.ReadFull(r.source, r.recent[at:])
	case r.match > 0:
		n := min(most, r.match)
		r.recent, r.match, r.frame = r.recent[:at+n], r.match-n, r.frame-n
		// A match that overlaps itself repeats, so each copy can be twice as long as the last.
		for to := at; to < at+n; {
			to += copy(r.recent[to:], r.recent[at-r.back:to])
		}
	case r.stored <= 0:
		err = r.startBlock()
	case r.matchFollows:
		var back []byte
		if back, err = r.source.Peek(2); err != nil {
			return err
		}
		if r.back = int(binary.LittleEndian.Uint16(back)); r.back == 0 || r.back > at {
			return ErrDamaged
		}
		_, _ = r.source.Discard(2) // they are buffered
		r.match, err = r.length(r.token & 15)
		r.match, r.stored, r.matchFollows = r.match+4, r.stored-2, false
	default:
		if r.token, err = r.source.ReadByte(); err == nil {
			r.stored, r.matchFollows = r.stored-1, true
			r.literals, err = r.length(r.token >> 4)
		}
	}
	return err
}

// length adds to half of a token the bytes that extend it.
func (r *lz4Reader) length(half byte) (n int, err error) {
	n = int(half)
	for more := half == 15; more && err == nil; r.stored-- {
		var b byte
		b, err = r.source.ReadByte()
		n, more = n+int(b), b == 255
	}
	return n, err
}

// startBlock reads Hadoop's framing: a frame's size, and then each of its blocks' stored size.
func (r *lz4Reader) startBlock() error {
	if !r.hadoop || r.stored < 0 || r.frame < 0 {
		return ErrDamaged
	}
	var word [4]byte
	_, err := io.ReadFull(r.source, word[:])
	if n := int(binary.BigEndian.Uint32(word[:])); r.frame == 0 {
		r.frame = n
	} else {
		r.stored, r.matchFollows = n, false
	}
	return err
}
