// Package encode writes Parquet files a row group at a time. Pages are plain and not compressed:
// floats do not shrink, and so a page of them is a few bytes of levels and the cells as they are.
package encode

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// Writer is a table.Writer.
type Writer struct {
	columns  []column
	nullable []bool
	keys     []format.KeyValue
}

// NewWriter checks that Parquet can hold the schema.
func NewWriter(s table.Schema) (w *Writer, err error) {
	switch count := len(s.Fields); {
	case count == 0:
		return nil, errors.New("a Parquet output needs a column: use layout list")
	case count > arrow.MaxColumns:
		return nil, fmt.Errorf("a Parquet output takes at most %d columns, and there are %d: use layout list", arrow.MaxColumns, count)
	}
	w, s.Fields = &Writer{columns: make([]column, len(s.Fields))}, slices.Clone(s.Fields)
	for i, f := range s.Fields {
		if w.columns[i], err = newColumn(f); err != nil {
			return nil, err
		}
		w.nullable, s.Fields[i].Type = append(w.nullable, f.Nullable), w.columns[i].written
	}
	// Only Arrow's schema can say that lists have one length, or which zone a time is in.
	embedded, names, err := arrow.Embed(s)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		w.columns[i].name = name
	}
	w.keys = []format.KeyValue{{Key: meta.ArrowKey, Value: base64.StdEncoding.EncodeToString(embedded)}}
	if s.Matrix && s.Rank < 2 {
		w.keys = append(w.keys, format.KeyValue{Key: tabular.RankKey, Value: strconv.Itoa(s.Rank)})
	}
	return w, nil
}

// Head implements table.Writer.
func (*Writer) Head() []byte { return []byte(meta.Magic) }

// FileBytes implements table.Writer.
func (w *Writer) FileBytes(rows, data int64) int64 {
	const eachColumn, eachList = 256, 5 // in a footer of one row group; of repetition levels
	bytes := data + int64(len(w.keys[0].Value))
	for i := range w.columns {
		c := &w.columns[i]
		values := rows * int64(c.width)
		switch bytes += eachColumn + 2*int64(len(c.name)) + values*int64(c.stored-c.size); {
		case c.size == 0:
			bytes += values * lengthBytes
		case c.leaf.Type.V == format.Boolean:
			bytes -= values - values/8
		}
		if c.list {
			bytes += rows * int64(min(eachList, (c.width+7)/8))
		}
	}
	return bytes
}
