package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/sweep"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
)

func onMany(threads int, memory int64) plan.Limits {
	limits := onCPU(memory)
	limits.Threads, limits.Device.ThreadBytes, limits.Device.LeanThreadBytes = threads, 2752<<10, 704<<10
	return limits
}

// working is how many threads a pass keeps busy on average, if all are equally quick.
func working(pass *plan.Pass) float64 {
	inPieces := func(g tiles.Grid, cols int) float64 { return float64(min(pass.Threads, (g.Cols+cols-1)/cols)) }
	switch m := pass.Method.(type) {
	case *sweep.Sweep:
		rows := make([]int, m.Lanes)
		for unit := range m.Units() {
			rows[slices.Index(rows, slices.Min(rows))] += m.Starts[unit+1] - m.Starts[unit]
		}
		return float64(m.Starts[m.Units()]) / float64(slices.Max(rows))
	case *tiles.Screened:
		return inPieces(m.Grid, m.Program.Piece.Cols)
	case *tiles.Symmetric:
		return inPieces(m.Grid, m.Epilogue.Piece.Cols)
	case *tiles.Tiled:
		const leastShare = 64 * 64
		return float64(min(pass.Threads, m.Rows*m.Cols/leastShare))
	}
	return float64(pass.Threads)
}

func longest(p *plan.Plan) *plan.Pass {
	return slices.MaxFunc(p.Passes, func(a, b *plan.Pass) int {
		return int(1e9 * (a.Seconds*float64(a.Rounds) - b.Seconds*float64(b.Rounds)))
	})
}

func TestManyThreadsAllHaveWork(t *testing.T) {
	tall := shapes{"X": {2 << 20, 512}, "W": {512, 64}, "V": {512, 16}}
	for name, c := range map[string]struct {
		inputs shapes
		steps  []string
		// tight is how many of 128 threads work in 256 MiB, at the least.
		tight float64
	}{
		"dense":         {shapes{"A": {8192, 8192}, "B": {8192, 8192}}, []string{"A @ B.T"}, 80},
		"projection":    {shapes{"X": tall["X"], "W": tall["W"]}, []string{"X @ W"}, 64},
		"gram":          {shapes{"X": tall["X"]}, []string{"X.T @ X"}, 28},
		"power step":    {shapes{"X": tall["X"], "V": tall["V"]}, []string{"X.T @ X @ V"}, 80},
		"network":       {shapes{"X": {1e6, 128}, "W": {128, 512}, "V": {512, 16}}, []string{"maximum(X @ W, 0) @ V"}, 64},
		"relationship":  {shapes{"G": {4000, 5e4}}, []string{"G - mean(G, axis=0)", "s0 @ s0.T"}, 56},
		"least squares": {shapes{"X": {12e5, 90}, "y": {12e5, 1}}, []string{"lstsq(X, y)"}, 56},
		"nearest":       {shapes{"X": {6e4, 192}}, []string{"argtopk(fill_diagonal(cdist(X, X), inf), 10, largest=False)"}, 80},
		"neighbours":    {shapes{"Q": {4096, 256}, "X": {262144, 256}}, []string{"argtopk(Q @ X.T, 10)"}, 40},
		"kernel sums":   {shapes{"X": {6e4, 24}}, []string{`sum(exp(-0.05 * cdist(X, X, "sqeuclidean")), axis=1)`}, 80},
		"k-means": {shapes{"X": {1e6, 128}}, []string{
			"onehot(argmin(cdist(X, s1), axis=1), 700)", `{start: "X[:700]", next: "s0.T @ X / sum(s0, axis=0).T", repeat: 10}`,
		}, 56},
	} {
		b := bind(t, c.inputs, c.steps...)
		for _, threads := range []int{16, 64, 128} {
			for memory, least := range map[int64]float64{256 << 20: min(0.85*float64(threads), c.tight), 16 << 30: 0.65 * float64(threads)} {
				if p, text := b.plan(t, onMany(threads, memory)); working(longest(p)) < least {
					t.Errorf("%s: %.0f of %d threads work in %d MiB, want %.0f\n%s", name, working(longest(p)), threads, memory>>20, least, text)
				}
			}
		}
	}
}

func TestPlanSaysWhatMemoryWouldUseMoreThreads(t *testing.T) {
	b := bind(t, shapes{"X": {2 << 20, 512}}, "X.T @ X")
	roomier := func(limits plan.Limits) *plan.Plan {
		p, _ := b.plan(t, limits)
		p.Roomier = p.FindRoomier(b.graph, b.headers, []matrix.Order{matrix.RowMajor}, limits)
		return p
	}
	tight := roomier(onMany(128, 256<<20))
	if tight.Roomier == nil || tight.Roomier.Threads != 128 || tight.Busy >= 128 {
		t.Fatalf("%d threads are busy, and the advice is %+v", tight.Busy, tight.Roomier)
	}
	var text strings.Builder
	if err := tight.Describe(&text); err != nil {
		t.Fatal(err)
	}
	if want := fmt.Sprintf("%d in the longest pass; --memory %dMiB would keep 128 busy", tight.Busy, tight.Roomier.Memory>>20); !strings.Contains(text.String(), want) {
		t.Errorf("want %q in\n%s", want, &text)
	}
	if advised := roomier(onMany(128, tight.Roomier.Memory)); advised.Busy != 128 || advised.Roomier != nil {
		t.Errorf("with that memory %d threads are busy, and the advice is %+v", advised.Busy, advised.Roomier)
	}
}

func TestManyLanesMakeLongWrites(t *testing.T) {
	p, text := bind(t, shapes{"X": {1e7, 128}, "W": {128, 16}}, "X @ W").plan(t, onMany(128, 16<<30))
	if window := p.Passes[0].Method.(*sweep.Sweep).Program.Piece.Window; window*16*4 < 128<<10 {
		t.Errorf("windows of %d rows\n%s", window, text)
	}
}
