package npy_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/npy"
)

// input is a matio.Input in memory.
type input struct{ *bytes.Reader }

func (input) Name() string { return "some.file" }

// file makes an NPY file of that version with that header.
func file(version byte, header string, elements []byte) []byte {
	b := binary.LittleEndian.AppendUint32(append([]byte("\x93NUMPY"), version, 0), uint32(len(header)))
	if version == 1 {
		b = b[:10]
	}
	return slices.Concat(b, []byte(header), elements)
}

func header(descr, shape string) string {
	return "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n"
}

// load reads a whole file, row by row.
func load(format matio.Format, data []byte, sel matio.Selection) (matio.Header, []float64, error) {
	source, err := format.Open(input{bytes.NewReader(data)}, sel)
	if err != nil {
		return matio.Header{}, nil, err
	}
	defer source.Close()
	h, reader := source.Header(), source.NewReader()
	defer reader.Close()
	all := matrix.New(matrix.Float64, h.Rows, h.Cols, matrix.RowMajor)
	return h, matrix.Elements[float64](all.Data), reader.Read(all, 0, 0)
}

func wantError(t *testing.T, err error, mentions ...string) {
	t.Helper()
	expect.Error(t, err, append(mentions, "some.file")...)
}

var (
	six     = []byte{1, 2, 3, 4, 5, 6}
	spelled = []string{
		header("|u1", "(2, 3)"),
		`{"shape":(2,3),"fortran_order":False,"descr":"<u1"}`,
		" {\r\n\t'descr' : 'u1' ,\n 'fortran_order' : False , 'shape' : ( 2 , 3 , ) , }  \x00\x00\n",
		"{u'descr': u'>u1', u'fortran_order': False, u'shape': (2L, 3L)}",
		`{"descr": "uint8", "fortran_order": false, "shape": [2, 3]}`,
		header("=B", "(np.int64(2), np.int64(3))"),
		header("|u1", "(2, 3)") + strings.Repeat(" ", 60000),
	}
)

func TestHeadersAsAnyWriterSpellsThem(t *testing.T) {
	for _, text := range spelled {
		for version := byte(1); version <= 3; version++ {
			h, got, err := load(npy.NPY{}, file(version, text, six), matio.Selection{})
			if err != nil || h.Shape != (matio.Shape{Rows: 2, Cols: 3, Rank: 2, DType: matrix.Uint8}) || !slices.Equal(got, []float64{1, 2, 3, 4, 5, 6}) {
				t.Errorf("version %d, %.80q: %+v, %v, %v", version, text, h.Shape, got, err)
			}
		}
	}
}

func TestTypesAsAnyWriterSpellsThem(t *testing.T) {
	for descr, want := range map[string]matrix.DType{
		"<l": matrix.Int64, "<L": matrix.Uint64, "double": matrix.Float64, "float": matrix.Float64, "float_": matrix.Float64, "single": matrix.Float32,
		"half": matrix.Float16, "int": matrix.Int64, "intc": matrix.Int32, "ubyte": matrix.Uint8, "bool8": matrix.Bool, "()<f04": matrix.Float32,
	} {
		if h, _, err := load(npy.NPY{}, file(1, header(descr, "(1,)"), make([]byte, want.Size())), matio.Selection{}); err != nil || h.DType != want {
			t.Errorf("%s reads as %v: %v", descr, h.DType, err)
		}
	}
}

func TestShapes(t *testing.T) {
	for shape, want := range map[string][3]int{
		"()": {1, 1, 0}, "(6,)": {1, 6, 1}, "(6)": {1, 6, 1}, "(0,)": {1, 0, 1}, "(0, 5)": {0, 5, 2}, "(5000000000, 0)": {5e9, 0, 2},
	} {
		h, _, err := load(npy.NPY{}, file(1, header("|i1", shape), six[:want[0]*want[1]]), matio.Selection{})
		if got := [3]int{h.Rows, h.Cols, h.Rank}; err != nil || got != want {
			t.Errorf("%s: %v, want %v: %v", shape, got, want, err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		data  []byte
		cause string
	}{
		{file(1, header("<c8", "(1,)"), nil), "complex"},
		{file(1, header("|O", "(4,)"), six), "object"},
		{file(1, header("<f16", "(1,)"), nil), "long double"},
		{file(1, header("<U3", "(1,)"), nil), "text"},
		{file(1, header("<M8[ns]", "(1,)"), nil), "dates"},
		{file(1, header("", "(1,)"), nil), "unknown type"},
		{file(1, header("<V2", "(3,)"), six), "dtype: bfloat16"},
		{file(1, "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (0,)}", nil), "structured"},
		{file(1, header("|u1", "(1, 2, 3)"), six), "3 dimensions"},
		{file(1, header("|u1", "(7,)"), six), "truncated"},
		{file(1, header("|u1", "(5,)"), six), "longer"},
		{file(1, header("|u1", "(-6,)"), six), "dimension"},
		{file(1, header("|u1", "(99999999999999999999,)"), six), "dimension"},
		{file(1, header("<f8", "(4294967296, 4294967296)"), nil), "too large"},
		{file(1, "{'descr': '|u1', 'shape': (6,)}", six), "fortran_order"},
		{file(1, "{'shape': (6,), "+header("|u1", "(6,)")[1:], six), "repeated"},
		{file(1, header("|u1", "(6,)")+"x", six), "padding"},
		{file(4, header("|u1", "(6,)"), six), "version 4.0"},
		{file(2, header("|u1", "(6,)")+strings.Repeat(" ", 1<<20), six), "1 MiB"},
	} {
		_, _, err := load(npy.NPY{}, c.data, matio.Selection{})
		wantError(t, err, c.cause)
	}
	_, _, err := load(npy.NPY{}, file(1, header("<u2", "(3,)"), six), matio.Selection{BFloat16: true})
	wantError(t, err, "uint16", "V2")
}

func TestAFileCutAnywhereIsAnError(t *testing.T) {
	whole := file(2, spelled[0], six)
	for format, data := range map[matio.Format][]byte{npy.NPY{}: whole, npy.NPZ{}: archive(t, 8, whole, "a.npy")} {
		for n := range data {
			_, _, err := load(format, data[:n], matio.Selection{})
			wantError(t, err)
		}
	}
}

func TestEveryHalfPatternReadsExactly(t *testing.T) {
	for mark, order := range map[string]binary.AppendByteOrder{"<": binary.LittleEndian, ">": binary.BigEndian} {
		var patterns []byte
		for bits := range 1 << 16 {
			patterns = order.AppendUint16(patterns, uint16(bits))
		}
		for code, value := range map[string]func(uint16) float32{
			"f2": func(bits uint16) float32 { return float16.Frombits(bits).Float32() },
			"V2": func(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) },
		} {
			_, got, err := load(npy.NPY{}, file(1, header(mark+code, "(256, 256)"), patterns), matio.Selection{BFloat16: code == "V2"})
			if err != nil {
				t.Fatal(err)
			}
			for bits, x := range got {
				if want := float64(value(uint16(bits))); math.Float64bits(x) != math.Float64bits(want) && (!math.IsNaN(x) || !math.IsNaN(want)) {
					t.Fatalf("%s%s %#04x reads as %g, want %g", mark, code, bits, x, want)
				}
			}
		}
	}
}

// fuzz opens arbitrary bytes, and reads the last element of whatever opens.
func fuzz(f *testing.F, format matio.Format) {
	f.Fuzz(func(t *testing.T, data []byte) {
		source, err := format.Open(input{bytes.NewReader(data)}, matio.Selection{})
		if err != nil {
			wantError(t, err)
			return
		}
		h, reader := source.Header(), source.NewReader()
		defer reader.Close()
		if h.Rows > 0 && h.Cols > 0 {
			if err := reader.Read(matrix.New(matrix.Float64, 1, 1, matrix.RowMajor), h.Rows-1, h.Cols-1); err != nil && !h.Compressed {
				t.Errorf("%+v opened and cannot be read: %v", h, err)
			}
		}
	})
}

func FuzzNPY(f *testing.F) {
	for i, text := range spelled[:6] {
		f.Add(file(byte(1+i%3), text, six))
	}
	fuzz(f, npy.NPY{})
}

func FuzzNPZ(f *testing.F) {
	for _, method := range methods {
		f.Add(archive(f, method, file(1, spelled[0], six), "a.npy"))
	}
	fuzz(f, npy.NPZ{})
}
