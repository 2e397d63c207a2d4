package runner_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/npy"
	"github.com/gemmbatch/gemmbatch/io/parquet"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// whitening takes several passes, one of them a long reduction, and writes three formats.
const whitening = `
vars: {scale: 2}
inputs:
  X: x-*.npy
  W: w.npy
steps:
  H: X @ W.T
  C: H - mean(H, axis=0)
  G: ${scale} * C.T @ C / rows(H)
  P: C @ G
outputs:
  G: out/g.npy
  P: out/p.arrow
  T:
    path: out/t.parquet
    where: H[:, 0] > 0
    columns: {n: arange(rows(P)), p: "P[:, :4]"}
`

// rig is a folder with a job file and its inputs.
type rig struct {
	*testing.T
	runner.Runner
	jobs.Overrides
	dir string
}

// newRig sets up the whitening job for an X of that size, in two shards.
func newRig(t *testing.T, rows, cols int) *rig {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{T: t, dir: dir, Runner: runner.Runner{
		Backends:      []compute.Backend{cpu.Backend{}},
		Formats:       []matio.Format{npy.NPY{}, arrow.IPC{}},
		Encoders:      []matio.Encoder{npy.NPY{}, arrow.IPC{}},
		TableEncoders: []table.Encoder{parquet.Parquet{}},
		Guest:         true,
	}}
	r.must(err)
	r.Vars, r.Flags = map[string]string{}, map[string]string{}
	r.write("job.yaml", whitening)
	r.save("x-1.npy", random(rows/2, cols, 1))
	r.save("x-2.npy", random(rows-rows/2, cols, 2))
	r.save("w.npy", random(cols, cols, 3))
	return r
}

func random(rows, cols int, seed uint64) matrix.View {
	v, source := matrix.New(matrix.Float32, rows, cols, matrix.RowMajor), rand.New(rand.NewPCG(seed, 0))
	values := matrix.Elements[float32](v.Data)
	// A prime period keeps large inputs cheap to make and their rows distinct.
	period := min(len(values), 100_003)
	for i := range period {
		values[i] = source.Float32() - 0.5
	}
	for done := period; done < len(values); {
		done += copy(values[done:], values[:period])
	}
	return v
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) { r.must(os.WriteFile(r.path(name), []byte(text), 0o644)) }

func (r *rig) edit(old, replacement string) {
	r.write("job.yaml", strings.Replace(whitening, old, replacement, 1))
}

type plainFile struct{ *os.File }

func (plainFile) WriteBack(_, _ int64) {}

func (r *rig) save(name string, v matrix.View) {
	f, err := os.Create(r.path(name))
	r.must(err)
	defer f.Close()
	sink, err := npy.NPY{}.Create(plainFile{f}, matio.Target{Shape: matio.Shape{Rows: v.Rows, Cols: v.Cols, Rank: 2, DType: v.DType}})
	r.must(err)
	r.must(sink.Write(v, 0, 0))
}

func (r *rig) job() *jobs.Job {
	r.Helper()
	job, err := jobs.Load(r.path("job.yaml"), r.Overrides)
	r.must(err)
	return job
}

func (r *rig) want(status runner.Status) runner.Report {
	r.Helper()
	report, err := r.Runner.Run(r.Context(), r.job())
	if err != nil || report.Status != status {
		r.Fatalf("the job is %s (%s) with error %v, want %s", report.Status, report.Reason, err, status)
	}
	return report
}

// fail runs the job, which must fail with that text and leave the outputs alone.
func (r *rig) fail(text string) error {
	r.Helper()
	old := r.outputs()
	report, err := r.Runner.Run(r.Context(), r.job())
	if err == nil || !strings.Contains(err.Error(), text) || report.Status != runner.Failed || report.Error != err.Error() {
		r.Fatalf("the job is %s with error %v, want a failure with %q", report.Status, err, text)
	}
	r.wantOutputs(old)
	return err
}

func refused(err error) bool {
	_, is := errors.AsType[*jobs.Error](err)
	return is
}

func (r *rig) forecast() *runner.Forecast {
	r.Helper()
	forecast, err := r.Plan(r.Context(), r.job())
	r.must(err)
	return forecast
}

// outputs has the contents of the files in out, by name.
func (r *rig) outputs() map[string][]byte {
	contents := map[string][]byte{}
	entries, _ := os.ReadDir(r.path("out"))
	for _, entry := range entries {
		if entry.Name() != state.FolderName {
			contents[entry.Name()], _ = os.ReadFile(r.path("out/" + entry.Name()))
		}
	}
	return contents
}

func (r *rig) wantOutputs(want map[string][]byte) {
	r.Helper()
	if !maps.EqualFunc(r.outputs(), want, bytes.Equal) {
		r.Fatal("the outputs are not the expected ones")
	}
}

// books lists the files in the bookkeeping folders, and anything else hidden.
func (r *rig) books() (paths []string) {
	r.must(filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path[len(r.dir):], "/.") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func (r *rig) wantNoLeftovers() {
	r.Helper()
	for _, path := range r.books() {
		if kind := filepath.Ext(path); kind != ".record" && kind != ".partials" {
			r.Fatalf("%s is left over", path)
		}
	}
}

// atStart has something happen once the job has its files and is about to compute.
func (r *rig) atStart(do func()) {
	r.Watch = func(*plan.Plan, *pipeline.Meter) func() {
		r.Watch = nil
		do()
		return func() {}
	}
}

var errSignal = errors.New("signal")

// interrupt stops a run at its nth checkpoint. It reports whether there was one.
func (r *rig) interrupt(n int) bool {
	r.Helper()
	r.Setenv(runner.CheckpointVariable, "1ns")
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	interrupted := r.Runner
	interrupted.Fault = func(op state.Op, path string) error {
		if op == state.OpRename && strings.HasSuffix(path, ".checkpoint") {
			if n--; n == 0 {
				cancel(errSignal)
			}
		}
		return nil
	}
	_, err := interrupted.Run(ctx, r.job())
	if err != nil && !errors.Is(err, errSignal) {
		r.Fatal(err)
	}
	r.Setenv(runner.CheckpointVariable, "")
	return err != nil
}
