package arrow

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/table"
)

var cellTypes = []table.Type{
	arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.Binary, arrow.FixedWidthTypes.Boolean, arrow.Null,
	arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Float32, arrow.FixedWidthTypes.Date32,
	&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}, &arrow.Decimal128Type{Precision: 38, Scale: 2},
	&arrow.FixedSizeBinaryType{ByteWidth: 5},
}

// carry reads a whole column.
func carry(f matio.Input, name string) (table.Type, *table.Cells, error) {
	column, err := IPC{}.OpenColumn(f, name, matio.Selection{})
	if err != nil {
		return nil, nil, err
	}
	h, r, cells := column.Header(), column.NewReader(), new(table.Cells)
	_, err = r.Read(cells, 0, h.Rows, math.MaxInt)
	return h.Type, cells, errors.Join(err, r.Close(), column.Close())
}

// randomCells makes values with any bits, of which about that share are null.
func randomCells(rng *rand.Rand, t table.Type, count int, nulls float64) *table.Cells {
	cells, size := new(table.Cells), table.Size(t)
	for range count {
		if t.ID() == arrow.NULL || rng.Float64() < nulls {
			cells.AppendNull(size)
			continue
		}
		value := make([]byte, size)
		if size == 0 {
			value = make([]byte, pick(rng, 0, 3, 12, 13, 36, rng.IntN(100)))
		}
		for i := range value {
			value[i] = byte(rng.Uint32())
		}
		if t.ID() == arrow.BOOL {
			value[0] &= 1
		}
		cells.Append(value, size)
	}
	return cells
}

// take copies some values.
func take(dst, from *table.Cells, size, first, count int) *table.Cells {
	for i := first; i < first+count; i++ {
		if from.IsNull(i) {
			dst.AppendNull(size)
		} else {
			dst.Append(from.Value(i, size), size)
		}
	}
	return dst
}

func sameCells(a, b *table.Cells) bool { return fmt.Sprint(*a) == fmt.Sprint(*b) }

// arrayOf has the cells' values, with rubbish under the nulls.
func arrayOf(t table.Type, cells *table.Cells) arrow.ArrayData {
	size := table.Size(t)
	n := cells.Len(size)
	validity, nulls := bitmap(n, func(i int) bool { return !cells.IsNull(i) })
	buffers := []*memory.Buffer{validity}
	var data []byte
	offsets, narrow := []int64{0}, []int32{0}
	for i := range n {
		value := cells.Value(i, size)
		if cells.IsNull(i) {
			value = bytes.Repeat([]byte{1}, max(size, 1))
		}
		data = append(data, value...)
		offsets, narrow = append(offsets, int64(len(data))), append(narrow, int32(len(data)))
	}
	switch {
	case t.ID() == arrow.NULL:
		return array.NewNull(n).Data()
	case t.ID() == arrow.BOOL:
		bits, _ := bitmap(n, func(i int) bool { return data[i] == 1 })
		data = bits.Bytes()
	case offsetBytes(t) == 4:
		buffers = append(buffers, memory.NewBufferBytes(matrix.Bytes(narrow)))
	case offsetBytes(t) == 8:
		buffers = append(buffers, memory.NewBufferBytes(matrix.Bytes(offsets)))
	}
	return array.NewData(t, n, append(buffers, memory.NewBufferBytes(data)), nil, nulls, 0)
}

// viewsOf has the cells' values in views, which point into two heaps in any order.
func viewsOf(rng *rand.Rand, cells *table.Cells) arrow.ArrayData {
	n := len(cells.Ends)
	validity, nulls := bitmap(n, func(i int) bool { return !cells.IsNull(i) })
	views, heaps := make([]int32, 4*n), [2][]byte{{0}, {0}}
	for _, i := range rng.Perm(n) {
		value, heap := cells.Value(i, 0), rng.IntN(2)
		views[4*i] = int32(len(value))
		if copy(matrix.Bytes(views[4*i+1:][:3]), value); len(value) > inlineBytes {
			views[4*i+2], views[4*i+3], heaps[heap] = int32(heap), int32(len(heaps[heap])), append(heaps[heap], value...)
		}
	}
	buffers := []*memory.Buffer{validity, memory.NewBufferBytes(matrix.Bytes(views)), memory.NewBufferBytes(heaps[0]), memory.NewBufferBytes(heaps[1])}
	return array.NewData(arrow.BinaryTypes.BinaryView, n, buffers, nil, nulls, 0)
}

// encodedAs has the entries at those indices, of which a negative one is null, and adds them to want.
func encodedAs(t table.Type, entries *table.Cells, indices []float64, want *table.Cells) arrow.ArrayData {
	for i, index := range indices {
		if index < 0 {
			indices[i] = math.NaN()
			want.AppendNull(table.Size(t))
		} else {
			take(want, entries, table.Size(t), int(index), 1)
		}
	}
	stored := numbers(matrix.Int32, indices)
	encoded := &arrow.DictionaryType{IndexType: stored.DataType(), ValueType: t}
	return array.NewDataWithDictionary(encoded, len(indices), stored.Buffers(), stored.NullN(), 0, arrayOf(t, entries).(*array.Data))
}

// randomCarried saves the column "c", between two others, in batches of up to that many rows.
func randomCarried(t testing.TB, rng *rand.Rand, longest int) (*formattest.File, *table.Cells) {
	f := format{stream: rng.IntN(2) == 0, codec: pick(rng, codecs...)}
	stored, how, nulls := pick(rng, cellTypes...), pick(rng, "plain", "plain", "views", "dictionary"), pick(rng, 0, 0.01, 0.5)
	if how == "dictionary" && stored.ID() == arrow.NULL {
		stored = arrow.BinaryTypes.String
	}
	var batches [][]named
	want, entries := new(table.Cells), randomCells(rng, stored, 20, nulls)
	for range 1 + rng.IntN(5) {
		var data arrow.ArrayData
		rows := pick(rng, 0, 1, longest, rng.IntN(longest))
		switch how {
		case "plain":
			cells := randomCells(rng, stored, rows, nulls)
			data, _ = arrayOf(stored, cells), take(want, cells, table.Size(stored), 0, rows)
		case "views":
			cells := randomCells(rng, arrow.BinaryTypes.Binary, rows, nulls)
			data, _ = viewsOf(rng, cells), take(want, cells, 0, 0, rows)
		default:
			if size := table.Size(stored); f.stream { // the dictionary grows, or is replaced
				entries = take(pick(rng, take(new(table.Cells), entries, size, 0, entries.Len(size)), new(table.Cells)), randomCells(rng, stored, 20, 0), size, 0, 20)
				f.options = []ipc.Option{ipc.WithDictionaryDeltas(true)}
			}
			indices := make([]float64, rows)
			for i := range indices {
				indices[i] = float64(rng.IntN(entries.Len(table.Size(stored))+1) - 1)
			}
			data = encodedAs(stored, entries, indices, want)
		}
		other := viewsOf(rng, randomCells(rng, arrow.BinaryTypes.Binary, rows, 0))
		batches = append(batches, []named{{"before", other}, {"c", data}, {"after", other}})
	}
	return f.save(t, batches...), want
}

func TestColumnsAreCarriedFromAnyRow(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 9))
		f, want := randomCarried(t, rng, pick(rng, 10, 10, 3000))
		column, err := IPC{}.OpenColumn(f, "c", matio.Selection{})
		expect.NoError(t, err)
		h, r := column.Header(), column.NewReader()
		size := table.Size(h.Type)
		if h.Rows != want.Len(size) {
			t.Fatalf("seed %d: %d rows, want %d", seed, h.Rows, want.Len(size))
		}
		for i, row := 0, 0; i < 20 && h.Rows > 0; i++ {
			row = pick(rng, row%h.Rows, rng.IntN(h.Rows))
			count, most, before := 1+rng.IntN(h.Rows-row), pick(rng, 0, 100, 5000, math.MaxInt), rng.IntN(min(3, h.Rows))
			got := take(new(table.Cells), want, size, 0, before)
			n, err := r.Read(got, row, count, most)
			expect.NoError(t, err)
			if !sameCells(got, take(take(new(table.Cells), want, size, 0, before), want, size, row, n)) {
				t.Fatalf("seed %d: %d values of %s from row %d are wrong", seed, n, h.Type, row)
			}
			if last := len(got.Value(before+n-1, size)); n < count && len(got.Data) < most || n > 1 && last > 0 && len(got.Data)-last >= most {
				t.Fatalf("seed %d: %d of %d values take %d bytes, and the most is %d", seed, n, count, len(got.Data), most)
			}
			row += n
		}
	}
}

func TestALargeBatchIsCarriedInTheMemoryDeclared(t *testing.T) {
	const rows = 300_000
	rng, text := rand.New(rand.NewPCG(1, 2)), arrow.BinaryTypes.String
	ids, indices := new(table.Cells), make([]float64, rows)
	for i := range indices {
		ids.Append(fmt.Appendf(nil, "%036d", i), 0)
		indices[i] = float64(i)
	}
	for name, data := range map[string]arrow.ArrayData{"offsets": arrayOf(text, ids), "views": viewsOf(rng, ids), "dictionary": encodedAs(text, ids, indices, new(table.Cells))} {
		for _, codec := range codecs {
			f := format{codec: codec}.save(t, []named{{"id", data}})
			got := &table.Cells{Data: make([]byte, 0, 2<<20), Ends: make([]uint32, 0, rows)}
			before := expect.LiveBytes()
			column, err := IPC{}.OpenColumn(f, "id", matio.Selection{})
			expect.NoError(t, err)
			h, r := column.Header(), column.NewReader()
			for row, n := 0, 0; row < rows; row += n {
				got.Reset()
				n, err = r.Read(got, row, rows-row, 1<<20)
				if expect.NoError(t, err); !bytes.Equal(got.Data, ids.Data[36*row:][:36*n]) {
					t.Fatalf("%s, %v: the ids from row %d are wrong", name, codec, row)
				}
			}
			held, declared := expect.LiveBytes()-before, h.SourceBytes+h.ReaderBytes
			if runtime.KeepAlive(r); held > declared || codec == body.Plain && declared > int64(len(ids.Data)) {
				t.Errorf("%s, %v: %d bytes are held and %d declared", name, codec, held, declared)
			}
			if read := f.BytesRead.Load(); name != "views" && read > f.Size()*5/4+1<<20 {
				t.Errorf("%s, %v: %d bytes were read of %d", name, codec, read, f.Size())
			}
			if h.Bytes < 36*rows || h.Bytes > 50*rows {
				t.Errorf("%s, %v: the estimate is %d bytes", name, codec, h.Bytes)
			}
		}
	}
}

func TestLongEntriesOfALargeDictionaryAreFetchedAFewAtATime(t *testing.T) {
	entries, indices, want := new(table.Cells), make([]float64, 40), new(table.Cells)
	for i := range indices {
		entries.Append(bytes.Repeat([]byte{byte(i)}, heldBytes/8), 0)
		indices[i] = float64(i*7%41 - 1)
	}
	_, got, err := carry(format{}.save(t, []named{{"c", encodedAs(arrow.BinaryTypes.Binary, entries, indices, want)}}), "c")
	if expect.NoError(t, err); !bytes.Equal(got.Data, want.Data) || !got.IsNull(0) {
		t.Error("the values are wrong")
	}
}

func TestColumnsThatCannotBeCarried(t *testing.T) {
	one := numbers(matrix.Int32, []float64{1, 2})
	f := format{}.save(t, []named{{"name", one}, {"twice", one}, {"twice", one}, {"list", fixedLists(one, 1)}})
	for name, words := range map[string]string{"Name": `did you mean "name"?`, "twice": "2 columns", "list": "list of int32", "n*": `no column "n*"`} {
		_, _, err := carry(f, name)
		if expect.Error(t, err, f.Path, words); errors.Is(err, matio.ErrNotCarried) != (name == "list") {
			t.Errorf("%s gave %v", name, err)
		}
	}
	_, _, err := carry(formattest.Load(t, samples+"/tensor.arrow"), "a")
	expect.Error(t, err, "tensor.arrow", "no named columns")

	long := new(table.Cells)
	long.Append([]byte(strings.Repeat("x", maxValueBytes+1)), 0)
	_, _, err = carry(format{codec: body.LZ4}.save(t, []named{{"c", arrayOf(arrow.BinaryTypes.String, long)}}), "c")
	expect.Error(t, err, f.Path, `"c"`, "64 MiB")
}
