package csv

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dialect"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/table"
)

const fileName = "x.csv"

func inputOf(text string) *formattest.File { return formattest.Input(fileName, []byte(text)) }

func save(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// gzipped has a member for each text.
func gzipped(texts ...string) string {
	var packed bytes.Buffer
	z, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	for _, text := range texts {
		z.Reset(&packed)
		z.Name = fileName
		_, _ = z.Write([]byte(text))
		z.Close()
	}
	return packed.String()
}

// keys makes a selection from words such as header=true and columns=a/b.
func keys(t testing.TB, words string) (sel matio.Selection) {
	t.Helper()
	for word := range strings.FieldsSeq(words) {
		var err error
		switch name, value, _ := strings.Cut(word, "="); name {
		case "columns":
			sel.Columns = strings.Split(value, "/")
		case "exclude":
			sel.Exclude = strings.Split(value, "/")
		case "missing":
			sel.Rules.Missing, err = number.ParseMarker(value)
		case "dtype":
			sel.Rules.Round = true
		default:
			err = fmt.Errorf("there is no key %s", name)
			for _, key := range dialect.Keys {
				if key.Name == name {
					err = key.Set(&sel.Dialect, value)
				}
			}
		}
		expect.NoError(t, err)
	}
	return sel
}

func readAll(source matio.Source) (matrix.View, error) {
	h, r := source.Header(), source.NewReader()
	defer r.Close()
	m := matrix.New(matrix.Float64, h.Rows, h.Cols, matrix.RowMajor)
	return m, r.Read(m, 0, 0)
}

func load(text string, sel matio.Selection) (matio.Header, matrix.View, error) {
	source, err := Format{}.Open(inputOf(text), sel)
	if err != nil {
		return matio.Header{}, matrix.View{}, err
	}
	m, err := readAll(source)
	return source.Header(), m, err
}

// show writes a matrix as "a b: 1 2 / 3 4".
func show(names []string, m matrix.View) string {
	rows := make([]string, m.Rows)
	for i := range rows {
		rows[i] = strings.Trim(fmt.Sprint(matrix.Elements[float64](m.Line(i))), "[]")
	}
	if len(names) == 0 {
		return strings.Join(rows, " / ")
	}
	return strings.Join(names, " ") + ": " + strings.Join(rows, " / ")
}

// carry reads a column in several calls, with "∅" for a null.
func carry(f matio.Input, name string, sel matio.Selection) (values []string, err error) {
	c, err := Format{}.OpenColumn(f, name, sel)
	if err != nil {
		return nil, err
	}
	r, rows := c.NewReader(), c.Header().Rows
	defer r.Close()
	var cells table.Cells
	for n := 0; len(values) < rows && err == nil; cells.Reset() {
		n, err = r.Read(&cells, len(values), rows-len(values), 100)
		for i := range n {
			if values = append(values, string(cells.Value(i, 0))); cells.IsNull(i) {
				values[len(values)-1] = "∅"
			}
		}
	}
	return values, err
}

// lines makes so many by their indices.
func lines(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}
