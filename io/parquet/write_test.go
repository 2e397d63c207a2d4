package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	matio "github.com/gemmbatch/gemmbatch/io"
	arrowfile "github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/table"
)

var elementTypes = []matrix.DType{
	matrix.Bool, matrix.Int8, matrix.Uint8, matrix.Int16, matrix.Uint16, matrix.Int32, matrix.Uint32, matrix.Int64, matrix.Uint64,
	matrix.Float16, matrix.Float32, matrix.Float64,
}

// randomCells has small numbers, or short text, and that share of nulls.
func randomCells(rng *rand.Rand, t table.Type, count int, nulls float64) (c table.Cells) {
	size, element := table.Size(t), table.ElementType(t)
	value := matrix.New(max(element, matrix.Bool), 1, 1, matrix.RowMajor)
	for range count {
		switch n := rng.IntN(200) - 100; {
		case rng.Float64() < nulls || t.ID() == arrow.NULL:
			c.AppendNull(size)
		case size == 0:
			c.Append([]byte(strings.Repeat("é", (n+100)%7)), 0)
		case element != 0:
			matrix.Fill(value, float64(n))
			c.Append(value.Data, size)
		case t.ID() == arrow.DATE64:
			c.Append(matrix.Bytes([]int64{int64(n) * 86_400_000}), size)
		default:
			c.Append(append([]byte{byte(n)}, make([]byte, size-1)...), size)
		}
	}
	return c
}

func wideFile(t testing.TB, columns, groups int) []byte {
	s, cells := table.Schema{Fields: make([]table.Field, columns)}, make([]table.Cells, columns)
	for i := range columns {
		s.Fields[i], cells[i].Data = table.Field{Name: fmt.Sprint("f", i), Type: arrow.PrimitiveTypes.Float32}, make([]byte, 4*groups)
	}
	return write(t, Parquet{}, s, cells, groups, 1)
}

func TestMatricesReadBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for i, shape := range [][3]int{
		{7, 5, 2}, {7, 1, 2}, {4099, 3, 2}, {1, 9, 2}, {700, 64, 2}, {0, 4, 2}, {3, 0, 2}, {2, 300_000, 2}, {9, 63, 2}, {1000, 768, 2},
		{1, 11, 1}, {1, 1, 1}, {1, 0, 1}, {1, 1, 0}, {1, 300_000, 1}, {40, 8, 2}, {40, 2, 2},
	} {
		rows, cols, rank := shape[0], shape[1], shape[2]
		dtype, nulls := elementTypes[i%len(elementTypes)], []float64{0, 0, 0.1, 0, 1}[i%5]
		field := table.Field{Name: "values", Type: table.TypeOf(dtype), List: rank == 2, Width: cols, Nullable: nulls > 0}
		cells, length := randomCells(rng, field.Type, rows*cols, nulls), rows
		if rank < 2 {
			length = cols
		}
		data := write(t, Parquet{}, table.Schema{Fields: []table.Field{field}, Matrix: true, Rank: rank}, []table.Cells{cells}, length, 1+length*3/4)
		s, err := Parquet{}.Open(inputOf(data), matio.Selection{Rules: rounding})
		expect.NoError(t, err)
		if h := s.Header(); h.Rank != rank || h.DType != dtype || h.Nullable != (len(cells.Null) > 0 && !dtype.IsFloat()) {
			t.Errorf("%v of %s reads back as %+v", shape, dtype, h)
		}
		want := matrix.New(matrix.Float64, rows, cols, matrix.RowMajor)
		matrix.Copy(want, matrix.View{Layout: matrix.Dense(dtype, rows, cols, matrix.RowMajor), Data: cells.Data})
		for j, null := range cells.Null {
			if null {
				matrix.Elements[float64](want.Data)[j] = math.NaN()
			}
		}
		got, err := readAll(s)
		expect.NoError(t, err, differ(got, want), checkRectangles(rng, s, s.NewReader(), want, 10))
	}
}

func otherTypes() []table.Type {
	known := arrow.FixedWidthTypes
	return []table.Type{
		arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.Binary, arrow.Null, &arrow.FixedSizeBinaryType{ByteWidth: 3},
		&arrow.Decimal128Type{Precision: 9, Scale: 2}, known.Date32, known.Time64us, &arrow.TimestampType{Unit: arrow.Microsecond},
	}
}

func TestColumnsReadBack(t *testing.T) {
	const rows = 60_000
	rng := rand.New(rand.NewPCG(7, 8))
	for _, cellType := range append(otherTypes(), table.UUID, arrow.FixedWidthTypes.Duration_s, &arrow.Decimal256Type{Precision: 9}, arrow.PrimitiveTypes.Uint8) {
		want := randomCells(rng, cellType, rows, []float64{0, 0.0005, 0.5}[rng.IntN(3)])
		s := table.Schema{Fields: []table.Field{{Name: "c", Type: cellType, Nullable: true}}}
		gotType, got := carry(t, rng, inputOf(write(t, Parquet{}, s, []table.Cells{want}, rows, rows-100)), "c")
		if !arrow.TypeEqual(gotType, cellType) || (gotType == table.UUID) != (cellType == table.UUID) || !sameCells(&got, &want, table.Size(cellType)) {
			t.Errorf("%s reads back as %s, or with other values", cellType, gotType)
		}
	}
}

// The format asks for these on local times too, for readers that know no other name.
func TestTimesHaveTheirOlderNames(t *testing.T) {
	known := arrow.FixedWidthTypes
	for cellType, want := range map[table.Type]thrift.Null[deprecated.ConvertedType]{
		known.Time32s: thrift.New(deprecated.TimeMillis), known.Time64us: thrift.New(deprecated.TimeMicros), known.Time64ns: {},
	} {
		data := write(t, Parquet{}, table.Schema{Fields: []table.Field{{Name: "c", Type: cellType}}}, nil, 0, 1)
		var footer format.FileMetaData
		expect.NoError(t, thrift.Unmarshal(new(thrift.CompactProtocol), data[len("PAR1"):len(data)-8], &footer))
		if got := footer.Schema[1].ConvertedType; got != want || footer.Schema[0].RepetitionType.Valid {
			t.Errorf("%s has the schema %+v", cellType, footer.Schema)
		}
	}
}

func TestOthersReadOutputs(t *testing.T) {
	python, dir := need.Python(t, "duckdb", "pandas", "polars", "pyarrow"), t.TempDir()
	rng, types := rand.New(rand.NewPCG(9, 10)), otherTypes()
	for _, e := range elementTypes {
		types = append(types, table.TypeOf(e))
	}
	files := 0
	for _, c := range []struct {
		rows, width int // negative for no lists
		nulls       float64
	}{{0, -1, 0}, {0, 3, 0}, {1, -1, 1}, {90, -1, 0.2}, {90, 1, 0.2}, {90, 7, 0}, {20, 70, 0.2}, {4, 0, 0}} {
		var s table.Schema
		var cells []table.Cells
		all, each := types, c.width
		if c.width < 0 {
			all, each = append(slices.Clone(types), &arrow.TimestampType{TimeZone: "UTC"}, arrow.FixedWidthTypes.Time32s, arrow.FixedWidthTypes.Date64), 1
		}
		for _, cellType := range all {
			s.Fields = append(s.Fields, table.Field{Name: cellType.Name()[:3], Type: cellType, List: c.width >= 0, Width: max(c.width, 0), Nullable: true})
			cells = append(cells, randomCells(rng, cellType, c.rows*each, c.nulls))
		}
		for extension, format := range map[string]table.Encoder{".parquet": Parquet{}, ".arrow": arrowfile.IPC{}} {
			expect.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(files, extension)), write(t, format, s, cells, c.rows, 6), 0o600))
		}
		files++
	}
	if checked := runPython(t, python, "check_outputs.py", dir); checked != strconv.Itoa(files) {
		t.Errorf("%s files were checked, want %d", checked, files)
	}
}

func TestChunksKeepToTheirMemoryAndEstimate(t *testing.T) {
	const rows = 20_000
	rng := rand.New(rand.NewPCG(11, 12))
	for _, field := range []table.Field{
		{Type: arrow.PrimitiveTypes.Float32, List: true, Width: 64}, {Type: arrow.PrimitiveTypes.Int8, List: true, Width: 20},
		{Type: arrow.BinaryTypes.String, List: true, Width: 10, Nullable: true}, {Type: arrow.PrimitiveTypes.Float64, List: true, Width: 9, Nullable: true},
	} {
		s, nulls := table.Schema{Fields: []table.Field{field}}, 0.0
		if field.Nullable {
			nulls = 0.01
		}
		cells := []table.Cells{randomCells(rng, field.Type, rows*field.Width, nulls)}
		data, size := len(cells[0].Data), len(write(t, Parquet{}, s, cells, rows, rows))
		w, err := Parquet{}.Table("", s)
		expect.NoError(t, err)
		before, chunker := expect.LiveBytes(), w.NewChunker()
		_, err = chunker.Chunk(rows, cells)
		held, allowed := int(expect.LiveBytes()-before), w.ChunkBytes(rows, data)
		runtime.KeepAlive(chunker)
		runtime.KeepAlive(cells)
		if expect.NoError(t, err); held > allowed || field.Width == 64 && allowed > data/20 {
			t.Errorf("%s: a chunker holds %d bytes for %d, and declares %d", field.Type, held, data, allowed)
		}
		if estimate := int(w.FileBytes(rows, int64(data))); estimate < size*95/100 || estimate > size*105/100 {
			t.Errorf("%s: a file of %d bytes is estimated at %d", field.Type, size, estimate)
		}
	}
}

func TestWhatParquetCannotHoldIsRefused(t *testing.T) {
	for mention, fields := range map[string][]table.Field{
		"bfloat16":          {{}},
		"needs a column":    nil,
		"at most 32768":     make([]table.Field, 40_000),
		"decimal(5, -2)":    {{Type: &arrow.Decimal128Type{Precision: 5, Scale: -2}}},
		"month_interval":    {{Type: arrow.FixedWidthTypes.MonthInterval}},
		"a row has 9000000": {{Type: arrow.PrimitiveTypes.Float64, List: true, Width: 900_000_000}},
	} {
		_, err := Parquet{}.Table("", table.Schema{Fields: fields})
		expect.Error(t, err, mention)
	}
	for cellType, cells := range map[table.Type]table.Cells{
		arrow.BinaryTypes.String:     {Data: []byte("ab\xe9"), Ends: []uint32{2, 3}},
		&arrow.TimestampType{}:       {Data: matrix.Bytes([]int64{0, math.MaxInt64 / 999})},
		arrow.FixedWidthTypes.Date64: {Data: matrix.Bytes([]int64{0, 1})},
	} {
		w, err := Parquet{}.Table("", table.Schema{Fields: []table.Field{{Name: "c", Type: cellType}}})
		expect.NoError(t, err)
		_, err = w.NewChunker().Chunk(2, []table.Cells{cells})
		if refused, ok := errors.AsType[*table.CellError](err); !ok || refused.Row != 1 || refused.Column != "c" {
			t.Errorf("%s gave %v", cellType, err)
		}
	}
}

func TestTailRefusesWhatIsNotWholeChunks(t *testing.T) {
	w, err := Parquet{}.Table("", table.Schema{Fields: []table.Field{{Type: arrow.PrimitiveTypes.Float32}}})
	expect.NoError(t, err)
	parts, err := w.NewChunker().Chunk(1, []table.Cells{{Data: make([]byte, 4)}})
	expect.NoError(t, err)
	file := slices.Concat(w.Head(), slices.Concat(parts...), make([]byte, 100))
	for _, end := range []int{len(file) - 101, len(file)} {
		expect.Error(t, w.Tail(io.Discard, bytes.NewReader(file), int64(end)), "damaged")
	}
}
