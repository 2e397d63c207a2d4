package message

import (
	"errors"
	"fmt"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// MaxElements is far more than any disk holds, and keeps sizes from overflowing.
const MaxElements = 1 << 56

// Batch is the metadata of one record batch or dictionary batch. It reads through
// the pages that it was found with, and may be reused for the next batch.
type Batch struct {
	Rows  int
	Codec body.Codec
	// Start is the offset of the body, which tells batches apart.
	Start int64
	// A dictionary batch replaces the dictionary with that ID or, as a delta, extends it.
	IsDictionary, IsDelta bool
	ID                    int64

	pages          *flat.Pages
	length         int64
	nodes, buffers flat.Vector
	// viewBuffers[i] is the number of data buffers of the first i view columns.
	viewBuffers []int
	oldUnions   bool
}

// Series is the record batches, if it is zero, or else the batches of one dictionary.
type Series struct {
	IsDictionary bool
	ID           int64
}

// Series is the one that the batch belongs to.
func (b *Batch) Series() Series { return Series{b.IsDictionary, b.ID} }

func (b *Batch) read(p *flat.Pages, m envelope, whole place) error {
	*b = Batch{pages: p, Start: m.body, length: m.bodyLength, oldUnions: m.version == version4, viewBuffers: b.viewBuffers}
	t := m.header
	switch m.kind {
	case recordMessage:
	case dictionaryMessage:
		b.IsDictionary, b.ID, b.IsDelta = true, t.Int(0, 8), t.Int(2, 1) != 0
		t = t.Table(1)
	default:
		return errors.New("a schema or a tensor lies among the Arrow batches: save each table in a file of its own")
	}
	b.Rows, b.nodes, b.buffers = int(t.Int(0, 8)), t.Vector(1, 16), t.Vector(2, 16)
	if err := b.readCodec(t.Table(3), m.metadata); err != nil {
		return err
	}
	b.viewBuffers = append(b.viewBuffers[:0], 0)
	if b.Rows < 0 || b.Rows > MaxElements {
		return p.Fail(flat.ErrDamaged)
	}
	if b.IsDictionary {
		return p.Err()
	}
	counts := t.Vector(4, 8)
	if counts.Len < int(whole.views) {
		return p.Fail(flat.ErrDamaged)
	}
	for i := range int(whole.views) {
		count := counts.Int(i, 0, 8)
		if count < 0 || count > int64(b.buffers.Len) {
			return p.Fail(flat.ErrDamaged)
		}
		b.viewBuffers = append(b.viewBuffers, b.viewBuffers[i]+int(count))
	}
	if b.nodes.Len != int(whole.nodes) || b.buffers.Len != b.firstBuffer(whole) {
		return p.Fail(fmt.Errorf("%w: a batch does not have the schema's columns", flat.ErrDamaged))
	}
	return p.Err()
}

func (b *Batch) readCodec(compression flat.Table, metadata flat.Vector) error {
	// Arrow 0.17 named the codec in custom metadata.
	name := lookUp(metadata, "ARROW:experimental_compression")
	switch codec := compression.Int(0, 1); {
	case !compression.Present() && name.Len == 0:
		b.Codec = body.Plain
	case codec == 1 || name.Is("zstd") || name.Is("ZSTD"):
		b.Codec = body.ZSTD
	case compression.Present() && codec == 0 || name.Is("lz4") || name.Is("LZ4") || name.Is("LZ4_FRAME"):
		b.Codec = body.LZ4
	default:
		return b.pages.Fail(errors.New("a batch is compressed with something other than LZ4 or ZSTD"))
	}
	return nil
}

func (b *Batch) firstBuffer(at place) int {
	first := int(at.buffers) + b.viewBuffers[at.views]
	if b.oldUnions {
		first += int(at.unions)
	}
	return first
}

// Array is a stretch of values in a batch: numbers, dictionary indices or lists.
type Array struct {
	Len, Nulls int
	// Validity has a bit for each value, 0 for a null. It is set only if Nulls > 0.
	Validity body.Buffer
	// Data holds the numbers, the indices, or the offsets of variable lists.
	Data body.Buffer
}

// Column is where a batch keeps a readable field. Lists is zero for a Scalar.
type Column struct{ Lists, Items Array }

// Column finds a field in a record batch, and checks that its buffers are long enough.
func (b *Batch) Column(f *Field) (Column, error) {
	var c Column
	t, node, buffer := f.Type, int(f.place.nodes), b.firstBuffer(f.place)
	if t.Kind != Scalar {
		c.Lists = b.array(node, buffer, b.Rows)
		node, buffer = node+1, buffer+1
		if t.Variable() {
			c.Lists.Data = b.buffer(buffer, int64(b.Rows+1)*int64(t.OffsetType().Size()))
			buffer++
		}
	}
	items := 0
	if !t.Variable() {
		if t.Width > 0 && b.Rows > MaxElements/t.Width {
			return c, b.pages.Fail(flat.ErrDamaged)
		}
		items = b.Rows * t.Width
	}
	switch {
	case t.Untyped():
		length := int(b.nodes.Int(node, 0, 8))
		if length < items || length > MaxElements {
			return c, b.pages.Fail(flat.ErrDamaged)
		}
		c.Items = Array{Len: length}
	case t.Index != 0:
		c.Items = b.numbers(node, buffer, items, &Type{Number: number.Of(t.Index)})
	default:
		c.Items = b.numbers(node, buffer, items, t)
	}
	return c, b.pages.Err()
}

// Text finds the buffer that starts with a Text field's first value, or with a
// TextView's first long one. It is empty if there is none, and its Size is not known.
func (b *Batch) Text(f *Field) (body.Buffer, error) {
	const afterValidityAndOffsets = 2
	if views := f.place.views; f.Type.Index != 0 || f.Type.Kind == TextView && b.viewBuffers[views] == b.viewBuffers[views+1] {
		return body.Buffer{}, nil
	}
	return b.buffer(b.firstBuffer(f.place)+afterValidityAndOffsets, 0), b.pages.Err()
}

// Entries finds the numbers of that type in a dictionary batch.
func (b *Batch) Entries(t *Type) (Array, error) {
	if b.nodes.Len != 1 || b.buffers.Len != 2 {
		return Array{}, b.pages.Fail(flat.ErrDamaged)
	}
	return b.numbers(0, 0, b.Rows, t), b.pages.Err()
}

func (b *Batch) numbers(node, buffer, least int, t *Type) Array {
	a := b.array(node, buffer, least)
	size := int64(a.Len) * int64(t.Number.Size())
	if t.Bits {
		size = (size + 7) / 8
	}
	a.Data = b.buffer(buffer+1, size)
	return a
}

func (b *Batch) array(node, buffer, least int) Array {
	a := Array{Len: int(b.nodes.Int(node, 0, 8)), Nulls: int(b.nodes.Int(node, 8, 8))}
	if a.Len < least || a.Len > MaxElements || a.Nulls < 0 || a.Nulls > a.Len {
		_ = b.pages.Fail(flat.ErrDamaged)
		return Array{}
	}
	if a.Nulls > 0 {
		a.Validity = b.buffer(buffer, int64(a.Len+7)/8)
	}
	return a
}

func (b *Batch) buffer(i int, size int64) body.Buffer {
	offset, length := b.buffers.Int(i, 0, 8), b.buffers.Int(i, 8, 8)
	if offset < 0 || length < 0 || length > b.length-offset || !b.Codec.CanHold(length, size) {
		_ = b.pages.Fail(fmt.Errorf("%w: a column's size disagrees with its batch", flat.ErrDamaged))
	}
	return body.Buffer{Offset: b.Start + offset, Length: length, Size: size, Codec: b.Codec}
}
