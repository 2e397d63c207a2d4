package pipeline_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

var scale = flag.Int("scale", 1, "multiplies the number of random jobs")

// seeds is how many random jobs to run in place of that count. The race detector, which is slow, gets -short.
func seeds(count int) uint64 {
	if testing.Short() {
		count = (count + 3) / 4
	}
	return uint64(count * *scale)
}

// eachRandomJob calls do with random jobs and limits, down to arenas of a few rows.
func eachRandomJob(t *testing.T, count int, do func(t *testing.T, g *generator, limits plan.Limits)) {
	for seed := range seeds(count) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := randomJob(seed)
			limits := plan.Limits{Threads: 1 + g.IntN(4), Reorder: g.IntN(4) > 0, Arena: pick(g, 0, 24<<10, 24<<10, 48<<10, 128<<10, 512<<10)}
			if slices.ContainsFunc(g.nodes, func(n *graph.Node) bool { return n.Kind == graph.Orth }) {
				limits.Arena *= 8 // a panel that is factored is at least twice as tall as it is wide
			}
			if limits.Arena > 0 && slices.ContainsFunc(g.nodes, func(n *graph.Node) bool { return n.Kind == graph.Solve }) {
				limits.Arena += 1 << 20 // a solver's matrix is whole
			}
			do(t, g, limits)
		})
	}
}

func (g *generator) mustPrepare(t *testing.T, backend compute.Backend, limits plan.Limits) *attempt {
	t.Helper()
	a, err := g.job.prepare(backend, limits)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func (g *generator) mustAgree(t *testing.T, a *attempt, err error) {
	t.Helper()
	if err == nil {
		err = errors.Join(g.check(a.outputs), g.checkTables(a))
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, a.describe())
	}
}

func mustPredict(t *testing.T, a *attempt) {
	t.Helper()
	counted := a.env.Meter.Read()
	// A broadcast row is loaded for each strip, which adds up only in a tiny arena.
	near := math.Abs(float64(counted.BytesRead-a.plan.BytesRead)) <= 0.05*float64(a.plan.BytesRead)+8<<10 || a.plan.ArenaBytes < 128<<10
	for i, out := range a.env.Sinks {
		if _, isTable := out.(*growingFile); isTable { // its size is only estimated
			counted.BytesWritten += tableEstimate - counted.Contents[i].Bytes
		}
	}
	counted.BytesDownloaded -= downloadedMatches(a.plan, counted)
	copies := counted.BytesUploaded == a.plan.BytesUploaded && counted.BytesDownloaded == a.plan.BytesDownloaded
	if counted.Flops != a.plan.Flops || counted.BytesWritten != a.plan.BytesWritten || !copies || !near || counted.Fraction < 0.999 {
		t.Fatalf("counted %+v, predicted %+v\n%s", counted, a.plan.Cost, a.describe())
	}
}

func TestRandomJobsAgreeWithNaiveEvaluation(t *testing.T) {
	eachRandomJob(t, 300, func(t *testing.T, g *generator, limits plan.Limits) {
		a := g.mustPrepare(t, cpu.Backend{}, limits)
		g.mustAgree(t, a, a.run(t.Context()))
		mustPredict(t, a)
	})
}

func TestResumedJobsGiveTheSameBits(t *testing.T) {
	crashes := 0
	eachRandomJob(t, 100, func(t *testing.T, g *generator, limits plan.Limits) {
		crashes += mustResumeExactly(t, g, limits)
	})
	if crashes < int(seeds(100)) {
		t.Errorf("only %d crashes", crashes)
	}
}

func mustResumeExactly(t *testing.T, g *generator, limits plan.Limits) (crashes int) {
	t.Helper()
	return mustResumeOn(t, g, cpu.Backend{}, limits)
}

func mustResumeOn(t *testing.T, g *generator, backend compute.Backend, limits plan.Limits) (crashes int) {
	t.Helper()
	whole, broken := g.mustPrepare(t, backend, limits), g.mustPrepare(t, backend, limits)
	g.mustAgree(t, whole, whole.run(t.Context()))
	units := 0
	for _, p := range whole.plan.Passes {
		units += p.Method.Units()
	}
	crashes, err := broken.runThroughCrashes(t.Context(), 1+units/12)
	g.mustAgree(t, broken, err)
	for i := range whole.outputs {
		if !bytes.Equal(whole.written(i), broken.written(i)) {
			t.Fatalf("output %d differs after %d crashes\n%s", i, crashes, whole.describe())
		}
	}
	return crashes
}

func TestRandomJobsInShares(t *testing.T) {
	stages := 0
	eachRandomJob(t, 30, func(t *testing.T, g *generator, limits plan.Limits) {
		limits.Shares = 2 + g.IntN(3)
		a := g.mustPrepare(t, cpu.Backend{}, limits)
		g.mustAgree(t, a, a.runInShares(t.Context(), t.TempDir()))
		stages += len(a.plan.Stages)
	})
	if stages < int(seeds(20)) {
		t.Errorf("only %d stages were cut", stages)
	}
}
