package shards_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/io/table"
)

var sideBySide = matio.Selection{SideBySide: true}

func mustOpen(t *testing.T, sel matio.Selection, paths ...string) matio.Source {
	t.Helper()
	source, err := shards.Open(paths, sel, formats)
	expect.NoError(t, err)
	return source
}

func stored(v matrix.View, t matrix.DType, order matrix.Order) matrix.View {
	copied := matrix.New(t, v.Rows, v.Cols, order)
	matrix.Copy(copied, v)
	return copied
}

func TestShapeTakesAnyFilesElementsInCOrder(t *testing.T) {
	dir, whole := t.TempDir(), formattest.Random(rand.New(rand.NewPCG(1, 2)), matrix.Int16, 3000, 24)
	for _, path := range []string{
		save(t, dir+"/c", whole, 2), save(t, dir+"/vector", whole.Flat(), 1), saveTable(t, dir+"/table", whole),
		save(t, dir+"/f", stored(whole, matrix.Int16, matrix.ColMajor), 2),
	} {
		for _, shape := range [][4]int{{-1, 5, 14400, 5}, {1, -1, 1, 72000}, {24, 3000, 24, 3000}, {3000, 24, 3000, 24}} {
			want := matrix.View{Layout: matrix.Dense(matrix.Int16, shape[2], shape[3], matrix.RowMajor), Data: whole.Data}
			formattest.Agrees(t, mustOpen(t, matio.Selection{Shape: shape[:2]}, path), want)
		}
		if h, _, err := load(matio.Selection{Shape: matio.Dimensions{-1}}, path); err != nil || h.Rank != 1 || h.Cols != 72000 || h.ColumnNames != nil {
			t.Errorf("%s as a vector is %+v: %v", path, h.Shape, err)
		}
		_, _, err := load(matio.Selection{Shape: matio.Dimensions{-1, 7}}, path)
		expect.Error(t, err, path, "72000 elements", "multiple of 7")
	}
}

func TestShapeAppliesToEachShard(t *testing.T) {
	_, one, _ := load(matio.Selection{}, samples+"fortran.npy")
	paths := []string{samples + "fortran.npy", samples + "deflated.npz", samples + "zstd.arrow"}
	h, got, err := load(matio.Selection{Shape: matio.Dimensions{1, -1}}, paths...)
	if err != nil || h.Rows != 3 || !slices.Equal(got, slices.Repeat(one, 3)) || !slices.Equal(h.ChunkStarts, []int{0, 1, 2}) {
		t.Errorf("%+v: %v, %v", h, got, err)
	}
}

func TestShardsOfMixedTypesJoinSideBySide(t *testing.T) {
	limitDescriptors(t, 64)
	rng := rand.New(rand.NewPCG(1, 2))
	dir, whole := t.TempDir(), formattest.Random(rng, matrix.Float64, 30, 400)
	var paths []string
	for col := 0; col < whole.Cols; {
		part := whole.Sub(matrix.Rect{Col: col, Rows: whole.Rows, Cols: min(rng.IntN(9), whole.Cols-col)})
		part = stored(part, []matrix.DType{matrix.Int8, matrix.Uint8, matrix.Int16}[rng.IntN(3)], matrix.Order(rng.IntN(2)))
		paths, col = append(paths, save(t, fmt.Sprint(dir, "/", len(paths)), part, 2)), col+part.Cols
	}
	source := mustOpen(t, sideBySide, paths...)
	if h := source.Header(); h.DType != matrix.Int16 || h.ReaderBytes > 5<<20 {
		t.Errorf("the header is %+v", h)
	}
	formattest.Agrees(t, source, whole)

	sel := sideBySide
	sel.Rules.Missing, _ = number.ParseMarker("7")
	paths = append(paths, save(t, dir+"/long", counting(matrix.Int64, 30, 1, 0), 2))
	formattest.Agrees(t, mustOpen(t, sel, paths...), simdtest.Set(matrix.New(matrix.Float64, 30, 401, matrix.RowMajor), func(row, col int) float64 {
		x := float64(row)
		if col < 400 {
			x = whole.At(row, col)
		}
		return map[bool]float64{false: x, true: math.NaN()}[x == 7]
	}))

	sel.Memory = 1000
	if _, _, err := load(sel, paths...); !errors.As(err, new(*matio.MemoryError)) {
		t.Errorf("too little memory gave %v", err)
	}
}

func TestTablesSideBySideKeepTheirColumns(t *testing.T) {
	dir, numbers := t.TempDir(), table.TypeOf(matrix.Int32)
	paths := []string{saveTable(t, dir+"/ab", counting(matrix.Int32, 2, 2, 0), "a", "b"), saveColumn(t, dir+"/1", id(numbers), 5, 6), saveColumn(t, dir+"/2", id(numbers), 7, 8)}
	wantColumn(t, paths, sideBySide, numbers, 5, 6)
	h, got, err := load(matio.Selection{SideBySide: true, Columns: []string{"*"}}, paths...)
	if err != nil || !slices.Equal(got, []float64{0, 1, 5, 7, 2, 3, 6, 8}) || !slices.Equal(h.ColumnNames, []string{"a", "b", "id", "id"}) {
		t.Errorf("%v %v: %v", h.ColumnNames, got, err)
	}
	h, _, err = load(sideBySide, samples+"zstd.arrow", samples+"deflated.npz")
	if err != nil || h.Cols != 10 || !h.Compressed || !slices.Equal(h.ChunkStarts, []int{0}) {
		t.Errorf("%+v: %v", h, err)
	}
}

func TestShardsThatDoNotFitSideBySide(t *testing.T) {
	dir := t.TempDir()
	first := save(t, dir+"/first", counting(matrix.Int8, 2, 3, 0), 2)
	for odd, cause := range map[string]string{
		save(t, dir+"/tall", counting(matrix.Int8, 3, 3, 0), 2):   "3 rows and " + first,
		save(t, dir+"/none", counting(matrix.Int8, 0, 3, 0), 2):   "0 rows",
		save(t, dir+"/vector", counting(matrix.Int8, 1, 2, 0), 1): "shape: [-1, 1]",
	} {
		_, _, err := load(sideBySide, first, odd)
		expect.Error(t, err, odd, cause)
	}
	_, _, err := load(matio.Selection{}, first, save(t, dir+"/narrow", counting(matrix.Int8, 2, 2, 0), 2))
	expect.Error(t, err, "2 columns", "axis: 1")
}
