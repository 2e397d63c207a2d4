// Package parquet reads matrices and columns from Parquet files, and writes tables to them.
//
// The parquet-go library gives the metadata's records, their Thrift encoding and the vector code
// that unpacks values. Its readers hold a footer, and each page, whole; a footer can take gigabytes,
// and a page of DuckDB's 100 MB. So this package walks both itself:
//
//	meta     the footer and page headers, a record at a time
//	body     a page's decompressed bytes, from any offset
//	values   a page's encodings, a few values at a time
//	leaf     a column's elements, from any row on
//	encode   row groups and footers to be written
package parquet

import (
	"bytes"
	"slices"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/encode"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Parquet is the format.
type Parquet struct{}

var (
	_ matio.TableFormat    = Parquet{}
	_ matio.CarryingFormat = Parquet{}
	_ table.Encoder        = Parquet{}
)

// Recognises implements matio.Format.
func (Parquet) Recognises(_ string, start []byte) bool {
	// A CSV file may start with the same letters, as with a column named PARENT.
	binary := slices.ContainsFunc(start, func(b byte) bool { return b < ' ' && b != '\t' && b != '\r' && b != '\n' })
	return binary && (bytes.HasPrefix(start, []byte(meta.Magic)) || bytes.HasPrefix(start, []byte(meta.EncryptedMagic)))
}

// Open implements matio.Format.
func (Parquet) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	o, err := startOpening(f, sel)
	var s *source
	if err == nil {
		s, err = o.source()
	}
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	return s, nil
}

// Columns implements matio.TableFormat.
func (Parquet) Columns(f matio.Input, sel matio.Selection, visit func(matio.Column)) error {
	o, err := startOpening(f, sel)
	for i := 0; err == nil && o.footer.Rows > 0 && i < o.Len(); i++ {
		visit(o.Column(i))
	}
	return matio.InFile(f.Name(), err)
}

// OpenColumn implements matio.CarryingFormat.
func (Parquet) OpenColumn(f matio.Input, name string, sel matio.Selection) (table.Column, error) {
	o, err := startOpening(f, matio.Selection{Memory: sel.Memory})
	var c *carried
	if err == nil {
		c, err = o.carried(name)
	}
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	return c, nil
}

// Extensions implements table.Encoder.
func (Parquet) Extensions() []string { return []string{".parquet"} }

// Table implements table.Encoder. Each chunk is a row group.
func (Parquet) Table(_ string, s table.Schema) (table.Writer, error) {
	w, err := encode.NewWriter(s)
	if err != nil {
		return nil, err
	}
	return w, nil
}
