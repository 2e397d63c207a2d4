package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// slowFloats is a processor on which even small products are worth screening.
type slowFloats struct{ cpu.Backend }

func (b slowFloats) Devices() ([]compute.Info, error) {
	infos, err := b.Backend.Devices()
	if err == nil {
		infos[0].Rates[matrix.Float32], infos[0].Rates[matrix.Float64] = 1e8, 1e8
		infos[0].Rates[matrix.Int8] = min(infos[0].Rates[matrix.Int8], 1e9)
	}
	return infos, err
}

func hasBytes() bool {
	infos, err := cpu.Backend{}.Devices()
	return err == nil && infos[0].QuickBytes()
}

func needBytes(t *testing.T) {
	t.Helper()
	if !hasBytes() {
		t.Skip("the processor does not multiply bytes")
	}
}

func screened(a *attempt) bool {
	return slices.ContainsFunc(a.plan.Passes, func(p *plan.Pass) bool { return p.Screened })
}

// neighbours adds the top of a random product to a job, and returns the product.
func (g *generator) neighbours() *graph.Node {
	m, n, terms, k := 300+g.IntN(1500), 20+g.IntN(200), 10+g.IntN(40), 1+g.IntN(5)
	scores := times(g.data(pick(g, matrix.Float32, matrix.Int8, matrix.Int32), m, terms, g.order()),
		g.data(pick(g, matrix.Float32, matrix.Float64, matrix.Float16), terms, n, g.order()))
	g.job.output(ranked("topk", k, scores), g.order())
	g.job.output(ranked("argtopk", k, scores), g.order())
	return scores
}

func TestScreenedProducts(t *testing.T) {
	needBytes(t)
	const jobs = 12
	count, crashes := 0, 0
	for seed := range uint64(jobs) {
		g := newGenerator(seed)
		g.neighbours()
		limits := plan.Limits{Threads: 1 + g.IntN(4), Arena: pick(g, 0, 2<<20, 1<<20)}
		a := g.mustPrepare(t, slowFloats{}, limits)
		if !screened(a) {
			continue
		}
		count++
		g.mustAgree(t, a, a.run(t.Context()))
		mustPredict(t, a)

		a = g.mustPrepare(t, slowFloats{}, limits)
		n, err := a.runThroughCrashes(t.Context(), 1)
		g.mustAgree(t, a, err)
		crashes += n

		limits.Shares = 3
		a = g.mustPrepare(t, slowFloats{}, limits)
		g.mustAgree(t, a, a.runInShares(t.Context(), t.TempDir()))
	}
	if count < jobs*2/3 || crashes <= count {
		t.Errorf("only %d of %d jobs were screened, with %d crashes", count, jobs, crashes)
	}
}

func TestAMatrixIsSearchedAgainstItselfInOneTriangle(t *testing.T) {
	for seed := range seeds(4) {
		g := newGenerator(seed)
		rows := 900 + g.IntN(300)
		x := g.data(matrix.Float32, rows, 70, g.order())
		scores := pick(g, times, distances)(x, transpose(x))
		scores = mapped("subtract", g.data(matrix.Float32, pick(g, 1, rows), 1, g.order()), mapped("multiply", scores, g.data(matrix.Float32, 1, pick(g, 1, rows), g.order())))
		scores = mapped("where", generated(element.Band{}, matrix.Float32, rows, rows), number(-1000), scores)
		g.job.output(ranked("topk", 2, scores), g.order())
		g.job.output(ranked("argtopk", 4, scores), g.order())
		a := g.mustPrepare(t, slowFloats{}, plan.Limits{Threads: 1 + g.IntN(3)})
		crashes, err := a.runThroughCrashes(t.Context(), 1)
		if g.mustAgree(t, a, err); !screened(a) || !a.plan.Passes[0].Triangle || crashes < 3 {
			t.Errorf("seed %d, after %d crashes:\n%s", seed, crashes, a.describe())
		}
	}
}

func TestSymmetricScoresAreReducedInOneTriangle(t *testing.T) {
	for seed := range seeds(2) {
		g := newGenerator(seed)
		x := g.data(pick(g, matrix.Float32, matrix.Float64), 1300+g.IntN(300), 20, g.order())
		product := pick(g, times, distances)(x, transpose(x))
		scores := mapped("multiply", product, mapped("add", product, number(3)))
		for _, n := range []*graph.Node{reduced("sum", 0, scores), reduced("std", 0, product), ranked("argtopk", 2, scores)} {
			g.job.output(n, g.order())
		}
		a := g.job.onCPU(t, plan.Limits{Threads: 1 + g.IntN(3), Arena: 4 << 20})
		crashes, err := a.runThroughCrashes(t.Context(), 1)
		if g.mustAgree(t, a, err); len(a.plan.Passes) != 1 || !a.plan.Passes[0].Triangle || crashes < 3 {
			t.Errorf("seed %d, after %d crashes:\n%s", seed, crashes, a.describe())
		}
	}
}

// These are large enough for tiles on the diagonal to be quartered. Whole numbers make every order exact.
func TestLargeTrianglesEqualWholeProducts(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow under the race detector")
	}
	for seed := range seeds(4) {
		g := newGenerator(seed)
		x := g.data(matrix.Float32, 12000+g.IntN(3000), 40, matrix.RowMajor)
		for _, other := range []*graph.Node{x, g.job.input(g.job.inputs[0])} {
			scores := distances(x, transpose(other))
			g.job.output([]*graph.Node{reduced("sum", 0, scores), ranked("argtopk", 3, scores)}[seed%2], matrix.RowMajor)
		}
		a := g.job.onCPU(t, plan.Limits{Threads: 1 + int(seed/2%3)})
		triangle := slices.ContainsFunc(a.plan.Passes, func(p *plan.Pass) bool { return p.Triangle })
		if err := a.run(t.Context()); err != nil || !triangle || !bytes.Equal(a.written(0), a.written(1)) {
			t.Errorf("seed %d: the outputs differ, or %v\n%s", seed, err, a.describe())
		}
	}
}

func TestProductWithAnotherUseIsNotScreened(t *testing.T) {
	needBytes(t)
	for _, other := range []func(scores *graph.Node) *graph.Node{
		func(scores *graph.Node) *graph.Node { return scores },
		func(scores *graph.Node) *graph.Node { return reduced("sum", 0, scores) },
		func(scores *graph.Node) *graph.Node { return ranked("topk", 1, transpose(scores)) },
	} {
		g := newGenerator(1)
		g.job.output(other(g.neighbours()), matrix.RowMajor)
		a := g.mustPrepare(t, slowFloats{}, plan.Limits{Threads: 2})
		if g.mustAgree(t, a, a.run(t.Context())); screened(a) {
			t.Errorf("screened:\n%s", a.describe())
		}
	}
}

func TestScreeningStopsWhenAsked(t *testing.T) {
	needBytes(t)
	g := newGenerator(1)
	g.neighbours()
	a := g.mustPrepare(t, slowFloats{}, plan.Limits{Threads: 2})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := a.run(ctx); !screened(a) || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v\n%s", err, a.describe())
	}
}

func TestScreenedPlanRunsOnANodeWithoutByteKernels(t *testing.T) {
	needBytes(t)
	g := newGenerator(1)
	g.neighbours()
	a := g.mustPrepare(t, slowFloats{}, plan.Limits{Threads: 2})
	t.Setenv(cpu.KernelVariable, "portable")
	if g.mustAgree(t, a, a.run(t.Context())); !screened(a) {
		t.Errorf("not screened:\n%s", a.describe())
	}
}
