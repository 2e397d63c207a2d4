package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
)

var types = arrow.PrimitiveTypes

func numbers[T matrix.Number](values ...T) table.Cells {
	return table.Cells{Data: matrix.Bytes(values)}
}

// texts has a null for "∅".
func texts(values ...string) (cells table.Cells) {
	for _, value := range values {
		if value == "∅" {
			cells.AppendNull(0)
		} else {
			cells.Append([]byte(value), 0)
		}
	}
	return cells
}

// write makes a file of one chunk, and checks the memory that was declared for it.
func write(t testing.TB, extension string, s table.Schema, rows int, fields ...table.Cells) (string, error) {
	t.Helper()
	w, err := Format{}.Table(extension, s)
	if err != nil {
		return "", err
	}
	parts, err := w.NewChunker().Chunk(rows, fields)
	if err != nil {
		return "", err
	}
	data, file := 0, bytes.NewBuffer(slices.Concat(w.Head(), w.(table.Leader).Lead(parts[0]), slices.Concat(parts...)))
	for _, cells := range fields {
		data += len(cells.Data)
	}
	if cap(parts[0]) > w.ChunkBytes(rows, data) {
		t.Errorf("a chunk takes %d bytes, and %d were declared", cap(parts[0]), w.ChunkBytes(rows, data))
	}
	err = w.Tail(file, bytes.NewReader(file.Bytes()), int64(file.Len()))
	return file.String(), err
}

func bare(t table.Type, width int) table.Schema {
	return table.Schema{Matrix: true, Rank: 2, Fields: []table.Field{{Name: "values", Type: t, List: true, Width: width}}}
}

func TestEachTypeAsText(t *testing.T) {
	for _, c := range []struct {
		t     table.Type
		cells table.Cells
		want  string
	}{
		{types.Float64, numbers(1, math.Copysign(0, -1), 0.1, 1e15, 1e16, 1e-4, 1e-5, math.NaN(), math.Inf(1), math.Inf(-1), -2.2250738585072014e-308),
			`1.0|-0.0|0.1|1000000000000000.0|1e+16|0.0001|1e-05|NaN|inf|-inf|-2.2250738585072014e-308`},
		{types.Float32, numbers[float32](0.1, 16777216, -9.999999e15, math.Float32frombits(0x15ae43fd)), "0.1|16777216.0|-9999999000000000.0|7.0385307e-26"},
		{arrow.FixedWidthTypes.Float16, numbers[uint16](0x2e66, 0x7bff, 1, 0x8000, 0xfc00, 0xfe00), `0.1|65500.0|6e-08|-0.0|-inf|NaN`},
		{types.Int8, numbers[int8](-128), "-128"},
		{types.Int64, numbers[int64](math.MinInt64), "-9223372036854775808"},
		{types.Uint64, numbers[uint64](math.MaxUint64), "18446744073709551615"},
		{arrow.FixedWidthTypes.Boolean, numbers[uint8](0, 1), "False|True"},
		{arrow.Null, table.Cells{Data: []byte{0}, Null: []bool{true}}, `""`},
		{&arrow.Decimal128Type{Precision: 38, Scale: 3}, numbers[int64](-5, -1, 1500, 0, 0, 1, 0, -1), "-0.005|1.500|18446744073709551.616|-18446744073709551.616"},
		{&arrow.Decimal256Type{Precision: 9, Scale: -2}, numbers[int64](12, 0, 0, 0, 0, 0, 0, 0), "1200|0"},
		{types.Date32, numbers[int32](-1, 19724), "1969-12-31|2024-01-02"},
		{types.Date64, numbers[int64](86_400_000), "1970-01-02"},
		{arrow.FixedWidthTypes.Time32ms, numbers[int32](3_723_040), "01:02:03.040"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, numbers[int64](-1), "1969-12-31 23:59:59.999999999"},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "Europe/Paris"}, numbers[int64](1_704_164_645), "2024-01-02 03:04:05+00:00"},
		{arrow.FixedWidthTypes.Duration_s, numbers[int64](93_600, -3600), "1 days 02:00:00|-1 days +23:00:00"},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, numbers[uint8](0xab, 1), "ab01"},
		{table.UUID, numbers[uint64](0x0123, 0xef<<56), "23010000-0000-0000-0000-0000000000ef"},
		{arrow.BinaryTypes.LargeString, texts("é", "a,b", `""`, "x\ny", "a b", "# c", ""), "é|\"a,b\"|\"\"\"\"\"\"|\"x|y\"|\"a b\"|\"# c\"|\"\""},
	} {
		got, err := write(t, ".csv", bare(c.t, 1), c.cells.Len(table.Size(c.t)), c.cells)
		if want := strings.ReplaceAll(c.want, "|", "\n") + "\n"; err != nil || got != want {
			t.Errorf("%s is written as %q, want %q: %v", c.t, got, want, err)
		}
	}
}

func TestTableWithIdsAndLists(t *testing.T) {
	ids := []string{"007", "∅", "", " a\t\"b\"\n"}
	s := table.Schema{Fields: []table.Field{
		{Name: "id", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "near", Type: types.Int32, List: true, Width: 2, Nullable: true},
		{Name: "v", Type: types.Float64, List: true, Width: 1, Items: []string{"2020"}},
	}}
	near := numbers[int32](1, -2, 0, 0, 5, 0, 7, 8)
	near.Null = []bool{false, false, true, true, false, true, false, false}
	got, err := write(t, ".tsv", s, 4, texts(ids...), near, numbers(0.5, math.NaN(), 2, 3))
	if want := "id\tnear_0\tnear_1\t\"2020\"\n007\t1\t-2\t0.5\n\t\t\tNaN\n\"\"\t5\t\t2.0\n\" a\t\"\"b\"\"\n\"\t7\t8\t3.0\n"; err != nil || got != want {
		t.Fatalf("%q, want %q: %v", got, want, err)
	}
	if back, err := carry(inputOf(got), "id", matio.Selection{}); err != nil || !slices.Equal(back, ids) {
		t.Errorf("the ids are read back as %q: %v", back, err)
	}
}

func TestFileBytesIsNearTheSize(t *testing.T) {
	rng, values := rand.New(rand.NewPCG(1, 2)), make([]float32, 4000)
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	text, err := write(t, ".csv", bare(types.Float32, 4), 1000, numbers(values...))
	expect.NoError(t, err)
	w, _ := Format{}.Table(".csv", bare(types.Float32, 4))
	if ratio := float64(w.FileBytes(1000, 16000)) / float64(len(text)); ratio < 0.9 || ratio > 1.2 {
		t.Errorf("the estimate is %.2f of the size", ratio)
	}
}

func TestWhatCannotBeWritten(t *testing.T) {
	list := table.Field{Name: "a", Type: types.Int8, List: true, Width: 1}
	for word, fields := range map[string][]table.Field{
		"no columns": {{Name: "a", Type: types.Int8, List: true}},
		`"a_0"`:      {list, {Name: "a_0", Type: types.Int8}},
		"interval":   {{Name: "a", Type: arrow.FixedWidthTypes.MonthInterval}},
	} {
		_, err := Format{}.Table(".csv", table.Schema{Fields: fields})
		expect.Error(t, err, word)
	}
	_, err := write(t, ".csv", bare(arrow.BinaryTypes.Binary, 1), 1, texts("\xff"))
	expect.Error(t, err, "UTF-8")
}

func TestFormulas(t *testing.T) {
	schema := func(name string, formulas table.Formulas) table.Schema {
		return table.Schema{Formulas: formulas, Fields: []table.Field{{Name: name, Type: arrow.BinaryTypes.String, List: true, Width: 2}}}
	}
	for _, text := range []string{"=1+1", "@SUM(A1)", "+A1", "-2+3", "-1,5+A1", " =1", "\t=1", "\n=1", "＝1", "-cmd|' /C calc'!A0"} {
		_, err := write(t, ".csv", schema("a", table.RefuseFormulas), 2, texts("x", "y", "z", text))
		if cell, ok := errors.AsType[*table.CellError](err); !ok || cell.Row != 1 || cell.Column != "a_1" {
			t.Errorf("%q: %v", text, err)
		}
		_, err = Format{}.Table(".csv", schema(text, table.RefuseFormulas))
		if _, ok := errors.AsType[*table.CellError](err); !ok {
			t.Errorf("%q as a name: %v", text, err)
		}
		expect.Error(t, err, "the name of the column", "formulas: escape")
	}
	for formulas, want := range map[table.Formulas]string{
		table.EscapeFormulas: "'=a_0,'=a_1\n\"'=f(1,2)\",-5\n", table.KeepFormulas: "=a_0,=a_1\n\"=f(1,2)\",-5\n",
	} {
		if got, err := write(t, ".csv", schema("=a", formulas), 1, texts("=f(1,2)", "-5")); got != want {
			t.Errorf("%s: %q, want %q: %v", formulas, got, want, err)
		}
	}
	_, err := write(t, ".csv", schema("a", table.RefuseFormulas), 4, texts("-5", "+3", "-1.5e-3", "-1,5", "-inf", "-12%", "-", "a=b"))
	expect.NoError(t, err)
}

func TestFloatsReadBackToTheSameBits(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for dtype, stored := range map[matrix.DType]table.Type{matrix.Float64: types.Float64, matrix.Float32: types.Float32, matrix.Float16: arrow.FixedWidthTypes.Float16} {
		m := matrix.New(dtype, 1<<13, 8, matrix.RowMajor)
		for i := range len(m.Data) / 2 {
			if binary.LittleEndian.PutUint16(m.Data[2*i:], uint16(rng.Uint32())); dtype == matrix.Float16 {
				binary.LittleEndian.PutUint16(m.Data[2*i:], uint16(i))
			}
		}
		if dtype == matrix.Float32 {
			matrix.Elements[uint32](m.Data)[0] = 0x95ae43fd
		}
		text, err := write(t, ".csv", bare(stored, m.Cols), m.Rows, table.Cells{Data: m.Data})
		expect.NoError(t, err)
		_, wide, err := load(text, matio.Selection{})
		expect.NoError(t, err)
		back := matrix.New(dtype, m.Rows, m.Cols, matrix.RowMajor)
		matrix.Copy(back, wide)
		for i := range m.Rows * m.Cols {
			if got, want := back.At(i/8, i%8), m.At(i/8, i%8); math.Float64bits(got) != math.Float64bits(want) && !(math.IsNaN(got) && math.IsNaN(want)) {
				t.Fatalf("%s: %v is read back as %v", dtype, want, got)
			}
		}
	}
}

// Small matrices of few values meet every guess that reading makes.
func TestMatricesReadBackTheSame(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for range 5000 {
		m, whole := matrix.New(matrix.Float64, 1+rng.IntN(4), 1+rng.IntN(4), matrix.RowMajor), rng.IntN(2) == 0
		values, choices := matrix.Elements[float64](m.Data), []float64{0, 1, 2, 234, 2020, -1, 1.234, math.NaN(), math.NaN(), math.NaN(), math.Inf(1)}
		if whole {
			choices = choices[:6]
		}
		var integers []int64
		counting := rng.IntN(4) == 0
		for i := range values {
			if values[i] = choices[rng.IntN(len(choices))]; counting && i < m.Cols {
				values[i] = float64(i)
			}
			integers = append(integers, int64(values[i]))
		}
		s, cells := bare(types.Float64, m.Cols), numbers(values...)
		if whole {
			s, cells = bare(types.Int64, m.Cols), numbers(integers...)
		}
		if form := []string{"", "", "%d", "a %d", "20%d0", "# %d", "a;%d"}[rng.IntN(7)]; form != "" {
			for i := range m.Cols {
				s.Fields[0].Items = append(s.Fields[0].Items, fmt.Sprintf(form, i))
			}
		}
		text, err := write(t, Format{}.Extensions()[rng.IntN(2)], s, m.Rows, cells)
		expect.NoError(t, err)
		if h, back, err := load(text, matio.Selection{}); err != nil || show(h.ColumnNames, back) != show(s.Fields[0].Items, m) {
			t.Fatalf("%q is read back as %s: %v", text, show(h.ColumnNames, back), err)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for dtype, stored := range map[matrix.DType]table.Type{matrix.Float64: types.Float64, matrix.Float32: types.Float32} {
		rng, wide, m := rand.New(rand.NewPCG(1, 2)), matrix.New(matrix.Float64, 1000, 100, matrix.RowMajor), matrix.New(dtype, 1000, 100, matrix.RowMajor)
		for i := range wide.Rows * wide.Cols {
			matrix.Elements[float64](wide.Data)[i] = rng.NormFloat64()
		}
		matrix.Copy(m, wide)
		w, err := Format{}.Table(".csv", bare(stored, m.Cols))
		expect.NoError(b, err)
		b.Run(strconv.Itoa(8*dtype.Size()), func(b *testing.B) {
			for chunker := w.NewChunker(); b.Loop(); {
				parts, _ := chunker.Chunk(m.Rows, []table.Cells{{Data: m.Data}})
				b.SetBytes(int64(len(parts[0])))
			}
		})
	}
}
