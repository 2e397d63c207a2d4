package meta

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// HeaderBytes holds most page headers.
const HeaderBytes = 256

// Page is what a page's header says.
type Page struct {
	Type format.PageType
	// Offset is where its body starts. Stored is the bytes of that, and Size its bytes decompressed.
	Offset       int64
	Stored, Size int
	// Slots is as in a Chunk, or the entries of a dictionary.
	Slots    int
	Encoding format.Encoding
	Checksum thrift.Null[int32]

	// A DataPage starts with its levels, each kind after its length.
	RepetitionEncoding, DefinitionEncoding format.Encoding
	// A DataPageV2 starts with that many bytes of levels, which are never compressed.
	RepetitionBytes, DefinitionBytes int
	Uncompressed                     bool
}

// End is the offset of the next page.
func (p *Page) End() int64 { return p.Offset + int64(p.Stored) }

// pageRecord is a format.PageHeader without the statistics, which may be long.
type pageRecord struct {
	Type     format.PageType    `thrift:"1,required"`
	Size     int32              `thrift:"2,required"`
	Stored   int32              `thrift:"3,required"`
	Checksum thrift.Null[int32] `thrift:"4,optional"`
	V1       struct {
		Slots              int32           `thrift:"1,required"`
		Encoding           format.Encoding `thrift:"2,required"`
		DefinitionEncoding format.Encoding `thrift:"3,required"`
		RepetitionEncoding format.Encoding `thrift:"4,required"`
	} `thrift:"5,optional"`
	Dictionary format.DictionaryPageHeader `thrift:"7,optional"`
	V2         struct {
		Slots           int32             `thrift:"1,required"`
		Encoding        format.Encoding   `thrift:"4,required"`
		DefinitionBytes int32             `thrift:"5,required"`
		RepetitionBytes int32             `thrift:"6,required"`
		Compressed      thrift.Null[bool] `thrift:"7,optional"`
	} `thrift:"8,optional"`
}

// Page reads the header at an offset within a chunk. A page of an unknown type has no Slots.
func (d *Decoder) Page(c *Chunk, offset int64) (Page, error) {
	end := c.Start + c.Stored
	d.seek(offset, end)
	r := &d.page
	if err := record(d, r); err != nil {
		return Page{}, err
	}
	p := Page{Type: r.Type, Offset: d.stream.at, Stored: int(r.Stored), Size: int(r.Size), Checksum: r.Checksum}
	switch r.Type {
	case format.DataPage:
		p.Slots, p.Encoding = int(r.V1.Slots), r.V1.Encoding
		p.RepetitionEncoding, p.DefinitionEncoding = r.V1.RepetitionEncoding, r.V1.DefinitionEncoding
	case format.DataPageV2:
		p.Slots, p.Encoding, p.Uncompressed = int(r.V2.Slots), r.V2.Encoding, r.V2.Compressed == thrift.New(false)
		p.RepetitionBytes, p.DefinitionBytes = int(r.V2.RepetitionBytes), int(r.V2.DefinitionBytes)
	case format.DictionaryPage:
		p.Slots, p.Encoding = int(r.Dictionary.NumValues), r.Dictionary.Encoding
	default:
	}
	if min(p.Slots, p.RepetitionBytes, p.DefinitionBytes) < 0 || min(p.Stored, p.Size) < p.RepetitionBytes+p.DefinitionBytes ||
		p.End() > end || int64(p.Size) > c.Size {
		return Page{}, ErrDamaged
	}
	return p, nil
}
