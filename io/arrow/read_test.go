package arrow

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// randomColumn is a way to store some neighbouring columns of a matrix.
type randomColumn struct {
	kind       message.Kind
	dtype      matrix.DType
	width      int
	dictionary bool
	nullRate   float64
}

func newRandomColumn(rng *rand.Rand) randomColumn {
	c := randomColumn{
		kind:  pick(rng, message.Scalar, message.Scalar, message.FixedList, message.List, message.LargeList),
		width: 1, nullRate: pick(rng, 0, 0, 0.02, 0.6), dictionary: rng.IntN(4) == 0,
		dtype: pick(rng, matrix.Bool, matrix.Int8, matrix.Uint8, matrix.Int16, matrix.Uint16, matrix.Int32, matrix.Uint32,
			matrix.Int64, matrix.Uint64, matrix.Float16, matrix.Float32, matrix.Float32, matrix.Float64),
	}
	if c.kind != message.Scalar {
		c.width = pick(rng, 1, 3, 8, 21)
	}
	return c
}

// batch invents the values of want, and stores them. A dictionary has the
// numbers from 0 up, turned by shift.
func (c randomColumn) batch(rng *rand.Rand, want matrix.View, shift int) arrow.ArrayData {
	limit := 100
	if c.dtype == matrix.Bool {
		limit = 2
	}
	var items []float64
	offsets, valid := []int64{0}, make([]bool, want.Rows)
	for i := range want.Rows {
		row := make([]float64, c.width)
		for j := range row {
			if row[j] = float64(rng.IntN(limit)); rng.Float64() < c.nullRate {
				row[j] = math.NaN()
			}
		}
		matrix.Copy(rowsOf(want, i, 1), viewOf(1, c.width, row))
		if valid[i] = c.kind == message.Scalar || i == want.Rows-1 || rng.Float64() >= c.nullRate; !valid[i] {
			matrix.Fill(rowsOf(want, i, 1), math.NaN())
			if c.kind != message.FixedList {
				row = row[:rng.IntN(c.width+1)]
				valid[i] = len(row) == 0 && i%2 == 0 // an empty list reads as a null one
			}
		}
		items = append(items, row...)
		offsets = append(offsets, int64(len(items)))
	}
	data := numbers(c.dtype, items)
	if c.dictionary {
		entries := make([]float64, limit)
		for i := range entries {
			entries[(i+shift)%limit] = float64(i)
		}
		for i := range items {
			items[i] = math.Mod(items[i]+float64(shift), float64(limit))
		}
		data = encoded(numbers(matrix.Int16, items), numbers(c.dtype, entries))
	}
	validity, nulls := bitmap(want.Rows, func(i int) bool { return valid[i] })
	buffers := []*memory.Buffer{validity}
	var list arrow.DataType
	switch c.kind {
	case message.Scalar:
		return data
	case message.FixedList:
		list = arrow.FixedSizeListOf(int32(c.width), data.DataType())
	case message.List:
		narrow := matrix.New(matrix.Int32, 1, len(offsets), matrix.RowMajor)
		matrix.Copy(narrow, integers(offsets))
		list, buffers = arrow.ListOf(data.DataType()), append(buffers, memory.NewBufferBytes(narrow.Data))
	default:
		list, buffers = arrow.LargeListOf(data.DataType()), append(buffers, memory.NewBufferBytes(matrix.Bytes(offsets)))
	}
	return array.NewData(list, want.Rows, buffers, []arrow.ArrayData{data}, nulls, 0)
}

func encoded(indices, entries arrow.ArrayData) arrow.ArrayData {
	t := &arrow.DictionaryType{IndexType: indices.DataType(), ValueType: entries.DataType()}
	return array.NewDataWithDictionary(t, indices.Len(), indices.Buffers(), indices.NullN(), 0, entries.(*array.Data))
}

// randomTable saves a random matrix among other columns.
func randomTable(t testing.TB, rng *rand.Rand) (*formattest.File, matio.Selection, matrix.View) {
	f := format{stream: rng.IntN(2) == 0, codec: pick(rng, body.Plain, body.Plain, body.Plain, body.LZ4, body.ZSTD)}
	columns := make([]randomColumn, 1+rng.IntN(3))
	sizes := make([]int, 1+rng.IntN(3))
	var sel matio.Selection
	var rows, cols int
	for i := range columns {
		columns[i] = newRandomColumn(rng)
		cols += columns[i].width
		sel.Columns = append(sel.Columns, fmt.Sprint("c", i))
	}
	for i := range sizes {
		if sizes[i] = pick(rng, 0, 1, 7, 64, 300, 300, 4500); i == 0 {
			sizes[i]++
		}
		rows += sizes[i]
	}
	other := pick[arrow.DataType](rng, arrow.BinaryTypes.String, arrow.Null, arrow.FixedWidthTypes.Date32,
		arrow.StructOf(arrow.Field{Name: "x", Type: arrow.ListOf(arrow.BinaryTypes.LargeString), Nullable: true}))

	want := matrix.New(matrix.Float64, rows, cols, matrix.RowMajor)
	var batches [][]named
	at := matrix.Rect{}
	for b, size := range sizes {
		if !f.stream {
			b = 0 // a file cannot replace its dictionaries
		}
		at.Rows, at.Col = size, 0
		var batch []named
		for i, c := range columns {
			at.Cols = c.width
			batch = append(batch, named{sel.Columns[i], c.batch(rng, want.Sub(at), b)})
			at.Col += c.width
		}
		filler := array.NewBuilder(memory.DefaultAllocator, other)
		filler.AppendNulls(size)
		batch = append(batch, named{"other", filler.NewArray().Data()})
		slices.Reverse(batch)
		batches = append(batches, batch)
		at.Row += size
	}
	return f.save(t, batches...), sel, want
}

func TestRandomRectanglesOfRandomTables(t *testing.T) {
	for seed := range uint64(120) {
		rng := rand.New(rand.NewPCG(seed, 1))
		f, sel, want := randomTable(t, rng)
		if seed%2 == 1 {
			sel.Rules.Missing, _ = number.ParseMarker("1")
		}
		source := mustOpen(t, f, sel)
		h := source.Header()
		if sel.Rules.Missing != nil && len(h.Converted) > 0 {
			element.Apply(op.Missing, want, want, simdtest.Set(matrix.New(want.DType, 1, 1, matrix.RowMajor), func(int, int) float64 { return 1 }))
		}
		if h.Rows != want.Rows || h.Cols != want.Cols {
			t.Fatalf("seed %d: the shape is %d×%d, want %d×%d", seed, h.Rows, h.Cols, want.Rows, want.Cols)
		}
		var readers sync.WaitGroup
		for range 2 {
			rng := rand.New(rand.NewPCG(rng.Uint64(), 2))
			readers.Go(func() {
				if err := readRandomRectangles(rng, source, want); err != nil {
					t.Errorf("seed %d: %v", seed, err)
				}
			})
		}
		readers.Wait()
	}
}

func readRandomRectangles(rng *rand.Rand, source matio.Source, want matrix.View) error {
	h, r := source.Header(), source.NewReader()
	defer r.Close()
	rect := matrix.Rect{Rows: h.Rows, Cols: h.Cols}
	for range 6 {
		dtype := pick(rng, h.DType, matrix.Float32, matrix.Float64)
		if h.Nullable {
			dtype = matrix.Float32
		}
		gap := rng.IntN(2)
		dst := matrix.New(dtype, rect.Rows+gap, rect.Cols+gap, pick(rng, matrix.RowMajor, matrix.ColMajor)).Sub(matrix.Rect{Rows: rect.Rows, Cols: rect.Cols})
		if err := r.Read(dst, rect.Row, rect.Col); err != nil {
			return err
		}
		if err := differ(dst, want.Sub(rect)); err != nil {
			return fmt.Errorf("%+v as %v %v: %w", rect, dtype, dst.Order, err)
		}
		rect.Row, rect.Col = pick(rng, (rect.Row+rect.Rows)%h.Rows, rng.IntN(h.Rows)), rng.IntN(h.Cols)
		rect.Rows, rect.Cols = 1+rng.IntN(h.Rows-rect.Row), 1+rng.IntN(h.Cols-rect.Col)
	}
	return nil
}

func TestEveryFloat16Pattern(t *testing.T) {
	patterns := make([]uint16, 1<<16)
	for i := range patterns {
		patterns[i] = uint16(i)
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(matrix.Bytes(patterns))}
	got, err := readAll(format{}.save(t, []named{{"x", array.NewData(arrow.FixedWidthTypes.Float16, len(patterns), buffers, nil, 0, 0)}}), matio.Selection{})
	expect.NoError(t, err)
	want := make([]float64, len(patterns))
	for i := range want {
		switch exponent, fraction := i>>10&31, float64(i&1023); {
		case exponent == 0:
			want[i] = math.Ldexp(fraction, -24)
		case exponent < 31:
			want[i] = math.Ldexp(1024+fraction, exponent-25)
		case fraction == 0:
			want[i] = math.Inf(1)
		default:
			want[i] = math.NaN()
		}
		want[i] *= float64(1 - i>>15*2)
	}
	expect.NoError(t, differ(got, viewOf(len(want), 1, want)))
}

func TestDictionaryDeltasAndNullEntries(t *testing.T) {
	nan := math.NaN()
	batch := func(indices []float64, entries ...float64) []named {
		return []named{{"x", encoded(numbers(matrix.Int8, indices), numbers(matrix.Int64, entries))}}
	}
	f := format{stream: true, options: []ipc.Option{ipc.WithDictionaryDeltas(true)}}.save(t,
		batch([]float64{1, 0}, 10, 20),
		batch([]float64{2, 3, 0}, 10, 20, 30, nan),
		batch([]float64{0, nan}, 40))
	if h := mustOpen(t, f, matio.Selection{}).Header(); !h.Nullable || h.DType != matrix.Int64 {
		t.Errorf("got %v, nullable %v; want nullable int64", h.DType, h.Nullable)
	}
	got, err := readAll(f, matio.Selection{})
	expect.NoError(t, err)
	expect.NoError(t, differ(got, viewOf(7, 1, []float64{20, 10, 30, nan, 10, 40, nan})))

	_, err = readAll(format{}.save(t, batch([]float64{2}, 10, 20)), matio.Selection{})
	expect.Error(t, err, "index 2", "2 entries")
}

func TestRaggedListsAreRefused(t *testing.T) {
	const rows = 2 * checkedRows
	for _, c := range []struct {
		name        string
		row, grow   int
		compensated bool // by the next row, so that the batch has the right number of items
		onOpening   bool
	}{
		{"early", 3, 1, true, true},
		{"late", rows - 5, 1, false, true},
		{"short", rows - 5, -1, false, true},
		{"late and compensated", rows - 5, 1, true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			offsets := make([]int32, rows+1)
			for i := range offsets {
				if offsets[i] = int32(2 * i); i == c.row+1 || i > c.row && !c.compensated {
					offsets[i] += int32(c.grow)
				}
			}
			items := numbers(matrix.Float32, make([]float64, offsets[rows]))
			f := format{codec: body.LZ4}.save(t, []named{{"vec", variableLists(items, offsets...)}})
			if _, err := (IPC{}).Open(f, matio.Selection{}); (err != nil) != c.onOpening {
				t.Errorf("opening gave %v", err)
			}
			_, err := readAll(f, matio.Selection{})
			expect.Error(t, err, "test.arrow", `"vec"`, fmt.Sprintf("row %d has length %d", c.row, 2+c.grow))
		})
	}
	items := numbers(matrix.Float32, make([]float64, 6))
	_, err := IPC{}.Open(format{}.save(t, []named{{"vec", variableLists(items, 0, 3, 6)}}, []named{{"vec", variableLists(items, 0, 2, 4, 6)}}), matio.Selection{})
	expect.Error(t, err, "row 2 has length 2")
}

func TestALateEmptyListMakesIntegersNullable(t *testing.T) {
	const rows = 2 * checkedRows
	offsets := make([]int32, rows+1)
	for i := range offsets {
		offsets[i] = int32(2 * min(i, rows-1))
	}
	f := format{}.save(t, []named{{"v", variableLists(numbers(matrix.Int8, make([]float64, offsets[rows])), offsets...)}})
	got, err := readAll(f, matio.Selection{})
	expect.NoError(t, err)
	if !mustOpen(t, f, matio.Selection{}).Header().Nullable || got.At(rows-2, 1) != 0 || !math.IsNaN(got.At(rows-1, 0)) {
		t.Errorf("the last rows are %v, or the header does not allow for NaN", values(rowsOf(got, rows-2, 2)))
	}
}

func TestCommonType(t *testing.T) {
	for _, c := range [][3]matrix.DType{
		{matrix.Bool, matrix.Uint8, matrix.Uint8}, {matrix.Int8, matrix.Uint8, matrix.Int16},
		{matrix.Int64, matrix.Uint32, matrix.Int64}, {matrix.Int8, matrix.Uint32, matrix.Int64},
		{matrix.Uint8, matrix.Uint64, matrix.Uint64}, {matrix.Int8, matrix.Uint64, matrix.Float64},
		{matrix.Float16, matrix.Float32, matrix.Float32}, {matrix.Float32, matrix.Int16, matrix.Float32},
		{matrix.Float32, matrix.Int32, matrix.Float64},
	} {
		one := []float64{1}
		f := format{}.save(t, []named{{"a", numbers(c[0], one)}, {"b", numbers(c[1], one)}})
		for _, columns := range [][]string{{"a", "b"}, {"b", "a"}} {
			if got := mustOpen(t, f, matio.Selection{Columns: columns}).Header().DType; got != c[2] {
				t.Errorf("%v with %v is %v, want %v", c[0], c[1], got, c[2])
			}
		}
	}
}
