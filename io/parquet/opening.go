package parquet

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/leaf"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// opening is a file whose footer has been checked. It presents the schema as a columns.Table.
type opening struct {
	file   matio.Input
	sel    matio.Selection
	footer *meta.Footer
	// embedded is nil unless the file has an Arrow schema of its columns.
	embedded *arrow.Embedded
	index    map[string]bool // the names of a data frame's index

	space *leaf.Workspace
	// first has the chunks of the first row group, once text has been sampled.
	first     []meta.Chunk
	firstRows int

	// taken is the memory that the source keeps, opened what only opening does, and passing the most
	// that was taken beside both for a moment.
	taken, opened, passing int64
}

func startOpening(f matio.Input, sel matio.Selection) (o *opening, err error) {
	o = &opening{file: f, sel: sel, space: leaf.NewWorkspace(f)}
	keys := []string{meta.ArrowKey, sparkKey, tabular.PandasKey, tabular.RankKey}
	o.footer, err = meta.ReadFooter(f, f.Size(), keys, func(fields int, kept, passing int64) error {
		o.taken, o.opened = kept+columns.Bytes(fields, sel), passing
		if sel.Allows(o.taken + o.opened) {
			return nil
		}
		return sel.Afford(fmt.Sprintf("its %d columns", fields), o.taken+o.opened)
	})
	if err != nil {
		return nil, err
	}
	return o, o.readEmbedded()
}

// indexOfPages is what a *matio.MemoryError calls the places that readers note.
const indexOfPages = "an index of its pages"

// borrow asks for memory that is needed only for a moment.
func (o *opening) borrow(what string, bytes int64) error {
	o.passing = max(o.passing, bytes)
	return o.sel.Afford(what, o.taken+o.opened+bytes)
}

// value reads that of a key in the file's metadata.
func (o *opening) value(key string) *io.SectionReader {
	at := o.footer.Values[key]
	return io.NewSectionReader(o.file, at.Offset, at.Len)
}

func (o *opening) readEmbedded() error {
	text := o.value(meta.ArrowKey)
	if text.Size() == 0 {
		return nil
	}
	take := func(bytes int64) error {
		o.opened += bytes
		return o.borrow(fmt.Sprintf("its %d columns", o.Len()), 0)
	}
	// The text, and three quarters as much of bytes.
	if err := take(2 * text.Size()); err != nil {
		return err
	}
	encoded := make([]byte, text.Size())
	if _, err := io.ReadFull(text, encoded); err != nil {
		return err
	}
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err == nil {
		o.embedded, err = arrow.ReadEmbedded(data, take)
	}
	if _, tooLarge := errors.AsType[*matio.MemoryError](err); err != nil && !tooLarge {
		return fmt.Errorf("the Arrow schema in its metadata cannot be read: %w", err)
	}
	// A tool that changes the columns may pass the old schema on.
	if err == nil && o.embedded.Len() != o.Len() {
		o.embedded = nil
	}
	return err
}

// findIndex notes the columns that hold a data frame's index.
func (o *opening) findIndex() (err error) {
	text := func() io.Reader { return o.value(tabular.PandasKey) }
	o.index, err = tabular.FindIndex(text, o.footer.Values[tabular.PandasKey].Len, o.sel, o.borrow)
	return err
}

func (o *opening) rankIs(rank string) bool {
	var stored [2]byte
	n, _ := o.value(tabular.RankKey).ReadAt(stored[:], 0) // it was read past a moment ago
	return string(stored[:n]) == rank
}

func (o *opening) Len() int { return len(o.footer.Fields) }

func (o *opening) Column(i int) matio.Column {
	f, hint := &o.footer.Fields[i], o.hint(i)
	c := matio.Column{Name: f.Name, Index: o.index[f.Name], Kind: matio.NestedColumn}
	if hint.NoMatrix {
		c.Type, c.Kind, c.Obstacle = hint.Type, hint.Kind, hint.Obstacle
		return c
	}
	t := typeOf(f, hint.Number)
	switch f.Shape {
	case meta.Plain:
		c.Type, c.Kind = t.name, t.kind
	case meta.List:
		if c.Type = "list of " + t.name; t.kind == matio.NullColumn {
			c.Kind = matio.NullListColumn
		} else if t.isNumber() {
			c.Kind = matio.ListColumn
		}
	case meta.DeepList:
		if c.Type = "list of list of " + t.name; t.isNumber() {
			c.Obstacle = tabular.DeepObstacle
		}
	case meta.OtherList:
		c.Type = "list of struct"
	case meta.Struct:
		c.Type = "struct"
	case meta.Map:
		c.Type = "map"
	}
	return c
}

// hint is what the Arrow schema says of a column, or nothing.
func (o *opening) hint(i int) arrow.EmbeddedField {
	if o.embedded != nil {
		if f := o.embedded.Field(i); f.Name == o.footer.Fields[i].Name {
			return f
		}
	}
	return arrow.EmbeddedField{}
}

// errEnough stops a visit of the row groups.
var errEnough = errors.New("enough")

// Sample is the start of a column's text in the first row group.
func (o *opening) Sample(i int) (string, error) {
	if o.first == nil {
		err := o.footer.EachGroup(func(rows int, chunks []meta.Chunk) error {
			o.first, o.firstRows = chunks, rows
			return errEnough
		})
		if !errors.Is(err, errEnough) {
			return "", err
		}
	}
	f := &o.footer.Fields[i]
	t, k := typeOf(f, o.hint(i).Number), o.first[f.Leaf]
	// Text that cannot be read at all need not keep the numbers from being read.
	if k.Encrypted || body.CheckCodec(k.Codec) != nil {
		return "", nil
	}
	c := leaf.Column{Field: f, Type: t.stored, Width: 1, Chunks: []leaf.Chunk{{Chunk: k, Rows: o.firstRows}}}
	err := o.footer.Check(&k, f, o.firstRows)
	if err == nil {
		err = o.borrow("its compressed text", c.SampleBytes())
	}
	var sample string
	if err == nil {
		sample, err = c.Sample(o.space, columns.SampleBytes)
	}
	return sample, tabular.InColumn(f.Name, err)
}

// findChunks gives each column its chunks.
func (o *opening) findChunks(all []*leaf.Column) error {
	groups := o.footer.Groups
	o.taken += int64(len(all)) * (leaf.ColumnBytes + int64(groups)*leaf.ChunkBytes)
	if err := o.borrow(fmt.Sprintf("its %d row groups of %d columns", groups, len(all)), 0); err != nil {
		return err
	}
	room := make([]leaf.Chunk, len(all)*groups)
	for i, c := range all {
		c.Chunks = room[i*groups:][:0:groups]
	}
	row := 0
	return o.footer.EachGroup(func(rows int, chunks []meta.Chunk) error {
		for _, c := range all {
			k := &chunks[c.Field.Leaf]
			if err := o.footer.Check(k, c.Field, rows); err != nil {
				return tabular.InColumn(c.Field.Name, err)
			}
			c.Chunks = append(c.Chunks, leaf.Chunk{Chunk: *k, Row: row, Rows: rows})
		}
		row += rows
		return nil
	})
}
