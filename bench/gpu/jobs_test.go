package gpu

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// deviceMemory is a small part of the operands of the jobs here.
const deviceMemory = 256 << 10

const productJob = "inputs: {A: a.npy, B: b.npy}\nsteps: {C: A @ B}\noutputs: {C: c.npy}\n"

// runCramped runs a folder's job in deviceMemory.
func (m machine) runCramped(t *testing.T, dir string, flags ...string) outcome {
	t.Helper()
	return m.run(t, dir, append([]string{"run", "job.yaml", "--device-memory", fmt.Sprint(deviceMemory)}, flags...)...)
}

// skipWithout skips a type that an installed device does not compute in.
func (m machine) skipWithout(t *testing.T, dtype matrix.DType) {
	if m.sim == nil && m.info.Rates[dtype] == 0 {
		t.Skipf("%s has no %s", m.device, dtype)
	}
}

func product(a, b matrix.View) matrix.View {
	c := matrix.New(matrix.Float64, a.Rows, b.Cols, matrix.RowMajor)
	mat.NewDense(c.Rows, c.Cols, matrix.Elements[float64](c.Data)).
		Mul(mat.NewDense(a.Rows, a.Cols, widen(a)), mat.NewDense(b.Rows, b.Cols, widen(b)))
	return c
}

// newProductJob writes a job whose operands are each several times deviceMemory.
func newProductJob(t *testing.T, dtype matrix.DType, aOrder, bOrder matrix.Order) (dir string, a, b matrix.View) {
	terms := 2100 / min(dtype.Size(), 4) * 2
	dir, a, b = newJob(t, productJob), smallIntegers(dtype, 301, terms+1, aOrder), smallIntegers(dtype, terms+1, 275, bOrder)
	save(t, filepath.Join(dir, "a.npy"), a)
	save(t, filepath.Join(dir, "b.npy"), b)
	return dir, a, b
}

func TestJobsLargerThanTheDevice(t *testing.T) {
	onEachMachine(t, func(t *testing.T, start func(*testing.T) machine) {
		for i, dtype := range []matrix.DType{matrix.Float32, matrix.Float64, matrix.Float16, matrix.Int8} {
			t.Run(dtype.String(), func(t *testing.T) {
				m := start(t)
				m.skipWithout(t, dtype.Float())
				dir, a, b := newProductJob(t, dtype, matrix.Order(i&1), matrix.Order(i>>1))
				m.runCramped(t, dir).want(t, 0)
				wantClose(t, load(t, filepath.Join(dir, "c.npy")), product(a, b), 0)
				if m.sim == nil {
					return
				}
				report := m.sim.Report()
				if work := report.Total(cudatest.Compute); work < int64(2*a.Rows*a.Cols*b.Cols) {
					t.Errorf("the GPU did only %d operations", work)
				}
				// Rearranging int8 takes a workspace, on top as cuBLAS's own is.
				if report.PeakDeviceBytes > deviceMemory && dtype != matrix.Int8 {
					t.Errorf("the tiles took %d bytes of the device", report.PeakDeviceBytes)
				}
			})
		}
	})
}

// TestJobsAgreeWithTheProcessor takes the kinds of step around a product
// through many tiles.
func TestJobsAgreeWithTheProcessor(t *testing.T) {
	const job = `
inputs: {X: x.npy, W: w.npy, H: h.npy}
steps:
  Z: X - mean(X, axis=0)
  covariance: Z.T @ Z / (rows(X) - 1)
  kernel: X[:500] @ X[:500].T
  projected: X @ W.T
  unit: projected / norm(projected, axis=1)
  best: topk(W @ X.T, 5)
  ids: argtopk(W @ X.T, 5)
  chain: H.T @ X @ W.T
  vector: X @ W[:1].T
  basis: orth(X @ randn(cols(X), 6, seed=1))
outputs:
  covariance: out/covariance.npy
  kernel: {path: out/kernel.npy, order: F}
  unit: out/unit.arrow
  best: out/best.npy
  ids: out/ids.npy
  chain: out/chain.npy
  vector: out/vector.npy
  basis: out/basis.npy
`
	newFolder := func(t *testing.T) string {
		dir := newJob(t, job)
		save(t, filepath.Join(dir, "x.npy"), smallIntegers(matrix.Float32, 2500, 190, matrix.RowMajor))
		save(t, filepath.Join(dir, "w.npy"), smallIntegers(matrix.Float32, 37, 190, matrix.ColMajor))
		save(t, filepath.Join(dir, "h.npy"), smallIntegers(matrix.Float16, 2500, 21, matrix.RowMajor))
		return dir
	}
	reference := newFolder(t)
	machine{program: filepath.Join(kit(t), "gemmbatch"), device: "cpu"}.run(t, reference, "run", "job.yaml").want(t, 0)
	onEachBinding(t, func(t *testing.T, start func(*testing.T) machine) {
		for name, flags := range map[string][]string{"cramped": {"--device-memory", fmt.Sprint(deviceMemory)}, "roomy and verified": {"--verify"}} {
			t.Run(name, func(t *testing.T) {
				dir := newFolder(t)
				start(t).run(t, dir, append([]string{"run", "job.yaml"}, flags...)...).want(t, 0)
				wantOutputs(t, dir, filepath.Join(reference, "out"))
			})
		}
	})
}

// wantOutputs compares each matrix in a folder with the job's output of that name.
func wantOutputs(t *testing.T, dir, expected string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(expected, "[^.]*"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing is expected in %s: %v", expected, err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		t.Run(name, func(t *testing.T) {
			outputs, err := filepath.Glob(filepath.Join(dir, "out", name+".*"))
			if err != nil || len(outputs) != 1 {
				t.Fatalf("the outputs are %v: %v", outputs, err)
			}
			if filepath.Ext(path) == ".csv" {
				expect.SameTable(t, outputs[0], path, func(got, want float64, _ bool) bool { return math.Abs(got-want) <= 2e-5*(1+math.Abs(want)) })
				return
			}
			got, share := load(t, outputs[0]), 2e-5
			if got.DType == matrix.Float16 {
				share = 1e-3
			}
			wantClose(t, got, load(t, path), share)
		})
	}
}

func TestJobsOfTheExamples(t *testing.T) {
	jobs, err := filepath.Glob(filepath.Join(kit(t), "examples", "*", "job.yaml"))
	if err != nil || len(jobs) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	onEachBinding(t, func(t *testing.T, start func(*testing.T) machine) {
		for _, job := range jobs {
			example := filepath.Dir(job)
			t.Run(filepath.Base(example), func(t *testing.T) {
				dir := t.TempDir()
				expect.NoError(t, os.CopyFS(dir, os.DirFS(example)))
				start(t).run(t, dir, "run", "job.yaml", "--force").want(t, 0)
				wantOutputs(t, dir, filepath.Join(example, "expected"))
			})
		}
	})
}

// TF32 would make 1024.5 into 1024.
func TestJobsKeepEveryBit(t *testing.T) {
	const size = 512
	scaled, identity := matrix.New(matrix.Float32, size, size, matrix.RowMajor), matrix.New(matrix.Float32, size, size, matrix.RowMajor)
	for i := range size {
		matrix.Elements[float32](scaled.Data)[i*size+i], matrix.Elements[float32](identity.Data)[i*size+i] = 1024.5, 1
	}
	onEachMachine(t, func(t *testing.T, start func(*testing.T) machine) {
		dir, m := newJob(t, productJob), start(t)
		save(t, filepath.Join(dir, "a.npy"), scaled)
		save(t, filepath.Join(dir, "b.npy"), identity)
		m.env = append(m.env, "NVIDIA_TF32_OVERRIDE=1")
		m.run(t, dir, "run", "job.yaml").want(t, 0)
		wantClose(t, load(t, filepath.Join(dir, "c.npy")), scaled, 0)
	})
}

// Verifying reads C back in rectangles, and the last of them ends where the device's memory does.
func TestJobsVerifiedToTheEndOfTheDevice(t *testing.T) {
	a, b := smallIntegers(matrix.Float32, 1024, 1024, matrix.RowMajor), smallIntegers(matrix.Float32, 1024, 1024, matrix.ColMajor)
	want := product(a, b)
	onEachMachine(t, func(t *testing.T, start func(*testing.T) machine) {
		dir := newJob(t, productJob)
		save(t, filepath.Join(dir, "a.npy"), a)
		save(t, filepath.Join(dir, "b.npy"), b)
		start(t).run(t, dir, "run", "job.yaml", "--verify").want(t, 0)
		wantClose(t, load(t, filepath.Join(dir, "c.npy")), want, 0)
	})
}
