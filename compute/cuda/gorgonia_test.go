package cuda_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cuda"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// A program with the gorgonia tag links the driver, so the simulator has to be
// in place before it starts: these tests run in child processes.
func TestGorgonia(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "cuda.test")
	need.Sources(t)
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-tags", "gorgonia", "-ldflags=-s", "-o", program)
	build.Env = cudatest.GorgoniaEnviron(t)
	expect.NoError(t, run(build))
	child := func(sim *cudatest.Simulator, test string) error {
		cmd := exec.CommandContext(t.Context(), program, "-test.run=^"+test+"$")
		cmd.Env = append(sim.Environ(), "GEMMBATCH_REQUIRE=cuda")
		return run(cmd)
	}

	t.Run("conforms", func(t *testing.T) {
		sim := cudatest.New(t, cudatest.Config{Seed: 2})
		expect.NoError(t, child(sim, "TestInstalledGPUs"))
		report := sim.Report()
		expect.NoError(t, report.Err())
		if report.Total(cudatest.Compute) == 0 {
			t.Error("nothing was multiplied")
		}
	})
	t.Run("failures", func(t *testing.T) {
		failEachCall(t, func(sim *cudatest.Simulator) error { return child(sim, "TestInstalledGPUTakesEveryCall") })
	})
}

func TestInstalledGPUTakesEveryCall(t *testing.T) {
	if os.Getenv("GEMMBATCH_REQUIRE") != "cuda" {
		t.Skip("runs only where GEMMBATCH_REQUIRE=cuda promises a GPU")
	}
	expect.NoError(t, exercise(cuda.Backend{}))
}

// run returns the output of a command as the error, if it fails.
func run(cmd *exec.Cmd) error {
	output, err := cmd.CombinedOutput()
	if err != nil {
		return errors.Join(err, errors.New(string(output)))
	}
	return nil
}
