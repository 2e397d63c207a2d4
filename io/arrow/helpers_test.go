package arrow

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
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

var codecs = []body.Codec{body.Plain, body.LZ4, body.ZSTD}

func inputOf(data []byte) *formattest.File { return formattest.Input("test.arrow", data) }

func mustOpen(t testing.TB, f matio.Input, sel matio.Selection) matio.Source {
	t.Helper()
	source, err := IPC{}.Open(f, sel)
	expect.NoError(t, err)
	return source
}

// readAll opens a file and reads all of it as float64.
func readAll(f matio.Input, sel matio.Selection) (matrix.View, error) {
	source, err := IPC{}.Open(f, sel)
	if err != nil {
		return matrix.View{}, err
	}
	h, r := source.Header(), source.NewReader()
	defer r.Close()
	all := matrix.New(matrix.Float64, h.Rows, h.Cols, h.Order)
	return all, r.Read(all, 0, 0)
}

// differ describes the first difference between two matrices, in which NaN equals NaN.
func differ(got, want matrix.View) error {
	if got.Rows != want.Rows || got.Cols != want.Cols {
		return fmt.Errorf("got %d×%d, want %d×%d", got.Rows, got.Cols, want.Rows, want.Cols)
	}
	g, w := values(got), values(want)
	for i := range w {
		if g[i] != w[i] && (!math.IsNaN(g[i]) || !math.IsNaN(w[i])) {
			return fmt.Errorf("element (%d, %d) is %v, want %v", i/want.Cols, i%want.Cols, g[i], w[i])
		}
	}
	return nil
}

// values is a copy of the elements, row by row.
func values(v matrix.View) []float64 {
	c := matrix.New(matrix.Float64, v.Rows, v.Cols, matrix.RowMajor)
	matrix.Copy(c, v)
	return matrix.Elements[float64](c.Data)
}

func viewOf(rows, cols int, elements []float64) matrix.View {
	return matrix.View{Layout: matrix.Dense(matrix.Float64, rows, cols, matrix.RowMajor), Data: matrix.Bytes(elements)}
}

// smallIntegers is a matrix whose values every number type holds.
func smallIntegers(rng *rand.Rand, rows, cols int) matrix.View {
	elements := make([]float64, rows*cols)
	for i := range elements {
		elements[i] = float64(rng.IntN(100))
	}
	return viewOf(rows, cols, elements)
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func bitmap(n int, set func(int) bool) (buffer *memory.Buffer, unset int) {
	b := make([]byte, (n+7)/8)
	for i := range n {
		if set(i) {
			b[i/8] |= 1 << (i % 8)
		} else {
			unset++
		}
	}
	return memory.NewBufferBytes(b), unset
}

// numbers is an Arrow array of a type, with a null for each NaN.
func numbers(t matrix.DType, elements []float64) arrow.ArrayData {
	n := len(elements)
	validity, nulls := bitmap(n, func(i int) bool { return !math.IsNaN(elements[i]) })
	if t == matrix.Bool {
		bits, _ := bitmap(n, func(i int) bool { return elements[i] == 1 })
		return array.NewData(arrow.FixedWidthTypes.Boolean, n, []*memory.Buffer{validity, bits}, nil, nulls, 0)
	}
	stored := matrix.New(t, 1, n, matrix.RowMajor)
	matrix.Copy(stored, viewOf(1, n, elements))
	for i, x := range elements {
		if math.IsNaN(x) {
			stored.Data[i*t.Size()] = 0x77 // what lies under a null means nothing
		}
	}
	return array.NewData(table.TypeOf(t), n, []*memory.Buffer{validity, memory.NewBufferBytes(stored.Data)}, nil, nulls, 0)
}

func fixedLists(items arrow.ArrayData, width int) arrow.ArrayData {
	return array.NewData(arrow.FixedSizeListOf(int32(width), items.DataType()), items.Len()/width, []*memory.Buffer{nil}, []arrow.ArrayData{items}, 0, 0)
}

func variableLists(items arrow.ArrayData, offsets ...int32) arrow.ArrayData {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(matrix.Bytes(offsets))}
	return array.NewData(arrow.ListOf(items.DataType()), len(offsets)-1, buffers, []arrow.ArrayData{items}, 0, 0)
}

// named is a column of a batch.
type named struct {
	name string
	data arrow.ArrayData
}

// format says how Arrow's own writer saves batches.
type format struct {
	stream   bool
	codec    body.Codec
	metadata arrow.Metadata
	options  []ipc.Option
}

// seekableBuffer tells its position, as Arrow's file writer asks.
type seekableBuffer struct{ bytes.Buffer }

func (b *seekableBuffer) Seek(int64, int) (int64, error) { return int64(b.Len()), nil }

func (f format) save(t testing.TB, batches ...[]named) *formattest.File {
	t.Helper()
	var fields []arrow.Field
	for _, c := range batches[0] {
		fields = append(fields, arrow.Field{Name: c.name, Type: c.data.DataType(), Nullable: true})
	}
	schema := arrow.NewSchema(fields, &f.metadata)
	options := append([]ipc.Option{ipc.WithSchema(schema)}, f.options...)
	switch f.codec {
	case body.Plain:
	case body.LZ4:
		options = append(options, ipc.WithLZ4())
	case body.ZSTD:
		options = append(options, ipc.WithZstd())
	}
	var out seekableBuffer
	var w interface {
		io.Closer
		Write(arrow.Record) error
	} = ipc.NewWriter(&out, options...)
	if !f.stream {
		var err error
		w, err = ipc.NewFileWriter(&out, options...)
		expect.NoError(t, err)
	}
	for _, batch := range batches {
		var columns []arrow.Array
		for _, c := range batch {
			columns = append(columns, array.MakeFromData(c.data))
		}
		expect.NoError(t, w.Write(array.NewRecord(schema, columns, int64(columns[0].Len()))))
	}
	expect.NoError(t, w.Close())
	return inputOf(out.Bytes())
}
