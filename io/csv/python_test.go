package csv

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
)

func runPython(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), need.Python(t, "numpy", "pandas", "polars", "pyarrow"), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestFilesFromPython(t *testing.T) {
	dir := t.TempDir()
	runPython(t, "testdata/make_inputs.py", dir)
	raw, err := os.ReadFile(filepath.Join(dir, "want.raw"))
	expect.NoError(t, err)
	want := show(nil, matrix.View{Layout: matrix.Dense(matrix.Float64, 300, 4, matrix.RowMajor), Data: raw})
	paths, _ := filepath.Glob(filepath.Join(dir, "[^w]*"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		expect.NoError(t, err)
		if h, m, err := load(string(text), matio.Selection{}); err != nil || show(nil, m) != want {
			t.Errorf("%s is misread, as %d×%d %s: %v", filepath.Base(path), h.Rows, h.Cols, h.Format, err)
		}
	}
	if len(paths) < 14 {
		t.Errorf("there are only %d files", len(paths))
	}
}

func TestPythonReadsOutputs(t *testing.T) {
	nan, dir := math.NaN(), t.TempDir()
	typed, err := write(t, ".csv", table.Schema{Fields: []table.Field{
		{Name: "text", Type: arrow.BinaryTypes.String}, {Name: "x", Type: types.Float64}, {Name: "ok", Type: arrow.FixedWidthTypes.Boolean},
		{Name: "day", Type: types.Date32}, {Name: "at", Type: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Europe/Paris"}},
		{Name: "took", Type: arrow.FixedWidthTypes.Duration_ms}, {Name: "price", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}},
	}}, 3, texts("a \"b\",\nc", "∅", "é"), numbers(0.1, nan, math.Inf(-1)), numbers[uint8](1, 0, 1), numbers[int32](0, 19724, -1),
		numbers[int64](0, 1720000000000001, -1), numbers[int64](0, 90000001, -1), numbers[int64](0, 0, 1234, 0, -1, -1))
	expect.NoError(t, err)
	gaps, err := write(t, ".csv", bare(types.Float64, 2), 3, numbers(1.5, nan, nan, nan, 2, 3))
	expect.NoError(t, err)
	runPython(t, "testdata/check_output.py", save(t, dir, "typed.csv", typed), save(t, dir, "gaps.csv", gaps))
}
