package safetensors

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
)

const name = "model.safetensors"

func file(header string, elements ...[]byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), slices.Concat(elements...))
}

func entry(key, dtype, shape string, start, end int) string {
	return fmt.Sprintf(`%q:{"dtype":%q,"shape":%s,"data_offsets":[%d,%d]}`, key, dtype, shape, start, end)
}

var sample = file(`{"__metadata__":{"shape":"round"},`+entry("bias", "U8", "[2]", 0, 2)+","+entry("layer.weight", "U8", "[2,3]", 2, 8)+","+
	entry("scale", "U8", "[]", 12, 13)+","+entry("kernel", "U8", "[2,1,2]", 8, 12)+","+entry("none", "U8", "[0]", 8, 8)+","+entry("tiny", "F8_E4M3", "[1]", 13, 14)+"}  ",
	[]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14})

func TestEveryTypeIsReadAtAnyAlignment(t *testing.T) {
	for dtype, code := range map[matrix.DType]string{
		matrix.Bool: "BOOL", matrix.Int8: "I8", matrix.Uint16: "U16", matrix.Int32: "I32", matrix.Int64: "I64",
		matrix.Float16: "F16", matrix.BFloat16: "BF16", matrix.Float32: "F32", matrix.Float64: "F64",
	} {
		want := formattest.Random(rand.New(rand.NewPCG(1, 2)), dtype, 30, 7)
		data := file("{"+entry("w", code, "[30,7]", 0, want.Span())+"}", want.Data)
		source, err := Format{}.Open(formattest.Input(name, data), matio.Selection{})
		if expect.NoError(t, err); !(Format{}).Recognises("", data[:64]) || source.Header().DType != dtype || source.Header().Key != "w" {
			t.Errorf("%s gave %+v", code, source.Header())
		}
		formattest.Agrees(t, source, want)
	}
}

func TestKeyAndShapeChooseTheMatrix(t *testing.T) {
	for _, c := range []struct {
		sel   matio.Selection
		want  matio.Dimensions
		first int
	}{
		{matio.Selection{Key: "bias"}, matio.Dimensions{2}, 0},
		{matio.Selection{Key: "layer.weight"}, matio.Dimensions{2, 3}, 2},
		{matio.Selection{Key: "scale"}, matio.Dimensions{}, 12},
		{matio.Selection{Key: "kernel", Shape: matio.Dimensions{-1, 2}}, matio.Dimensions{2, 2}, 8},
	} {
		source, err := Format{}.Open(formattest.Input(name, sample), c.sel)
		if expect.NoError(t, err); !slices.Equal(source.Header().Dimensions(), c.want) {
			t.Errorf("%s is %s", c.sel.Key, source.Header().Dimensions())
		}
		shape := c.want.Shape(matrix.Uint8, matrix.RowMajor)
		formattest.Agrees(t, source, matrix.View{Layout: matrix.Dense(matrix.Uint8, shape.Rows, shape.Cols, matrix.RowMajor), Data: sample[len(sample)-14+c.first:]})
	}
	for key, words := range map[string]string{
		"": "`key: \"layer.weight\"`", "layer.wieght": `did you mean "layer.weight"?`, "other": `only "bias", `, "kernel": "shape: [-1, 2]", "tiny": "F8_E4M3",
	} {
		expect.Error(t, formattest.Survives(t, Format{}, formattest.Input(name, sample), matio.Selection{Key: key}), words)
	}
}

func TestDamageIsNamed(t *testing.T) {
	one := func(dtype, shape string, start, end int) []byte {
		return file("{"+entry("w", dtype, shape, start, end)+"}", make([]byte, 4))
	}
	for data, words := range map[string]string{
		string(one("F32", "[2]", 0, 4)):                    "takes 8 bytes",
		string(one("F32", "[-1]", 0, 4)):                   "too large",
		string(one("U8", "[4294967296,4294967296]", 0, 4)): "too large",
		string(one("U8", "[8]", -4, 4)):                    "lacks a shape or a place",
		string(one("U8", "null", 3, 4)):                    "lacks a shape or a place",
		string(one("U8", "[1.5]", 0, 4)):                   "damaged",
		string(one("", "[4]", 0, 4)):                       `"" elements`,
		string(one("U8", "[2]", 0, 2)):                     "longer than its header",
		string(one("U8", "[2]", 0, 1<<62)):                 "cut short",
		string(file(`{"w":{"dtype":"U8"`)):                 "damaged",
		string(file(`{}`)):                                 "no tensors",
		"\xff\xff\xff\xff\x00\x00\x00\x00{}":               "limit is 100 MB",
		"\x00\x00\x00\x05\x00\x00\x00\x00{}":               "cut short",
		string(file("{" + entry("w", "U8", "[0]", 0, 0) + "," + entry("w", "U8", "[0]", 0, 0) + "}")):          "twice",
		string(file("{"+entry("v", "U8", "[3]", 0, 3)+","+entry("w", "U8", "[2]", 2, 4)+"}", make([]byte, 4))): `"w" starts at byte 2, and those before it end at 3`,
		string(one("U8", "[3]", 1, 4)): "starts at byte 1",
	} {
		expect.Error(t, formattest.Survives(t, Format{}, formattest.Input(name, []byte(data)), matio.Selection{Key: "w"}), words)
	}
	for n := range sample {
		expect.Error(t, formattest.Survives(t, Format{}, formattest.Input(name, sample[:n]), matio.Selection{Key: "bias"}), "cut short")
	}
}

func TestALongHeaderCountsAgainstMemory(t *testing.T) {
	f := formattest.Input(name, file("{"+entry("w", "U8", "[0]", 0, 0)+"}"+strings.Repeat(" ", 1<<20)))
	_, err := Format{}.Open(f, matio.Selection{Memory: 1 << 20})
	tooLarge, ok := errors.AsType[*matio.MemoryError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	_, err = Format{}.Open(f, matio.Selection{Memory: tooLarge.Allowance})
	expect.NoError(t, err)
}

func FuzzOpen(f *testing.F) {
	for _, key := range []string{"", "bias", "layer.weight", "kernel"} {
		f.Add(sample, key, key == "kernel")
	}
	f.Fuzz(func(t *testing.T, data []byte, key string, flatten bool) {
		sel := matio.Selection{Key: key}
		if flatten {
			sel.Shape = matio.Dimensions{-1, 2}
		}
		_ = formattest.Survives(t, Format{}, formattest.Input(name, data), sel)
	})
}
