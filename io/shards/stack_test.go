package shards_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/npy"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/shards"
)

type output struct{ *os.File }

func (output) WriteBack(int64, int64) {}

func write(t testing.TB, path string, encoder matio.Encoder, target matio.Target, v matrix.View) string {
	t.Helper()
	f, err := os.Create(path)
	expect.NoError(t, err)
	sink, err := encoder.Create(output{f}, target)
	expect.NoError(t, err)
	expect.NoError(t, sink.Write(v, 0, 0), f.Close())
	return path
}

func shapeOf(v matrix.View, rank int) matio.Shape {
	return matio.Shape{Rows: v.Rows, Cols: v.Cols, Rank: rank, DType: v.DType, Order: v.Order}
}

func save(t testing.TB, path string, v matrix.View, rank int) string {
	t.Helper()
	return write(t, path, npy.NPY{}, matio.Target{Shape: shapeOf(v, rank)}, v)
}

func saveTable(t *testing.T, path string, v matrix.View, names ...string) string {
	t.Helper()
	return write(t, path, arrow.IPC{}, matio.Target{Shape: shapeOf(v, 2), Layout: matio.LayoutColumns, ColumnNames: names}, v)
}

// counting holds first, first+1 and so on, row by row.
func counting(t matrix.DType, rows, cols, first int) matrix.View {
	wide, v := matrix.New(matrix.Float64, rows, cols, matrix.RowMajor), matrix.New(t, rows, cols, matrix.RowMajor)
	for i := range rows * cols {
		matrix.Elements[float64](wide.Data)[i] = float64(first + i)
	}
	matrix.Copy(v, wide)
	return v
}

func TestRectanglesCrossShardsOfMixedTypesAndOrders(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		dir, cols := t.TempDir(), 1+r.IntN(9)
		if round < 4 {
			cols = 40000
		}
		whole := matrix.New(matrix.Uint8, 40, cols, matrix.RowMajor)
		for i := range whole.Data {
			whole.Data[i] = byte(r.IntN(100))
		}
		var paths []string
		types := []matrix.DType{matrix.Int8, matrix.Uint8, matrix.Int16, matrix.Uint32, matrix.Uint64, matrix.Float16, matrix.Float32}[:4+round%2*3]
		for row := 0; row < whole.Rows; {
			part := matrix.New(types[r.IntN(len(types))], min(r.IntN(20), whole.Rows-row), cols, matrix.Order(r.IntN(2)))
			matrix.Copy(part, whole.Sub(matrix.Rect{Row: row, Rows: part.Rows, Cols: cols}))
			paths = append(paths, save(t, fmt.Sprintf("%s/%d.npy", dir, len(paths)), part, 2))
			row += part.Rows
		}
		var sel matio.Selection
		if round%4 == 3 {
			sel.Rules.Missing, _ = number.ParseMarker("7")
		}
		source, err := shards.Open(paths, sel, formats)
		expect.NoError(t, err)
		h, reader := source.Header(), source.NewReader()
		if h.Nullable {
			h.DType = matrix.Float64
		}
		for i := range 6 {
			rect := matrix.Rect{Row: r.IntN(40), Col: r.IntN(cols)}
			rect.Rows, rect.Cols = r.IntN(41-rect.Row), r.IntN(cols+1-rect.Col)
			dtype := [...]matrix.DType{h.DType, matrix.Float32, matrix.Float64}[i%3]
			got, want := matrix.New(dtype, rect.Rows, rect.Cols, matrix.Order(i%2)), matrix.New(dtype, rect.Rows, rect.Cols, matrix.Order(i%2))
			matrix.Copy(want, whole.Sub(rect))
			expect.NoError(t, reader.Read(got, rect.Row, rect.Col))
			same := bytes.Equal(got.Data, want.Data)
			if sel.Rules.Missing != nil && len(h.Converted) > 0 {
				gotWide, wantWide := matrix.New(matrix.Float64, rect.Rows, rect.Cols, matrix.RowMajor), matrix.New(matrix.Float64, rect.Rows, rect.Cols, matrix.RowMajor)
				matrix.Copy(gotWide, got)
				matrix.Copy(wantWide, want)
				element.Apply(op.Missing, wantWide, wantWide, simdtest.Set(matrix.New(matrix.Float64, 1, 1, matrix.RowMajor), func(int, int) float64 { return 7 }))
				same = slices.Compare(matrix.Elements[float64](gotWide.Data), matrix.Elements[float64](wantWide.Data)) == 0
			}
			if !same {
				t.Fatalf("round %d: %+v as %+v has wrong elements", round, rect, got.Layout)
			}
		}
		expect.NoError(t, reader.Close(), source.Close())
	}
}

func TestTheCommonTypeLosesNothing(t *testing.T) {
	for _, c := range [][]matrix.DType{ // the last is the answer
		{matrix.Float16, matrix.Float16, matrix.Float16},
		{matrix.Bool, matrix.Int8, matrix.Int8},
		{matrix.Uint8, matrix.Bool, matrix.Uint8},
		{matrix.Int8, matrix.Uint8, matrix.Int16},
		{matrix.Uint32, matrix.Int16, matrix.Int64},
		{matrix.Uint64, matrix.Int8, matrix.Float64},
		{matrix.Float16, matrix.BFloat16, matrix.Float32},
		{matrix.Int8, matrix.Uint16, matrix.Float32, matrix.Float32},
		{matrix.Int32, matrix.Float32, matrix.Float64},
	} {
		dir, types, want := t.TempDir(), c[:len(c)-1], c[len(c)-1]
		var paths []string
		for i, dtype := range types {
			paths = append(paths, save(t, fmt.Sprintf("%s/%d", dir, i), counting(dtype, 1, 2, 0), 2))
		}
		if h, _, err := load(matio.Selection{BFloat16: slices.Contains(types, matrix.BFloat16)}, paths...); err != nil || h.DType != want {
			t.Errorf("%v give %v, want %v: %v", types, h.DType, want, err)
		}
	}
}

func TestShardsOfEveryFormatStack(t *testing.T) {
	paths := []string{samples + "fortran.npy", samples + "deflated.npz", samples + "pandas.feather", samples + "tensor.arrow", samples + "stream.arrow"}
	_, one, _ := load(matio.Selection{}, paths[0])
	h, got, err := load(matio.Selection{}, paths...)
	expect.NoError(t, err)
	if !slices.Equal(got, slices.Repeat(one, 5)) || !h.Compressed || !slices.Equal(h.ChunkStarts[:3], []int{0, 7, 14}) {
		t.Errorf("%+v: %v", h, got)
	}
}

func TestColumnsAreMatchedByName(t *testing.T) {
	dir := t.TempDir()
	ab := saveTable(t, dir+"/ab", counting(matrix.Float32, 1, 2, 1), "a", "b")
	ba := saveTable(t, dir+"/ba", counting(matrix.Float64, 1, 2, 3), "b", "a")
	cba := saveTable(t, dir+"/cba", counting(matrix.Float32, 1, 3, 5), "c", "b", "a")
	ac := saveTable(t, dir+"/ac", counting(matrix.Float32, 1, 2, 0), "a", "c")
	plain := save(t, dir+"/plain", counting(matrix.Float32, 1, 2, 8), 2)

	h, got, err := load(matio.Selection{}, plain, ab, ba)
	if err != nil || !slices.Equal(got, []float64{8, 9, 1, 2, 4, 3}) || !slices.Equal(h.ColumnNames, []string{"a", "b"}) {
		t.Errorf("%v %v: %v", h.ColumnNames, got, err)
	}
	if _, got, err = load(matio.Selection{Columns: []string{"b", "a"}}, ab, cba); err != nil || !slices.Equal(got, []float64{2, 1, 6, 7}) {
		t.Errorf("chosen columns: %v, %v", got, err)
	}
	_, _, err = load(matio.Selection{}, ab, ac)
	expect.Error(t, err, ac, ab, `lacks "b"`, `adds "c"`)
}

func TestVectorsJoinAndEmptyShardsCountForNothing(t *testing.T) {
	dir := t.TempDir()
	empty := save(t, dir+"/empty", counting(matrix.Float64, 1, 0, 0), 1)
	none := save(t, dir+"/none", counting(matrix.Float64, 0, 3, 0), 2)
	two, three := save(t, dir+"/two", counting(matrix.Int8, 1, 2, 0), 1), save(t, dir+"/three", counting(matrix.Int8, 1, 3, 2), 1)
	row, narrow := save(t, dir+"/row", counting(matrix.Int8, 1, 3, 0), 2), save(t, dir+"/narrow", counting(matrix.Int8, 1, 2, 0), 2)
	scalar := save(t, dir+"/scalar", counting(matrix.Int8, 1, 1, 0), 0)
	for _, c := range []struct {
		paths []string
		shape matio.Shape
		want  []float64
	}{
		{[]string{two, empty, three}, matio.Shape{Rows: 1, Cols: 5, Rank: 1, DType: matrix.Int8}, []float64{0, 1, 2, 3, 4}},
		{[]string{empty, none, row, empty, row, none}, matio.Shape{Rows: 2, Cols: 3, Rank: 2, DType: matrix.Int8}, []float64{0, 1, 2, 0, 1, 2}},
		{[]string{none, empty}, matio.Shape{Cols: 3, Rank: 2, DType: matrix.Float64}, nil},
		{[]string{empty, empty}, matio.Shape{Rows: 1, Rank: 1, DType: matrix.Float64}, nil},
	} {
		if h, got, err := load(matio.Selection{}, c.paths...); err != nil || h.Shape != c.shape || !slices.Equal(got, c.want) {
			t.Errorf("%v: %+v %v, %v", c.paths, h.Shape, got, err)
		}
	}
	for odd, cause := range map[string]string{narrow: "2 columns", three: "1-D", scalar: "single number"} {
		_, _, err := load(matio.Selection{}, row, row, odd, scalar)
		expect.Error(t, err, odd, cause)
	}
}

func TestAShardThatChangesIsAnError(t *testing.T) {
	for name, change := range map[string]func(path string){
		"replaced": func(path string) {
			expect.NoError(t, os.Rename(save(t, path+".new", counting(matrix.Int8, 1, 2, 5), 2), path))
		},
		"grown":   func(path string) { save(t, path, counting(matrix.Int8, 2, 2, 0), 2) },
		"removed": func(path string) { expect.NoError(t, os.Remove(path)) },
	} {
		dir := t.TempDir()
		paths := []string{save(t, dir+"/0", counting(matrix.Int8, 1, 2, 0), 2), save(t, dir+"/"+name, counting(matrix.Int8, 1, 2, 0), 2)}
		source, err := shards.Open(paths, matio.Selection{}, formats)
		expect.NoError(t, err)
		change(paths[1])
		reader := source.NewReader()
		expect.Error(t, reader.Read(matrix.New(matrix.Int8, 2, 2, matrix.RowMajor), 0, 0), paths[1])
		expect.NoError(t, source.Close(), reader.Close())
	}
}

func TestThousandsOfShardsAndHundredsOfReadersShareFewDescriptors(t *testing.T) {
	const count, readers = 3000, 200
	dir := t.TempDir()
	for i := range count {
		save(t, fmt.Sprintf("%s/%d.npy", dir, i), counting(matrix.Float32, 2, 3, 6*i), 2)
	}
	limitDescriptors(t, 128)

	before := expect.LiveBytes()
	paths, err := shards.Expand(filepath.Join(dir, "*.npy"))
	expect.NoError(t, err)
	source, err := shards.Open(paths, matio.Selection{}, formats)
	expect.NoError(t, err)
	if held := expect.LiveBytes() - before; held > source.Header().SourceBytes {
		t.Errorf("the source holds %d bytes and declares %d", held, source.Header().SourceBytes)
	}
	got := matrix.New(matrix.Float32, 2*count, 3, matrix.RowMajor)
	var group sync.WaitGroup
	lanes, errs := make([]matio.Reader, readers), make([]error, readers)
	for i := range lanes {
		lanes[i] = source.NewReader()
		group.Go(func() {
			for row := 3 * i; row < got.Rows && errs[i] == nil; row += 3 * readers {
				errs[i] = lanes[i].Read(got.Sub(matrix.Rect{Row: row, Rows: 3, Cols: 3}), row, 0)
			}
		})
	}
	group.Wait()
	for _, lane := range lanes {
		errs = append(errs, lane.Close())
	}
	expect.NoError(t, append(errs, source.Close())...)
	if !bytes.Equal(got.Data, counting(matrix.Float32, 2*count, 3, 0).Data) {
		t.Error("the rows are not those of the shards in numeric order")
	}
}

func limitDescriptors(t *testing.T, most uint64) {
	var limit syscall.Rlimit
	expect.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	expect.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: most, Max: limit.Max}))
	t.Cleanup(func() { expect.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) })
}

func TestTooManyShardsAreRefusedUnopened(t *testing.T) {
	_, _, err := load(matio.Selection{}, make([]string, shards.MaxShards+1)...)
	expect.Error(t, err, "1,000,000")
}
