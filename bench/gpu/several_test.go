package gpu

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// slowGPUs are worth sharing even a small job among.
func slowGPUs(t *testing.T, device string, fail cudatest.Failure) machine {
	m := simulated(t, cudatest.Config{GPUs: 3, Processors: 1, Seed: 1, Fail: fail})
	m.device = device
	return m
}

func TestSeveralGPUsShareAPass(t *testing.T) {
	for method, j := range map[string]*comparedJob{
		"sweep": newComparedJob(t, map[string]matrix.View{"X": floats(30000, 40), "W": floats(40, 64)}, "  S: X @ W\n  Y: S.T @ abs(S)\n  Z: argtopk(S.T, 3)", "Y", "Z"),
		"tiles": newComparedJob(t, map[string]matrix.View{"A": floats(500, 300), "B": floats(300, 520)}, "  Y: A @ B", "Y"),
	} {
		for device, want := range map[string]string{"cuda:2,0": "cuda:2,0", "cuda:all": "cuda:0,1,2"} {
			t.Run(method+"/"+device, func(t *testing.T) {
				m := slowGPUs(t, device, cudatest.Failure{})
				if got := j.runOn(t, m, "--device-memory", fmt.Sprint(deviceMemory)); got.Device != want {
					t.Errorf("it ran on %s", got.Device)
				}
				var work [3]int64
				report := m.sim.Report()
				for _, op := range report.Operations {
					if op.Kind == cudatest.Compute {
						work[op.GPU] += op.Amount
					}
				}
				if least := report.Total(cudatest.Compute) / 5; work[0] < least || work[2] < least || (work[1] < least) != (device != "cuda:all") {
					t.Errorf("the GPUs did %v operations", work)
				}
				if report.PeakDeviceBytes > deviceMemory {
					t.Errorf("one GPU held %d bytes", report.PeakDeviceBytes)
				}
			})
		}
	}
}

func TestOneOfSeveralGPUsFails(t *testing.T) {
	sound := func() machine { return slowGPUs(t, "cuda:all", cudatest.Failure{}) }
	for function, call := range map[string]int{cudatest.Kernel: 3, "cuMemAlloc": 1, "cuEventSynchronize": 3} {
		t.Run(function, func(t *testing.T) {
			wantFailure(t, slowGPUs(t, "cuda:all", cudatest.Failure{Function: function, Call: call, GPU: new(1)}), sound(), 1, "cuda:1")
		})
	}
	t.Run("absent", func(t *testing.T) {
		wantFailure(t, slowGPUs(t, "cuda:0,3", cudatest.Failure{}), sound(), 2, "cannot use the device cuda:3")
	})
	t.Run("resumed", func(t *testing.T) {
		dir, a, b := newJob(t, productJob), smallIntegers(matrix.Float32, 1200, 64, matrix.RowMajor), smallIntegers(matrix.Float32, 64, 1500, matrix.RowMajor)
		save(t, filepath.Join(dir, "a.npy"), a)
		save(t, filepath.Join(dir, "b.npy"), b)
		// Neither factor fits, so there are tiles, each of one product.
		// The first GPU has the first tile, and no room for its fourth until that is saved.
		broken, mended := slowGPUs(t, "cuda:0,1", cudatest.Failure{Function: cudatest.Kernel, Call: 8, GPU: new(0)}), slowGPUs(t, "cuda:0,1", cudatest.Failure{})
		broken.env = append(broken.env, "GEMMBATCH_CHECKPOINT=1ns")
		broken.runCramped(t, dir).want(t, 1, "cuda:0")
		got := mended.runCramped(t, dir, "--report", "-")
		if got.want(t, 0); !strings.Contains(got.stdout, `"resumed":true`) {
			t.Error("it started again:", got.stdout)
		}
		wantClose(t, load(t, filepath.Join(dir, "c.npy")), product(a, b), 0)
		if work := mended.sim.Report().Total(cudatest.Compute); work >= int64(2*a.Rows*a.Cols*b.Cols) {
			t.Errorf("all %d operations were done again", work)
		}
	})
}

func TestSeveralOpenCLDevicesShareAPass(t *testing.T) {
	m := pocl(t)
	if m.info.Index > 0 {
		t.Skip("all would mean this machine's GPUs")
	}
	m.device, m.env = "opencl:all", append(m.env, "POCL_DEVICES=pthread pthread")
	j := newComparedJob(t, map[string]matrix.View{"A": floats(500, 300), "B": floats(300, 520)}, "  Y: A @ B\n  Z: norm(B.T @ abs(B), axis=0)", "Y", "Z")
	if got := j.runOn(t, m, "--device-memory", fmt.Sprint(deviceMemory)); got.Device != "opencl:0,1" {
		t.Errorf("it ran on %s", got.Device)
	}
}
