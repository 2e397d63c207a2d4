package examples

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/npy"
	"github.com/gemmbatch/gemmbatch/io/shards"
)

var (
	firstSeed = flag.Int("seed", 0, "the seed of the first random job")
	smallJobs = flag.Int("jobs", 80, "how many small random jobs to compare with NumPy")
	largeJobs = flag.Int("large-jobs", 3, "how many random jobs that must be tiled to compare with NumPy")
	keep      = flag.String("keep", "", "a new `folder` in which to keep the random jobs that fail")
)

var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "gemmbatch")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "gemmbatch")
	if err := need.Build(program, need.Command); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// read loads the one file that the pattern names.
func read(t *testing.T, pattern string) (matio.Shape, matrix.View) {
	t.Helper()
	paths, err := shards.Expand(pattern)
	expect.NoError(t, err)
	source, err := shards.Open(paths, matio.Selection{}, []matio.Format{npy.NPY{}, arrow.IPC{}})
	expect.NoError(t, err)
	defer source.Close()
	reader, shape := source.NewReader(), source.Header().Shape
	defer reader.Close()
	values := matrix.New(matrix.Float64, shape.Rows, shape.Cols, matrix.RowMajor)
	expect.NoError(t, reader.Read(values, 0, 0))
	return shape, values
}

// near allows for the rounding of a type. Float64 must have ten digits right, unless it is nearly 0.
func near(x, y float64, t matrix.DType) bool {
	size := math.Abs(y)
	tolerance := map[matrix.DType]float64{matrix.Float16: 1e-3 * (1 + size), matrix.Float32: 2e-5 * (1 + size), matrix.Float64: 1e-10*size + 1e-13}
	return math.Abs(x-y) <= tolerance[t]
}

func compareTables(t *testing.T, output, expected string) {
	t.Helper()
	expect.SameTable(t, output, expected, func(x, y float64, single bool) bool {
		if single {
			return near(x, y, matrix.Float32)
		}
		return near(x, y, matrix.Float64)
	})
}

func compare(t *testing.T, output, expected string) {
	t.Helper()
	gotShape, got := read(t, output)
	shape, want := read(t, expected)
	if gotShape != shape {
		t.Fatalf("%s is %+v, want %+v", output, gotShape, shape)
	}
	for i := range shape.Rows {
		for j := range shape.Cols {
			if x, y := got.At(i, j), want.At(i, j); !near(x, y, shape.DType) {
				t.Fatalf("%s has %v at [%d, %d], want %v", output, x, i, j, y)
			}
		}
	}
}

func TestExamplesGiveNumPysResults(t *testing.T) {
	need.Sources(t)
	jobs, err := shards.Expand("*/job.yaml")
	expect.NoError(t, err)
	for _, job := range jobs {
		t.Run(filepath.Dir(job), func(t *testing.T) {
			dir := t.TempDir()
			expect.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Dir(job))))
			expect.NoError(t, os.RemoveAll(filepath.Join(dir, "out")))
			if out, err := exec.CommandContext(t.Context(), program, "run", filepath.Join(dir, "job.yaml")).CombinedOutput(); err != nil || len(out) > 0 {
				t.Fatalf("%v\n%s", err, out)
			}
			expected, err := shards.ExpandIn(dir, "expected/*")
			expect.NoError(t, err)
			for _, path := range expected {
				if filepath.Ext(path) == ".csv" {
					compareTables(t, filepath.Join(dir, "out", filepath.Base(path)), path)
					continue
				}
				compare(t, filepath.Join(dir, "out", strings.TrimSuffix(filepath.Base(path), "npy")+"*"), path)
			}
		})
	}
}

func TestRandomJobsAgreeWithNumPy(t *testing.T) {
	t.Parallel()
	python := need.Python(t, "numpy", "pyarrow")
	for name, args := range map[string][]string{
		"small": {fmt.Sprint("--count=", *smallJobs)},
		"large": {fmt.Sprint("--count=", *largeJobs), "--large"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(cmp.Or(*keep, t.TempDir()), name)
			args = append([]string{"-B", "testdata/random_jobs.py", program, folder, fmt.Sprint("--first=", *firstSeed)}, args...)
			out, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput()
			t.Logf("%s", out)
			expect.NoError(t, err)
		})
	}
}

func TestRegroupingIsAsAccurateAsTheWrittenOrder(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), need.Python(t, "numpy"), "-B", "testdata/regrouping.py", program, t.TempDir()).CombinedOutput()
	t.Logf("%s", out)
	expect.NoError(t, err)
}
