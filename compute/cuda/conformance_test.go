package cuda_test

import (
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/computetest"
	"github.com/gemmbatch/gemmbatch/compute/cuda"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

func conform(t *testing.T, backend compute.Backend, index int) {
	computetest.Run(t, func(t *testing.T) compute.Device { return must(backend.Open(index))(t) })
}

func TestSimulatorConforms(t *testing.T) {
	for name, config := range map[string]cudatest.Config{
		"lazy": {},
		// One processor makes syrk pay, and the pitch limit is met by ordinary tiles.
		"random": {Seed: 1, Processors: 1, MaxPitch: 200, Capability: 61, DriverVersion: 12040, BLASVersion: 12},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim := cudatest.New(t, config)
			conform(t, sim.Backend(), 0)
			report := sim.Report()
			expect.NoError(t, report.Err())
			if used := report.Calls["cublasSsyrk"] > 0 && report.Calls["cublasDsyrk"] > 0; used != (config.Processors == 1) {
				t.Errorf("with %d processors, syrk used: %v", config.Processors, used)
			}
		})
	}
}

// TestInstalledGPUs runs on whatever the loader finds: real GPUs, or the
// simulator when TestGorgonia starts it.
func TestInstalledGPUs(t *testing.T) {
	infos, err := cuda.Backend{}.Devices()
	need.That(t, "cuda", err)
	for _, info := range infos {
		t.Run(info.Model, func(t *testing.T) { conform(t, cuda.Backend{}, info.Index) })
	}
}
