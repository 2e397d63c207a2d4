package pipeline_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/opencl"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// described is a back end whose first device is planned for as change leaves it.
type described struct {
	compute.Backend
	change func(*compute.Info)
}

func (d described) Devices() ([]compute.Info, error) {
	infos, err := d.Backend.Devices()
	if err == nil {
		d.change(&infos[0])
	}
	return infos, err
}

// onlyMultiplying is a device that has no kernels.
func onlyMultiplying(b compute.Backend) compute.Backend {
	return described{b, func(info *compute.Info) { info.KernelRate = 0 }}
}

// sluggish makes small jobs worth what large ones are: several devices, and copies that stay there.
func sluggish(b compute.Backend) compute.Backend {
	return described{b, func(info *compute.Info) {
		info.LinkRate, info.KernelRate = info.LinkRate/1e3, info.KernelRate/1e3
		for t := range info.Rates {
			info.Rates[t] /= 1e4
		}
	}}
}

// onEachGPU runs a test on simulated machines, which must see no fault.
func onEachGPU(t *testing.T, test func(t *testing.T, backend compute.Backend, peers int)) {
	plain := func(b compute.Backend) compute.Backend { return b }
	for name, machine := range map[string]struct {
		describe func(compute.Backend) compute.Backend
		peers    int
	}{
		"one": {plain, 0}, "sluggish": {sluggish, 0}, "three": {sluggish, 2},
		"only multiplying": {onlyMultiplying, 0}, "two that only multiply": {func(b compute.Backend) compute.Backend { return onlyMultiplying(sluggish(b)) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			sim := cudatest.New(t, cudatest.Config{Seed: 1, GPUs: 1 + machine.peers})
			test(t, machine.describe(sim.Backend()), machine.peers)
			if err := sim.Report().Err(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// onGPU gives a random job a device that may hold only a small part of its operands.
func onGPU(g *generator, limits plan.Limits, peers int) plan.Limits {
	limits.DeviceMemory, limits.Arena, limits.Peers = pick[int64](g, 32<<10, 64<<10, 1<<20), 8*limits.Arena, peers
	return limits
}

func mustRunRandomJobs(t *testing.T, count int, backend compute.Backend, peers int) {
	eachRandomJob(t, count, func(t *testing.T, g *generator, limits plan.Limits) {
		a := g.mustPrepare(t, backend, onGPU(g, limits, peers))
		g.mustAgree(t, a, a.run(t.Context()))
		mustPredict(t, a)
	})
}

func TestRandomJobsOnSimulatedGPUs(t *testing.T) {
	onEachGPU(t, func(t *testing.T, backend compute.Backend, peers int) { mustRunRandomJobs(t, 25, backend, peers) })
}

func TestRandomJobsOnPoCL(t *testing.T) {
	infos, err := opencl.Backend{}.Devices()
	if err == nil && slices.ContainsFunc(infos, func(info compute.Info) bool { return info.GPU }) {
		err = errors.New("the first OpenCL device is a GPU")
	}
	need.That(t, "pocl", err)
	mustRunRandomJobs(t, 25, opencl.Backend{}, 0)
}

func TestResumedJobsGiveTheSameBitsOnGPUs(t *testing.T) {
	onEachGPU(t, func(t *testing.T, backend compute.Backend, peers int) {
		crashes := 0
		eachRandomJob(t, 6, func(t *testing.T, g *generator, limits plan.Limits) {
			crashes += mustResumeOn(t, g, backend, onGPU(g, limits, peers))
		})
		if crashes < int(seeds(6)) {
			t.Errorf("only %d crashes", crashes)
		}
	})
}

func TestRandomJobsInSharesOnGPUs(t *testing.T) {
	onEachGPU(t, func(t *testing.T, backend compute.Backend, peers int) {
		eachRandomJob(t, 4, func(t *testing.T, g *generator, limits plan.Limits) {
			limits.Shares = 2 + g.IntN(3)
			a := g.mustPrepare(t, backend, onGPU(g, limits, peers))
			g.mustAgree(t, a, a.runInShares(t.Context(), t.TempDir()))
		})
	})
}

func TestScreenedProductsOnGPUs(t *testing.T) {
	t.Parallel()
	for peers := range 2 {
		sim := cudatest.New(t, cudatest.Config{Seed: 1, GPUs: 1 + peers})
		backend, crashes := described{sim.Backend(), func(info *compute.Info) { info.Rates[matrix.Float32] = 1e8 }}, 0
		for seed := range uint64(3) {
			g := newGenerator(seed)
			rows, cols, k := 9000+g.IntN(3000), 20+g.IntN(30), 1+g.IntN(5)
			data := func(rows, cols int) *graph.Node { return g.data(matrix.Float32, rows, cols, g.order()) }
			scores := times(data(rows, 12), data(12, cols))
			switch seed {
			case 1:
				scores = mapped("subtract", data(rows, 1), mapped("multiply", scores, data(1, cols)))
			case 2:
				scores = mapped("multiply", generated(element.Band{Low: -rows, High: 2}, matrix.Float32, rows, cols), mapped("negative", scores))
			}
			g.job.output(ranked("topk", k, scores), g.order())
			g.job.output(ranked("argtopk", k, scores), g.order())
			limits := plan.Limits{Threads: 2, Peers: peers, DeviceMemory: pick[int64](g, 400<<10, 1<<20)}
			a := g.mustPrepare(t, backend, limits)
			if g.mustAgree(t, a, a.run(t.Context())); !screened(a) {
				t.Fatalf("not screened:\n%s", a.describe())
			}
			mustPredict(t, a)
			crashes += mustResumeOn(t, g, backend, limits)
		}
		if err := sim.Report().Err(); err != nil || crashes < 3 {
			t.Errorf("%v, with %d crashes", err, crashes)
		}
	}
}

// downloadedMatches is the part of the traffic that no plan knows: the place and the fields of each match.
func downloadedMatches(p *plan.Plan, counted pipeline.Reading) (bytes int64) {
	for _, pass := range p.Passes {
		for code := range pass.Method.Programs() {
			for _, in := range slices.DeleteFunc(code.Appends(), func(in *program.Instruction) bool { return in.Space == program.Host }) {
				each := 16
				for _, field := range in.Sources[:len(in.Table.Fields)] {
					each += field.DType.Size()
				}
				bytes += int64(each) * counted.Contents[in.Term.Index].Rows
			}
		}
	}
	return bytes
}

func TestGPUsFindMatches(t *testing.T) {
	t.Parallel()
	onEachGPU(t, func(t *testing.T, backend compute.Backend, peers int) {
		kinds := map[string]bool{}
		for seed := range seeds(3) {
			g := pairs(seed, [...]float64{110, 30, 1e6, 110, -40}[seed%5])
			limits := plan.Limits{Threads: 2, Peers: peers, Arena: 2 << 20, DeviceMemory: [...]int64{160 << 10, 8 << 20, 160 << 10}[seed%3]}
			a := g.mustPrepare(t, backend, limits)
			g.mustAgree(t, a, a.run(t.Context()))
			mustPredict(t, a)
			// What is predicted leaves out the matches, and so has scores only if they all come down.
			infos, _ := backend.Devices()
			if kinds[a.plan.Passes[0].Kind] = true; infos[0].KernelRate > 0 && a.plan.BytesDownloaded > 10<<10 {
				t.Errorf("scores are downloaded\n%s", a.describe())
			}
			mustResumeOn(t, g, backend, limits)
		}
		if !kinds["tiles"] {
			t.Errorf("the passes were only %v", kinds)
		}
	})
}
