package jobs_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs"
)

const simple = `inputs:
  X: x.npy
  W: w.npy
steps:
  H: X @ W.T
outputs:
  H: h.npy
`

// full uses every key.
const full = `# A job.
vars:
  day: 2027-01-01
  k: 3
inputs:
  X: ["data/${day}/part-*.npy", more.npy]
  W: {path: weights.arrow, columns: [a, b], exclude: [id, é]}
  V:
    path: v.npz
    key: first
    dtype: float32
    missing: -1
steps:
  G: H.T @ H / (rows(H) - 1) + mean(V[:, :1], axis=0)
  H: X[:${k}] @ W.T
outputs:
  G: {path: out/gram.npy, order: F}
  H: {path: out/h.arrow, dtype: float16, layout: columns}
options:
  device: cuda:1
  memory: 2GiB
  device_memory: 1GB
  threads: 3
  scratch: tmp
  precision: standard
  reorder: true
`

// folder holds job files.
type folder string

func newFolder(t testing.TB) folder {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	return folder(dir)
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) save(t testing.TB, text string) string {
	t.Helper()
	expect.NoError(t, os.WriteFile(f.path("job.yaml"), []byte(text), 0o600))
	return f.path("job.yaml")
}

func (f folder) load(t testing.TB, text string) *jobs.Job {
	t.Helper()
	j, err := jobs.Load(f.save(t, text), jobs.Overrides{})
	expect.NoError(t, err)
	return j
}

// bind loads a job and binds it to headersOf.
func (f folder) bind(t testing.TB, text string) error {
	t.Helper()
	j, err := jobs.Load(f.save(t, text), jobs.Overrides{})
	if err == nil {
		_, _, err = j.Bind(headersOf(j))
	}
	return err
}

// headersOf makes X 100×64, W 32×64, v a vector of 100, I int8 and the rest 64×64.
func headersOf(j *jobs.Job) []matio.Header {
	headers := make([]matio.Header, len(j.Inputs))
	for i, in := range j.Inputs {
		s := matio.Shape{Rows: 64, Cols: 64, Rank: 2, DType: matrix.Float32}
		switch in.Name {
		case "X":
			s.Rows = 100
		case "W":
			s.Rows = 32
		case "v":
			s.Rows, s.Cols, s.Rank = 1, 100, 1
		case "I":
			s.DType = matrix.Int8
		}
		headers[i].Shape = s
	}
	return headers
}

func edit(t testing.TB, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("%q is not in the job", old)
	}
	return strings.ReplaceAll(text, old, replacement)
}

// unmark takes the ‸ out of text, and gives the line and column that it had.
func unmark(text string) (_ string, line, column int) {
	before, after, _ := strings.Cut(text, "‸")
	return before + after, strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]) + 1
}

func jobError(t testing.TB, err error) *jobs.Error {
	t.Helper()
	got, ok := errors.AsType[*jobs.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *jobs.Error", err)
	}
	return got
}

// refusal checks that err is a *jobs.Error whose cause and fix have all the parts.
func refusal(t testing.TB, err error, parts ...string) {
	t.Helper()
	got := jobError(t, err)
	for _, part := range parts {
		if !strings.Contains(got.Err.Error()+"\n"+got.Fix, part) {
			t.Errorf("%q is not in:\n%v", part, err)
		}
	}
}
