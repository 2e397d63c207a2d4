package plink

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/spell"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// idColumns names the first two columns of a .fam: the family's id and the individual's.
var idColumns = [...]string{"fid", "iid"}

// OpenColumn implements matio.CarryingFormat. Samples are few beside their calls, so it holds their ids.
func (Format) OpenColumn(f matio.Input, name string, sel matio.Selection) (table.Column, error) {
	column, err := loadIDs(f.Name(), name, sel)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	return column, nil
}

func loadIDs(bed, name string, sel matio.Selection) (*ids, error) {
	word := slices.Index(idColumns[:], name)
	if word < 0 {
		return nil, fmt.Errorf("there is no column %q: %s", name, spell.Fix(name, idColumns[:]))
	}
	c := new(ids)
	samples, err := scanSamples(bed, func(line [][]byte) error {
		if c.bytes += int64(len(line[word])); !utf8.Valid(line[word]) {
			return errors.New("the id is not valid UTF-8: save the file as UTF-8")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if c.bytes > math.MaxInt32 {
		return nil, fmt.Errorf("the ids in %s take more than 2 GiB", samples.path)
	}
	if err := sel.Afford(fmt.Sprintf("the ids of its %d samples", samples.count), c.bytes+4*int64(samples.count)); err != nil {
		return nil, err
	}
	c.cells = table.Cells{Data: make([]byte, 0, c.bytes), Ends: make([]uint32, 0, samples.count)}
	_, err = scanSamples(bed, func(line [][]byte) error {
		c.cells.Append(line[word], 0)
		return nil
	})
	return c, err
}

// ids is a table.Column and, as it keeps no place, also its readers.
type ids struct {
	cells table.Cells
	bytes int64
}

func (c *ids) Header() table.Header {
	rows := len(c.cells.Ends)
	return table.Header{Type: arrow.BinaryTypes.String, Rows: rows, Bytes: c.bytes, SourceBytes: c.bytes + 4*int64(rows)}
}

func (c *ids) NewReader() table.Reader { return c }
func (c *ids) Close() error            { return nil }

func (c *ids) Read(dst *table.Cells, row, count, most int) (n int, _ error) {
	for ; n < count && (n == 0 || len(dst.Data) < most); n++ {
		dst.Append(c.cells.Value(row+n, 0), 0)
	}
	return n, nil
}
