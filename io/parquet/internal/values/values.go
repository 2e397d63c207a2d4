// Package values decodes the values of a Parquet page, a few at a time. The library's decoders
// take a page whole, which need not fit in memory.
package values

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Batch is how many values are handled at a time.
const Batch = 4096

// Scratch is room that the decoders of one goroutine share. It keeps nothing between their calls.
type Scratch struct {
	unpacked [Batch + 8]int32
	indices  [Batch]int32
	stored   table.Cells
	rare     *rareScratch // nil until a page needs it

	// Clip cuts long byte arrays short, for whoever only wants to see how they start.
	Clip bool
}

// rareScratch serves the encodings that writers use only when asked to.
type rareScratch struct {
	deltas           [Batch + 8]int64
	lengths, sharing [Batch]int64
	streams          [body.ViewBytes]byte
}

// ScratchBytes bounds the memory of a Scratch, with a batch of the widest values that are converted.
const ScratchBytes = int64(unsafe.Sizeof(Scratch{})+unsafe.Sizeof(rareScratch{})) + 2*32*Batch

// Decoder gives a page's values in order, without its nulls.
type Decoder interface {
	// Read appends n values to dst's Data and Ends, and returns n. If their sizes vary it stops,
	// after one at least, once Data has grown to most bytes.
	Read(dst *table.Cells, n, most int) (int, error)
	// Skip passes n values.
	Skip(n int) error
}

// Type says how values are stored, and what cells they become.
type Type struct {
	Physical format.Type
	// Stored and Size are the bytes of a stored value and of a cell, or 0 if they vary.
	Stored, Size int
	// Convert is nil if the cells are the stored values.
	Convert Conversion
}

// place is where a decoder reads next.
type place struct {
	from    body.Track
	at      int
	scratch *Scratch
}

// New decodes from an offset to the end of a body. A dictionary-encoded page needs its dictionary.
func New(encoding format.Encoding, t *Type, from body.Track, offset int, dictionary *table.Cells, s *Scratch) (Decoder, error) {
	p := place{from, offset, s}
	if encoding == format.RLEDictionary {
		return newIndexed(p, dictionary, t.Size)
	}
	d, err := newStored(encoding, t, p)
	if err != nil || t.Convert == nil {
		return d, err
	}
	return &converted{d, t, s}, nil
}

func newStored(encoding format.Encoding, t *Type, p place) (Decoder, error) {
	if encoding != format.Plain && p.scratch.rare == nil {
		p.scratch.rare = new(rareScratch)
	}
	isBool, isInteger := t.Physical == format.Boolean, t.Physical == format.Int32 || t.Physical == format.Int64
	switch {
	case isBool && (encoding == format.Plain || encoding == format.RLE):
		return newBools(p, encoding == format.RLE), nil
	case isBool:
	case encoding == format.Plain && t.Stored > 0:
		return &plain{p, t.Stored}, nil
	case encoding == format.Plain:
		return &plainBytes{p}, nil
	case encoding == format.ByteStreamSplit && t.Stored > 0 && t.Stored <= mostStreams(p.from):
		return &split{place: p, size: t.Stored, count: (p.from.Size() - p.at) / t.Stored}, nil
	case encoding == format.DeltaBinaryPacked && isInteger:
		return newIntegers(p, t.Stored)
	case encoding == format.DeltaLengthByteArray && t.Physical == format.ByteArray:
		return newSuffixes(p, false, 0)
	case encoding == format.DeltaByteArray && t.Physical >= format.ByteArray:
		return newSuffixes(p, true, t.Stored)
	}
	return nil, fmt.Errorf("%s values in encoding %d (%s) cannot be read: save them with the writer's default encodings", t.Physical, encoding, encoding)
}

// Tracks is how many a decoder of that encoding reads at once.
func Tracks(encoding format.Encoding, t *Type) int {
	switch encoding {
	case format.ByteStreamSplit:
		return t.Stored
	case format.DeltaLengthByteArray:
		return 2
	case format.DeltaByteArray:
		return 3
	default:
		return 1
	}
}

// extend adds n bytes to the cells' Data, and gives them to be filled.
func extend(c *table.Cells, n int) []byte {
	c.Data = slices.Grow(c.Data, n)[:len(c.Data)+n]
	return c.Data[len(c.Data)-n:]
}

// appendTo adds the next n bytes to the cells' Data, which grows only as they prove to be there. The place stays.
func (p *place) appendTo(c *table.Cells, n int) error {
	if p.scratch.Clip {
		n = min(n, body.ViewBytes)
	}
	if err := c.Admit(min(n, p.from.Size()-p.at)); err != nil { // a greater length is damage, as reading will show
		return err
	}
	for done := 0; done < n; done += body.WholeBytes {
		if err := p.from.Read(extend(c, min(n-done, body.WholeBytes)), p.at+done); err != nil {
			return err
		}
	}
	return nil
}
