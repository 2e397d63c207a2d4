package cuda_test

import (
	"errors"
	"math"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// These tests show that the simulator catches the mistakes it is there to catch.

func TestSimulatorCatchesAMissingWait(t *testing.T) {
	for _, wait := range []bool{true, false} {
		r := newRig(t, cudatest.Config{})
		a, c, up := r.square(1), r.square(0), must(r.device.NewStream(1))(t)
		expect.NoError(t, up.Upload(a.tile, a.view))
		expect.NoError(t, up.Record(r.event))
		if wait {
			expect.NoError(t, r.stream.Wait(r.event))
		}
		expect.NoError(t, r.stream.Gemm(product(a, a, c)))
		expect.NoError(t, r.stream.Download(c.view, c.tile))
		r.finish(r.stream)
		if got := c.view.At(7, 7); wait && got != 8 || !wait && !math.IsNaN(got) {
			t.Errorf("wait %v: got %v", wait, got)
		}
		if err := r.close(); wait {
			expect.NoError(t, err)
		} else {
			expect.Error(t, err, "cublasGemmEx on stream 0 does not wait for cuMemcpyHtoDAsync on stream 1")
		}
	}
}

func TestSimulatorCatchesAMissingSync(t *testing.T) {
	r := newRig(t, cudatest.Config{})
	a, b := r.square(1), r.square(1)
	expect.NoError(t, r.stream.Upload(a.tile, a.view))
	expect.NoError(t, r.stream.Download(b.view, a.tile))
	if early := b.view.At(0, 0); !math.IsNaN(early) {
		t.Errorf("an unfinished download holds %v", early)
	}
	matrix.Fill(a.view, 2)
	expect.Error(t, r.close(), "the host changed memory")
}

func TestSimulatorSeesOverlapAndLeaks(t *testing.T) {
	r := newRig(t, cudatest.Config{})
	a, c, up := r.square(1), r.square(0), must(r.device.NewStream(1))(t)
	top, bottom := matrix.Rect{Rows: 4, Cols: 8}, matrix.Rect{Row: 4, Rows: 4, Cols: 8}
	r.multiply(a, a, c)
	if together := r.sim.Report().Together(cudatest.Upload|cudatest.Download, cudatest.Compute); together != 0 {
		t.Errorf("%d operations of one stream overlap", together)
	}
	// The halves of C interleave in memory, and do not race.
	expect.NoError(t, r.stream.Gemm(product(pair{tile: a.tile.Sub(top)}, a, pair{tile: c.tile.Sub(top)})))
	expect.NoError(t, up.Upload(c.tile.Sub(bottom), a.view.Sub(bottom)))
	report := r.sim.Report()
	if report.Together(cudatest.Upload, cudatest.Compute) != 1 || report.Total(cudatest.Upload) != 640 || report.PeakDeviceBytes != 512 {
		t.Errorf("report: %+v", report)
	}
	expect.Error(t, report.Err(), "leaked", "context:1", "device:2", "event:1", "handle:1", "pinned:2", "stream:2")
	expect.NoError(t, r.close())
}

func TestSimulatorCatchesAStrayKernel(t *testing.T) {
	for name, spoil := range map[string]func(*compute.Launch){
		"reads past a tile":    func(l *compute.Launch) { l.Tiles[1].Rows-- },
		"writes an input":      func(l *compute.Launch) { l.Written = 0 },
		"takes the wrong type": func(l *compute.Launch) { l.Kernel = "map_float64" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, cudatest.Config{})
			l := compute.Launch{Kernel: "convert", Groups: 1, Written: 1, Numbers: [compute.MostNumbers]int64{3}}
			l.Tiles[0], l.Tiles[1] = r.square(0).tile, r.square(1).tile
			expect.NoError(t, r.stream.Launch(l))
			r.finish(r.stream)
			spoil(&l)
			expect.NoError(t, r.stream.Launch(l))
			expect.Error(t, r.device.Close(), "CUDA_ERROR_ILLEGAL_ADDRESS")
			expect.Error(t, r.sim.Report().Err(), "the kernel "+l.Kernel+" goes outside its tiles")
		})
	}
}

func TestSimulatorCatchesKernelsThatRace(t *testing.T) {
	r := newRig(t, cudatest.Config{})
	a, b, other := r.square(1).tile, r.square(1).tile, must(r.device.NewStream(1))(t)
	top, bottom := matrix.Rect{Rows: 4, Cols: 8}, matrix.Rect{Row: 4, Rows: 4, Cols: 8}
	expect.NoError(t, kernels.Queue{Stream: r.stream}.Fill(a.Sub(top), 2), kernels.Queue{Stream: other}.Convert(b.Sub(top), a.Sub(bottom)))
	if faults := r.sim.Report().Faults; len(faults) > 0 {
		t.Errorf("halves that only interleave: %q", faults)
	}
	expect.NoError(t, kernels.Queue{Stream: other}.Convert(b, a.T()))
	expect.Error(t, r.close(), "convert on stream 1 does not wait for generate on stream 0")
}

func TestKernelsAreLoadedOnlyWhenUsed(t *testing.T) {
	r := newRig(t, cudatest.Config{})
	a := r.square(1)
	r.multiply(a, a, r.square(0))
	for want := range 2 {
		if loads := r.sim.Report().Calls["cuModuleLoadData"]; loads != want {
			t.Errorf("%d kernels are loaded, want %d", loads, want)
		}
		expect.NoError(t, kernels.Queue{Stream: r.stream}.Fill(a.tile, 1), kernels.Queue{Stream: r.stream}.Fill(a.tile, 2))
	}
}

func TestOnlyTheCompilersFailuresAreBlamedOnIt(t *testing.T) {
	for _, config := range []cudatest.Config{{NoCompiler: true}, {Fail: cudatest.Failure{Function: "cuModuleLoadData"}}} {
		r := newRig(t, config)
		a := r.square(1)
		err := kernels.Queue{Stream: r.stream}.Fill(a.tile, 1)
		if expect.Error(t, err, "cuda:0", "generate", "cuModuleLoadData"); errors.Is(err, compute.ErrNotBuilt) != config.NoCompiler {
			t.Errorf("with %+v: got %v", config, err)
		}
		r.multiply(a, a, r.square(0))
		expect.NoError(t, r.close())
	}
}
