package arrow

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
)

var (
	layouts     = []matio.ArrowLayout{matio.LayoutList, matio.LayoutColumns, matio.LayoutTensor}
	outputTypes = []matrix.DType{matrix.Float16, matrix.Float32, matrix.Float64, matrix.Int32, matrix.Int64, matrix.Int8, matrix.Uint8, matrix.Int16, matrix.Uint64}
)

type outputFile struct{ *os.File }

func (outputFile) WriteBack(int64, int64) {}

func newOutputFile(t testing.TB, path string) outputFile {
	f, err := os.Create(path)
	expect.NoError(t, err)
	t.Cleanup(func() { f.Close() })
	return outputFile{f}
}

func target(rows, cols, rank int, t matrix.DType, layout matio.ArrowLayout) matio.Target {
	return matio.Target{Shape: matio.Shape{Rows: rows, Cols: cols, Rank: rank, DType: t}, Layout: layout}
}

// writeTiles writes m in a random order, and creates the file anew halfway, as a resumed run does.
func writeTiles(t *testing.T, rng *rand.Rand, path string, to matio.Target, m matrix.View, batchBytes int) {
	f := newOutputFile(t, path)
	var tiles []matrix.Rect
	rows, cols := 1+m.Rows/(1+rng.IntN(5)), 1+m.Cols/(1+rng.IntN(3))
	for row := 0; row < m.Rows; row += rows {
		for col := 0; col < m.Cols; col += cols {
			tiles = append(tiles, matrix.Rect{Row: row, Col: col, Rows: min(rows, m.Rows-row), Cols: min(cols, m.Cols-col)})
		}
	}
	rng.Shuffle(len(tiles), func(i, j int) { tiles[i], tiles[j] = tiles[j], tiles[i] })
	for _, half := range [][]matrix.Rect{tiles[:len(tiles)/2], tiles[len(tiles)/2:]} {
		sink, err := create(f, to, batchBytes)
		expect.NoError(t, err)
		for _, r := range half {
			tile := matrix.New(pick(rng, to.DType, matrix.Float64), r.Rows, r.Cols, pick(rng, matrix.RowMajor, matrix.ColMajor))
			matrix.Copy(tile, m.Sub(r))
			expect.NoError(t, sink.Write(tile, r.Row, r.Col))
			sink.Settle(r)
		}
	}
}

// readWithArrow reads an output, row by row, with Arrow's own reader.
func readWithArrow(t *testing.T, data []byte, dtype matrix.DType) (elements []float64, rows int, schema *arrow.Schema) {
	r, err := ipc.NewFileReader(bytes.NewReader(data))
	expect.NoError(t, err)
	defer r.Close()
	for i := range r.NumRecords() {
		record, err := r.Record(i)
		expect.NoError(t, err)
		n := int(record.NumRows())
		rows += n
		var columns []matrix.View
		for _, c := range record.Columns() {
			if list, ok := c.(array.ListLike); ok {
				c = list.ListValues()
			}
			if c.Len() > 0 {
				columns = append(columns, matrix.View{Layout: matrix.Dense(dtype, n, c.Len()/n, matrix.RowMajor), Data: c.Data().Buffers()[1].Bytes()})
			}
		}
		for row := range n {
			for _, c := range columns {
				for col := range c.Cols {
					elements = append(elements, c.At(row, col))
				}
			}
		}
	}
	return elements, rows, r.Schema()
}

func TestOutputsReadBack(t *testing.T) {
	rng, path := rand.New(rand.NewPCG(3, 4)), filepath.Join(t.TempDir(), "out.arrow")
	for _, shape := range [][3]int{{1, 1, 0}, {1, 0, 1}, {1, 9001, 1}, {0, 0, 2}, {0, 4, 2}, {3000, 0, 2}, {1, 1, 2}, {7, 5, 2}, {13001, 3, 2}, {3, 700, 2}} {
		for _, kind := range layouts {
			to := target(shape[0], shape[1], shape[2], pick(rng, outputTypes...), kind)
			t.Run(fmt.Sprint(shape, kind, to.DType), func(t *testing.T) {
				want := smallIntegers(rng, to.Rows, to.Cols)
				writeTiles(t, rng, path, to, want, 1000)
				f := formattest.Load(t, path)
				writeTiles(t, rng, path, to, want, 1000)
				if !bytes.Equal(f.Data, formattest.Load(t, path).Data) {
					t.Error("the bytes depend on the order of the tiles")
				}

				elements, rows, _ := readWithArrow(t, f.Data, to.DType)
				if !slices.Equal(elements, values(want)) || rows != []int{1, to.Cols, to.Rows}[to.Rank] {
					t.Errorf("Arrow's reader finds other values, in %d rows", rows)
				}
				if h := mustOpen(t, f, matio.Selection{}).Header(); h.Rank != to.Rank || h.DType != to.DType {
					t.Errorf("it reads back as %+v", h.Shape)
				}
				got, err := readAll(f, matio.Selection{})
				expect.NoError(t, err)
				expect.NoError(t, differ(got, want))

				footprint, err := layout(to, 1000)
				expect.NoError(t, err)
				if f.Size() != footprint.Bytes {
					t.Errorf("the file has %d bytes, and Layout said %d", f.Size(), footprint.Bytes)
				}
			})
		}
	}
}

func TestColumnNames(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.arrow")
	for _, c := range [][2][]string{
		{nil, {"0", "1"}},
		{{"größe", "", "a b"}, {"größe", "", "a b"}},
		{{"a", "a", "a.1", "a"}, {"a", "a.2", "a.1", "a.3"}},
	} {
		to := target(2, len(c[1]), 2, matrix.Float32, matio.LayoutColumns)
		to.ColumnNames = c[0]
		_, err := IPC{}.Create(newOutputFile(t, path), to)
		expect.NoError(t, err)
		if got := mustOpen(t, formattest.Load(t, path), matio.Selection{}).Header().ColumnNames; !slices.Equal(got, c[1]) {
			t.Errorf("got %q, want %q", got, c[1])
		}
	}
}

func TestHugeOutputsHaveModestBatches(t *testing.T) {
	for _, kind := range layouts {
		o, err := newOutput(target(1<<28, 768, 2, matrix.Float32, kind), batchBytes)
		expect.NoError(t, err)
		if bytes := o.batchRows * 768 * 4; bytes > batchBytes || bytes < batchBytes/2 {
			t.Errorf("a batch of layout %s has %d bytes", kind, bytes)
		}
	}
	footprint, err := IPC{}.Layout(target(1<<28, 768, 2, matrix.Float32, matio.LayoutList))
	expect.NoError(t, err)
	if extra := footprint.Bytes - 768*4<<28; extra < 0 || extra > 1<<20 {
		t.Errorf("the metadata takes %d bytes", extra)
	}
}

func TestTargetsThatArrowCannotHold(t *testing.T) {
	_, err := IPC{}.Layout(target(2, 2, 2, matrix.BFloat16, matio.LayoutList))
	expect.Error(t, err, "bfloat16", "NPY")
	_, err = IPC{}.Layout(target(2, 1<<31, 2, matrix.Float32, matio.LayoutList))
	expect.Error(t, err, "at most")
	_, err = IPC{}.Layout(target(2, MaxColumns+1, 2, matrix.Float32, matio.LayoutColumns))
	expect.Error(t, err, "layout list")
	_, err = IPC{}.Layout(target(2, 2, 2, matrix.Bool, matio.LayoutTensor))
	expect.Error(t, err, "bool", "uint8")
	if _, err = (IPC{}).Layout(target(2, 2, 2, matrix.Bool, matio.LayoutList)); !errors.Is(err, matio.ErrAppendOnly) {
		t.Errorf("bools gave %v", err)
	}
}

func TestMisfitIsPlacedInTheOutput(t *testing.T) {
	for _, c := range []struct {
		to       matio.Target
		row, col int
	}{
		{target(9000, 3, 2, matrix.Int32, matio.LayoutList), 5000, 1},
		{target(9000, 3, 2, matrix.Int32, matio.LayoutColumns), 5000, 1},
		{target(1, 9000, 1, matrix.Int32, matio.LayoutList), 0, 5000},
	} {
		sink, err := create(newOutputFile(t, filepath.Join(t.TempDir(), "out.arrow")), c.to, 1000)
		expect.NoError(t, err)
		misfit, ok := errors.AsType[*matrix.RangeError](sink.Write(viewOf(1, 2, []float64{1, 0.5}), c.row, c.col))
		if !ok || misfit.Row != c.row || misfit.Col != c.col+1 {
			t.Errorf("got %#v, want one at (%d, %d)", misfit, c.row, c.col+1)
		}
	}
}
