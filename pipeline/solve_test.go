package pipeline_test

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// solved makes the results of a problem whose matrices are the arguments.
func solved(kind solve.Kind, k int, args ...*graph.Node) []*graph.Node {
	s := &graph.Solution{Problem: solve.Problem{Kind: kind, Rows: args[0].Rows, Cols: args[0].Cols, K: k}}
	if len(args) > 1 {
		s.Sides = args[1].Cols
	}
	for _, place := range s.Room(1).Results {
		n := apply(graph.Solve, place.Rows, place.Cols, args...)
		n.Solution, s.Results = s, append(s.Results, n)
	}
	return s.Results
}

// wellConditioned is a matrix of full rank, whose singular values are at least 1 and lie close together.
func (g *generator) wellConditioned(rows, cols int) *graph.Node {
	identity := generated(element.Band{}, matrix.Float32, rows, cols)
	return mapped("add", g.input(rows, cols), mapped("multiply", identity, number(float64(6*(min(rows, cols)+2)))))
}

// solver is a node that solves a system with the given right side.
func (g *generator) solver(rows, cols, k int, arg func(rows, cols int) *graph.Node) *graph.Node {
	if g.IntN(2) == 0 {
		return solved(solve.Solve, 0, g.wellConditioned(rows, rows), arg(rows, cols))[0]
	}
	return solved(solve.Lstsq, 0, g.wellConditioned(k, rows), arg(k, cols))[0]
}

// naiveSolution is for a well-conditioned a that is exact.
func naiveSolution(n *graph.Node, a, b expected) (at func(i, j int) float64, slack float64) {
	var svd mat.SVD
	if svd.Factorize(a, mat.SVDThin); n.Solution.Kind == solve.SVD {
		return naiveSVD(n, &svd)
	}
	var x mat.Dense
	svd.SolveTo(&x, b, min(n.Solution.Rows, n.Solution.Cols))
	return x.At, float64(n.Args[0].Rows) * (b.slack + 1e-13*b.largest())
}

func naiveSVD(n *graph.Node, svd *mat.SVD) (at func(i, j int) float64, slack float64) {
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	values := svd.Values(nil)
	signs := make([]float64, len(values))
	for j := range signs {
		signs[j] = map[bool]float64{true: 1, false: -1}[mat.Max(v.ColView(j)) > -mat.Min(v.ColView(j))]
	}
	switch n {
	case n.Solution.Results[0]:
		return func(i, j int) float64 { return u.At(i, j) * signs[j] }, 1e-9
	case n.Solution.Results[1]:
		return func(_, j int) float64 { return values[j] }, 1e-9
	}
	return func(i, j int) float64 { return v.At(j, i) * signs[i] }, 1e-9
}

// longJobs are solvers of matrices that are far larger than the arena.
var longJobs = map[string]struct {
	outputs func(g *generator, x *graph.Node) []*graph.Node
	reads   float64
}{
	"tall lstsq": {func(_ *generator, x *graph.Node) []*graph.Node {
		return solved(solve.Lstsq, 0, x, normals(x.Rows, 3, 1))
	}, 1},
	"wide lstsq": {func(g *generator, x *graph.Node) []*graph.Node {
		return solved(solve.Lstsq, 0, transpose(x), g.input(x.Cols, 3))
	}, 2},
	"tall values": {func(_ *generator, x *graph.Node) []*graph.Node { return solved(solve.SVD, 0, x)[1:] }, 1},
	"wide values": {func(_ *generator, x *graph.Node) []*graph.Node { return solved(solve.SVD, 4, transpose(x))[1:2] }, 1},
	"tall svd":    {func(_ *generator, x *graph.Node) []*graph.Node { return solved(solve.SVD, 0, x) }, 2},
	"tall top":    {func(_ *generator, x *graph.Node) []*graph.Node { return solved(solve.SVD, 2, x) }, 2},
	"wide svd":    {func(_ *generator, x *graph.Node) []*graph.Node { return solved(solve.SVD, 0, transpose(x)) }, 2},
	"wide top":    {func(_ *generator, x *graph.Node) []*graph.Node { return solved(solve.SVD, 2, transpose(x))[:1] }, 2},
}

func TestLongSolversHoweverTheJobRuns(t *testing.T) {
	for name, job := range longJobs {
		t.Run(name, func(t *testing.T) {
			g := newGenerator(7)
			for _, n := range job.outputs(g, g.data(matrix.Float32, 30_001, 19, g.order())) {
				g.job.output(n, g.order())
			}
			limits := plan.Limits{Threads: 3, Reorder: true, Arena: 1 << 20}
			a := g.job.onCPU(t, limits)
			if a.plan.Inputs[0].Passes != job.reads || job.reads == 1 && a.plan.ScratchBytes > 0 {
				t.Errorf("want %g passes over the input\n%s", job.reads, a.describe())
			}
			g.mustAgree(t, a, a.run(t.Context()))
			mustPredict(t, a)
			if mustResumeExactly(t, g, limits) == 0 {
				t.Error("no crash")
			}

			sim := cudatest.New(t, cudatest.Config{Seed: 1})
			a = g.mustPrepare(t, sim.Backend(), plan.Limits{Threads: 2, Arena: 4 << 20, DeviceMemory: 1 << 20})
			g.mustAgree(t, a, a.run(t.Context()))

			limits.Shares = 3
			a = g.mustPrepare(t, cpu.Backend{}, limits)
			if g.mustAgree(t, a, a.runInShares(t.Context(), t.TempDir())); len(a.plan.Stages) == 0 {
				t.Error("no stage")
			}
		})
	}
}
