package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
)

var repository, _ = filepath.Abs("../..")

// TestMain puts the test binary on the PATH as gemmbatch.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "gemmbatch" {
		for _, option := range jobs.AllOptions() {
			os.Unsetenv(option.Variable())
		}
		os.Setenv("GORACE", "atexit_sleep_ms=0")
	}
	testscript.Main(m, map[string]func(){"gemmbatch": main})
}

// release builds the program as users do, and testdata/peak, into a folder that
// lasts as long as the tests. Neither has the race detector's cost.
var release = sync.OnceValues(func() (string, error) {
	self, err := exec.LookPath("gemmbatch")
	if err != nil {
		return "", err
	}
	folder := filepath.Join(filepath.Dir(self), "release") + string(filepath.Separator)
	return folder, errors.Join(os.Mkdir(folder, 0o777),
		need.Build(folder+"gemmbatch", need.Command, "CGO_ENABLED=0"), need.Build(folder+"peak", need.Command+"/testdata/peak", "CGO_ENABLED=0"))
})

func released(t *testing.T, name string) string {
	t.Helper()
	need.Sources(t)
	folder, err := release()
	check(t, err)
	return folder + name
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type outcome struct {
	code           int
	stdout, stderr string
}

func invoke(t *testing.T, dir, program string, words ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, words...)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	return outcome{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// succeed returns the standard output of a program that must end well.
func succeed(t *testing.T, dir, program string, words ...string) string {
	t.Helper()
	got := invoke(t, dir, program, words...)
	if got.code != 0 {
		t.Fatalf("%s %q: exit %d\n%s", program, words, got.code, got.stderr)
	}
	return got.stdout
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

type plainFile struct{ *os.File }

func (plainFile) WriteBack(int64, int64) {}

// save writes a matrix in the format that the path's extension names.
func save(path string, target matio.Target, values matrix.View) error {
	i := slices.IndexFunc(encoders, func(e matio.Encoder) bool {
		return slices.Contains(e.Extensions(), strings.ToLower(filepath.Ext(path)))
	})
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	sink, err := encoders[max(i, 0)].Create(plainFile{file}, target)
	if err != nil || values.Empty() {
		return err
	}
	return sink.Write(values, 0, 0)
}

func matrixTarget(dtype matrix.DType, rows, cols int) matio.Target {
	return matio.Target{Shape: matio.Shape{Rows: rows, Cols: cols, Rank: 2, DType: dtype}, Layout: matio.LayoutList}
}

// doubles presents values as a matrix with that many rows.
func doubles(rows int, values []float64) matrix.View {
	return matrix.View{Layout: matrix.Dense(matrix.Float64, rows, len(values)/rows, matrix.RowMajor), Data: matrix.Bytes(values)}
}

// load reads a whole file as row-major float64.
func load(t *testing.T, path string) matrix.View {
	t.Helper()
	source, err := shards.Open([]string{path}, matio.Selection{}, formats)
	check(t, err)
	defer source.Close()
	reader := source.NewReader()
	defer reader.Close()
	values := matrix.New(matrix.Float64, source.Header().Rows, source.Header().Cols, matrix.RowMajor)
	check(t, reader.Read(values, 0, 0))
	return values
}
