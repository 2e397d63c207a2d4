package vectors_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/vectors"
)

type plainFile struct{ *os.File }

func (plainFile) WriteBack(_, _ int64) {}

// written is the file that takes src in blocks of that size, last first.
func written(t *testing.T, e matio.Encoder, target matio.Target, src matrix.View, rows, cols int) []byte {
	f, err := os.Create(filepath.Join(t.TempDir(), "out"))
	expect.NoError(t, err)
	defer f.Close()
	footprint, err := e.Layout(target)
	expect.NoError(t, err)
	sink, err := e.Create(plainFile{f}, target)
	expect.NoError(t, err)
	for _, r := range slices.Backward(slices.Collect(src.Blocks(rows, cols))) {
		expect.NoError(t, sink.Write(src.Sub(r), r.Row, r.Col))
		sink.Settle(r)
	}
	data, err := os.ReadFile(f.Name())
	if expect.NoError(t, err); int64(len(data)) != footprint.Bytes {
		t.Errorf("the file has %d bytes, and its footprint %d", len(data), footprint.Bytes)
	}
	return data
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, e := range vectors.Encoders() {
		// The last two have more rows, and longer ones, than pass through a buffer at once.
		for _, c := range []struct{ rows, cols, blockRows, blockCols int }{{1, 1, 1, 1}, {9, 7, 4, 3}, {9000, 9, 9000, 9}, {2, 70001, 2, 70001}} {
			want := formattest.Random(rng, matrix.Float64, c.rows, c.cols)
			data := written(t, e, matio.Target{Shape: matio.Shape{Rows: c.rows, Cols: c.cols, Rank: 2}}, want, c.blockRows, c.blockCols)
			source, err := vectors.Format{}.Open(formattest.Input("a"+e.Extensions()[0], data), matio.Selection{})
			expect.NoError(t, err)
			formattest.Agrees(t, source, want)
		}
	}
}

func TestDistancesFollowTheNeighbours(t *testing.T) {
	all := vectors.Encoders()
	e := all[slices.IndexFunc(all, func(e matio.Encoder) bool { return e.Extensions()[0] == ".ibin" })]
	both := formattest.Random(rand.New(rand.NewPCG(1, 1)), matrix.Float64, 10, 3)
	want := matrix.Bytes([]uint32{5, 3})
	for half, dtype := range []matrix.DType{matrix.Int32, matrix.Float32} {
		part := matrix.New(dtype, 5, 3, matrix.RowMajor)
		matrix.Copy(part, both.Sub(matrix.Rect{Row: 5 * half, Rows: 5, Cols: 3}))
		want = append(want, part.Data...)
	}
	for _, rows := range []int{1, 3, 5, 10} {
		if got := written(t, e, matio.Target{Shape: matio.Shape{Rows: 5, Cols: 3, Rank: 2}, Distances: true}, both, rows, 2); !slices.Equal(got, want) {
			t.Errorf("in blocks of %d rows, the file is %x, want %x", rows, got, want)
		}
	}
}
