package shards_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"testing"

	types "github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// null stands for a null among the values of cellsOf.
const null = -99

var text, largeText = types.BinaryTypes.String, types.BinaryTypes.LargeString

// cellsOf has the values as numbers, or else as their digits.
func cellsOf(t table.Type, values ...int) (cells table.Cells) {
	for _, x := range values {
		switch element, size := table.ElementType(t), table.Size(t); {
		case x == null:
			cells.AppendNull(size)
		case element != 0:
			cells.Append(counting(element, 1, 1, x).Data, size)
		default:
			cells.Append(fmt.Appendf(nil, "%*d", size, x), size)
		}
	}
	return cells
}

func saveColumn(t *testing.T, path string, f table.Field, values ...int) string {
	t.Helper()
	w, err := arrow.IPC{}.Table(".arrow", table.Schema{Fields: []table.Field{f}})
	expect.NoError(t, err)
	file := bytes.NewBuffer(slices.Clone(w.Head()))
	if len(values) > 0 {
		parts, err := w.NewChunker().Chunk(len(values), []table.Cells{cellsOf(f.Type, values...)})
		expect.NoError(t, err)
		file.Write(slices.Concat(parts...))
	}
	expect.NoError(t, w.Tail(file, bytes.NewReader(file.Bytes()), int64(file.Len())))
	expect.NoError(t, os.WriteFile(path, file.Bytes(), 0o644))
	return path
}

func id(t table.Type) table.Field { return table.Field{Name: "id", Type: t} }

// wantColumn reads the column "id" from each row on, in pieces of several sizes.
func wantColumn(t *testing.T, paths []string, sel matio.Selection, stored table.Type, values ...int) {
	t.Helper()
	column, err := shards.OpenColumn(paths, "id", sel, formats)
	expect.NoError(t, err)
	h, r := column.Header(), column.NewReader()
	if !types.TypeEqual(h.Type, stored) || h.Rows != len(values) {
		t.Fatalf("%d rows of %s, want %d of %s", h.Rows, h.Type, len(values), stored)
	}
	for first := range values {
		var got table.Cells
		for row := first; row < len(values); {
			n, err := r.Read(&got, row, len(values)-row, []int{math.MaxInt, 0, 20}[first%3])
			expect.NoError(t, err)
			row += n
		}
		if want := cellsOf(stored, values[first:]...); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s from row %d: got %v, want %v", stored, first, got, want)
		}
	}
	expect.NoError(t, r.Close(), column.Close())
}

func TestColumnsJoinInTheTypeThatHoldsThemAll(t *testing.T) {
	of, digits := table.TypeOf, func(n int32) table.Type { return &types.Decimal128Type{Precision: n, Scale: 2} }
	for _, c := range [][3]table.Type{ // the last is the answer
		{text, text, text}, {text, largeText, largeText}, {largeText, text, largeText}, {digits(3), digits(5), digits(5)},
		{of(matrix.Int32), of(matrix.Int64), of(matrix.Int64)}, {of(matrix.Int8), of(matrix.Uint32), of(matrix.Int64)},
		{of(matrix.Float32), of(matrix.Int32), of(matrix.Float64)}, {of(matrix.Uint64), of(matrix.Uint8), of(matrix.Uint64)},
	} {
		dir, sign := t.TempDir(), -1
		if types.IsUnsignedInteger(c[0].ID()) {
			sign = 1
		}
		wantColumn(t, []string{
			saveColumn(t, dir+"/other", table.Field{Name: "other", Type: text}),
			saveColumn(t, dir+"/first", id(c[0]), sign, 2, 3),
			saveColumn(t, dir+"/untyped", id(types.Null), null, null),
			saveColumn(t, dir+"/empty", id(types.FixedWidthTypes.Date32)),
			save(t, dir+"/npy", counting(matrix.Float32, 0, 3, 0), 2),
			saveColumn(t, dir+"/second", id(c[1]), 4, null, 6), dir + "/first",
		}, matio.Selection{}, c[2], sign, 2, 3, null, null, 4, null, 6, sign, 2, 3)
	}
}

func TestAColumnWithNoValuesHasWhatTypeIsKnown(t *testing.T) {
	dir := t.TempDir()
	untyped, empty := saveColumn(t, dir+"/untyped", id(types.Null), null), saveColumn(t, dir+"/empty", id(text))
	wantColumn(t, []string{untyped}, matio.Selection{}, types.Null, null)
	wantColumn(t, []string{untyped, empty}, matio.Selection{}, text, null)
	wantColumn(t, []string{saveColumn(t, dir+"/other", table.Field{Name: "other", Type: text})}, matio.Selection{}, types.Null)
}

func TestColumnsThatDoNotJoin(t *testing.T) {
	dir, long := t.TempDir(), id(table.TypeOf(matrix.Int64))
	first, lists := saveColumn(t, dir+"/first", long, 1), table.Field{Name: "id", Type: text, List: true, Width: 1}
	for odd, cause := range map[string]string{
		saveColumn(t, dir+"/text", id(text), 1):                               "int64 in " + first,
		saveColumn(t, dir+"/unsigned", id(table.TypeOf(matrix.Uint64)), 1):    "no type holds both",
		saveColumn(t, dir+"/float", id(table.TypeOf(matrix.Float64)), 1):      "no type holds both",
		saveColumn(t, dir+"/capital", table.Field{Name: "ID", Type: text}, 1): `did you mean "ID"?`,
		saveColumn(t, dir+"/list", lists, 1):                                  "one plain value",
		save(t, dir+"/npy", counting(matrix.Int8, 1, 1, 0), 2):                "not a table",
		dir + "/absent": "no such file",
	} {
		_, err := shards.OpenColumn([]string{first, odd}, "id", matio.Selection{}, formats)
		if expect.Error(t, err, odd, cause); errors.Is(err, matio.ErrNotCarried) != (odd == dir+"/list") {
			t.Errorf("%s gave %v", odd, err)
		}
	}
	if _, err := shards.OpenColumn([]string{saveColumn(t, dir+"/no lists", lists)}, "id", matio.Selection{}, formats); !errors.Is(err, matio.ErrNotCarried) {
		t.Errorf("a list column with no rows gave %v", err)
	}
	_, err := shards.OpenColumn([]string{first}, "id", matio.Selection{Memory: 1000}, formats)
	tooLarge, ok := errors.AsType[*matio.MemoryError](err)
	if !ok {
		t.Fatalf("too little memory gave %v", err)
	}
	wantColumn(t, []string{first}, matio.Selection{Memory: tooLarge.Allowance}, long.Type, 1)
}

func TestAColumnThatChangesIsAnError(t *testing.T) {
	path := saveColumn(t, t.TempDir()+"/a", id(text), 1)
	column, err := shards.OpenColumn([]string{path}, "id", matio.Selection{}, formats)
	expect.NoError(t, err, os.Rename(saveColumn(t, path+".new", id(text), 2), path))
	_, err = column.NewReader().Read(new(table.Cells), 0, 1, 1)
	expect.Error(t, err, path, "changed")
}

func TestAThousandInputsShareFewDescriptors(t *testing.T) {
	const count = 1000
	dir := t.TempDir()
	limitDescriptors(t, 64)
	var paths []string
	var sources []matio.Source
	for i := range count {
		paths = append(paths, saveColumn(t, fmt.Sprintf("%s/%d", dir, i), table.Field{Name: "x", Type: table.TypeOf(matrix.Int32)}, i))
		source, err := shards.Open(paths[i:], matio.Selection{}, formats)
		expect.NoError(t, err)
		defer source.Close()
		sources = append(sources, source)
	}
	column, err := shards.OpenColumn(paths, "x", matio.Selection{}, formats)
	expect.NoError(t, err)
	defer column.Close()
	var group sync.WaitGroup
	for lane := range 100 {
		group.Go(func() {
			cells, got := column.NewReader(), matrix.New(matrix.Int32, 1, 1, matrix.RowMajor)
			for i := lane % 50; i < count; i += 50 {
				var carried table.Cells
				_, err := cells.Read(&carried, i, 1, 1)
				if err = errors.Join(err, sources[i].NewReader().Read(got, 0, 0)); err != nil || got.At(0, 0) != float64(i) || !bytes.Equal(carried.Data, got.Data) {
					t.Errorf("file %d gave %v and %v: %v", i, got.Data, carried.Data, err)
				}
			}
		})
	}
	group.Wait()

	// A file that has lost its descriptor must be the same when it is opened again.
	for _, source := range sources[count-100:] {
		expect.NoError(t, source.NewReader().Read(matrix.New(matrix.Int32, 1, 1, matrix.RowMajor), 0, 0))
	}
	expect.NoError(t, os.Rename(paths[1], paths[0]))
	expect.Error(t, sources[0].NewReader().Read(matrix.New(matrix.Int32, 1, 1, matrix.RowMajor), 0, 0), paths[0], "changed")
}
