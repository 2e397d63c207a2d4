package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

var processor = compute.Info{
	Backend: "cpu", Shared: true, StreamBytes: 4 << 20, ThreadBytes: 2 << 20,
	Rates: map[matrix.DType]float64{matrix.Float32: 150e9, matrix.Float64: 75e9, matrix.Int8: 600e9},
}

var gpu = compute.Info{
	Backend: "cuda", GPU: true, Memory: 80 << 30, MaxAlloc: 80 << 30, LinkRate: 50e9,
	Rates: map[matrix.DType]float64{matrix.Float32: 50e12},
}

type shapes map[string][2]int

// bound is a job over float32 inputs that need not exist.
type bound struct {
	graph   graph.Graph
	headers []matio.Header
}

// bind makes a job whose output is the last of the steps.
func bind(t testing.TB, inputs shapes, steps ...string) bound {
	t.Helper()
	return bindAs(t, matrix.Float32, inputs, steps...)
}

func bindAs(t testing.TB, dtype matrix.DType, inputs shapes, steps ...string) bound {
	t.Helper()
	var text strings.Builder
	text.WriteString("inputs:\n")
	for name := range inputs {
		fmt.Fprintf(&text, "  %s: %[1]s.npy\n", name)
	}
	text.WriteString("steps:\n")
	for i, step := range steps {
		if !strings.HasPrefix(step, "{") { // it is no recurrence
			step = strconv.Quote(step)
		}
		fmt.Fprintf(&text, "  s%d: %s\n", i, step)
	}
	fmt.Fprintf(&text, "outputs:\n  s%d: out.npy\n", len(steps)-1)
	path := filepath.Join(t.TempDir(), "job.yaml")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	job, err := jobs.Load(path, jobs.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	var b bound
	for _, in := range job.Inputs {
		b.headers = append(b.headers, matio.Header{Shape: matio.Shape{Rows: inputs[in.Name][0], Cols: inputs[in.Name][1], Rank: 2, DType: dtype}})
	}
	if b.graph, _, err = job.Bind(b.headers); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b bound) try(limits plan.Limits) (*plan.Plan, error) {
	return plan.Make(b.graph, b.headers, []matrix.Order{matrix.RowMajor}, limits)
}

func (b bound) plan(t testing.TB, limits plan.Limits) (*plan.Plan, string) {
	t.Helper()
	p, err := b.try(limits)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := p.Describe(&text); err != nil {
		t.Fatal(err)
	}
	if p.MemoryBytes > limits.Memory {
		t.Errorf("%d bytes of memory within a limit of %d\n%s", p.MemoryBytes, limits.Memory, &text)
	}
	return p, text.String()
}

func onCPU(memory int64) plan.Limits {
	return plan.Limits{Memory: memory, Threads: 2, Device: processor, Reorder: true}
}

func TestChainsAreRegroupedUnlessForbidden(t *testing.T) {
	b := bind(t, shapes{"A": {4000, 4000}, "B": {4000, 4000}, "v": {4000, 1}}, "2 * (A @ B)", "s0 @ v")
	limits := onCPU(1 << 30)
	if p, text := b.plan(t, limits); p.Flops != 2*2*4000*4000 || !strings.Contains(text, "A @ (B @ v)") {
		t.Errorf("not regrouped\n%s", text)
	}
	limits.Reorder = false
	if p, text := b.plan(t, limits); p.Flops != 2*4000*4000*4001 {
		t.Errorf("not as written\n%s", text)
	}
}

func TestTwinsAndSlicesAreComputedOnce(t *testing.T) {
	square := shapes{"A": {1000, 1000}, "B": {1000, 1000}}
	for expression, want := range map[string]plan.Cost{
		"A @ B + (B.T @ A.T).T":     {Flops: 2e9},
		"(A @ B)[10:20, :5]":        {Flops: 2 * 10 * 5 * 1000, BytesRead: 4 * 15 * 1000},
		"(A @ B).T @ (A @ B)":       {Flops: 2e9 + 1000*1001*1000},
		"sum(A[:, :2] + 1, axis=0)": {BytesRead: 4 * 2 * 1000},
	} {
		p, text := bind(t, square, expression).plan(t, onCPU(1<<30))
		if p.Flops != want.Flops || want.BytesRead != 0 && p.BytesRead != want.BytesRead {
			t.Errorf("%s: want %+v\n%s", expression, want, text)
		}
	}
}

func TestLargeJobsNeedNoScratch(t *testing.T) {
	for _, c := range []struct {
		expression string
		inputs     shapes
		passes     float64 // over X, at most
	}{
		{"X @ W @ V.T", shapes{"X": {1e7, 512}, "W": {512, 16}, "V": {300, 16}}, 1},
		{"X.T @ X @ V", shapes{"X": {1e7, 512}, "V": {512, 16}}, 1},
		{"X @ (X.T @ V)", shapes{"X": {512, 1e7}, "V": {512, 16}}, 1},
		{"X.T @ (X @ v)", shapes{"X": {1e4, 1e5}, "v": {1e5, 1}}, 1},
		{"(X - mean(X, axis=0)).T @ (X - mean(X, axis=0))", shapes{"X": {1e7, 300}}, 2},
		{"argtopk(Q @ X.T, 10)", shapes{"X": {1e6, 128}, "Q": {1e4, 128}}, 2},
		{"argtopk(Q @ (X / norm(X, axis=1)).T, 10)", shapes{"X": {1e6, 128}, "Q": {100, 128}}, 1},
		{"argtopk(X @ X.T, 10)", shapes{"X": {1e6, 128}}, 1000},
		{"mean(sqrt(Q @ X.T), axis=0)", shapes{"X": {1e7, 64}, "Q": {1e7, 64}}, 1e4},
		{"(X @ X.T * (X @ X.T)) @ v", shapes{"X": {120000, 384}, "v": {120000, 1}}, 1000},
		{"v.T @ exp(X @ Y.T)", shapes{"X": {1e5, 24}, "Y": {2e6, 24}, "v": {1e5, 3}}, 1000},
		{"exp(X @ K.T - max(X @ K.T, axis=1)) / sum(exp(X @ K.T - max(X @ K.T, axis=1)), axis=1) @ V", shapes{"X": {1e5, 64}, "K": {1e6, 64}, "V": {1e6, 64}}, 1000},
		{"maximum(X @ W + b, 0) @ V", shapes{"X": {1e7, 128}, "W": {128, 512}, "b": {1, 512}, "V": {512, 16}}, 1},
		{"onehot(argmax(X @ C.T, axis=1), 700).T @ X", shapes{"X": {1e7, 128}, "C": {700, 128}}, 1},
		{"hstack([X, ones(rows(X), 1)]).T @ hstack([X, ones(rows(X), 1)])", shapes{"X": {1e7, 100}}, 1},
		{"vstack([X @ W, Y @ W])", shapes{"X": {1e7, 100}, "Y": {1e7, 100}, "W": {100, 50}}, 1},
		{"(X @ W)[::-1, ::-1]", shapes{"X": {1e7, 100}, "W": {100, 50}}, 1},
		{"(X / norm(X, axis=1))[i]", shapes{"X": {1e7, 100}, "i": {1e3, 1}}, 0.01},
		{"diag(X @ X.T + eye(rows(X)))", shapes{"X": {1e7, 100}}, 1},
		{"sum(triu(X @ X.T, 1) > 0.9)", shapes{"X": {1e5, 100}}, 1000},
		{"X + 0.5 * B @ A", shapes{"X": {3e4, 3e4}, "B": {3e4, 16}, "A": {16, 3e4}}, 1},
	} {
		for _, threads := range []int{1, 2, 64} {
			limits := onCPU(256 << 20)
			limits.Threads = threads
			p, text := bind(t, c.inputs, c.expression).plan(t, limits)
			for _, in := range p.Inputs {
				if p.ScratchBytes > 0 || in.Name == "X" && in.Passes > c.passes {
					t.Errorf("%s on %d threads\n%s", c.expression, threads, text)
				}
			}
		}
	}
}

func TestIntermediatesSpillOnlyIfTheyMust(t *testing.T) {
	b := bind(t, shapes{"A": {6000, 6000}, "B": {6000, 6000}, "C": {6000, 6000}}, "A @ B @ C")
	if p, text := b.plan(t, onCPU(64<<20)); p.ScratchBytes != 4*6000*6000 {
		t.Errorf("in 64 MiB\n%s", text)
	}
	if p, text := b.plan(t, onCPU(16<<30)); p.ScratchBytes != 0 || p.MemoryBytes > 1<<30 {
		t.Errorf("in 16 GiB\n%s", text)
	}
}

func TestScoresThatAreOnlyReducedNeverSpill(t *testing.T) {
	for _, last := range []string{
		"argtopk(2*s0 - mean(topk(s0, 10), axis=1) - mean(topk(s0.T, 10), axis=1).T, 5)",
		"sum(s0 > mean(s0, axis=0), axis=1) * sum(sum(s0 > mean(s0, axis=1), axis=0))",
		"sum(s0 > diag(s0)[:, None], axis=1)",
	} {
		b := bind(t, shapes{"Q": {100_000, 256}, "X": {2_000_000, 256}}, "Q @ X.T", last)
		if p, text := b.plan(t, onCPU(512<<20)); p.ScratchBytes > 1<<30 {
			t.Errorf("%s\n%s", last, text)
		}
	}
}

func TestManyInputsInOneFactorFitTheSmallestMemory(t *testing.T) {
	inputs, names := shapes{}, []string{}
	for i := range 45 {
		name := fmt.Sprint("A", i)
		inputs[name], names = [2]int{3000, 3000}, append(names, name)
	}
	b := bind(t, inputs, strings.Join(names, " + "), "s0 @ (s0 + 1)")
	for i := range b.headers {
		b.headers[i].ReaderBytes = 1 << 20
	}
	for memory := int64(56 << 20); memory <= 72<<20; memory += 4 << 20 {
		if p, text := b.plan(t, onCPU(memory)); p.Flops != 2*3000*3000*3000 {
			t.Errorf("%d operations\n%s", p.Flops, text)
		}
	}
}

func TestSmallHostDoesNotStarveLargeGPU(t *testing.T) {
	b := bind(t, shapes{"A": {30000, 30000}, "B": {30000, 30000}}, "A @ B")
	if p, text := b.plan(t, plan.Limits{Memory: 64 << 20, Threads: 8, Device: gpu}); p.BytesRead > 3*4*30000*30000 {
		t.Errorf("reads too much\n%s", text)
	}
}

func TestRefusalsSayWhatWouldDo(t *testing.T) {
	b := bind(t, shapes{"X": {1e5, 4000}}, "orth(X)")
	_, err := b.try(onCPU(64 << 20))
	var needs int64
	if _, advice, _ := strings.Cut(fmt.Sprint(err), "--memory "); advice != "" {
		_, _ = fmt.Sscanf(advice, "%dMiB", &needs)
	}
	if needs <= 64 {
		t.Fatalf("no larger budget is named: %v", err)
	}
	b.plan(t, onCPU(needs<<20))

	b = bind(t, shapes{"A": {10, 10}}, "A @ A")
	b.graph.Outputs[0].Node.DType = matrix.Float64
	if _, err := b.try(plan.Limits{Memory: 64 << 20, Threads: 1, Device: gpu}); err == nil || !strings.Contains(err.Error(), "float64") {
		t.Errorf("float64 on a device without it: %v", err)
	}
}

func TestRereadableInputIsDecodedAgainRatherThanSpilt(t *testing.T) {
	for _, rereadable := range []bool{false, true} {
		b := bind(t, shapes{"X": {1e7, 90}}, "X - max(X, axis=0)", "s0.T @ s0")
		h := &b.headers[0]
		h.Compressed, h.Rereadable = true, rereadable
		for row := 0; row < h.Rows; row += 1e5 {
			h.ChunkStarts = append(h.ChunkStarts, row)
		}
		if p, text := b.plan(t, onCPU(256<<20)); (p.ScratchBytes == 0) != rereadable {
			t.Errorf("with Rereadable %v\n%s", rereadable, text)
		}
	}
}

func TestLongCompressedVectorIsReadInPieces(t *testing.T) {
	b := bind(t, shapes{"v": {1, 1e8}}, "sum(v, axis=1)")
	b.headers[0].Compressed, b.headers[0].ChunkStarts = true, []int{0}
	if p, text := b.plan(t, onCPU(64<<20)); p.ScratchBytes > 0 || p.BytesRead != 4e8 {
		t.Errorf("not in one pass\n%s", text)
	}
}

func TestSharesCoverEachUnitOnce(t *testing.T) {
	inputs := shapes{"A": {3000, 3000}, "X": {1e6, 100}}
	for _, expression := range []string{"A @ A", "A @ A.T", "X.T @ X", "argtopk(A @ A, 3)"} {
		for _, shares := range []int{2, 7, 40} {
			limits := onCPU(256 << 20)
			limits.Shares = shares
			p, text := bind(t, inputs, expression).plan(t, limits)
			if len(p.Stages) != 1 || p.Stages[0].Shares < shares*3/4 {
				t.Fatalf("%s in %d shares: %+v\n%s", expression, shares, p.Stages, text)
			}
			next := 0
			for _, units := range p.Stages[0].Units {
				if units.Start != next || units.Len == 0 {
					t.Errorf("%s: share of units %v after unit %d", expression, units, next)
				}
				next = units.End()
			}
			if all := p.Passes[p.Stages[0].Visit].Method.Units(); next != all {
				t.Errorf("%s: shares end at unit %d of %d", expression, next, all)
			}
		}
	}
}

func BenchmarkPlanning(b *testing.B) {
	factors, chain := shapes{}, []string{}
	for i := range 200 {
		name := fmt.Sprint("F", i)
		factors[name], chain = [2]int{500 + i*37%1500, 500 + (i+1)*37%1500}, append(chain, name)
	}
	steps := func(form string) []string {
		all := []string{"A @ A"}
		for i := range 999 {
			all = append(all, fmt.Sprintf(form, i))
		}
		return all
	}
	for name, job := range map[string]bound{
		"200 factors":       bind(b, factors, strings.Join(chain, " @ ")),
		"1000 small steps":  bind(b, shapes{"A": {64, 64}}, steps("sqrt(s%d @ A + 1)")...),
		"1000 large steps":  bind(b, shapes{"A": {9000, 9000}}, steps("(s%d @ A + 1).T")...),
		"1000 shared steps": bind(b, shapes{"A": {2000, 2000}}, steps("s%d - mean(s%[1]d @ A, axis=0)")...),
		"1000 factors":      bind(b, shapes{"A": {300, 300}}, steps("s%d @ A")...),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				job.plan(b, onCPU(256<<20))
			}
		})
		b.Run(name+" for a GPU", func(b *testing.B) {
			for b.Loop() {
				job.plan(b, onH100())
			}
		})
	}
}
