package arrow

import (
	"fmt"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// opening is a file whose schema has been read. It presents that as a columns.Table.
type opening struct {
	file     matio.Input
	pages    *flat.Pages
	contents message.Contents
	sel      matio.Selection
	index    map[string]bool // the names of a data frame's index
	first    message.Batch   // with rows; its Rows is 0 if there is none
	// taken is the memory that the columns take, and passing the most that was
	// taken beside it for a moment.
	taken, passing int64
}

func startOpening(f matio.Input, sel matio.Selection) (o *opening, err error) {
	o = &opening{file: f, pages: flat.NewPages(f, f.Size()), sel: sel}
	o.contents, err = message.Open(o.pages, func(fields int, bytes int64) error {
		o.taken = tableBytes + bytes + columns.Bytes(fields, sel) + int64(max(fields, len(sel.Columns)))*columnBytes
		return sel.Afford(fmt.Sprintf("its %d columns", fields), o.taken)
	})
	if err != nil || o.contents.Tensor != nil {
		return o, err
	}
	return o, o.findFirst()
}

func (o *opening) findFirst() error {
	for at := o.contents.Batches.First; o.first.Rows == 0 || o.first.IsDictionary; {
		next, more, err := o.contents.Batches.Next(o.pages, at, &o.first)
		if err != nil || !more {
			o.first.Rows = 0
			return err
		}
		at = next
	}
	return nil
}

// borrow asks for memory that is needed only for a moment.
func (o *opening) borrow(what string, bytes int64) error {
	o.passing = max(o.passing, bytes)
	return o.sel.Afford(what, o.taken+bytes)
}

func (o *opening) Len() int { return len(o.contents.Schema.Fields) }

func (o *opening) Column(i int) matio.Column {
	c := columnOf(&o.contents.Schema.Fields[i])
	c.Index = o.index[c.Name]
	return c
}

// findIndex notes the columns that hold a data frame's index.
func (o *opening) findIndex() (err error) {
	text := o.contents.Schema.Metadata(tabular.PandasKey)
	o.index, err = tabular.FindIndex(text.Reader, int64(text.Len), o.sel, o.borrow)
	return err
}

func columnOf(f *message.Field) matio.Column {
	c := matio.Column{Name: f.Name, Type: f.Type.Name}
	switch f.Type.Kind {
	case message.NotNumeric:
	case message.Text, message.TextView:
		c.Kind = matio.TextColumn
	case message.Bytes:
		c.Kind = matio.BytesColumn
	case message.Scalar:
		c.Kind = tabular.NumberKind(f.Type.Number)
	case message.RunEnds:
		c.Kind, c.Obstacle = tabular.NumberKind(f.Type.Number), "cannot be read: save it as pyarrow.compute.run_end_decode gives it"
	case message.FixedList, message.List, message.LargeList:
		if c.Kind = matio.ListColumn; f.Type.Untyped() {
			c.Kind = matio.NullListColumn
		}
	case message.OtherList:
		c.Kind, c.Obstacle = matio.NestedColumn, "cannot be read: cast it to a plain list"
	case message.DeepList, message.DeepTensor:
		c.Kind, c.Obstacle = matio.NestedColumn, tabular.DeepObstacle
	case message.Nested:
		c.Kind = matio.NestedColumn
	}
	return c
}

// Sample is the start of the buffer in which the first batch keeps a column's text.
func (o *opening) Sample(i int) (string, error) {
	if o.first.Rows == 0 {
		return "", nil
	}
	var survey body.Survey
	space := body.NewWorkspace(o.file, o.pages, &survey)
	text, err := o.first.Text(&o.contents.Schema.Fields[i])
	if err == nil {
		text.Size, err = space.DecodedSize(text)
	}
	if err != nil || text.Size == 0 {
		return "", err
	}
	survey.Add(text)
	if err := survey.Measure(space); err != nil {
		return "", err
	}
	if err := o.borrow("its compressed text", survey.WorkspaceBytes()+survey.CursorBytes(text.Size)); err != nil {
		return "", err
	}
	sample := make([]byte, min(text.Size, columns.SampleBytes))
	_, err = new(body.Cursor).On(space, text).ReadAt(sample, 0)
	return string(sample), err
}
