package parquet

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/table"
)

var rounding = number.Rules{Round: true}

func inputOf(data []byte) *formattest.File { return formattest.Input("test.parquet", data) }

func runPython(t *testing.T, python, script string, args ...string) string {
	t.Helper()
	var messages bytes.Buffer
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-B", filepath.Join("testdata", script)}, args...)...)
	cmd.Stderr = &messages
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &messages)
	}
	return strings.TrimSpace(string(printed))
}

func readAll(s matio.Source) (matrix.View, error) {
	h, r := s.Header(), s.NewReader()
	defer r.Close()
	all := matrix.New(matrix.Float64, h.Rows, h.Cols, h.Order)
	return all, r.Read(all, 0, 0)
}

// differ compares got with want as got's type holds it.
func differ(got, want matrix.View) error {
	if got.Rows != want.Rows || got.Cols != want.Cols {
		return fmt.Errorf("the matrix is %d×%d, want %d×%d", got.Rows, got.Cols, want.Rows, want.Cols)
	}
	rounded := matrix.New(got.DType, got.Rows, got.Cols, matrix.RowMajor)
	a, b := matrix.New(matrix.Float64, got.Rows, got.Cols, matrix.RowMajor), matrix.New(matrix.Float64, got.Rows, got.Cols, matrix.RowMajor)
	matrix.Copy(rounded, want)
	matrix.Copy(a, got)
	matrix.Copy(b, rounded)
	wanted := matrix.Elements[float64](b.Data)
	for i, x := range matrix.Elements[float64](a.Data) {
		if x != wanted[i] && !(math.IsNaN(x) && math.IsNaN(wanted[i])) {
			return fmt.Errorf("element (%d, %d) is %v, want %v", i/got.Cols, i%got.Cols, x, wanted[i])
		}
	}
	return nil
}

// checkRectangles has one reader jump about, into views of any type, order and stride.
func checkRectangles(rng *rand.Rand, s matio.Source, r matio.Reader, want matrix.View, count int) error {
	h := s.Header()
	span := func(n int) (start, length int) {
		if start = rng.IntN(n); rng.IntN(3) == 0 {
			return 0, n
		}
		return start, 1 + rng.IntN(min(n-start, 1<<rng.IntN(12)))
	}
	for i := 0; i < count && !want.Empty(); i++ {
		var rect matrix.Rect
		rect.Row, rect.Rows = span(h.Rows)
		rect.Col, rect.Cols = span(h.Cols)
		t, pad := h.DType, rng.IntN(2)
		if h.Nullable || rng.IntN(3) == 0 {
			t = matrix.Float64
		}
		dst := matrix.New(t, rect.Rows+pad, rect.Cols+pad, matrix.Order(rng.IntN(2))).Sub(matrix.Rect{Rows: rect.Rows, Cols: rect.Cols})
		if err := cmp.Or(r.Read(dst, rect.Row, rect.Col), differ(dst, want.Sub(rect))); err != nil {
			return fmt.Errorf("in %+v as %s, %s: %w", rect, t, dst.Order, err)
		}
	}
	return nil
}

// slice is count of the cells, from that one on.
func slice(c *table.Cells, size, first, count int) (part table.Cells) {
	for i := first; i < first+count; i++ {
		if c.IsNull(i) {
			part.AppendNull(size)
		} else {
			part.Append(c.Value(i, size), size)
		}
	}
	return part
}

func sameCells(a, b *table.Cells, size int) bool {
	same := bytes.Equal(a.Data, b.Data) && slices.Equal(a.Ends, b.Ends) && (len(a.Null) == 0 || len(a.Null) == a.Len(size))
	for i := 0; same && i < a.Len(size); i++ {
		same = a.IsNull(i) == b.IsNull(i)
	}
	return same
}

// carry reads a whole column, and checks that reading any part of it gives the same.
func carry(t testing.TB, rng *rand.Rand, f *formattest.File, name string) (table.Type, table.Cells) {
	t.Helper()
	c, err := Parquet{}.OpenColumn(f, name, matio.Selection{})
	expect.NoError(t, err)
	h, r := c.Header(), c.NewReader()
	var all table.Cells
	size := table.Size(h.Type)
	for row := 0; row < h.Rows; {
		n, err := r.Read(&all, row, min(h.Rows-row, 1+rng.IntN(5000)), math.MaxInt)
		expect.NoError(t, err)
		row += n
	}
	for i := 0; i < 20 && h.Rows > 0; i++ {
		var part table.Cells
		row, most := rng.IntN(h.Rows), rng.IntN(1<<rng.IntN(16))
		for range 2 { // the second carries on
			before, count := part.Len(size), 1+rng.IntN(h.Rows-row)
			n, err := r.Read(&part, row, count, most)
			expect.NoError(t, err)
			got, want := slice(&part, size, before, n), slice(&all, size, row, n)
			if !sameCells(&got, &want, size) || part.Len(size) != before+n {
				t.Fatalf("%s: column %q: %d values from row %d differ", f.Path, name, n, row)
			}
			last := n - 1
			for last > 0 && got.IsNull(last) {
				last--
			}
			if n < 1 || n < count && len(part.Data) < most || last > 0 && len(part.Data)-len(got.Value(last, size))-(n-1-last)*size >= max(most, 1) && before == 0 {
				t.Fatalf("%s: column %q: %d of %d values make %d bytes, with %d allowed", f.Path, name, n, count, len(part.Data), most)
			}
			if row, most = row+n, 2*most; row == h.Rows {
				break
			}
		}
	}
	expect.NoError(t, r.Close(), c.Close())
	return h.Type, all
}

// write encodes the cells in chunks of at most that many rows.
func write(t testing.TB, format table.Encoder, s table.Schema, cells []table.Cells, rows, chunkRows int) []byte {
	t.Helper()
	w, err := format.Table("", s)
	expect.NoError(t, err)
	file, chunker := slices.Clone(w.Head()), w.NewChunker()
	for row := 0; row < rows; row += chunkRows {
		count, chunk := min(chunkRows, rows-row), make([]table.Cells, len(cells))
		for i, f := range s.Fields {
			width := 1
			if f.List {
				width = f.Width
			}
			if chunk[i] = cells[i]; count < rows {
				chunk[i] = slice(&cells[i], table.Size(f.Type), row*width, count*width)
			}
		}
		parts, err := chunker.Chunk(count, chunk)
		expect.NoError(t, err)
		file = append(file, slices.Concat(parts...)...)
	}
	// Another process may finish the file.
	w, err = format.Table("", s)
	var tail bytes.Buffer
	expect.NoError(t, err, w.Tail(&tail, bytes.NewReader(file), int64(len(file))))
	return append(file, tail.Bytes()...)
}
