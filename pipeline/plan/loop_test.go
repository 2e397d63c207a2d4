package plan_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

func recurrence(start, next string, rounds int) string {
	return fmt.Sprintf("{start: %q, next: %q, repeat: %d}", start, next, rounds)
}

func kMeans(t *testing.T, rows, rounds int) bound {
	return bind(t, shapes{"X": {rows, 128}},
		"onehot(argmin(cdist(X, s1), axis=1), 50)", recurrence("randn(50, 128)", "s0.T @ X / sum(s0, axis=0).T", rounds))
}

func TestALoopReadsALargeInputOnceARound(t *testing.T) {
	p, text := kMeans(t, 50_000_000, 20).plan(t, onCPU(256<<20))
	if p.Inputs[0].Passes != 20 || p.ScratchBytes > 0 || !strings.Contains(text, "s1: 20 rounds of 2 passes") {
		t.Errorf("want 20 passes and no scratch\n%s", text)
	}
}

func TestManyCentresStillTakeOnePassARound(t *testing.T) {
	b := bind(t, shapes{"X": {4_000_000, 768}},
		"onehot(argmin(cdist(X, s1), axis=1), 2000)", recurrence("randn(2000, 768)", "s0.T @ X / sum(s0, axis=0).T", 20))
	limits := onCPU(1 << 30)
	limits.Device.Rates = map[matrix.DType]float64{matrix.Float32: 150e9, matrix.Float64: 75e9} // with no bytes to screen in
	if p, text := b.plan(t, limits); p.Inputs[0].Passes != 20 {
		t.Errorf("want 20 passes\n%s", text)
	}
}

func TestAThousandRoundsArePlannedAsTwoAre(t *testing.T) {
	planned := func(rounds int) (*plan.Plan, uint64) {
		var before, after runtime.MemStats
		b := kMeans(t, 50_000_000, rounds)
		runtime.ReadMemStats(&before)
		p, _ := b.plan(t, onCPU(48<<20))
		runtime.ReadMemStats(&after)
		return p, after.TotalAlloc - before.TotalAlloc
	}
	few, little := planned(2)
	many, much := planned(1000)
	if len(many.Passes) != len(few.Passes) || many.Flops != 500*few.Flops || much > 2*little {
		t.Errorf("%d passes, %d operations and %d bytes to plan, against %d, %d and %d", len(many.Passes), many.Flops, much, len(few.Passes), few.Flops, little)
	}
}

func TestAnInputIsKeptIfItFitsAndThatPays(t *testing.T) {
	for _, c := range []struct {
		rounds     int
		memory     int64
		compressed bool
		passes     float64
	}{{200, 1 << 30, false, 1}, {200, 128 << 20, false, 200}, {3, 1 << 30, false, 3}, {3, 1 << 30, true, 1}, {200, 340 << 20, false, 1}} {
		b := kMeans(t, 400_000, c.rounds)
		if h := &b.headers[0]; c.compressed {
			h.Compressed, h.Rereadable, h.ChunkStarts = true, true, []int{0, 100_000, 200_000, 300_000}
		}
		if p, text := b.plan(t, onCPU(c.memory)); p.Inputs[0].Passes != c.passes || p.ScratchBytes > 0 {
			t.Errorf("%+v\n%s", c, text)
		}
	}
}

func TestAnInputThatEachReadDecompressesIsKept(t *testing.T) {
	for inflates, passes := range map[bool]float64{false: 5, true: 1} {
		b := kMeans(t, 400_000, 5)
		b.headers[0].Inflates = inflates
		if p, text := b.plan(t, onCPU(1<<30)); p.Inputs[0].Passes != passes {
			t.Errorf("want %v passes\n%s", passes, text)
		}
	}
}

func TestManyThreadsDecodeAgainWhatWouldBeSpilt(t *testing.T) {
	b, limits := kMeans(t, 40_000_000, 20), onCPU(1<<30)
	h := &b.headers[0]
	for h.Compressed, h.Rereadable, limits.Threads = true, true, 32; len(h.ChunkStarts) < 400; {
		h.ChunkStarts = append(h.ChunkStarts, 100_000*len(h.ChunkStarts))
	}
	if p, text := b.plan(t, limits); p.Inputs[0].Passes != 20 || p.ScratchBytes > 0 {
		t.Errorf("want 20 passes and no scratch\n%s", text)
	}
}

func TestWhatDoesNotVaryIsComputedOnce(t *testing.T) {
	for _, next := range []string{"X.T @ X @ s0", "X.T @ (X @ s0)", "solve(X.T @ X, s0 + mean(X, axis=0).T)"} {
		p, text := bind(t, shapes{"X": {10_000_000, 64}}, recurrence("ones(64, 8)", next, 500)).plan(t, onCPU(128<<20))
		if p.Inputs[0].Passes != 1 {
			t.Errorf("%s: want one pass over X\n%s", next, text)
		}
	}
}

func TestAHugeKernelIsMadeAgainInEachRound(t *testing.T) {
	b := bind(t, shapes{"X": {200_000, 16}}, "exp(-cdist(X, X))", "sum(s0, axis=1)", recurrence("ones(200000, 2)", "s0 @ s2 / s1", 5))
	if p, text := b.plan(t, onCPU(256<<20)); p.ScratchBytes > 0 {
		t.Errorf("want no scratch\n%s", text)
	}
}

func TestAPlanFitsOnAScreen(t *testing.T) {
	unrolled := []string{"orth(X @ randn(3000, 20))"}
	for i := range 60 {
		unrolled = append(unrolled, fmt.Sprintf("orth(X @ orth(X.T @ s%d))", i))
	}
	for _, c := range []struct {
		steps []string
		want  string
	}{{unrolled, " to "}, {[]string{"X[:, :50]", "svd(s0)[0]"}, "s1 = svd(X[:, 0:50])[0] (2000000×50)"}, {[]string{"X - mean(X, axis=0)", "orth(s0[:, :50])"}, "s1 = orth("}} {
		_, text := bind(t, shapes{"X": {2_000_000, 3000}}, c.steps...).plan(t, onCPU(128<<20))
		lines := strings.Split(text, "\n")
		if len(lines) > 50 || slices.ContainsFunc(lines, func(line string) bool { return len([]rune(line)) > 80 }) || !strings.Contains(text, c.want) || strings.Contains(text, "of the R") {
			t.Errorf("want a screen with %q:\n%s", c.want, text)
		}
	}
}

func TestVisitsGoThroughEachLoopInTurn(t *testing.T) {
	p, text := bind(t, shapes{"A": {9, 9}}, recurrence("A", "s0 / sum(s0)", 3), recurrence("A", "s1 @ s0", 2), "inv(s1)").plan(t, onCPU(64<<20))
	var want, got [][2]int
	for number := 0; number < len(p.Passes); {
		count := 1
		if l := p.Passes[number].Loop; l != nil {
			count = l.Count
		}
		for i := range count * p.Passes[number].Rounds {
			want = append(want, [2]int{number + i%count, i / count})
		}
		number += count
	}
	for i := range p.Visits() {
		v := p.Visit(i)
		if got = append(got, [2]int{v.Number, v.Round}); i > 0 && v.After() <= p.Visit(i-1).After() {
			t.Errorf("visit %d does not come after the one before", i)
		}
	}
	if len(p.Loops) != 2 || !slices.Equal(got, want) || len(p.Live(p.Visits())) != 1 {
		t.Errorf("the visits are %v, want %v, and %v is left\n%s", got, want, p.Live(p.Visits()), text)
	}
}
