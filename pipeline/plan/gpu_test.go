package plan_test

import (
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// onH100 is a machine with 16 cores and a GPU of 80 GB.
func onH100() plan.Limits {
	return plan.Limits{Memory: 64 << 30, Threads: 16, Reorder: true, Device: compute.Info{
		Backend: "cuda", GPU: true, Memory: 78 << 30, MaxAlloc: 78 << 30, LinkRate: 48e9, KernelRate: 2400e9,
		Rates: map[matrix.DType]float64{matrix.Float64: 50e12, matrix.Float32: 50e12, matrix.Float16: 400e12, matrix.Int8: 400e12},
	}}
}

func TestOnlyInputsAndResultsCrossTheLink(t *testing.T) {
	for name, c := range map[string]struct {
		dtype  matrix.DType
		inputs shapes
		steps  []string
		// down is the result, with sums as float64 and a ranking as its state.
		down int64
	}{
		"neighbours":   {matrix.Float32, shapes{"Q": {1e4, 128}, "X": {1e7, 128}}, []string{"argtopk(Q @ X.T, 10)"}, 1e4 * 200},
		"two layers":   {matrix.Float32, shapes{"X": {1e7, 512}, "W": {512, 2048}, "V": {2048, 16}}, []string{"sqrt(X @ W) @ V"}, 1e7 * 16 * 4},
		"large layers": {matrix.Float32, shapes{"X": {3e4, 3e4}, "W": {3e4, 3e4}, "V": {3e4, 3e4}}, []string{"sqrt(X @ W) @ V"}, 3e4 * 3e4 * 4},
		"genotypes":    {matrix.Int8, shapes{"G": {2e4, 5e5}}, []string{"(G - mean(G, axis=0)) / std(G, axis=0)", "s0 @ s0.T"}, 2e4*2e4*8 + 5e5*64},
		"covariance":   {matrix.Float32, shapes{"X": {4e6, 1024}}, []string{"X - mean(X, axis=0)", "s0.T @ s0"}, 1024 * 1030 * 8},
		"wide sums":    {matrix.Float32, shapes{"X": {1e6, 8192}, "S": {8192, 8192}}, []string{"X.T @ sqrt(X @ S)"}, 8192 * 8192 * 8},
		"kernel sums":  {matrix.Float32, shapes{"X": {1e6, 3}, "Y": {1e6, 3}, "w": {1e6, 1}}, []string{"exp(-cdist(X, Y)) @ w"}, 1e6 * 8},
	} {
		t.Run(name, func(t *testing.T) {
			stored := int64(0)
			for _, shape := range c.inputs {
				stored += int64(shape[0] * shape[1] * c.dtype.Size())
			}
			p, text := bindAs(t, c.dtype, c.inputs, c.steps...).plan(t, onH100())
			read := stored
			if name == "covariance" { // a sample comes first
				read += stored / 31
			}
			if p.BytesUploaded > read+stored/50 || p.BytesDownloaded > c.down || p.BytesRead < stored || p.BytesRead > read || p.ScratchBytes > 0 {
				t.Errorf("the inputs are %d bytes, and the result %d\n%s", stored, c.down, text)
			}
			for _, pass := range p.Passes {
				if pass.Flops > 0 && pass.Tile[0] < 512 {
					t.Errorf("too few rows to keep a GPU busy\n%s", text)
				}
			}
		})
	}
}

func TestReadingAloneStaysOnTheHost(t *testing.T) {
	if p, text := bind(t, shapes{"X": {1e8, 100}}, "mean(X * X, axis=0)").plan(t, onH100()); p.DeviceBytes > 0 || p.BytesUploaded > 0 {
		t.Errorf("the GPU is used\n%s", text)
	}
}

func TestMoreGPUsShortenWhatTheyCompute(t *testing.T) {
	for _, expression := range []string{"argtopk(Q @ X.T, 10)", "sum(sqrt(Q @ X.T), axis=1)", "sum(abs(rand(200000, 200000) @ rand(200000, 200000, seed=1)))"} {
		b, limits := bindAs(t, matrix.Float64, shapes{"Q": {1e6, 512}, "X": {1e6, 512}}, expression), onH100()
		one, _ := b.plan(t, limits)
		limits.Peers = 3
		if four, text := b.plan(t, limits); four.Seconds > one.Seconds*0.6 {
			t.Errorf("%.1f s on one GPU, and %.1f s on four\n%s", one.Seconds, four.Seconds, text)
		}
	}
}

func TestRoundsFindTheirInputOnTheGPU(t *testing.T) {
	const rows, size = 800_000, 800_000 * 128 * 4
	for _, compressed := range []bool{false, true} {
		b := kMeans(t, rows, 100)
		if h := &b.headers[0]; compressed {
			h.Compressed, h.Rereadable, h.ChunkStarts = true, true, []int{0, rows / 4, rows / 2}
		}
		if p, text := b.plan(t, onH100()); p.BytesRead != size || p.BytesUploaded > size+size/20 || p.BytesDownloaded > size/20 {
			t.Errorf("want %d bytes read and uploaded once\n%s", size, text)
		}
	}
	limits := onH100()
	limits.DeviceMemory = size / 2
	if p, text := kMeans(t, rows, 100).plan(t, limits); p.BytesUploaded < 100*size || p.DeviceBytes > size/2 {
		t.Errorf("the input does not fit\n%s", text)
	}
}

// It decides whether auto looks for a GPU.
func TestComputeSecondsCountRoundsAndMaps(t *testing.T) {
	few, _ := kMeans(t, 800_000, 2).plan(t, onCPU(64<<20))
	many, _ := kMeans(t, 800_000, 200).plan(t, onCPU(64<<20))
	maps, _ := bind(t, shapes{"x": {200_000, 1}}, "sum(exp(x - x.T))").plan(t, onCPU(64<<20))
	if many.ComputeSeconds < 90*few.ComputeSeconds || maps.ComputeSeconds < maps.Seconds/4 {
		t.Errorf("%g s for 2 rounds and %g s for 200; %g of %g s by element", few.ComputeSeconds, many.ComputeSeconds, maps.ComputeSeconds, maps.Seconds)
	}
}

func TestASlowGPUDoesNotSpillWhatItCanReduce(t *testing.T) {
	limits := onH100()
	limits.Device.Rates[matrix.Float32], limits.Device.KernelRate, limits.Memory = 100e9, 5e9, 4<<30
	for _, limits.DeviceMemory = range []int64{8 << 20, 1 << 30} {
		if p, text := bind(t, shapes{"A": {400_000, 4096}, "B": {4096, 40_000}}, "sum(A @ B, axis=0)").plan(t, limits); p.ScratchBytes > 0 {
			t.Errorf("it spills\n%s", text)
		}
	}
}
