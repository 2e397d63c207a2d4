package gpu

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/npy"
	"github.com/gemmbatch/gemmbatch/io/shards"
)

// smallIntegers is a random matrix whose products are exact in every type.
func smallIntegers(dtype matrix.DType, rows, cols int, order matrix.Order) matrix.View {
	values, random := matrix.New(matrix.Int8, rows, cols, order), rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	for i := range values.Data {
		values.Data[i] = byte(random.IntN(15) - 7)
	}
	converted := matrix.New(dtype, rows, cols, order)
	matrix.Copy(converted, values)
	return converted
}

type plainFile struct{ *os.File }

func (plainFile) WriteBack(int64, int64) {}

func save(t *testing.T, path string, v matrix.View) {
	t.Helper()
	file, err := os.Create(path)
	expect.NoError(t, err)
	shape := matio.Shape{Rows: v.Rows, Cols: v.Cols, Rank: 2, DType: v.DType, Order: v.Order}
	sink, err := npy.NPY{}.Create(plainFile{file}, matio.Target{Shape: shape})
	expect.NoError(t, err)
	expect.NoError(t, sink.Write(v, 0, 0))
	expect.NoError(t, file.Close())
}

// load reads a matrix in the type that it is stored in.
func load(t *testing.T, path string) matrix.View {
	t.Helper()
	source, err := shards.Open([]string{path}, matio.Selection{}, []matio.Format{npy.NPY{}, arrow.IPC{}})
	expect.NoError(t, err)
	defer source.Close()
	header, reader := source.Header(), source.NewReader()
	defer reader.Close()
	v := matrix.New(header.DType, header.Rows, header.Cols, matrix.RowMajor)
	expect.NoError(t, reader.Read(v, 0, 0))
	return v
}

// newJob writes job.yaml into a new folder.
func newJob(t *testing.T, text string) string {
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "job.yaml"), []byte(text), 0o600))
	return dir
}

// wantClose allows each element to be off by a share of the largest wanted.
func wantClose(t *testing.T, got, want matrix.View, share float64) {
	t.Helper()
	if got.Rows != want.Rows || got.Cols != want.Cols {
		t.Fatalf("got %d×%d, want %d×%d", got.Rows, got.Cols, want.Rows, want.Cols)
	}
	gotten, wanted, largest := widen(got), widen(want), 0.0
	for _, value := range wanted {
		largest = max(largest, math.Abs(value))
	}
	for at, value := range wanted {
		if !(math.Abs(gotten[at]-value) <= share*largest) {
			t.Fatalf("element [%d, %d] is %v, want %v", at/want.Cols, at%want.Cols, gotten[at], value)
		}
	}
}

// widen lists the elements row by row.
func widen(v matrix.View) []float64 {
	wide := matrix.New(matrix.Float64, v.Rows, v.Cols, matrix.RowMajor)
	matrix.Copy(wide, v)
	return matrix.Elements[float64](wide.Data)
}
