package arraytext

import (
	"encoding/json"
	"math"
	"os/exec"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	matio "github.com/gemmbatch/gemmbatch/io"
)

func rowOf[T matrix.Number](dtype matrix.DType, values ...T) matrix.View {
	return matrix.View{Layout: matrix.Dense(dtype, 1, len(values), matrix.RowMajor), Data: matrix.Bytes(values)}
}

func TestFormat(t *testing.T) {
	for _, c := range []struct {
		rank, cols int
		shown      matrix.View
		want       string
	}{
		{0, 1, rowOf(matrix.Float32, float32(0.1)), "0.1"},
		{0, 1, rowOf(matrix.Float64, 1e16), "1e+16"},
		{1, 0, rowOf[float64](matrix.Float64), "[]"},
		{1, 3, rowOf(matrix.Float64, 1.5, math.NaN(), math.Inf(-1)), "[ 1.5  nan -inf]"},
		{1, 2, rowOf(matrix.Float64, 1.0/3, -20), "[  0.33333333 -20.        ]"},
		{1, 2, rowOf(matrix.Float64, 1.25, 1e100), "[1.25e+000 1.00e+100]"},
		{2, 2, rowOf[int64](matrix.Int64, 1<<62+1, -1), "[[4611686018427387905                  -1]]"},
		{1, 2000, rowOf[float32](matrix.Float32, 1, 2, 3, 4, 5, 6), "[1. 2. 3. ... 4. 5. 6.]"},
	} {
		if got := Format(matio.Shape{Rows: 1, Cols: c.cols, Rank: c.rank}, c.shown); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAgreesWithNumPy(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), need.Python(t, "numpy"), "testdata/print_arrays.py").Output()
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Rows, Cols, Rank, ShownRows, ShownCols int
		DType, Text                            string
		Data                                   []byte
	}
	if err := json.Unmarshal(output, &cases); err != nil {
		t.Fatal(err)
	}
	if len(cases) == 0 {
		t.Skip("needs NumPy 2.3 or later")
	}
	dtypes := map[string]matrix.DType{"float32": matrix.Float32, "float64": matrix.Float64, "int64": matrix.Int64, "uint64": matrix.Uint64, "bool": matrix.Bool}
	for _, c := range cases {
		shown := matrix.View{Layout: matrix.Dense(dtypes[c.DType], c.ShownRows, c.ShownCols, matrix.RowMajor), Data: c.Data}
		if got := Format(matio.Shape{Rows: c.Rows, Cols: c.Cols, Rank: c.Rank}, shown); got != c.Text {
			t.Fatalf("%s: got\n%s\nNumPy prints\n%s", c.DType, got, c.Text)
		}
	}
}
