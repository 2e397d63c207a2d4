package meta

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var errElsewhere = errors.New("it only describes other Parquet files: name those instead")

// Chunk is one leaf column of one row group.
type Chunk struct {
	// Start is the offset of its first page. Stored is the bytes of all, and Size their bytes decompressed.
	Start, Stored, Size int64
	// Slots counts its values and nulls, and its null and empty lists.
	Slots int64
	Codec format.CompressionCodec
	// NoNulls is set if the writer counted them, and found none.
	NoNulls   bool
	Encrypted bool

	encodings uint16
	reach     int64 // the end of its pages, indexes and filter
}

// Uses reports whether any of the chunk's pages may have that encoding.
func (c *Chunk) Uses(e format.Encoding) bool { return c.encodings>>e&1 != 0 }

// HasDictionary reports whether the chunk's first page may be one.
func (c *Chunk) HasDictionary() bool {
	return c.Uses(format.PlainDictionary) || c.Uses(format.RLEDictionary)
}

// chunkRecord is the part of a format.ColumnChunk that is used.
type chunkRecord struct {
	Path   string `thrift:"1,optional"`
	Column struct {
		Encodings    []format.Encoding       `thrift:"2,required"`
		Codec        format.CompressionCodec `thrift:"4,required"`
		Slots        int64                   `thrift:"5,required"`
		Size         int64                   `thrift:"6,required"`
		Stored       int64                   `thrift:"7,required"`
		DataAt       int64                   `thrift:"9,required"`
		DictionaryAt int64                   `thrift:"11,optional"`
		Statistics   struct {
			Nulls thrift.Null[int64] `thrift:"3,optional"`
		} `thrift:"12,optional"`
		FilterAt  int64 `thrift:"14,optional"`
		FilterLen int32 `thrift:"15,optional"`
	} `thrift:"3,optional"`
	OffsetIndexAt  int64                `thrift:"4,optional"`
	OffsetIndexLen int32                `thrift:"5,optional"`
	ColumnIndexAt  int64                `thrift:"6,optional"`
	ColumnIndexLen int32                `thrift:"7,optional"`
	Key            thrift.Null[ignored] `thrift:"8,optional"`
}

func (r *chunkRecord) chunk() Chunk {
	m := &r.Column
	c := Chunk{
		Start: m.DataAt, Stored: m.Stored, Size: m.Size, Slots: m.Slots, Codec: m.Codec,
		NoNulls: m.Statistics.Nulls == thrift.New[int64](0), Encrypted: r.Key.Valid,
	}
	for _, e := range m.Encodings {
		c.encodings |= 1 << uint(e)
	}
	if m.DictionaryAt > 0 && m.DictionaryAt < m.DataAt {
		c.Start, c.encodings = m.DictionaryAt, c.encodings|1<<format.RLEDictionary
	}
	c.reach = max(c.Start+c.Stored, m.FilterAt+int64(m.FilterLen), r.OffsetIndexAt+int64(r.OffsetIndexLen), r.ColumnIndexAt+int64(r.ColumnIndexLen))
	return c
}

// Check fails unless a chunk of that many rows can be read.
func (f *Footer) Check(c *Chunk, field *Field, rows int) error {
	switch {
	case c.Encrypted:
		return errEncrypted
	case c.Start < int64(len(Magic)) || c.Start > f.start || c.Stored <= 0 || c.Stored > f.start-c.Start,
		c.Size <= 0 || c.Size > MaxElements,
		c.Slots < int64(rows) || c.Slots > MaxElements || field.Shape == Plain && c.Slots != int64(rows):
		return ErrDamaged
	}
	return nil
}

// EachGroup visits the row groups that have rows, until visit fails. It gets the chunk
// of every leaf, in a slice that the next call reuses.
func (f *Footer) EachGroup(visit func(rows int, chunks []Chunk) error) error {
	f.decoder.seek(f.groupsAt, f.end)
	return f.readGroups(thrift.LIST, visit)
}

func (f *Footer) readGroups(t thrift.Type, visit func(rows int, chunks []Chunk) error) error {
	d, chunks := f.decoder, make([]Chunk, 0, f.leaves)
	n, err := d.structs(t)
	for ; n > 0 && err == nil; n-- {
		rows := int64(-1)
		chunks = chunks[:0]
		err = d.fields(func(id int16, t thrift.Type) (err error) {
			switch {
			case id == groupColumnsField:
				chunks, err = f.readChunks(t, chunks[:0])
				return err
			case id == groupRowsField && t == thrift.I64:
				rows, err = d.guard.ReadInt64()
				return d.blame(err)
			}
			return d.skip(t)
		})
		switch {
		case err != nil, rows == 0:
		case rows < 0 || rows > MaxElements || len(chunks) != f.leaves:
			err = ErrDamaged
		default:
			err = visit(int(rows), chunks)
		}
	}
	return err
}

func (f *Footer) readChunks(t thrift.Type, chunks []Chunk) ([]Chunk, error) {
	n, err := f.decoder.structs(t)
	if n > f.leaves {
		return nil, ErrDamaged
	}
	var r chunkRecord
	for ; n > 0 && err == nil; n-- {
		if err = record(f.decoder, &r); err == nil && r.Path != "" {
			err = errElsewhere
		}
		chunks = append(chunks, r.chunk())
	}
	return chunks, err
}
