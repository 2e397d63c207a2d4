package leaf

import (
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
)

const (
	// ColumnBytes is the memory of a Column with no chunks.
	ColumnBytes = int64(unsafe.Sizeof(Column{}))
	// ChunkBytes is what each chunk adds before it is read.
	ChunkBytes = int64(unsafe.Sizeof(Chunk{}))
	// cursorBytes allows for a decoder and the bookkeeping of tracks.
	cursorBytes = int64(unsafe.Sizeof(Cursor{})) + 1<<10
	// workspaceBytes allows for a mask of nulls, and for reading headers.
	workspaceBytes = values.ScratchBytes + values.Batch + 4<<10
	// The footer says enough about the pages of a chunk of up to glanceBytes and glanceSlots.
	glanceBytes, glanceSlots = 128 << 10, 64 << 10
)

// Cost is what reading a column takes.
type Cost struct {
	// Index bounds the memory that the column comes to hold, and Workspace that of one.
	// Pages and Dictionary are a cursor's.
	Index, Workspace, Pages, Dictionary int64
	// Sequential is set if some page is too large to hold, and has to be decompressed from its start.
	Sequential bool
	// Decodes is set if a cursor that comes to a page has to decompress some of it, or load a dictionary.
	Decodes bool
	// Inflates is set if decompressing some chunk takes much longer than copying it.
	Inflates bool
}

// Cursor bounds the memory of one.
func (a Cost) Cursor() int64 { return cursorBytes + a.Pages + a.Dictionary }

// Or is the cost of a cursor that reads both columns in turn.
func (a Cost) Or(b Cost) Cost {
	return Cost{
		a.Index + b.Index, max(a.Workspace, b.Workspace), max(a.Pages, b.Pages), max(a.Dictionary, b.Dictionary),
		a.Sequential || b.Sequential, a.Decodes || b.Decodes, a.Inflates || b.Inflates,
	}
}

// SizeUp prepares the column for reading. Where the footer does not say enough, it looks at a chunk's first
// page headers, and tells seen, unless nil, the slots of its first data page and the entries of its dictionary.
func (c *Column) SizeUp(space *Workspace, seen func(chunk, slots, entries int)) error {
	p := page{space: space, column: c}
	for i := range c.Chunks {
		k := &c.Chunks[i]
		if err := body.CheckCodec(k.Codec); err != nil {
			return err
		}
		k.sparse, p.chunk = k.Codec == format.Snappy && k.Stored >= k.Size-k.Size/16, k
		if k.Size <= glanceBytes && k.Slots <= glanceSlots {
			c.dictionaryBytes = max(c.dictionaryBytes, c.mostDictionaryBytes(k))
			continue
		}
		if !k.HasDictionary() && (k.Codec == format.Uncompressed || k.sparse && space.probed) {
			continue
		}
		entries, err := p.glance()
		if err != nil {
			return err
		}
		c.sequential = c.sequential || p.large != nil && k.Codec != format.Snappy && k.Codec != format.Uncompressed
		if seen != nil {
			seen(i, p.Slots, entries)
		}
	}
	for i := range c.Chunks {
		c.Chunks[i].sparse = c.Chunks[i].sparse && !space.unsplit
	}
	return nil
}

// mostDictionaryBytes bounds the cells of a chunk's dictionary by the chunk's size.
func (c *Column) mostDictionaryBytes(k *Chunk) int {
	if !k.HasDictionary() {
		return 0
	}
	stored := c.Type.Stored
	switch {
	case c.Type.Physical == format.Boolean:
		return 8*int(k.Size) + 8
	case stored == 0:
		stored = values.LengthBytes
	}
	return max(int(k.Size), int(k.Size)/stored*c.Type.Size)
}

// glance moves to the chunk's first data page, and notes what it and the dictionary need.
func (p *page) glance() (entries int, err error) {
	c, k := p.column, p.chunk
	for offset := k.Start; ; offset = p.End() {
		if err := p.readHeader(offset); err != nil {
			return 0, err
		}
		if p.Type == format.DictionaryPage && offset == k.Start {
			data, ends := p.dictionarySize()
			if data < 0 {
				return 0, meta.ErrDamaged
			}
			entries, c.dictionaryBytes = p.Slots, max(c.dictionaryBytes, data+4*ends)
		}
		if p.large != nil || k.Slots != int64(k.Rows) && p.isData() {
			window, err := p.space.bodies.Window(p.extent())
			if err != nil {
				return 0, err
			}
			c.window = max(c.window, window)
		}
		if k.sparse && !p.space.probed {
			p.space.unsplit, p.space.probed = p.space.bodies.Unsplit(p.extent())
		}
		if offset > k.Start || p.isData() {
			return entries, nil
		}
	}
}

// Cost may rise when lists are measured.
func (c *Column) Cost() (cost Cost) {
	var demands [format.Lz4Raw + 1]body.Demand
	for i := range c.Chunks {
		k := &c.Chunks[i]
		uneven, tracks := c.Width > 0 && !c.even(k), 1
		for e := range format.ByteStreamSplit + 1 {
			if k.Uses(e) {
				tracks = max(tracks, values.Tracks(e, &c.Type))
			}
		}
		if uneven || c.Field.Defined > 0 && !k.NoNulls {
			tracks++
		}
		if c.isList() && c.sequential { // measuring lists reads both kinds of levels
			tracks = max(tracks, 2)
		}
		d := &demands[k.Codec]
		d.Codec, d.Size, d.Window, d.Tracks = k.Codec, max(d.Size, int(k.Size)), c.window, max(d.Tracks, tracks)
		d.Whole, d.Sparingly = d.Whole || !k.sparse, c.uneven
		cost.Inflates = cost.Inflates || k.Codec != format.Uncompressed && !k.sparse
		cost.Index, cost.Decodes = cost.Index+k.indexBytes(), cost.Decodes || k.HasDictionary() || k.Codec != format.Uncompressed
	}
	cost.Sequential, cost.Dictionary = c.sequential, int64(c.dictionaryBytes+c.dictionaryBytes/(dictionarySpare/2))
	for _, d := range demands {
		if d.Size > 0 {
			own, shared := d.Bytes()
			cost.Pages, cost.Workspace = cost.Pages+own, max(cost.Workspace, workspaceBytes+shared)
		}
	}
	return cost
}
