package leaf

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// SampleBytes bounds the memory that Sample takes.
func (c *Column) SampleBytes() int64 {
	cost := c.Cost()
	return cost.Pages + cost.Workspace
}

// Sample is the first bytes of the text in the column's first page, which may be its dictionary.
func (c *Column) Sample(space *Workspace, bytes int) (string, error) {
	r := Cursor{page: page{space: space, column: c, chunk: &c.Chunks[0]}}
	p, found := &r.page, table.Cells{}
	err := p.readHeader(p.chunk.Start)
	if err != nil || p.Slots == 0 {
		return "", err
	}
	count := p.Slots
	if p.isData() {
		if err = r.lookOver(0, true); err == nil {
			count, err = r.layout.values, r.rewind()
		}
	} else if err = p.open(true); err == nil {
		r.decoder, err = values.New(format.Plain, &c.Type, p.body.Track(), 0, nil, space.scratch)
	}
	if err == nil && count > 0 {
		space.scratch.Clip = true
		_, err = r.decoder.Read(&found, min(count, bytes), bytes)
		space.scratch.Clip = false
	}
	return string(found.Data[:min(len(found.Data), bytes)]), err
}

// EstimateBytes is about the size of all the column's byte arrays. Where a chunk has a dictionary, it takes
// each row to be as long as the first dictionary's entries are on average.
func (c *Column) EstimateBytes(space *Workspace) (int64, error) {
	var bytes, entry float64
	p := page{space: space, column: c}
	for i := range c.Chunks {
		k := &c.Chunks[i]
		if k.HasDictionary() && entry == 0 {
			p.chunk = k
			if err := p.readHeader(k.Start); err != nil {
				return 0, err
			}
			if p.Type == format.DictionaryPage && p.Slots > 0 {
				entry = float64(p.Size)/float64(p.Slots) - values.LengthBytes
			}
		}
		if k.HasDictionary() {
			bytes += max(float64(k.Size)-values.LengthBytes*float64(k.Rows), entry*float64(k.Rows))
		} else {
			bytes += float64(k.Size)
		}
	}
	return int64(max(0, min(bytes, meta.MaxElements))), nil
}
