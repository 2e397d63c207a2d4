// Package formattest has the checks that every format must pass.
package formattest

import (
	"bytes"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// File is a matio.Input in memory.
type File struct {
	Path      string
	Data      []byte
	BytesRead atomic.Int64
}

// Input is a file with that name and those bytes.
func Input(name string, data []byte) *File { return &File{Path: name, Data: data} }

// Load copies a file to memory.
func Load(t testing.TB, path string) *File {
	t.Helper()
	data, err := os.ReadFile(path)
	expect.NoError(t, err)
	return Input(path, data)
}

// Name is the Path.
func (f *File) Name() string { return f.Path }

// Size is that of the Data.
func (f *File) Size() int64 { return int64(len(f.Data)) }

// ReadAt adds to BytesRead.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := bytes.NewReader(f.Data).ReadAt(p, offset)
	f.BytesRead.Add(int64(n))
	return n, err
}

// Random is a row-major matrix of whole numbers that every type holds, Bool aside.
func Random(rng *rand.Rand, t matrix.DType, rows, cols int) matrix.View {
	return simdtest.Set(matrix.New(t, rows, cols, matrix.RowMajor), func(int, int) float64 { return float64(rng.IntN(100)) })
}

// Agrees reads all of a source and then random rectangles, in each type and order and with
// any stride, and closes it.
func Agrees(t *testing.T, source matio.Source, want matrix.View) {
	t.Helper()
	h, reader, rng := source.Header(), source.NewReader(), rand.New(rand.NewPCG(1, 2))
	if h.Rows != want.Rows || h.Cols != want.Cols {
		t.Fatalf("it is %d×%d, want %d×%d", h.Rows, h.Cols, want.Rows, want.Cols)
	}
	types := []matrix.DType{matrix.Float32, matrix.Float64, h.DType}
	if h.Nullable {
		types = types[:2]
	}
	for i := 0; i < 12 && !want.Empty(); i++ {
		rect := matrix.Rect{Rows: h.Rows, Cols: h.Cols}
		if i >= 4 {
			rect.Row, rect.Col = rng.IntN(h.Rows), rng.IntN(h.Cols)
			rect.Rows, rect.Cols = rng.IntN(h.Rows-rect.Row+1), rng.IntN(h.Cols-rect.Col+1)
		}
		got := simdtest.View(rng, types[i%len(types)], rect.Rows, rect.Cols)
		if i < 2 {
			got.Layout = matrix.Dense(got.DType, got.Rows, got.Cols, matrix.Order(i))
		}
		expect.NoError(t, reader.Read(got, rect.Row, rect.Col))
		expected := elements(want.Sub(rect))
		for at, x := range elements(got) {
			if !simdtest.Same(x, expected[at]) {
				t.Fatalf("%+v as %+v has %v at (%d, %d), want %v", rect, got.Layout, x, at/rect.Cols, at%rect.Cols, expected[at])
			}
		}
		if !simdtest.Intact(got) {
			t.Fatalf("%+v as %+v was written beyond its edges", rect, got.Layout)
		}
	}
	expect.NoError(t, reader.Close(), source.Close())
}

func elements(v matrix.View) []float64 {
	all := matrix.New(matrix.Float64, v.Rows, v.Cols, matrix.RowMajor)
	matrix.Copy(all, v)
	return matrix.Elements[float64](all.Data)
}

// Survives opens a file of any bytes and reads its corners. That must not panic, give an error
// without the file's name, or allocate more than its size accounts for. It returns the error.
func Survives(t *testing.T, format matio.Format, f matio.Input, sel matio.Selection) error {
	t.Helper()
	before := expect.AllocatedBytes()
	source, err := format.Open(f, sel)
	if err == nil {
		h, reader := source.Header(), source.NewReader()
		corner := matrix.New(matrix.Float64, min(h.Rows, 100), min(h.Cols, 100), h.Order)
		if err = reader.Read(corner, 0, 0); err == nil {
			err = reader.Read(corner, h.Rows-corner.Rows, h.Cols-corner.Cols)
		}
		expect.NoError(t, reader.Close(), source.Close())
	}
	if err != nil && !strings.HasPrefix(err.Error(), f.Name()) {
		t.Errorf("the error does not name the file: %v", err)
	}
	if spent := expect.AllocatedBytes() - before; spent > 8<<20+100*f.Size() {
		t.Errorf("%d bytes were allocated for a file of %d", spent, f.Size())
	}
	return err
}
