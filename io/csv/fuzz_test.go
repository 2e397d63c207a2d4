package csv

import (
	"strings"
	"testing"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// FuzzRead checks that any text is read or else refused by name, that the rows that were
// counted are there, and that a column has as many.
func FuzzRead(f *testing.F) {
	for _, texts := range readings {
		for _, text := range texts {
			f.Add(text, uint8(0))
		}
	}
	for i, c := range doubts {
		f.Add(c.text, uint8(i))
	}
	ways := []string{"", "header=true", "header=false", "skip=1 header=true", "footer=1 empty_rows=keep", "delimiter=space", "delimiter=, decimal=,", "columns=1/0/1 missing=1"}
	f.Fuzz(func(t *testing.T, text string, way uint8) {
		sel := keys(t, ways[int(way)%len(ways)])
		sel.Memory = 16 << 20
		h, _, err := load(text, sel)
		if err != nil && (!strings.HasPrefix(err.Error(), fileName) || strings.Contains(err.Error(), "changed while")) {
			t.Fatal(err)
		}
		if err != nil || h.Cols == 0 {
			return
		}
		values, err := carry(inputOf(text), h.ColumnsUsed[0], matio.Selection{Dialect: sel.Dialect})
		if err == nil && len(values) != h.Rows || err != nil && !strings.Contains(err.Error(), "picks none") && !strings.Contains(err.Error(), "UTF-8") {
			t.Fatalf("%d values for %d rows: %v", len(values), h.Rows, err)
		}
	})
}
