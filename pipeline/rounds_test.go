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

func varies(n *graph.Node) bool {
	return n.Kind == graph.State || n.Kind != graph.Last && slices.ContainsFunc(n.Args, varies)
}

// recurrence is one of a few that advance together. The others are there to be used later.
func (g *generator) recurrence(rows, cols int, arg func(rows, cols int) *graph.Node) *graph.Node {
	starts := []*graph.Node{arg(rows, cols)}
	for g.IntN(2) == 0 {
		starts = append(starts, arg(pick(g, rows, cols, 1), pick(g, g.dims...)))
	}
	lasts := repeated(1+g.IntN(4), func(states []*graph.Node) (nexts []*graph.Node) {
		g.nodes, g.looping = slices.Concat(g.nodes, states, states), true
		for _, state := range states {
			other, next := pick(g, states...), arg(state.Rows, state.Cols)
			switch g.IntN(4) {
			case 0:
				next = mapped("subtract", next, state)
			case 1:
				next = times(times(arg(state.Rows, other.Rows), other), arg(other.Cols, state.Cols))
			case 2:
				next = transpose(times(transpose(state), g.input(state.Rows, state.Rows)))
			}
			if g.IntN(2) == 0 || next.Kind == graph.Product { // or else it would overflow
				next = mapped("divide", next, mapped("add", mapped("multiply", next, next), number(1)))
			}
			nexts = append(nexts, next)
		}
		g.nodes, g.looping = slices.DeleteFunc(g.nodes, varies), false
		return nexts
	}, starts...)
	g.nodes = append(g.nodes, lasts[1:]...)
	return lasts[0]
}

// rounds evaluates an End, and leaves the last value of each State.
func (v naive) rounds(end *graph.Node) {
	states := map[*graph.Node]expected{}
	carry := func(state *graph.Node, e expected) expected {
		if e.slack > 0 || e.largest() > 1<<20 {
			e.slack += roundoff(state) * e.largest()
		}
		return e
	}
	for pair := range slices.Chunk(end.Args, 2) {
		states[pair[0]] = carry(pair[0], v.eval(pair[0].Args[0]))
	}
	for range end.Loop.Rounds {
		round := naive{v.job, maps.Clone(v.values)}
		maps.Copy(round.values, states)
		for pair := range slices.Chunk(end.Args, 2) {
			states[pair[0]] = carry(pair[0], round.eval(pair[1]))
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
