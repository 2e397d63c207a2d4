package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// listForm is one way in which a schema can say that a column has lists.
type listForm struct {
	elements []format.SchemaElement
	// The definition levels of a value, and of a slot in a list that has items.
	defined, present uint8
}

func listForms() []listForm {
	group := func(name string, r format.FieldRepetitionType) format.SchemaElement {
		e := format.SchemaElement{Name: name, RepetitionType: thrift.New(r), NumChildren: thrift.New[int32](1)}
		if r != format.Repeated {
			e.ConvertedType = thrift.New(deprecated.List)
		}
		return e
	}
	leaf := func(name string, r format.FieldRepetitionType) format.SchemaElement {
		return format.SchemaElement{Name: name, RepetitionType: thrift.New(r), Type: thrift.New(format.Double)}
	}
	return []listForm{
		{[]format.SchemaElement{group("v", format.Optional), group("list", format.Repeated), leaf("element", format.Optional)}, 3, 2},
		{[]format.SchemaElement{group("v", format.Required), group("bag", format.Repeated), leaf("array", format.Optional)}, 2, 1},
		{[]format.SchemaElement{group("v", format.Optional), leaf("array", format.Repeated)}, 2, 2},
		{[]format.SchemaElement{leaf("v", format.Repeated)}, 1, 1},
	}
}

// slots is a column of lists as Parquet has it.
type slots struct {
	repetitions, definitions []uint8
	values                   []float64
}

// file cuts pages anywhere, even within a row, as DuckDB and older pyarrow do.
func (s slots) file(t *testing.T, rng *rand.Rand, form listForm, rows int) []byte {
	marshal := func(record any) []byte {
		b, err := thrift.Marshal(new(thrift.CompactProtocol), record)
		expect.NoError(t, err)
		return b
	}
	var pages []byte
	for at, longest := 0, 2<<rng.IntN(14); at < len(s.values); {
		var page []byte
		end := min(len(s.values), at+rng.IntN(longest))
		for i, levels := range [][]uint8{s.repetitions, s.definitions} {
			encoded, err := (&rle.Encoding{BitWidth: max(1, i*bits.Len8(form.defined))}).EncodeLevels(nil, levels[at:end])
			expect.NoError(t, err)
			page = append(binary.LittleEndian.AppendUint32(page, uint32(len(encoded))), encoded...)
		}
		for i := at; i < end; i++ {
			if s.definitions[i] == form.defined {
				page = append(page, matrix.Bytes(s.values[i:i+1])...)
			}
		}
		pages = append(append(pages, marshal(&format.PageHeader{
			UncompressedPageSize: int32(len(page)), CompressedPageSize: int32(len(page)),
			DataPageHeader: thrift.New(format.DataPageHeader{NumValues: int32(end - at), DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}),
		})...), page...)
		at = end
	}
	size := int64(len(pages))
	footer := marshal(&format.FileMetaData{
		Schema: append([]format.SchemaElement{{Name: "root", NumChildren: thrift.New[int32](1)}}, form.elements...), NumRows: int64(rows),
		RowGroups: []format.RowGroup{{NumRows: int64(rows), Columns: []format.ColumnChunk{{MetaData: format.ColumnMetaData{
			Type: format.Double, Encoding: []format.Encoding{format.Plain}, PathInSchema: []string{"v"},
			NumValues: int64(len(s.values)), TotalUncompressedSize: size, TotalCompressedSize: size, DataPageOffset: 4,
		}}}}},
	})
	return slices.Concat([]byte("PAR1"), pages, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

func TestListsInAnyFormAndPages(t *testing.T) {
	forms := listForms()
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 13))
		form, width := forms[seed%4], []int{1, 2, 3, 8, 24, 100, 768}[rng.IntN(7)]
		rows, gaps := 3+rng.IntN(30_000/(width+10)), []float64{0, 0, 0.003, 0.3}[rng.IntN(4)]
		// In a ragged column, one row lends items to the next, so that their number looks right.
		ragged, lent := -2, 0
		if seed%3 == 0 && width > 1 {
			ragged, lent = 1+rng.IntN(rows-2), 1+rng.IntN(width-1)
		}
		var s slots
		want := matrix.New(matrix.Float64, rows, width, matrix.RowMajor)
		matrix.Fill(want, math.NaN())
		for row := range rows {
			length := width + map[int]int{ragged: -lent, ragged + 1: lent}[row]
			if row > 0 && length == width && rng.Float64() < gaps {
				s.repetitions, s.definitions, s.values = append(s.repetitions, 0), append(s.definitions, uint8(rng.IntN(int(form.present)))), append(s.values, 0)
				continue
			}
			for i := range length {
				level, x := form.defined, rng.Float64()
				if rng.Float64() < gaps/10 && form.present < form.defined {
					level, x = form.present, math.NaN()
				}
				s.repetitions, s.definitions, s.values = append(s.repetitions, uint8(min(i, 1))), append(s.definitions, level), append(s.values, x)
				matrix.Elements[float64](want.Data)[row*width+i%width] = x
			}
		}
		var got matrix.View
		source, err := Parquet{}.Open(inputOf(s.file(t, rng, form, rows)), matio.Selection{})
		if err == nil {
			got, err = readAll(source)
		}
		if ragged >= 0 {
			expect.Error(t, err, fmt.Sprintf("the list in row %d has length %d, but earlier ones have %d", ragged, width-lent, width))
			continue
		}
		expect.NoError(t, err)
		expect.NoError(t, differ(got, want), checkRectangles(rng, source, source.NewReader(), want, 6))
	}
}

// Two half lists and a double one leave the count of items right, and every row between them in step.
func TestRaggedListsAreFoundInPagesThatAreNotRead(t *testing.T) {
	const rows, width, first = 20_000, 8, 9000
	var s slots
	for row := range rows {
		for i := range width + map[int]int{first: -width / 2, first + 1: -width / 2, rows - 1: width}[row] {
			s.repetitions, s.definitions, s.values = append(s.repetitions, uint8(min(i, 1))), append(s.definitions, 3), append(s.values, float64(row))
		}
	}
	for seed := range uint64(5) {
		source, err := Parquet{}.Open(inputOf(s.file(t, rand.New(rand.NewPCG(seed, 1)), listForms()[0], rows)), matio.Selection{})
		expect.NoError(t, err)
		err = source.NewReader().Read(matrix.New(matrix.Float64, 10, width, matrix.RowMajor), 15_000, 0)
		expect.Error(t, err, fmt.Sprintf("the list in row %d has length 4", first))
	}
}

// A later version of the format marks lists of one length with the logical type 20, beside the older name LIST.
func TestAListOfAnUnknownLogicalTypeIsAList(t *testing.T) {
	form := listForms()[0]
	form.elements[0].LogicalType.Value = &format.UUIDType{}
	s := slots{[]uint8{0, 1, 0, 1}, []uint8{3, 3, 3, 3}, []float64{1, 2, 3, 4}}
	const uuid, vectorOfTwo = "\xec\x00\x00", "\x0c\x28\x15\x04\x00\x00"
	before, after, found := bytes.Cut(s.file(t, rand.New(rand.NewPCG(1, 1)), form, 2), []byte(uuid))
	if !found {
		t.Fatal("the footer has no logical type")
	}
	data := slices.Concat(before, []byte(vectorOfTwo), after)
	data[len(data)-8] += byte(len(vectorOfTwo) - len(uuid)) // the footer's length
	source, err := Parquet{}.Open(inputOf(data), matio.Selection{})
	expect.NoError(t, err)
	got, err := readAll(source)
	expect.NoError(t, err, differ(got, matrix.View{Layout: matrix.Dense(matrix.Float64, 2, 2, matrix.RowMajor), Data: matrix.Bytes(s.values)}))
}
