// Package message understands the metadata of Arrow IPC files and streams: what
// the columns are, and where each batch keeps their bytes.
package message

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
)

// BlockBytes is what a file's footer takes for each batch.
const BlockBytes = 24

// MaxBytes is the limit on one message's metadata.
const MaxBytes = 64 << 20

const (
	// FileMagic starts and ends a file.
	FileMagic = "ARROW1"
	// continuation starts every message written since Arrow 0.15.
	continuation = -1

	version4 = 3
)

// The kinds of message.
const (
	endOfStream = iota
	schemaMessage
	dictionaryMessage
	recordMessage
	tensorMessage
	sparseTensorMessage
)

var (
	errCut      = errors.New("the file ends inside an Arrow message: it was cut short or is still being written")
	errNoFooter = errors.New("the Arrow file has no footer: it was cut short or is still being written")
	errJoined   = errors.New("bytes follow the end of the batches that the Arrow footer lists: if files were joined, give them as shards instead")
	errNoEnd    = errors.New("the Arrow stream has no end marker: it was cut short, or its writer was never closed (if it is complete, read it with pyarrow and save it again)")
)

// Recognises reports whether a file that starts so is an IPC file or stream.
func Recognises(start []byte) bool {
	if bytes.HasPrefix(start, []byte(FileMagic)) || bytes.HasPrefix(start, []byte("\xff\xff\xff\xff")) {
		return true
	}
	if len(start) < 8 {
		return false
	}
	// An old stream starts with the schema's padded length, then the offset of its root.
	length, root := binary.LittleEndian.Uint32(start), binary.LittleEndian.Uint32(start[4:])
	return length%8 == 4 && length <= MaxBytes && root%4 == 0 && root >= 4 && root < min(length, 64)
}

// Batches is the way to a file's or a stream's batches.
type Batches struct {
	// Stream is set when there is no footer, and messages follow one another.
	Stream bool
	// First is the position of the first batch.
	First Position

	dictionaries, records flat.Vector // the footer's blocks
	whole                 place       // what the schema's columns take together
}

// Position is a batch's offset in a stream, or its number in a footer.
type Position int64

// Contents is what a file holds: a tensor, or else a schema and batches.
type Contents struct {
	Tensor  *Tensor
	Schema  Schema
	Batches Batches
}

// Open reads a file's schema, or its tensor's description.
func Open(p *flat.Pages, permit Permit) (Contents, error) {
	if p.Size() < 8 {
		return Contents{}, errCut
	}
	if hasMagic(p, 0) {
		return openFile(p, permit)
	}
	m, err := readMessage(p, 0)
	if err != nil {
		return Contents{}, err
	}
	switch m.kind {
	case schemaMessage:
		schema, whole, err := readSchema(p, m.header, m.body, permit)
		return Contents{Schema: schema, Batches: Batches{Stream: true, First: Position(m.end()), whole: whole}}, err
	case tensorMessage:
		tensor, err := readTensor(p, m)
		return Contents{Tensor: tensor}, err
	case sparseTensorMessage:
		return Contents{}, errors.New("it holds a sparse tensor; save a dense one")
	default:
		return Contents{}, errors.New("the Arrow stream does not start with a schema")
	}
}

func hasMagic(p *flat.Pages, offset int64) bool {
	var b [len(FileMagic)]byte
	_, err := p.ReadAt(b[:], offset)
	return err == nil && string(b[:]) == FileMagic
}

// openFile goes by the footer alone: not every writer puts a valid stream before it.
func openFile(p *flat.Pages, permit Permit) (Contents, error) {
	end := p.Size() - 4 - int64(len(FileMagic))
	if end < 8 || !hasMagic(p, end+4) {
		return Contents{}, p.Fail(errNoFooter)
	}
	length := p.Int(end, 4)
	if length <= 0 || length > end-8 {
		return Contents{}, p.Fail(flat.ErrDamaged)
	}
	if length > MaxBytes {
		return Contents{}, errTooLong(length)
	}
	footer := flat.Root(p, end-length, length)
	// Each reader brings pages of its own.
	batches := Batches{dictionaries: footer.Vector(2, BlockBytes).Through(nil), records: footer.Vector(3, BlockBytes).Through(nil)}
	schema, whole, err := readSchema(p, footer.Table(1), length, permit)
	if err != nil {
		return Contents{}, err
	}
	// The last footer of files that were joined leads to the first one's batches.
	const maxPadding = 128
	if used := max(reach(batches.dictionaries.Through(p)), reach(batches.records.Through(p))); used > 0 && end-length-used > length+maxPadding {
		return Contents{}, p.Fail(errJoined)
	}
	batches.whole = whole
	return Contents{Schema: schema, Batches: batches}, p.Err()
}

// reach is the offset at which the last of a footer's blocks ends, or 0.
func reach(blocks flat.Vector) (end int64) {
	for i := range blocks.Len {
		end = max(end, blocks.Int(i, 0, 8)+blocks.Int(i, 8, 4)+blocks.Int(i, 16, 8))
	}
	return end
}

func errTooLong(length int64) error {
	return fmt.Errorf("an Arrow message has %d bytes of metadata; the limit is %d MiB", length, MaxBytes>>20)
}

// Next reads the batch at a position into b, and returns the following position.
// more is false, and b is untouched, once the batches have ended. Dictionaries
// come before the batches that use them.
func (s *Batches) Next(p *flat.Pages, at Position, b *Batch) (next Position, more bool, err error) {
	if s.Stream {
		return s.nextInStream(p, int64(at), b)
	}
	blocks, i := s.dictionaries, int(at)
	if i >= blocks.Len {
		blocks, i = s.records, i-blocks.Len
	}
	if i >= blocks.Len {
		return at, false, nil
	}
	blocks = blocks.Through(p)
	offset := blocks.Int(i, 0, 8)
	m, err := readMessage(p, offset)
	if err != nil {
		return at, false, err
	}
	// The block's length counts padding that the message's own may leave out.
	body := offset + blocks.Int(i, 8, 4)
	if body < m.body || m.bodyLength > p.Size()-body || (m.kind == dictionaryMessage) != (int(at) < s.dictionaries.Len) {
		return at, false, p.Fail(flat.ErrDamaged)
	}
	m.body = body
	return at + 1, true, b.read(p, m, s.whole)
}

func (s *Batches) nextInStream(p *flat.Pages, offset int64, b *Batch) (next Position, more bool, err error) {
	if offset == p.Size() {
		return 0, false, errNoEnd
	}
	m, err := readMessage(p, offset)
	if err != nil {
		return 0, false, err
	}
	if m.kind == endOfStream {
		return Position(offset), false, checkEnd(p, m.end(), "stream")
	}
	return Position(m.end()), true, b.read(p, m, s.whole)
}

// checkEnd allows padding and an end marker after offset. Anything else may be
// more rows, as when two files were joined.
func checkEnd(p *flat.Pages, offset int64, what string) error {
	const maxPadding = 4 << 10
	rest := make([]byte, min(p.Size()-offset, maxPadding))
	if _, err := p.ReadAt(rest, offset); err != nil {
		return err
	}
	if len(rest) == maxPadding || len(bytes.Trim(rest, "\x00\xff")) > 0 {
		return fmt.Errorf("%d bytes follow the end of the Arrow %s: save each %[2]s in a file of its own", p.Size()-offset, what)
	}
	return nil
}

// envelope is what all messages have in common.
type envelope struct {
	kind, version    int64
	header           flat.Table
	metadata         flat.Vector
	body, bodyLength int64
}

func (m envelope) end() int64 { return m.body + m.bodyLength }

func readMessage(p *flat.Pages, offset int64) (envelope, error) {
	length := int64(continuation)
	for words := 0; words < 2 && length == continuation; words++ {
		if offset < 0 || offset > p.Size()-4 {
			return envelope{}, errCut
		}
		length = p.Int(offset, 4)
		offset += 4
	}
	switch {
	case length == 0:
		return envelope{kind: endOfStream, body: offset}, p.Err()
	case length < 0:
		return envelope{}, flat.ErrDamaged
	case length > MaxBytes:
		return envelope{}, errTooLong(length)
	case length > p.Size()-offset:
		return envelope{}, errCut
	}
	t := flat.Root(p, offset, length)
	m := envelope{
		version: t.Int(0, 2), kind: t.Int(1, 1), header: t.Table(2),
		body: offset + length, bodyLength: t.Int(3, 8), metadata: t.Vector(4, 4),
	}
	switch {
	case p.Err() != nil || m.kind == endOfStream || m.bodyLength < 0 || !m.header.Present():
		return m, p.Fail(flat.ErrDamaged)
	case m.version < version4:
		return m, errors.New("it was written by an Arrow older than 0.8; save it again with a newer one")
	case m.bodyLength > p.Size()-m.body:
		return m, errCut
	}
	return m, nil
}

// lookUp finds a key's value in a list of custom metadata.
func lookUp(metadata flat.Vector, key string) flat.Vector {
	for i := range metadata.Len {
		if pair := metadata.Table(i); pair.Vector(0, 1).Is(key) {
			return pair.Vector(1, 1)
		}
	}
	return flat.Vector{}
}
