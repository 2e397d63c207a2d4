package parquet

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/leaf"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

const (
	// sourceBytes is the memory of a source of no columns, and columnBytes what each adds.
	sourceBytes = 2 << 10
	columnBytes = int64(unsafe.Sizeof(column{})) + 3*8
	// separateBytes is the most that a reader spends on keeping its place in each plain column.
	separateBytes = 16 << 20
)

// source is a matrix made of a table's columns, side by side.
type source struct {
	file    matio.Input
	header  matio.Header
	columns []column

	converters tabular.Converters
	// separate gives each column a cursor of its own, so that a reader can go down the rows in
	// short steps. Otherwise they share one, and are read in long ones.
	separate bool
	// vector is set when the table's one column is the matrix's one row.
	vector bool
}

// column is a leaf and its place in the matrix.
type column struct {
	// leaf is nil if there are only nulls, of no type or in no list that has items.
	leaf         *leaf.Column
	field        *meta.Field
	number       number.Type
	start, width int
	nullLists    bool
}

func (s *source) Header() matio.Header { return s.header }
func (s *source) Close() error         { return nil }

func (o *opening) source() (*source, error) {
	s := &source{file: o.file, header: matio.Header{Format: "Parquet"}}
	leaves, err := s.choose(o)
	if err == nil {
		err = o.findChunks(leaves)
	}
	if err != nil {
		return nil, err
	}
	grains, h := make([]grain, o.footer.Groups), &s.header
	o.opened += int64(len(grains)) * int64(unsafe.Sizeof(grain{}))
	h.Shape, h.Chunking = tabular.Shape(o.footer.Rows), chunking(o.footer, leaves)
	for i := range s.columns {
		c := &s.columns[i]
		if err := o.measure(c, grains); err != nil {
			return nil, tabular.InColumn(c.field.Name, err)
		}
		if c.start, c.width, err = tabular.Place(h, c.field.Name, c.width, c.nullLists, o.sel.Siblings); err != nil {
			return nil, err
		}
	}
	s.converters = tabular.ChooseType(h, s.numbers, func() (found bool) {
		found, err = s.hasNulls(o)
		return found
	}, o.sel.Rules)
	if err != nil {
		return nil, err
	}
	s.weigh(o, grains)
	s.vector = tabular.ApplyRank(h, o.Len(), o.rankIs)
	return s, o.borrow(indexOfPages, 0)
}

// choose finds the table's columns, and gives the leaves that have to be looked at.
func (s *source) choose(o *opening) (leaves []*leaf.Column, err error) {
	chosen, err := tabular.Choose(&s.header, o, o.findIndex, o.sel, o.footer.Rows == 0)
	if err != nil {
		return nil, err
	}
	o.taken += sourceBytes + int64(len(chosen.Used))*columnBytes
	if err := o.borrow(fmt.Sprintf("its %d columns", o.Len()), int64(len(chosen.Used))*leaf.ColumnBytes); err != nil {
		return nil, err
	}
	s.columns, leaves = make([]column, len(chosen.Used)), make([]*leaf.Column, 0, len(chosen.Used))
	for i, used := range chosen.Used {
		f, hint, c := &o.footer.Fields[used], o.hint(used), &s.columns[i]
		t := typeOf(f, hint.Number)
		if *c = (column{field: f, number: t.number, width: 1}); tabular.IsList(o, chosen, used) {
			c.width, c.nullLists = tabular.UnknownWidth, f.Shape == meta.Plain && o.footer.Rows > 0
		}
		if f.Shape == meta.List && hint.Width > 0 {
			c.width = hint.Width
		}
		if o.footer.Rows > 0 && (t.isNumber() || f.Shape == meta.List) {
			c.leaf = &leaf.Column{Field: f, Type: t.stored, Width: max(c.width, 0)}
			leaves = append(leaves, c.leaf)
		}
	}
	return leaves, nil
}

// grain is the fewest rows of a row group that are worth reading on their own.
type grain struct{ rows int }

// measure sizes a column up, and finds and checks its width.
func (o *opening) measure(c *column, grains []grain) (err error) {
	if c.leaf == nil {
		return nil
	}
	// A dictionary is read again for each stretch of rows, and so is a page that two share.
	const leastSlots, entriesToASlot = 32 << 10, 4
	err = c.leaf.SizeUp(o.space, func(group, pageSlots, entries int) {
		k := &c.leaf.Chunks[group]
		slots := round.Up(max(leastSlots, entries/entriesToASlot), max(pageSlots, 1))
		grains[group].rows = max(grains[group].rows, round.DivUp(slots, int(k.Slots)/k.Rows))
	})
	if err != nil {
		return err
	}
	if c.field.Shape == meta.List {
		cost := c.leaf.Cost()
		if err := o.borrow("its pages", cost.Pages+cost.Workspace); err != nil {
			return err
		}
		if c.nullLists, err = c.leaf.MeasureLists(o.space); err != nil {
			return err
		}
		if c.leaf.Width > 0 {
			c.width = c.leaf.Width
		}
	}
	if c.leaf.Width == 0 || c.number == (number.Type{}) {
		c.leaf = nil
	}
	return nil
}

// numbers yields the type of each column.
func (s *source) numbers(yield func(number.Type) bool) {
	for _, c := range s.columns {
		if !yield(c.number) {
			return
		}
	}
}

func (s *source) hasNulls(o *opening) (found bool, err error) {
	for i := 0; i < len(s.columns) && !found && err == nil && o.footer.Rows > 0; i++ {
		c := &s.columns[i]
		if found = c.leaf == nil && c.width > 0; c.leaf == nil {
			continue
		}
		found, err = c.leaf.HasNulls(o.space, func(bytes int64) error { return o.borrow("its pages", bytes) })
		err = tabular.InColumn(c.field.Name, err)
	}
	return found, err
}

// weigh decides how readers keep their places, and says what that takes.
func (s *source) weigh(o *opening, grains []grain) {
	h := &s.header
	var most leaf.Cost
	var cursors int64
	var some *leaf.Column
	for _, c := range s.columns {
		cost := leaf.Cost{}
		if c.leaf != nil {
			cost, some = c.leaf.Cost(), c.leaf
		}
		most, cursors = most.Or(cost), cursors+cost.Cursor()
	}
	s.separate = h.Order == matrix.RowMajor || cursors <= separateBytes && !most.Sequential || len(s.columns) == 1
	if !s.separate {
		cursors = most.Cursor()
	}
	if h.Compressed = most.Sequential || !s.separate && most.Decodes; h.Compressed {
		h.ChunkStarts, h.Rereadable = chunkStarts(some.Chunks, grains, o.file.Size()), true
	}
	h.Inflates = most.Inflates
	o.taken += most.Index + 8*int64(cap(h.ChunkStarts)+cap(h.ListWidths))
	// A shard is opened again by whoever reads it.
	h.SourceBytes, h.ReaderBytes = o.taken, max(readerBytes+most.Workspace+cursors, o.opened+o.passing)
}

// chunkStarts divides each row group by its grain, and joins short ones.
func chunkStarts(groups []leaf.Chunk, grains []grain, fileBytes int64) []int {
	const leastRows, leastBytes = 4 << 10, 64 << 10
	last := groups[len(groups)-1]
	// The file's size bounds their number, whatever rows it claims.
	starts, step := []int{0}, (last.Row+last.Rows)/int(fileBytes/leastBytes+1)
	for i, k := range groups {
		// Where a row group has a grain, its pages are large, and even a few rows are worth a chunk.
		rows, least := k.Rows, leastRows
		if grains[i].rows > 0 {
			rows, least = max(grains[i].rows, step), 1
		}
		for row := k.Row; row < k.Row+k.Rows; row += rows {
			if row-starts[len(starts)-1] >= least {
				starts = append(starts, row)
			}
		}
	}
	return starts
}

// chunking describes the row groups, with the codecs of the chosen columns.
func chunking(f *meta.Footer, leaves []*leaf.Column) string {
	names := map[format.CompressionCodec]string{
		format.Snappy: " Snappy", format.Gzip: " gzip", format.Brotli: " Brotli", format.Lz4: " LZ4", format.Lz4Raw: " LZ4", format.Zstd: " ZSTD",
	}
	var codecs []string
	for _, c := range leaves {
		for i := range c.Chunks {
			if name := names[c.Chunks[i].Codec]; name != "" && !slices.Contains(codecs, name) {
				codecs = append(codecs, name)
			}
		}
	}
	switch codec := strings.Join(codecs, " and"); f.Groups {
	case 0:
		return "no row groups"
	case 1:
		return fmt.Sprintf("1%s row group", codec)
	default:
		return fmt.Sprintf("%d%s row groups of up to %d rows", f.Groups, codec, f.Tallest)
	}
}
