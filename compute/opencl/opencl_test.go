package opencl

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/computetest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cl"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	"github.com/gemmbatch/gemmbatch/compute/verify"
)

func TestConformance(t *testing.T) {
	infos, err := Backend{}.Devices()
	need.That(t, "pocl", err)
	for _, info := range infos {
		t.Run(info.Model, func(t *testing.T) {
			computetest.Run(t, func(t *testing.T) compute.Device {
				d, err := Backend{}.Open(info.Index)
				expect.NoError(t, err)
				return d
			})
		})
	}
}

// TestConformanceAsGPU runs the kernel in a GPU's shape, for one type because
// PoCL takes seconds to build each. It also puts verify over a real queue.
func TestConformanceAsGPU(t *testing.T) {
	h := pocl(t)
	h.GPU = true
	computetest.Run(t, func(t *testing.T) compute.Device {
		d, err := open(h, 0)
		expect.NoError(t, err)
		maps.DeleteFunc(d.Info().Rates, func(dtype matrix.DType, _ float64) bool { return dtype != matrix.Float32 })
		return verify.Wrap(d)
	})
}

// oclgrind runs the test again under Oclgrind, which must not complain. In that run it gives its device.
func oclgrind(t *testing.T) (_ hardware, inside bool) {
	if !inChild() {
		oclgrind := need.Program(t, "oclgrind", "oclgrind")
		output := runChild(t, []string{"XDG_CACHE_HOME=" + t.TempDir()}, oclgrind, "--data-races", "--uniform-writes", "--check-api",
			"--build-options", "-Dalways_inline=noinline") // inlining leaves an instruction that Oclgrind 21 does not know
		for line := range strings.Lines(output) {
			if !strings.HasPrefix(line, "=== ") && !strings.Contains(line, "PASS") && !strings.HasPrefix(line, "coverage:") {
				t.Fatalf("oclgrind complains:\n%s", output)
			}
		}
		return hardware{}, false
	}
	found, err := discover()
	expect.NoError(t, err)
	h := found[0]
	if !strings.Contains(h.Name, "Oclgrind") {
		t.Fatalf("running on %s", h.Name)
	}
	h.ExactDivision = true // it divides as the host does, though it does not say so
	return h, true
}

func TestKernelsAreCleanUnderOclgrind(t *testing.T) {
	t.Parallel()
	if h, inside := oclgrind(t); inside {
		computetest.RunKernels(t, func(t *testing.T) compute.Device {
			d, err := open(h, 0)
			expect.NoError(t, err)
			return d
		}, true)
	}
}

func TestProductsAreCleanUnderOclgrind(t *testing.T) {
	h, inside := oclgrind(t)
	if !inside {
		return
	}
	h.VectorWidth = 16
	for i, dtype := range []matrix.DType{matrix.Float32, matrix.Float64, matrix.Float16, matrix.BFloat16, matrix.Float32} {
		h.GPU = i < 4
		r := openRig(t, h)
		s, err := verify.Wrap(r.device).NewStream(1)
		expect.NoError(t, err)
		for _, order := range []matrix.Order{matrix.RowMajor, matrix.ColMajor} {
			g := r.product(dtype, 21, 11, 35, order, order)
			g.Accumulate, g.Distance = order == matrix.RowMajor, i == 0 && order == matrix.ColMajor
			r.finish()
			expect.NoError(t, s.Gemm(g))
		}
		if dtype == matrix.Float64 { // several work groups, one of them skipped
			g := r.product(dtype, 66, 66, 3, matrix.ColMajor, matrix.ColMajor)
			g.B.Tile, g.Triangle = g.A.T(), compute.Lower
			r.finish()
			expect.NoError(t, s.Gemm(g))
		}
	}
}

func TestShapesSuitEveryDevice(t *testing.T) {
	for _, gpu := range []bool{false, true} {
		for _, width := range []uint32{0, 1, 4, 8, 16, 32} {
			for _, limits := range [][3]uint64{{1, 1 << 10, 1}, {64, 16 << 10, 64}, {256, 32 << 10, 256}, {1024, 32 << 10, 1}, {4096, 2 << 20, 4096}} {
				h := hardware{Properties: cl.Properties{GPU: gpu, VectorWidth: width, MaxGroupSize: limits[0], LocalMemory: limits[1]}}
				h.MaxGroupEdges = [2]uint64{limits[0], limits[2]}
				for _, dtype := range []matrix.DType{matrix.Float16, matrix.Float64} {
					shapes := h.shapes(dtype)
					if len(shapes) == 0 {
						t.Errorf("no %s shape for %+v", dtype, h)
					}
					for _, s := range shapes {
						if uint64(s.groupN) > limits[2] {
							t.Errorf("%+v is too wide for %+v", s, h)
						}
						moved := s.items() * s.width
						if s.tileM()*s.depth%moved != 0 || s.tileN()*s.depth%moved != 0 || s.tileN()%s.width != 0 || s.depth%s.width != 0 {
							t.Errorf("the work items of %+v cannot share its tiles evenly", s)
						}
					}
				}
			}
		}
	}
}

func TestOnlyExactTypesAreOffered(t *testing.T) {
	h := hardware{Properties: cl.Properties{Name: "Chip", Version: "OpenCL 3.0", Available: true, Compiler: true, LittleEndian: true}}
	h.MaxGroupEdges = [2]uint64{1024, 1024}
	expect.Error(t, h.usable(), "Chip would flush subnormal")
	for float64Only, want := range map[bool][]matrix.DType{
		true:  {matrix.Float64},
		false: {matrix.Float16, matrix.BFloat16, matrix.Float32},
	} {
		h.Float32, h.Float64 = !float64Only, float64Only
		expect.NoError(t, h.usable())
		if h.ExactDivision, h.MaxGroupSize, h.LocalMemory, h.ComputeUnits = true, 1024, 64<<10, 8; h.info(0).KernelRate != 0 {
			t.Errorf("kernels are offered without both types: %+v", h)
		}
		if got := slices.Sorted(maps.Keys(h.info(0).Rates)); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	h.Float32, h.Float64 = true, true
	for _, h.ExactDivision = range []bool{false, true} {
		if offered := h.info(0).KernelRate > 0; offered != h.ExactDivision {
			t.Errorf("kernels are offered: %v, by %+v", offered, h)
		}
	}
	if h.MaxGroupEdges[0] = compute.GroupThreads / 2; h.info(0).KernelRate != 0 {
		t.Errorf("kernels are offered by %+v", h)
	}
	h.Version = "OpenCL 1.1 Mesa"
	expect.Error(t, h.usable(), "1.2 or later")
}

func TestProcessorIsNoGPU(t *testing.T) {
	if info := pocl(t).info(0); info.GPU || info.Shared {
		t.Errorf("got %+v", info)
	}
}

func TestGPUIsRuledOutByDeviceNodes(t *testing.T) {
	for node, want := range map[string]bool{"null": false, "dri/card0": false, "dri/renderD128": true, "nvidiactl": true, "dxg": true} {
		if got := hasGPUNode(fstest.MapFS{node: {}}); got != want {
			t.Errorf("with /dev/%s: got %v", node, got)
		}
	}
}

func TestNoDriver(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux finds drivers through a folder")
	}
	if !inChild() {
		pocl(t)
		runChild(t, []string{"OCL_ICD_VENDORS=" + t.TempDir(), "OCL_ICD_FILENAMES="})
		return
	}
	_, err := Backend{}.Devices()
	expect.Error(t, err, "no OpenCL driver is installed")
	_, err = Backend{}.Open(0)
	expect.Error(t, err, "no OpenCL driver is installed")
}
