package pipeline_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

func TestTallInputsAreReadInTheFewestPasses(t *testing.T) {
	const rows, cols = 20000, 24
	small := func(g *generator, rows, cols int) *graph.Node {
		return g.data(matrix.Float32, rows, cols, matrix.RowMajor)
	}
	for name, c := range map[string]struct {
		passes  float64
		outputs func(g *generator, x *graph.Node) []*graph.Node
	}{
		"X @ W1 @ W2.T": {1, func(g *generator, x *graph.Node) []*graph.Node {
			return []*graph.Node{times(times(x, small(g, cols, 4)), transpose(small(g, 30, 4)))}
		}},
		"X.T @ X": {1, func(_ *generator, x *graph.Node) []*graph.Node { return []*graph.Node{times(transpose(x), x)} }},
		"X.T @ X @ V": {1, func(g *generator, x *graph.Node) []*graph.Node {
			return []*graph.Node{times(times(transpose(x), x), small(g, cols, 2))}
		}},
		"covariance": {2, func(_ *generator, x *graph.Node) []*graph.Node {
			centred := mapped("subtract", x, reduced("mean", 0, x))
			return []*graph.Node{times(transpose(centred), centred)}
		}},
		"several outputs": {1, func(g *generator, x *graph.Node) []*graph.Node {
			return []*graph.Node{reduced("std", 0, x), reduced("norm", 0, transpose(x)), times(x, small(g, cols, 3)), times(transpose(x), x)}
		}},
		"neighbours": {1, func(g *generator, x *graph.Node) []*graph.Node {
			scores := times(x, small(g, cols, 20))
			return []*graph.Node{ranked("topk", 5, scores), ranked("argtopk", 5, scores)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGenerator(1)
			for _, n := range c.outputs(g, small(g, rows, cols)) {
				g.job.output(n, matrix.RowMajor)
			}
			a := g.job.onCPU(t, plan.Limits{Threads: 2, Reorder: true, Arena: 256 << 10})
			g.mustAgree(t, a, a.run(t.Context()))
			mustPredict(t, a)
			if passes := float64(a.env.Meter.Read().BytesRead) / (4 * rows * cols); passes > 1.01*c.passes || len(a.journal.files) > 0 {
				t.Errorf("%.2f passes and %d scratch files\n%s", passes, len(a.journal.files), a.describe())
			}
		})
	}
}

func TestSymmetricProductComputesOneTriangle(t *testing.T) {
	const n, k = 300, 70
	g := newGenerator(1)
	x := normals(n, k, 0)
	g.job.output(times(x, transpose(x)), matrix.RowMajor)
	a := g.job.onCPU(t, plan.Limits{Threads: 2, Arena: 200 << 10})
	g.mustAgree(t, a, a.run(t.Context()))
	if share := float64(a.env.Meter.Read().Flops) / (2 * n * n * k); share > 0.55 || a.plan.Passes[0].Method.Units() < 3 {
		t.Errorf("%.2f of the full product\n%s", share, a.describe())
	}
	for i := range n {
		for j := range i {
			if c := a.outputs[0]; c.At(i, j) != c.At(j, i) {
				t.Fatalf("[%d, %d] is %g, and its twin %g", i, j, c.At(i, j), c.At(j, i))
			}
		}
	}
}

// A device sums at most compute.MaxSubtotal terms, so these go through float64 sums.
func TestLongInnerDimensions(t *testing.T) {
	const k = 2*compute.MaxSubtotal + 777
	sim := cudatest.New(t, cudatest.Config{Seed: 1})
	methods := map[string]bool{}
	for seed, c := range []struct {
		m, n, arena int
		dtype       matrix.DType
		gram        bool
	}{
		{1, 1, 0, matrix.Float32, false}, {9, 1, 0, matrix.Float32, false}, {7, 7, 0, matrix.Int8, true},
		{25, 26, 12 << 10, matrix.Int8, false}, {26, 26, 12 << 10, matrix.Float32, true},
	} {
		g := newGenerator(uint64(seed))
		left := g.data(c.dtype, c.m, k, matrix.RowMajor)
		right := transpose(left)
		if !c.gram {
			right = g.data(c.dtype, k, c.n, matrix.ColMajor)
		}
		g.job.output(times(left, right), g.order())
		limits := plan.Limits{Threads: 2, Arena: c.arena}
		mustResumeExactly(t, g, limits)
		methods[g.job.onCPU(t, limits).plan.Passes[0].Kind] = true
		a := g.mustPrepare(t, sim.Backend(), plan.Limits{Threads: 2, DeviceMemory: 256 << 10})
		g.mustAgree(t, a, errors.Join(a.run(t.Context()), sim.Report().Err()))
	}
	if !methods["sweep"] || !methods["tiles"] {
		t.Errorf("tried only %v", methods)
	}
}

func TestOrthInSeveralLevels(t *testing.T) {
	g := newGenerator(1)
	g.job.output(apply(graph.Orth, 3001, 6, g.data(matrix.Float64, 3001, 6, matrix.ColMajor)), matrix.RowMajor)
	limits := plan.Limits{Threads: 2, Arena: 40 << 10}
	mustResumeExactly(t, g, limits)
	if a := g.job.onCPU(t, limits); len(a.plan.Passes) < 5 {
		t.Errorf("fewer than three levels\n%s", a.describe())
	}
}

// meddling is a sink that calls meddle before each write, once writes is full.
type meddling struct {
	matio.Sink
	writes chan struct{}
	meddle func() error
}

func (m meddling) Write(src matrix.View, row, col int) error {
	select {
	case m.writes <- struct{}{}:
	default:
		if err := m.meddle(); err != nil {
			return err
		}
	}
	return m.Sink.Write(src, row, col)
}

func TestAnErrorOrASignalStopsEveryStage(t *testing.T) {
	stop := errors.New("stop")
	for _, signal := range []bool{false, true} {
		for _, arena := range []int{60 << 10, 400 << 10} {
			g := largeProduct()
			a := g.job.onCPU(t, plan.Limits{Threads: 2, Arena: arena})
			ctx, cancel := context.WithCancelCause(t.Context())
			sink := a.env.Sinks[0]
			a.env.CheckpointEvery = time.Nanosecond
			a.env.Sinks[0] = meddling{sink, make(chan struct{}, 1), func() error {
				if signal {
					cancel(stop)
					return nil
				}
				return stop
			}}
			if err := a.run(ctx); !errors.Is(err, stop) {
				t.Errorf("signal %v: %v\n%s", signal, err, a.describe())
			}
			cancel(nil)
			a.env.Sinks[0] = sink
			g.mustAgree(t, a, a.run(t.Context()))
		}
	}
}

func TestDamagedShareLogIsRefusedAndMended(t *testing.T) {
	g, ctx := largeProduct(), t.Context()
	a := g.mustPrepare(t, cpu.Backend{}, plan.Limits{Threads: 2, Arena: 60 << 10, Shares: 2})
	a.env.CheckpointEvery = time.Nanosecond
	logs := []string{filepath.Join(t.TempDir(), "0"), filepath.Join(t.TempDir(), "1")}
	if err := errors.Join(a.advance(ctx, 0, nil), a.runShare(ctx, 0, 0, logs[0]), a.runShare(ctx, 0, 1, logs[1])); err != nil {
		t.Fatal(err)
	}
	log, err := os.ReadFile(logs[1])
	log[len(log)*3/4] ^= 1
	if err := errors.Join(err, os.WriteFile(logs[1], log, 0o600)); err != nil {
		t.Fatal(err)
	}
	a.env.CheckpointEvery = 0
	if err := a.advance(ctx, 1, logs); !errors.Is(err, pipeline.ErrUnfinished) {
		t.Fatalf("merging a damaged log: %v", err)
	}
	a.env.Meter = new(pipeline.Meter)
	err = a.runShare(ctx, 0, 1, logs[1])
	if again := a.env.Meter.Read(); !again.Resumed || again.Flops == 0 || again.Flops > a.plan.Stages[0].Flops/2 {
		t.Errorf("did %d of %d operations again", again.Flops, a.plan.Stages[0].Flops)
	}
	g.mustAgree(t, a, errors.Join(err, a.advance(ctx, 1, logs)))
}

func TestScaleKeepsAProductFromOverflowing(t *testing.T) {
	g := newGenerator(1)
	a, b := g.data(matrix.Float32, 2, 2, matrix.RowMajor), g.data(matrix.Float32, 2, 2, matrix.RowMajor)
	matrix.Fill(g.job.inputs[0], 0x1p70)
	matrix.Fill(g.job.inputs[1], 0x1p70)
	g.job.output(times(mapped("multiply", number(0x1p-20), a), b), matrix.RowMajor)
	run := g.job.onCPU(t, plan.Limits{Threads: 1, Reorder: true})
	if err := run.run(t.Context()); err != nil || run.outputs[0].At(1, 1) != 0x1p121 {
		t.Errorf("got %g and error %v, want 2^121", run.outputs[0].At(1, 1), err)
	}
}

// countedFile counts the writes to it.
type countedFile struct {
	memoryFile
	writes atomic.Int64
}

func (f *countedFile) WriteAt(p []byte, off int64) (int, error) {
	f.writes.Add(1)
	return f.memoryFile.WriteAt(p, off)
}

func TestSweepsWriteLongRuns(t *testing.T) {
	for name, c := range map[string]struct {
		order  matrix.Order
		output func(g *generator) *graph.Node
	}{
		"columns": {matrix.ColMajor, func(g *generator) *graph.Node {
			return times(g.data(matrix.Float32, 70001, 24, matrix.RowMajor), g.data(matrix.Float32, 24, 60, matrix.RowMajor))
		}},
		"transposed copy": {matrix.RowMajor, func(g *generator) *graph.Node {
			return transpose(g.data(matrix.Float32, 4500, 1100, matrix.RowMajor))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGenerator(1)
			g.job.output(c.output(g), c.order)
			// A slower kernel would make shorter windows pay.
			quick := described{cpu.Backend{}, func(info *compute.Info) { info.Rates[matrix.Float32] = 170e9 }}
			a := g.mustPrepare(t, quick, plan.Limits{Threads: 2})
			file := &countedFile{memoryFile: a.outputs[0].Data}
			a.env.Sinks[0] = dense.NewSink(file, dense.Matrix{Layout: a.outputs[0].Layout})
			g.mustAgree(t, a, a.run(t.Context()))
			mustPredict(t, a)
			if run := len(file.memoryFile) / int(file.writes.Load()); run < 24<<10 {
				t.Errorf("writes of %d bytes on average\n%s", run, a.describe())
			}
		})
	}
}

// The scores are fractions, whose last bits would differ between two ways of tiling.
func TestRepeatedProductHasTheSameBitsInEveryPass(t *testing.T) {
	const m, n, k = 1700, 1900, 39
	sim := cudatest.New(t, cudatest.Config{Seed: 1})
	for name, backend := range map[string]compute.Backend{"processor": cpu.Backend{}, "GPU": sim.Backend()} {
		g := newGenerator(1)
		scores := times(normals(m, k, 1), normals(k, n, 2))
		isTop := mapped("equal", scores, reduced("max", 0, scores))
		g.job.output(times(transpose(isTop), mapped("add", mapped("multiply", normals(m, 1, 3), number(0)), number(1))), matrix.RowMajor)
		a := g.mustPrepare(t, backend, plan.Limits{Threads: 2, Arena: 100 << 10, DeviceMemory: 200 << 10})
		if _, err := a.runThroughCrashes(t.Context(), 7); err != nil || a.plan.ScratchBytes > 0 || a.plan.Flops < 2*2*m*n*k {
			t.Fatalf("%s: %v\n%s", name, err, a.describe())
		}
		for i := range n {
			if count := a.outputs[0].At(i, 0); count != 1 {
				t.Fatalf("%s: %g elements of column %d equal its largest\n%s", name, count, i, a.describe())
			}
		}
	}
}

func TestNaNAndInfAreCountedOnceHoweverTheJobRuns(t *testing.T) {
	const rows, cols, inner = 300, 140, 120
	for _, arena := range []int{40 << 10, 300 << 10} {
		g := newGenerator(1)
		x := g.data(matrix.Float32, rows, inner, matrix.RowMajor)
		matrix.Fill(g.job.inputs[0].Sub(matrix.Rect{Row: 3, Rows: 200, Cols: 1}), math.NaN())
		matrix.Fill(g.job.inputs[0].Sub(matrix.Rect{Col: 5, Row: 100, Rows: 7, Cols: 2}), math.Inf(-1))
		for _, n := range []*graph.Node{times(x, g.data(matrix.Float32, inner, cols, matrix.RowMajor)), x, reduced("sum", 0, x)} {
			g.job.output(n, matrix.RowMajor)
		}
		want := map[int]pipeline.Contents{
			0: {NonFinite: pipeline.NonFinite{NaN: 200 * cols}}, 1: {NonFinite: pipeline.NonFinite{NaN: 200, Inf: 14}}, 2: {NonFinite: pipeline.NonFinite{NaN: 1, Inf: 2}},
		}
		limits := plan.Limits{Threads: 2, Arena: arena}
		whole, broken := g.job.onCPU(t, limits), g.job.onCPU(t, limits)
		limits.Shares = 3
		spread := g.job.onCPU(t, limits)
		_, err := broken.runThroughCrashes(t.Context(), 1)
		if err := errors.Join(err, whole.run(t.Context()), spread.runInShares(t.Context(), t.TempDir())); err != nil {
			t.Fatal(err)
		}
		for name, a := range map[string]*attempt{"at once": whole, "through crashes": broken, "in shares": spread} {
			if got := a.env.Meter.Read().Contents; !maps.Equal(got, want) {
				t.Errorf("%s: counted %v, want %v\n%s", name, got, want, a.describe())
			}
		}
	}
}

func TestGroupsWhoseSumsDoNotFitAreSummedInBands(t *testing.T) {
	const rows, groups = 900, 3000
	g := newGenerator(1)
	onehot := mapped("equal", g.places(rows, 1, groups), generated(element.Ramp{Step: 1}, matrix.Int64, 1, groups))
	g.job.output(times(transpose(onehot), g.data(matrix.Float32, rows, 5, matrix.RowMajor)), matrix.RowMajor)
	limits := plan.Limits{Threads: 2, Arena: 96 << 10}
	mustResumeExactly(t, g, limits)
	if a := g.job.onCPU(t, limits); a.plan.Flops > 0 {
		t.Errorf("it multiplies\n%s", a.describe())
	}
}
