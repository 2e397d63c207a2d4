package cuda_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

func TestEnvironmentCannotLowerPrecision(t *testing.T) {
	for _, variable := range []string{"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION"} {
		t.Setenv(variable, "1")
		r := newRig(t, cudatest.Config{})
		// Setting it again after Open shows that the simulator does obey it.
		for _, want := range []float64{8 * 1024.5, 8 * 1024} {
			c := r.square(0)
			r.multiply(r.square(1024.5), r.square(1), c)
			if got := c.view.At(0, 0); got != want {
				t.Errorf("%s: got %v, want %v", variable, got, want)
			}
			t.Setenv(variable, "1")
		}
	}
}

func TestProductsLargerThanOneCall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		dtype   matrix.DType
		m, n, k int
	}{
		{matrix.Int8, 4096 + 7, 3, 5}, {matrix.Int8, 6, 4096 + 1, 9}, {matrix.Int8, 5, 3, 2*2048 + 2},
		{matrix.Float32, 1<<20 + 3, 1, 1}, {matrix.Float64, 1, 1, 1<<20 + 3},
	} {
		r := newRig(t, cudatest.Config{})
		a := r.newPair(matrix.Dense(c.dtype, c.m, c.k, matrix.ColMajor), 0)
		b := r.newPair(matrix.Dense(c.dtype, c.k, c.n, matrix.RowMajor), 0)
		sums := r.newPair(matrix.Dense(compute.SumType(c.dtype), c.m, c.n, matrix.ColMajor), 7)
		for _, operand := range []matrix.View{a.view, b.view} {
			values := matrix.New(matrix.Int8, operand.Rows, operand.Cols, operand.Order)
			for i := range values.Data {
				values.Data[i] = byte(random.Uint32())
			}
			matrix.Copy(operand, values)
		}
		r.multiply(a, b, sums)
		for at := range c.m * c.n {
			row, col, want := at%c.m, at/c.m, 0.0
			for summand := range c.k {
				want += a.view.At(row, summand) * b.view.At(summand, col)
			}
			if got := sums.view.At(row, col); got != want {
				t.Fatalf("%+v: C[%d, %d] is %v, want %v", c, row, col, got, want)
			}
		}
		expect.NoError(t, r.close())
	}
}

func TestBadArgumentsNeverReachTheGPU(t *testing.T) {
	r, other := newRig(t, cudatest.Config{Capability: 75, BLASVersion: 12}), newRig(t, cudatest.Config{})
	a, c := r.square(1), r.square(0)
	beyond, wide := a, a
	beyond.tile.Offset = compute.TileAlign
	wide.tile.Stride = math.MaxInt32 + 1
	brain := r.newPair(matrix.Dense(matrix.BFloat16, 8, 8, matrix.ColMajor), 1)
	short := r.newPair(matrix.Dense(matrix.Float32, 7, 8, matrix.ColMajor), 1)

	expect.Error(t, r.stream.Upload(a.tile, matrix.New(matrix.Float32, 8, 8, matrix.ColMajor)), "AllocHost")
	expect.Error(t, r.stream.Upload(a.tile, a.view.T()), "layouts")
	expect.Error(t, r.stream.Download(a.view, beyond.tile), "outside its buffer")
	expect.Error(t, r.stream.Gemm(product(a, beyond, c)), "outside its buffer")
	expect.Error(t, r.stream.Gemm(product(a, wide, c)), "strides")
	expect.Error(t, r.stream.Gemm(product(a, short, c)), "cannot multiply")
	expect.Error(t, r.stream.Gemm(product(brain, brain, c)), "bfloat16")
	expect.Error(t, r.stream.Gemm(product(a, other.square(1), c)), "another device")
	expect.Error(t, kernels.Queue{Stream: r.stream}.Convert(c.tile, beyond.tile), "outside its 256 bytes")
	expect.Error(t, r.stream.Wait(other.event), "another device")
	expect.NoError(t, r.close())
	expect.Error(t, r.stream.Upload(a.tile, a.view), "closed")
	if ops := r.sim.Report().Operations; len(ops) > 0 {
		t.Errorf("queued %+v", ops)
	}
}

func TestOutOfDeviceMemory(t *testing.T) {
	r := newRig(t, cudatest.Config{Memory: 1 << 20})
	must(r.device.Alloc(int(r.device.Info().Memory)))(t)
	_, err := r.device.Alloc(1 << 19)
	expect.Error(t, err, "cuda:0", "512 KiB", "--device-memory", "cuMemAlloc: out of memory (CUDA_ERROR_OUT_OF_MEMORY)")
	r.multiply(r.square(1), r.square(1), r.square(0))
	expect.NoError(t, r.close())
}

func TestTilesAllocateNothing(t *testing.T) {
	r := newRig(t, cudatest.Config{})
	for _, dtype := range []matrix.DType{matrix.Float32, matrix.Int8} {
		a := r.newPair(matrix.Dense(dtype, 7, 7, matrix.ColMajor), 1)
		c := r.newPair(matrix.Dense(compute.SumType(dtype), 7, 7, matrix.ColMajor), 0)
		// The first runs fill the pools, so the best one counts.
		least := math.Inf(1)
		for i := 0; i < 1000 && least > 0; i++ {
			least = min(least, testing.AllocsPerRun(1, func() {
				expect.NoError(t, cmp.Or(r.stream.Upload(a.tile, a.view), r.stream.Gemm(product(a, a, c))))
			}))
			r.finish(r.stream)
		}
		if least > 0 {
			t.Errorf("%v: %v allocations for each tile", dtype, least)
		}
	}
}

// exercise makes every kind of call, stopping at the first error as a caller would.
func exercise(backend compute.Backend) (err error) {
	device, err := backend.Open(0)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	host, hostErr := device.AllocHost(1 << 20)
	buffer, bufferErr := device.Alloc(1 << 20)
	stream, streamErr := device.NewStream(1)
	event, eventErr := device.NewEvent()
	if err := cmp.Or(hostErr, bufferErr, streamErr, eventErr); err != nil {
		return err
	}
	for dtype, n := range map[matrix.DType]int{matrix.Int8: 7, matrix.Float32: 132, matrix.Float64: 132} {
		layout := matrix.Layout{DType: dtype, Rows: n, Cols: 3, Order: matrix.ColMajor, Stride: 144}
		a, view := compute.Tile{Layout: layout, Buffer: buffer}, matrix.View{Layout: layout, Data: host}
		c := a
		c.DType, c.Cols, c.Offset = compute.SumType(dtype), n, 1<<16
		line := matrix.Rect{Rows: n, Cols: 1}
		err := cmp.Or(
			stream.Upload(a, view), stream.Upload(a.Sub(line), view.Sub(line)),
			stream.Gemm(compute.Gemm{A: compute.Operand{Tile: a}, B: compute.Operand{Tile: a.T()}, C: c, Triangle: compute.Lower}),
			stream.Download(view.Sub(line), a.Sub(line)), stream.Record(event), stream.Wait(event), event.Sync())
		if err != nil {
			return err
		}
	}
	return nil
}

// failEachCall fails the first and the last call of each function that exercise calls.
func failEachCall(t *testing.T, run func(*cudatest.Simulator) error) {
	config := cudatest.Config{Processors: 1}
	clean := cudatest.New(t, config)
	expect.NoError(t, run(clean))
	for function, calls := range clean.Report().Calls {
		for call := range map[int]bool{1: true, calls: true} {
			config.Fail = cudatest.Failure{Function: function, Call: call}
			t.Run(fmt.Sprint(function, "/", call), func(t *testing.T) {
				if function == "cuInit" && calls > 1 && call == 1 {
					t.Skip("gorgonia/cu ends the process")
				}
				sim := cudatest.New(t, config)
				expect.Error(t, run(sim), function+": ", "(CU")
				report := sim.Report()
				if function == "cuCtxSetCurrent" && report.Unreleased["context"] == 0 {
					report.Unreleased = nil // only releasing the context was left to do
				}
				expect.NoError(t, report.Err())
			})
		}
	}
}

func TestEveryFailureIsNamedAndLeaksNothing(t *testing.T) {
	failEachCall(t, func(sim *cudatest.Simulator) error { return exercise(sim.Backend()) })
}

func TestFailedKernelSurfacesAtTheNextWait(t *testing.T) {
	sim := cudatest.New(t, cudatest.Config{Fail: cudatest.Failure{Function: cudatest.Kernel}})
	expect.Error(t, exercise(sim.Backend()), "cuEventSynchronize: unspecified launch failure (CUDA_ERROR_LAUNCH_FAILED)")
	expect.NoError(t, sim.Report().Err())
}
