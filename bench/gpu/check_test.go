package gpu

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

func TestCheckOnTheSimulator(t *testing.T) {
	python, sim, folder := need.Python(t, "numpy"), cudatest.New(t, cudatest.Config{Seed: 1}), kit(t)
	check := func(sim *cudatest.Simulator, only string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), python, filepath.Join(folder, "check.py"), "--quick", "--only", only, "--dir", t.TempDir())
		cmd.Env = sim.Environ()
		return cmd.CombinedOutput()
	}

	output, err := check(sim, "")
	timed := regexp.MustCompile(`(?m)^\| [^|]+\|[ \dx]+\| \d[^|]+\|[^|]+\|[^|]+\| \d[^|]+\| \d[^|]+\| cpu `)
	besideCuBLAS := regexp.MustCompile(`(?m)\d% +\|$`)
	tested := regexp.MustCompile(`cuda:0 .*: (conforms|passes the random jobs)`)
	if err != nil || len(timed.FindAll(output, -1)) != 10 || len(besideCuBLAS.FindAll(output, -1)) != 6 || len(tested.FindAll(output, -1)) != 2 {
		t.Errorf("%v\n%s", err, output)
	}
	if faults := sim.Report().Faults; len(faults) > 0 {
		t.Errorf("faults: %q", faults)
	}

	output, err = check(cudatest.New(t, cudatest.Config{Fail: cudatest.Failure{Function: cudatest.Kernel}}), "float64")
	if err == nil || !regexp.MustCompile(`(?s)FAILS.*CUDA_ERROR_LAUNCH_FAILED.*GPU check FAILED`).Match(output) {
		t.Errorf("on a broken GPU: %v\n%s", err, output)
	}
}
