package arrow

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// encodeTable writes chunks of those lengths. Each has a writer of its own, as if another process went on.
func encodeTable(t *testing.T, s table.Schema, all []*table.Cells, lengths ...int) []byte {
	t.Helper()
	writer := func() table.Writer {
		w, err := IPC{}.Table(".arrow", s)
		expect.NoError(t, err)
		return w
	}
	file, row, used := slices.Clone(writer().Head()), 0, writer().NewChunker()
	for _, rows := range lengths {
		cells := make([]table.Cells, len(all))
		for i, f := range s.Fields {
			take(&cells[i], all[i], table.Size(f.Type), valuesIn(f, row), valuesIn(f, rows))
		}
		parts, err := writer().NewChunker().Chunk(rows, cells)
		again, errAgain := used.Chunk(rows, cells)
		if expect.NoError(t, err, errAgain); !bytes.Equal(slices.Concat(parts...), slices.Concat(again...)) {
			t.Error("a chunk's bytes depend on those before it")
		}
		file, row = append(file, slices.Concat(parts...)...), row+rows
	}
	var tail bytes.Buffer
	expect.NoError(t, writer().Tail(&tail, bytes.NewReader(file), int64(len(file))))
	return append(file, tail.Bytes()...)
}

// copyTable carries each column, and a list of its first value twice in each row, to a new file.
func copyTable(t *testing.T, f *formattest.File) []byte {
	var s table.Schema
	var all []*table.Cells
	var rows int
	expect.NoError(t, IPC{}.Columns(f, matio.Selection{}, func(c matio.Column) {
		stored, cells, err := carry(f, c.Name)
		expect.NoError(t, err)
		size, pairs := table.Size(stored), new(table.Cells)
		rows = cells.Len(size)
		for i := range 2 * rows {
			take(pairs, cells, size, i/2, 1)
		}
		s.Fields = append(s.Fields, table.Field{Name: c.Name, Type: stored}, table.Field{Name: c.Name + " twice", Type: stored, List: true, Width: 2})
		all = append(all, cells, pairs)
	}))
	return encodeTable(t, s, all, 1, rows/2, rows-1-rows/2)
}

func TestChunksAreBatchesThatArrowReads(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 3))
	for _, lengths := range [][]int{{}, {1}, {9, 1, 64, 1000}} {
		var s table.Schema
		var all []*table.Cells
		for _, stored := range cellTypes {
			for _, width := range []int{-1, 0, 3} {
				f := table.Field{Name: stored.Name(), Type: stored, List: width >= 0, Width: max(width, 0)}
				s.Fields, all = append(s.Fields, f), append(all, randomCells(rng, stored, valuesIn(f, 1074), pick(rng, 0, 0.01, 0.5)))
			}
		}
		r, err := ipc.NewFileReader(bytes.NewReader(encodeTable(t, s, all, lengths...)))
		if expect.NoError(t, err); r.NumRecords() != len(lengths) || r.Schema().Field(1).Name != "utf8.1" {
			t.Fatalf("%d batches of %v", r.NumRecords(), r.Schema())
		}
		row := 0
		for batch, rows := range lengths {
			record, err := r.Record(batch)
			expect.NoError(t, err)
			for i, f := range s.Fields {
				got := record.Column(i)
				if f.List && got.Len() == rows {
					got = got.(array.ListLike).ListValues()
				}
				want := array.MakeFromData(arrayOf(f.Type, take(new(table.Cells), all[i], table.Size(f.Type), valuesIn(f, row), valuesIn(f, rows))))
				if !array.ApproxEqual(got, want, array.WithAbsTolerance(0), array.WithNaNsEqual(true)) {
					t.Errorf("batch %d of %+v differs", batch, f)
				}
			}
			row += rows
		}
	}
}

func TestAChunkRefersToItsCells(t *testing.T) {
	const rows = 100_000
	rng := rand.New(rand.NewPCG(4, 5))
	var s table.Schema
	var cells []table.Cells
	data := 0
	for _, stored := range cellTypes {
		s.Fields, cells = append(s.Fields, table.Field{Type: stored, Nullable: true}), append(cells, *randomCells(rng, stored, rows, 0.1))
		data += len(cells[len(cells)-1].Data)
	}
	w, err := IPC{}.Table(".arrow", s)
	expect.NoError(t, err)
	before := expect.LiveBytes()
	parts, err := w.NewChunker().Chunk(rows, cells)
	if held, declared := expect.LiveBytes()-before, w.ChunkBytes(rows, data); err != nil || held > int64(declared)+16<<10 || declared > data/5 {
		t.Errorf("%d bytes are held and %d declared for %d of data: %v", held, declared, data, err)
	}
	if size, estimate := int64(len(slices.Concat(parts...))), w.FileBytes(rows, int64(data)); estimate < size || estimate > size*21/20 {
		t.Errorf("%d bytes were estimated as %d", size, estimate)
	}
}

func TestAnAppendedMatrixReadsBackWithItsDimensions(t *testing.T) {
	for rank, shape := range [][2]int{{1, 1}, {1, 12}, {4, 3}} {
		f, rows := table.Field{Name: valuesName, Type: table.TypeOf(matrix.Bool)}, shape[1]
		if rank == 2 {
			f.List, f.Width, rows = true, shape[1], shape[0]
		}
		cells := randomCells(rand.New(rand.NewPCG(1, 1)), f.Type, shape[0]*shape[1], 0)
		file := inputOf(encodeTable(t, table.Schema{Fields: []table.Field{f}, Matrix: true, Rank: rank}, []*table.Cells{cells}, rows))
		got, err := readAll(file, matio.Selection{})
		expect.NoError(t, err, differ(got, matrix.View{Layout: matrix.Dense(matrix.Bool, shape[0], shape[1], matrix.RowMajor), Data: cells.Data}))
		if h := mustOpen(t, file, matio.Selection{}).Header(); h.Rank != rank || h.DType != matrix.Bool {
			t.Errorf("it reads back as %+v", h.Shape)
		}
	}
}

func TestTablesThatArrowCannotHold(t *testing.T) {
	_, err := IPC{}.Table(".arrow", table.Schema{Fields: []table.Field{{Name: "a", Type: arrow.StructOf()}}})
	expect.Error(t, err, `"a"`, "struct")
	w, err := IPC{}.Table(".arrow", table.Schema{Fields: []table.Field{{Name: "a", Type: arrow.Null}}})
	expect.NoError(t, err)
	file := append(slices.Clone(w.Head()), make([]byte, 200)...)
	expect.Error(t, w.Tail(new(bytes.Buffer), bytes.NewReader(file), int64(len(file))), "damaged")
}
