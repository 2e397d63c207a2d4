package pipeline_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// repeated gives the last values of recurrences that start so, and advance by next.
func repeated(rounds int, next func(states []*graph.Node) []*graph.Node, starts ...*graph.Node) []*graph.Node {
	loop := &graph.Loop{Name: "loop", Rounds: rounds}
	var states []*graph.Node
	for _, start := range starts {
		state := apply(graph.State, start.Rows, start.Cols, start)
		state.Loop, states = loop, append(states, state)
	}
	return loop.Close(states, next(states))
}

// recurrence is one of a few that advance together. The others are there to be used later.
func (g *generator) recurrence(rows, cols int) *graph.Node {
	starts := []*graph.Node{g.exact(rows, cols, g.IntN(2), nil)}
	for g.IntN(2) == 0 {
		starts = append(starts, g.exact(pick(g, rows, cols, 1), pick(g, g.dims...), g.IntN(2), nil))
	}
	lasts := repeated(1+g.IntN(5), func(states []*graph.Node) (nexts []*graph.Node) {
		pool := slices.Clone(states)
		for _, state := range states {
			next := g.exact(state.Rows, state.Cols, g.IntN(4), &pool)
			if other := pick(g, states...); g.IntN(2) == 0 {
				next = clipped(times(times(g.exact(state.Rows, other.Rows, 1, &pool), other), g.exact(other.Cols, state.Cols, 0, &pool)))
			}
			nexts = append(nexts, next)
		}
		return nexts
	}, starts...)
	g.nodes, g.lasts = append(g.nodes, lasts[1:]...), append(g.lasts, lasts...)
	return lasts[0]
}

func clipped(n *graph.Node) *graph.Node {
	return mapped("minimum", mapped("maximum", n, number(-2)), number(2))
}

// exact is a node of small whole numbers, since a bound on rounding would grow with every round
// until it allowed anything. It may use, and add to, a pool of such nodes.
func (g *generator) exact(rows, cols, depth int, pool *[]*graph.Node) (n *graph.Node) {
	known := g.lasts
	if pool != nil {
		known = slices.Concat(*pool, known)
		defer func() { *pool = append(*pool, n) }()
	}
	for _, n := range known {
		if n.Rows == rows && n.Cols == cols && g.IntN(1+2*depth) == 0 {
			return n
		} else if n.Rows == cols && n.Cols == rows && g.IntN(2+2*depth) == 0 {
			return transpose(n)
		}
	}
	if depth == 0 {
		return g.input(rows, cols)
	}
	arg, k := func(rows, cols int) *graph.Node { return g.exact(rows, cols, depth-1, pool) }, pick(g, g.dims...)
	switch choice := g.IntN(8); {
	case choice == 0 && rows == 1:
		return reduced("max", 0, arg(k, cols))
	case choice == 1:
		return take(arg(k, cols), g.places(rows, 1, k))
	case choice == 2 && rows <= k:
		x := arg(k, cols)
		return &graph.Node{Kind: graph.Slice, Args: []*graph.Node{x}, Rows: rows, Cols: cols, DType: x.DType, Rect: matrix.Rect{Row: k - rows, Rows: rows, Cols: cols}}
	case choice == 3:
		return clipped(times(mapped("negative", times(arg(rows, 2), arg(2, k))), arg(k, cols)))
	case choice < 6:
		return clipped(times(arg(rows, k), arg(k, cols)))
	}
	return clipped(mapped("subtract", arg(rows, cols), arg(pick(g, rows, 1), cols)))
}

// rounds evaluates an End, and leaves the last value of each State.
func (v naive) rounds(end *graph.Node) {
	states := map[*graph.Node]expected{}
	for pair := range slices.Chunk(end.Args, 2) {
		states[pair[0]] = v.eval(pair[0].Args[0])
	}
	for range end.Loop.Rounds {
		round := naive{v.job, maps.Clone(v.values)}
		maps.Copy(round.values, states)
		for pair := range slices.Chunk(end.Args, 2) {
			states[pair[0]] = round.eval(pair[1])
		}
	}
	maps.Copy(v.values, states)
	v.values[end] = expected{}
}

// swapping has two recurrences that change places in each round, one of them by way of products
// that turn it over. Its elements stay whole.
func swapping(g *generator, side, rounds int) {
	shift := generated(element.Band{Low: 1, High: 1}, matrix.Float32, side, side)
	for _, last := range repeated(rounds, func(s []*graph.Node) []*graph.Node {
		return []*graph.Node{s[1], transpose(mapped("subtract", times(shift, s[0]), g.data(matrix.Int8, side, side, matrix.ColMajor)))}
	}, g.data(matrix.Float32, side, side, matrix.RowMajor), g.data(matrix.Float32, side, side, matrix.ColMajor)) {
		g.job.output(last, matrix.RowMajor)
	}
}

func TestRecurrencesInMemoryAndInScratch(t *testing.T) {
	// Two states and their next values take 16 KiB each.
	places := map[[2]program.Place]bool{}
	for _, arena := range []int{0, 128 << 10, 80 << 10, 48 << 10, 24 << 10} {
		g, limits := newGenerator(1), plan.Limits{Threads: 2, Arena: arena}
		swapping(g, 64, 7)
		a := g.job.onCPU(t, limits)
		for _, c := range a.plan.Loops[0].Carries {
			places[[2]program.Place{c.State.Place, c.Next.Value.Place}] = true
		}
		g.mustAgree(t, a, a.run(t.Context()))
		mustPredict(t, a)
		for every := range 3 {
			a = g.job.onCPU(t, limits)
			crashes, err := a.runThroughCrashes(t.Context(), 1+4*every)
			if g.mustAgree(t, a, err); crashes == 0 {
				t.Error("no crash")
			}
		}
		limits.Shares = 2
		a = g.mustPrepare(t, cpu.Backend{}, limits)
		g.mustAgree(t, a, a.runInShares(t.Context(), t.TempDir()))

		sim := cudatest.New(t, cudatest.Config{Seed: 1})
		a = g.mustPrepare(t, sim.Backend(), plan.Limits{Threads: 2, Arena: 4 * arena, DeviceMemory: 1 << 20})
		g.mustAgree(t, a, a.run(t.Context()))
	}
	if len(places) < 3 {
		t.Errorf("a state and its next value were only in %v", places)
	}
}

func TestNothingGrowsWithTheRounds(t *testing.T) {
	g := newGenerator(2)
	swapping(g, 40, 300)
	a := g.job.onCPU(t, plan.Limits{Threads: 2, Arena: 20 << 10})
	a.env.CheckpointEvery = 1
	g.mustAgree(t, a, a.run(t.Context()))
	if a.plan.ScratchBytes == 0 || a.journal.mostFiles > 12 || len(a.env.Meter.Read().Steps) != len(a.plan.Passes) {
		t.Errorf("%d scratch files at once, and %d steps\n%s", a.journal.mostFiles, len(a.env.Meter.Read().Steps), a.describe())
	}
}

func TestLongRoundsAreShared(t *testing.T) {
	g := newGenerator(3)
	x := g.data(matrix.Float64, 40_000, 8, matrix.RowMajor)
	g.job.output(repeated(3, func(s []*graph.Node) []*graph.Node {
		return []*graph.Node{reduced("mean", 0, mapped("multiply", x, mapped("subtract", x, s[0])))}
	}, g.data(matrix.Float64, 1, 8, matrix.RowMajor))[0], matrix.RowMajor)
	a := g.mustPrepare(t, cpu.Backend{}, plan.Limits{Threads: 1, Shares: 4})
	if g.mustAgree(t, a, a.runInShares(t.Context(), t.TempDir())); len(a.plan.Stages) != 3 {
		t.Errorf("the stages are %v, want one for each round", a.plan.Stages)
	}
}
