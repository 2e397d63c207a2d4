package vectors

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
)

var types = map[string]matrix.DType{
	"a.fbin": matrix.Float32, "a.f16bin": matrix.Float16, "a.u8bin": matrix.Uint8, "a.I8BIN": matrix.Int8, "a.ibin": matrix.Int32,
	"a.fvecs": matrix.Float32, "a.bvecs": matrix.Uint8, "a.ivecs": matrix.Int32,
}

func words(values ...int32) []byte { return matrix.Bytes(values) }

func file(name string, v matrix.View) (data []byte) {
	if !strings.HasSuffix(name, "vecs") {
		return slices.Concat(words(int32(v.Rows), int32(v.Cols)), v.Data)
	}
	for i := range v.Rows {
		data = append(append(data, words(int32(v.Cols))...), v.Line(i)...)
	}
	return data
}

func survives(t *testing.T, name string, data []byte) error {
	t.Helper()
	return formattest.Survives(t, Format{}, formattest.Input(name, data), matio.Selection{})
}

func TestEachExtensionGivesItsType(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, dtype := range types {
		for _, shape := range [][2]int{{1, 1}, {3000, 31}, {3, longRowBytes}} {
			want := formattest.Random(rng, dtype, shape[0], shape[1])
			source, err := Format{}.Open(formattest.Input(name, file(name, want)), matio.Selection{})
			if expect.NoError(t, err); !(Format{}).Recognises(name, nil) || source.Header().DType != dtype {
				t.Errorf("%s is %s", name, source.Header().DType)
			}
			formattest.Agrees(t, source, want)
		}
	}
	if (Format{}).Recognises("a.fbin/b.bin", nil) {
		t.Error("a .bin is taken for a vector set")
	}
}

func TestGroundTruthMayHaveDistances(t *testing.T) {
	ids := formattest.Random(rand.New(rand.NewPCG(1, 2)), matrix.Int32, 5, 10)
	source, err := Format{}.Open(formattest.Input("gt.ibin", slices.Concat(file("gt.ibin", ids), make([]byte, ids.Span()))), matio.Selection{})
	expect.NoError(t, err)
	formattest.Agrees(t, source, ids)
	// Ids of int64 make a file of the same size.
	expect.Error(t, survives(t, "gt.ibin", slices.Concat(words(2, 2), matrix.Bytes([]int64{7, 1 << 33, 0, -1}))), "longer", "raw: TYPE\n  offset: 8\n  shape: [-1, 2]")
}

func TestEveryRowsLengthIsChecked(t *testing.T) {
	for _, cols := range []int{3, longRowBytes} {
		data := file("a.bvecs", formattest.Random(rand.New(rand.NewPCG(1, 2)), matrix.Uint8, 4, cols))
		data[2*(prefixBytes+cols)]++
		source, err := Format{}.Open(formattest.Input("a.bvecs", data), matio.Selection{})
		expect.NoError(t, err)
		expect.Error(t, source.NewReader().Read(matrix.New(matrix.Uint8, 2, 1, matrix.RowMajor), 1, 2), "a.bvecs", "row 2 claims")
	}
	expect.Error(t, survives(t, "a.ivecs", words(2, 7, 7, 1, 7, 3, 7, 7, 7)), "row 2 claims 7")
}

func TestDamageIsNamed(t *testing.T) {
	expect.Error(t, survives(t, "a.fbin", words(-1, -1)), "too large")
	expect.Error(t, survives(t, "a.fbin", words(1<<28, 1<<28, 0)), "cut short")
	expect.Error(t, survives(t, "a.fbin", words(1, 1, 0, 0)), "longer")
	expect.Error(t, survives(t, "a.fvecs", words(-5, 0)), "claims -5")
	expect.Error(t, survives(t, "a.fvecs", words(1<<31-1, 0)), "cut short")
	for name, dtype := range types {
		data := file(name, matrix.New(dtype, 1, 3, matrix.RowMajor))
		for n := range data {
			expect.Error(t, survives(t, name, data[:n]), "cut short")
		}
	}
}

func FuzzOpen(f *testing.F) {
	for name, dtype := range types {
		f.Add(name, file(name, matrix.New(dtype, 2, 3, matrix.RowMajor)))
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		if (Format{}).Recognises(name, data) {
			_ = survives(t, name, data)
		}
	})
}
