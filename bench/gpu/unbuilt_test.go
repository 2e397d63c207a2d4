package gpu

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// runRankedJob runs a job that is planned with kernels, and must then do without for that reason.
func runRankedJob(t *testing.T, m machine, reason string) {
	t.Helper()
	inputs := map[string]matrix.View{"X": floats(30000, 40), "W": floats(40, 64)}
	j := newComparedJob(t, inputs, "  S: X @ W\n  Y: S.T @ abs(S)\n  Z: argtopk(S.T, 3)", "Y", "Z")
	dir := j.folder(t)
	m.run(t, dir, "run", "job.yaml", "--verbose").want(t, 0, "planning again", reason)
	wantOutputs(t, dir, filepath.Join(j.reference, "out"))
}

func TestAGPUThatBuildsNoKernelStillMultiplies(t *testing.T) {
	noCompiler := cudatest.Config{NoCompiler: true}
	t.Run("cuda", func(t *testing.T) {
		m := simulated(t, noCompiler)
		runRankedJob(t, m, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND")
		if work := m.sim.Report().Total(cudatest.Compute); work < 2*30000*40*64 {
			t.Errorf("the GPU did only %d operations", work)
		}
	})
	t.Run("opencl", func(t *testing.T) {
		m := pocl(t)
		m.env = append(m.env, "XDG_CACHE_HOME="+t.TempDir(), "POCL_EXTRA_BUILD_FLAGS=-Dbuffer0=0") // spoils all but gemm.cl
		runRankedJob(t, m, "CL_BUILD_PROGRAM_FAILURE")
	})
	t.Run("resumed", func(t *testing.T) {
		dir, a, b := newProductJob(t, matrix.Int8, matrix.RowMajor, matrix.RowMajor)
		broken := simulated(t, cudatest.Config{NoCompiler: true, Fail: cudatest.Failure{Function: cudatest.Kernel, Call: 600}})
		broken.env = append(broken.env, "GEMMBATCH_CHECKPOINT=1ns")
		broken.runCramped(t, dir).want(t, 1, "cuda:0")
		simulated(t, noCompiler).runCramped(t, dir, "--verbose").want(t, 0, "resuming from a checkpoint")
		wantClose(t, load(t, filepath.Join(dir, "c.npy")), product(a, b), 0)
	})
	t.Run("in shards", func(t *testing.T) {
		m := simulated(t, noCompiler)
		dir, a, b := newProductJob(t, matrix.Int8, matrix.RowMajor, matrix.RowMajor)
		steps := m.run(t, dir, "submit", "job.yaml", "--shards", "2", "--prepare")
		steps.want(t, 0)
		for line := range strings.Lines(steps.stdout) {
			step := strings.Fields(line) // its number, its shards and the manifest
			for shard := range strings.SplitSeq(step[1], ",") {
				cmd := exec.CommandContext(t.Context(), m.program, "worker", step[2], "--step", step[0], "--shard", shard)
				cmd.Dir, cmd.Env = dir, m.env
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, output)
				}
			}
		}
		expect.NoError(t, m.sim.Report().Err())
		wantClose(t, load(t, filepath.Join(dir, "c.npy")), product(a, b), 0)
	})
}

// On CUDA even this product needs a kernel.
func TestDistancesFailOnANamedGPUThatBuildsNoKernel(t *testing.T) {
	dir := newJob(t, `steps: {C: "cdist(randn(80, 10), randn(90, 10, seed=1))"}`+"\noutputs: {C: c.npy}\n")
	simulated(t, cudatest.Config{NoCompiler: true}).run(t, dir, "run", "job.yaml").want(t, 1, "cuda:0", "cannot build", "PTX JIT compiler library not found")
}
