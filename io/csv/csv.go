// Package csv reads matrices and columns from delimited text, and writes tables as it.
//
// Opening a file surveys it, which counts its rows without parsing them. A Reader starts
// at a place that the survey marked, and parses just the rows that it is asked for.
package csv

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/plain"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Format is CSV, with any of the usual delimiters.
type Format struct{}

var (
	_ matio.TableFormat    = Format{}
	_ matio.CarryingFormat = Format{}
	_ table.Encoder        = Format{}
)

// Recognises implements matio.Format. It leaves a file that is plainly something else,
// such as what a failed download saves, to be refused as what it is.
func (Format) Recognises(name string, start []byte) bool {
	if !slices.Contains([]string{".csv", ".tsv", ".txt"}, filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))) {
		return false
	}
	if bytes.HasPrefix(start, []byte(plain.GzipMagic)) || plain.MarkedUTF16(start) {
		return true
	}
	text := strings.ToLower(strings.TrimSpace(string(start)))
	if slices.ContainsFunc([]string{"<!", "<html", "<?xml", "version https://git-lfs"}, func(other string) bool { return strings.HasPrefix(text, other) }) {
		return false
	}
	// Text may have a stray control character, and UTF-16 with no mark has many zeros.
	controls := 0
	for _, c := range start {
		if c != 0 && c < ' ' && !strings.ContainsRune("\t\r\n\x1b", rune(c)) {
			controls++
		}
	}
	return controls < 2 || controls == bytes.Count(start, []byte{1})+bytes.Count(start, []byte{0x1f})
}

// Open implements matio.Format.
func (Format) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	s, err := openSource(f, sel)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	return s, nil
}

// Columns implements matio.TableFormat.
func (Format) Columns(f matio.Input, sel matio.Selection, visit func(matio.Column)) error {
	o, err := open(f, sel)
	for i := 0; err == nil && o.table.Rows > 0 && i < o.Len(); i++ {
		visit(o.Column(i))
	}
	return matio.InFile(f.Name(), err)
}

// OpenColumn implements matio.CarryingFormat. Every column is carried as text.
func (Format) OpenColumn(f matio.Input, name string, sel matio.Selection) (table.Column, error) {
	c, err := openColumn(f, name, sel)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	return c, nil
}
