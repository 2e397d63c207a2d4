package pipeline_test

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/sweep"
)

// slowProcessor says that it multiplies so slowly that even a small job is worth many threads.
type slowProcessor struct{ cpu.Backend }

func (p slowProcessor) Devices() ([]compute.Info, error) {
	infos, err := p.Backend.Devices()
	for _, info := range infos {
		for dtype := range info.Rates {
			info.Rates[dtype] /= 1000
		}
	}
	return infos, err
}

func TestRandomJobsOnManyThreads(t *testing.T) {
	eachRandomJob(t, 20, func(t *testing.T, g *generator, limits plan.Limits) {
		limits.Threads, limits.Memory = pick(g, 16, 64, 128), pick[int64](g, 256<<20, 2<<30)
		mustResumeOn(t, g, slowProcessor{}, limits)
	})
}

// manyTotals has sums, a ranking and a triangular factor, each of which several threads add up.
func manyTotals(t *testing.T, g *generator, threads int) *attempt {
	t.Helper()
	if len(g.job.inputs) == 0 {
		x, y := g.data(matrix.Float32, 6000, 140, matrix.RowMajor), g.data(matrix.Float32, 6000, 1, matrix.RowMajor)
		g.job.output(times(transpose(x), x), matrix.RowMajor)
		g.job.output(solved(solve.Lstsq, 0, x, y)[0], matrix.RowMajor)
		g.job.output(ranked("argtopk", 200, x), matrix.RowMajor)
	}
	a := g.mustPrepare(t, slowProcessor{}, plan.Limits{Threads: threads, Memory: 1 << 30})
	for _, pass := range a.plan.Passes {
		if s, ok := pass.Method.(*sweep.Sweep); ok && len(pass.Totals) > 0 && pass.Totals.Drainers(s.Lanes) == 1 {
			t.Fatalf("one thread adds up %s\n%s", pass.Name, a.describe())
		}
	}
	return a
}

func TestTotalsOfManyLanesDoNotDependOnTiming(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, threads := range []int{16, 64, 128} {
		g := newGenerator(1)
		// With a checkpoint after each unit, one thread adds up the parts one by one.
		want := manyTotals(t, g, threads)
		_, err := want.runThroughCrashes(t.Context(), 11)
		if g.mustAgree(t, want, err); want.journal.commits < threads/2 {
			t.Fatalf("only %d checkpoints", want.journal.commits)
		}
		for _, processors := range []int{1, threads} {
			runtime.GOMAXPROCS(processors)
			got := manyTotals(t, g, threads)
			if err := got.run(t.Context()); err != nil {
				t.Fatal(err)
			}
			for i := range want.outputs {
				if !bytes.Equal(want.written(i), got.written(i)) {
					t.Errorf("output %d differs with %d threads on %d processors", i, threads, processors)
				}
			}
		}
	}
}
