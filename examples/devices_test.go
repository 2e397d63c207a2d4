package examples

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/opencl"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

var deviceJobs = flag.Int("device-jobs", 5, "how many random jobs to compare with NumPy on each kind of GPU")

// The variables take the place of the jobs' own options. Their larger operands are several times the device's memory.
func TestRandomJobsOnGPUsAgreeWithNumPy(t *testing.T) {
	t.Parallel()
	python := need.Python(t, "numpy", "pyarrow")
	first := *firstSeed
	run := func(t *testing.T, env []string, device, memory string) {
		folder := filepath.Join(cmp.Or(*keep, t.TempDir()), filepath.Base(t.Name()))
		jobs := exec.CommandContext(t.Context(), python, "-B", "testdata/random_jobs.py", program, folder, fmt.Sprint("--first=", first), fmt.Sprint("--count=", *deviceJobs))
		jobs.Env = slices.Concat(env, []string{"GEMMBATCH_DEVICE=" + device, "GEMMBATCH_DEVICE_MEMORY=" + memory, "GEMMBATCH_MEMORY=128MiB"})
		first += *deviceJobs
		out, err := jobs.CombinedOutput()
		t.Logf("%s", out)
		expect.NoError(t, err)
	}
	for _, c := range []struct{ name, device, memory string }{{"cramped", "cuda", "64KiB"}, {"two", "cuda:all", "4MiB"}} {
		t.Run(c.name, func(t *testing.T) {
			sim := cudatest.New(t, cudatest.Config{GPUs: 2, Processors: 1, Seed: 1})
			run(t, sim.Environ(), c.device, c.memory)
			expect.NoError(t, sim.Report().Err())
		})
	}
	// Their results must be equal to the bit, also where the simulated GPUs screen.
	t.Run("searches", func(t *testing.T) {
		sim := cudatest.New(t, cudatest.Config{GPUs: 2, Processors: 1, Seed: 1})
		jobs := exec.CommandContext(t.Context(), need.Python(t, "numpy", "pyarrow", "scipy"), "-B", "testdata/searches.py", program, t.TempDir(),
			fmt.Sprint("--first=", *firstSeed), fmt.Sprint("--count=", *deviceJobs/5), "--device=cuda:all", "--memory=128MiB")
		jobs.Env = sim.Environ()
		out, err := jobs.CombinedOutput()
		t.Logf("%s", out)
		expect.NoError(t, errors.Join(err, sim.Report().Err()))
	})
	t.Run("pocl", func(t *testing.T) {
		infos, err := opencl.Backend{}.Devices()
		if err == nil && infos[0].GPU {
			err = errors.New("the first OpenCL device is a GPU")
		}
		need.That(t, "pocl", err)
		run(t, os.Environ(), "opencl", "64KiB")
	})
}
