package parquet

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/leaf"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// carried is a table.Column.
type carried struct {
	file   matio.Input
	header table.Header
	field  meta.Field
	leaf   leaf.Column
}

func (c *carried) Header() table.Header { return c.header }
func (c *carried) Close() error         { return nil }

func (o *opening) carried(name string) (*carried, error) {
	i, err := columns.Named(o, name)
	if err != nil {
		return nil, err
	}
	c := &carried{file: o.file, field: o.footer.Fields[i]}
	t := typeOf(&c.field, o.hint(i).Number)
	var embedded table.Type
	if o.embedded != nil && o.hint(i).Name == name {
		embedded = o.embedded.Type(i)
	}
	_, bySpark := o.footer.Values[sparkKey]
	if t.refine(embedded, bySpark); c.field.Shape != meta.Plain || t.cells == nil {
		return nil, tabular.InColumn(name, fmt.Errorf("its type is %s: %w", o.Column(i).Type, matio.ErrNotCarried))
	}
	c.header = table.Header{Type: t.cells, Rows: o.footer.Rows, Bytes: int64(o.footer.Rows) * int64(t.stored.Size)}
	// Of the schema it keeps only its own field.
	c.leaf.Field, c.leaf.Type, c.leaf.Width, o.taken, o.opened = &c.field, t.stored, 1, sourceBytes+int64(len(name)), o.taken+o.opened
	if t.cells.ID() != arrow.NULL {
		if err := o.findChunks([]*leaf.Column{&c.leaf}); err != nil {
			return nil, err
		}
		if err := c.measure(o); err != nil {
			return nil, tabular.InColumn(name, err)
		}
	}
	cost := c.leaf.Cost()
	o.taken += cost.Index
	// A shard is opened again by whoever reads it.
	c.header.SourceBytes, c.header.ReaderBytes = o.taken, max(cost.Cursor()+cost.Workspace, o.opened)
	return c, o.borrow(indexOfPages, 0)
}

// measure sizes the column up, and estimates the bytes of values whose sizes vary.
func (c *carried) measure(o *opening) error {
	if err := c.leaf.SizeUp(o.space, nil); err != nil || c.leaf.Type.Size > 0 {
		return err
	}
	var err error
	c.header.Bytes, err = c.leaf.EstimateBytes(o.space)
	return err
}

type carriedReader struct {
	column *carried
	space  *leaf.Workspace
	cursor leaf.Cursor
}

func (c *carried) NewReader() table.Reader {
	return &carriedReader{column: c, space: leaf.NewWorkspace(c.file)}
}

func (r *carriedReader) Read(dst *table.Cells, row, count, most int) (int, error) {
	c := r.column
	most = min(most, 1<<31) // so that Ends do not overflow
	if size := c.leaf.Type.Size; size > 0 {
		count = min(count, max(1, (most-len(dst.Data)+size-1)/size))
	}
	if c.header.Type.ID() == arrow.NULL {
		for range count {
			dst.AppendNull(c.leaf.Type.Size)
		}
		return count, nil
	}
	n, err := r.cursor.Read(r.space, &c.leaf, dst, row, count, most)
	return n, matio.InFile(c.file.Name(), tabular.InColumn(c.field.Name, err))
}

func (r *carriedReader) Close() error {
	*r = carriedReader{}
	return nil
}
