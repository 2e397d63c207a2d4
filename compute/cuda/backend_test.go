package cuda_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cuda"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

func TestDevicesSaysWhyThereAreNone(t *testing.T) {
	_, err := cuda.Backend{LibraryDir: t.TempDir()}.Devices()
	expect.Error(t, err, "no NVIDIA driver", "libcuda.so.1")
	for reason, config := range map[string]cudatest.Config{
		"no CUDA-capable device is detected (CUDA_ERROR_NO_DEVICE)": {Fail: cudatest.Failure{Function: "cuInit"}},
		"is for CUDA 11.8; 12.0":                                    {DriverVersion: 11080},
		"cuda:0: cuDevicePrimaryCtxRetain":                          {Fail: cudatest.Failure{Function: "cuDevicePrimaryCtxRetain"}},
	} {
		_, err := cudatest.New(t, config).Backend().Devices()
		expect.Error(t, err, reason)
	}
}

func TestBusyGPUDoesNotHideTheOthers(t *testing.T) {
	sim := cudatest.New(t, cudatest.Config{GPUs: 3, Fail: cudatest.Failure{Function: "cuDevicePrimaryCtxRetain", Call: 2}})
	var found []string
	for _, info := range must(sim.Backend().Devices())(t) {
		found = append(found, fmt.Sprint(info.Index, " ", info.Model))
	}
	if want := []string{"0 Simulated GPU 0", "2 Simulated GPU 2"}; !slices.Equal(found, want) {
		t.Errorf("found %q, want %q", found, want)
	}
	for _, index := range []int{-1, 3} {
		_, err := sim.Backend().Open(index)
		expect.Error(t, err, fmt.Sprint("there is no cuda:", index), "cuda:2")
	}
	expect.NoError(t, sim.Report().Err())
}

func TestOnlyOpenNeedsCuBLAS(t *testing.T) {
	sim := cudatest.New(t, cudatest.Config{BLASVersion: cudatest.NoBLAS})
	must(sim.Backend().Devices())(t)
	_, err := sim.Backend().Open(0)
	expect.Error(t, err, "libcublas.so.13 or libcublas.so.12", "LD_LIBRARY_PATH")

	expect.NoError(t, os.WriteFile(filepath.Join(sim.Dir(), "libcublas.so.12"), []byte("cut short"), 0o600))
	_, err = sim.Backend().Open(0)
	expect.Error(t, err, filepath.Join(sim.Dir(), "libcublas.so.12"))
	expect.NoError(t, sim.Report().Err())
}

func TestCuBLASSuitsTheDriverAndTheGPU(t *testing.T) {
	for _, config := range []cudatest.Config{{DriverVersion: 12090}, {Capability: 70}} {
		_, err := cudatest.New(t, config).Backend().Open(0)
		expect.Error(t, err, "install libcublas.so.12 and")
	}
	expect.NoError(t, newRig(t, cudatest.Config{BLASVersion: 12}).close())
}

func TestTypesFollowComputeCapability(t *testing.T) {
	for capability, want := range map[int]string{
		60: "[float16 float32 float64]",
		75: "[int8 float16 float32 float64]",
		86: "[int8 float16 bfloat16 float32 float64]",
	} {
		info := must(cudatest.New(t, cudatest.Config{Capability: capability}).Backend().Devices())(t)[0]
		if got := fmt.Sprintf("%v", slices.Sorted(maps.Keys(info.Rates))); got != want {
			t.Errorf("capability %d multiplies %s, want %s", capability, got, want)
		}
	}
}

func TestInfoOfAnH100(t *testing.T) {
	for _, free := range []int64{78<<30 + 700<<20, 78<<30 + 900<<20} {
		info := must(cudatest.New(t, cudatest.Config{Memory: free}).Backend().Devices())(t)[0]
		if info.Memory != 76<<30 {
			t.Errorf("of %d bytes %d are offered, want 76 GiB", free, info.Memory)
		}
		// The data sheet gives 67 TFLOP/s for both.
		for _, dtype := range []matrix.DType{matrix.Float32, matrix.Float64} {
			if rate := info.Rates[dtype]; rate < 40e12 || rate > 67e12 {
				t.Errorf("the %v rate is %g", dtype, rate)
			}
		}
	}
}
