package arrow

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/formattest"
)

// noise is values that compress a little, with some NaN among them.
func noise(rng *rand.Rand, n int) []float64 {
	elements := make([]float64, n)
	for i := range elements {
		if elements[i] = float64(rng.IntN(1 << 20)); i%1001 == 0 {
			elements[i] = math.NaN()
		}
	}
	return elements
}

// onePass reads f in tiles, a column of them at a time, and checks that this
// fetches the file about once, in no more memory than the header says.
func onePass(t *testing.T, f *formattest.File, sel matio.Selection, tile matrix.View) matio.Header {
	t.Helper()
	before := expect.LiveBytes()
	source := mustOpen(t, f, sel)
	h, opened := source.Header(), expect.LiveBytes()
	r := source.NewReader()
	f.BytesRead.Store(0)
	for col := 0; col < h.Cols; col += tile.Cols {
		for row := 0; row < h.Rows; row += tile.Rows {
			expect.NoError(t, r.Read(rowsOf(tile, 0, min(tile.Rows, h.Rows-row)), row, col))
		}
	}
	if held := expect.LiveBytes() - opened; opened-before > h.SourceBytes || held > h.ReaderBytes {
		t.Errorf("the source holds %d bytes and a reader %d; the header says %d and %d", opened-before, held, h.SourceBytes, h.ReaderBytes)
	}
	if read := f.BytesRead.Load(); read > f.Size()*3/2 {
		t.Errorf("%d bytes were read from a file of %d", read, f.Size())
	}
	expect.NoError(t, r.Close())
	runtime.KeepAlive(tile)
	return h
}

func TestOneLongBatchIsStreamed(t *testing.T) {
	const rows, width = 100_000, 3
	rng := rand.New(rand.NewPCG(8, 9))
	offsets := make([]int32, rows+1)
	for i := range offsets {
		offsets[i] = int32(i * width)
	}
	items := numbers(matrix.Float64, noise(rng, rows*width))
	batch := []named{{"u", variableLists(items, offsets...)}, {"v", fixedLists(items, width)}}
	scalars := []named{{"a", items}, {"b", items}}
	for _, codec := range codecs {
		t.Run(codec.String(), func(t *testing.T) {
			f := format{codec: codec}
			onePass(t, f.save(t, batch), matio.Selection{Columns: []string{"u", "v"}}, matrix.New(matrix.Float64, 1003, 2*width, matrix.RowMajor))
			onePass(t, f.save(t, scalars), matio.Selection{}, matrix.New(matrix.Float32, 1003, 1, matrix.ColMajor))
			onePass(t, f.save(t, []named{{"wide", fixedLists(items, 10_000)}}), matio.Selection{}, matrix.New(matrix.Float32, 20, 10_000, matrix.ColMajor))
		})
	}
}

func TestWideTable(t *testing.T) {
	column := numbers(matrix.Float32, noise(rand.New(rand.NewPCG(1, 1)), 100))
	batch := make([]named, 10_000)
	for i := range batch {
		batch[i] = named{fmt.Sprint("column ", i), column}
	}
	h := onePass(t, format{}.save(t, batch, batch), matio.Selection{}, matrix.New(matrix.Float32, 100, len(batch), matrix.ColMajor))
	if h.SourceBytes > 3<<20 || h.ReaderBytes > 1<<20 {
		t.Errorf("the source takes %d bytes and a reader %d", h.SourceBytes, h.ReaderBytes)
	}
}

func TestTinyBatchesShareChunks(t *testing.T) {
	batches := make([][]named, 2000)
	want := smallIntegers(rand.New(rand.NewPCG(2, 2)), len(batches), 2)
	for i := range batches {
		batches[i] = []named{{"v", fixedLists(numbers(matrix.Float32, values(rowsOf(want, i, 1))), 2)}}
	}
	for _, f := range []format{{}, {stream: true}} {
		file := f.save(t, batches...)
		onePass(t, file, matio.Selection{}, matrix.New(matrix.Float32, 77, 2, matrix.RowMajor))
		source := mustOpen(t, file, matio.Selection{})
		expect.NoError(t, readRandomRectangles(rand.New(rand.NewPCG(3, 3)), source, want))
		if marks := len(source.(*tableSource).index.rows); marks < 2 || marks > len(batches)/50 {
			t.Errorf("%d marks for %d batches", marks, len(batches))
		}
	}
}

func TestIndexStaysSmall(t *testing.T) {
	const batches = 5 * maxMarks
	var x index
	for i := range batches {
		x.add(10*i, message.Position(i), markBytes)
	}
	for _, row := range []int{0, 79, 80, 1_234_567, 10*batches - 1} {
		if first, at := x.before(row); first != row/80*80 || int(at) != first/10 || len(x.rows) > maxMarks {
			t.Errorf("row %d is found from row %d at %d, among %d marks", row, first, at, len(x.rows))
		}
	}
}

func TestOnlyChosenColumnsAreRead(t *testing.T) {
	column := numbers(matrix.Float64, noise(rand.New(rand.NewPCG(4, 4)), 50_000))
	for _, codec := range []body.Codec{body.Plain, body.LZ4} {
		f := format{codec: codec}.save(t, []named{{"a", column}, {"b", column}, {"c", column}, {"d", column}})
		_, err := readAll(f, matio.Selection{Columns: []string{"c"}})
		expect.NoError(t, err)
		if read := f.BytesRead.Load(); read > f.Size()/3 {
			t.Errorf("%v: %d of %d bytes were read for one column of four", codec, read, f.Size())
		}
	}
}

func TestOnlyDataThatShrankCountsAsCompressed(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	normal := make([]float64, 50_000)
	for i := range normal {
		normal[i] = rng.NormFloat64()
	}
	random, regular := named{"a", numbers(matrix.Float64, normal)}, named{"b", numbers(matrix.Float64, make([]float64, len(normal)))}
	for _, c := range []struct {
		codec   body.Codec
		columns []named
		want    bool
	}{{body.LZ4, []named{random}, false}, {body.LZ4, []named{random, regular}, true}, {body.ZSTD, []named{random}, true}} {
		if h := mustOpen(t, format{codec: c.codec}.save(t, c.columns), matio.Selection{}).Header(); h.Compressed != c.want {
			t.Errorf("%d columns in %s: Compressed is %t", len(c.columns), h.Chunking, h.Compressed)
		}
	}
}

// Garbage from each panel would keep the collector busy in the small heap that jobs run in.
func TestReadsAllocateNothing(t *testing.T) {
	const rows, width = 4000, 4
	offsets := make([]int32, rows+1)
	for i := range offsets {
		offsets[i] = int32(i * width)
	}
	elements := noise(rand.New(rand.NewPCG(6, 6)), rows*width)
	items, column := numbers(matrix.Float32, elements), numbers(matrix.Float32, elements[:rows])
	for _, batch := range [][]named{{{"fixed", fixedLists(items, width)}}, {{"list", variableLists(items, offsets...)}}, {{"a", column}, {"b", column}},
		{{"converted", numbers(matrix.Int64, elements[:rows])}}} {
		for _, codec := range []body.Codec{body.Plain, body.LZ4} {
			source := mustOpen(t, format{codec: codec}.save(t, batch, batch), matio.Selection{})
			h, r := source.Header(), source.NewReader()
			panel := matrix.New(h.DType.Float(), 500, h.Cols, h.Order)
			allocations := testing.AllocsPerRun(3, func() {
				for row := 0; row < h.Rows; row += panel.Rows {
					expect.NoError(t, r.Read(panel, row, 0))
				}
			})
			if allocations > 0 {
				t.Errorf("%s, %v: a pass makes %v allocations", batch[0].name, codec, allocations)
			}
		}
	}
}
