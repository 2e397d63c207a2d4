package arrow

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	"github.com/gemmbatch/gemmbatch/io/formattest"
)

func runPython(t *testing.T, python, script, dir string) string {
	t.Helper()
	var messages bytes.Buffer
	cmd := exec.CommandContext(t.Context(), python, filepath.Join("testdata", script), dir)
	cmd.Stderr = &messages
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &messages)
	}
	return strings.TrimSpace(string(printed))
}

func TestWithPython(t *testing.T) {
	python := need.Python(t, "numpy", "pandas", "polars", "pyarrow")
	t.Run("inputs", func(t *testing.T) {
		dir := t.TempDir()
		runPython(t, python, "make_inputs.py", dir)
		checkCases(t, dir)
	})
	t.Run("carried", func(t *testing.T) {
		dir := t.TempDir()
		runPython(t, python, "make_carried.py", dir)
		paths, _ := filepath.Glob(filepath.Join(dir, "*.in"))
		for _, path := range paths {
			expect.NoError(t, os.WriteFile(strings.TrimSuffix(path, ".in")+".out", copyTable(t, formattest.Load(t, path)), 0o600))
		}
		if checked := runPython(t, python, "check_carried.py", dir); checked != strconv.Itoa(len(paths)) || len(paths) == 0 {
			t.Errorf("%s files were checked, want %d", checked, len(paths))
		}
	})
	t.Run("outputs", func(t *testing.T) {
		rng, dir, files := rand.New(rand.NewPCG(5, 6)), t.TempDir(), 0
		for _, kind := range layouts {
			for i, shape := range [][3]int{{7, 5, 2}, {7, 1, 2}, {4099, 3, 2}, {1, 9, 2}, {2, 2, 2}, {0, 4, 2}, {3, 0, 2}, {0, 0, 2}, {1, 11, 1}, {1, 0, 1}, {1, 1, 0}} {
				to := target(shape[0], shape[1], shape[2], outputTypes[i%len(outputTypes)], kind)
				path := filepath.Join(dir, fmt.Sprintf("%s-%v-%d-%d-%d", kind, to.DType, to.Rank, to.Rows, to.Cols))
				m := smallIntegers(rng, to.Rows, to.Cols)
				writeTiles(t, rng, path+".arrow", to, m, 10000)
				expect.NoError(t, os.WriteFile(path+".raw", matrix.Bytes(values(m)), 0o600))
				files++
			}
		}
		if checked := runPython(t, python, "check_outputs.py", dir); checked != strconv.Itoa(files) {
			t.Errorf("%s files were checked, want %d", checked, files)
		}
	})
}
