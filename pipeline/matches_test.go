package pipeline_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"syscall"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

func naiveDistances(n *graph.Node, a, b expected) (at func(i, j int) float64, slack float64) {
	k, apart, off := float64(n.Args[0].Cols), a.largest()+b.largest(), a.slack+b.slack
	if slack = k * off * (2*apart + off); slack > 0 || k*apart*apart > 1<<20 {
		slack += 4 * roundoff(n) * k * apart * apart
	}
	return func(i, j int) (sum float64) {
		for summand, x := range a.RawRowView(i) {
			sum += math.Pow(x-b.At(summand, j), 2)
		}
		return sum
	}, slack
}

// matches adds a table of the scores where the mask is true, with a carried column for each side.
func (g *generator) matches(scores, mask *graph.Node) {
	t := &graph.Table{Rows: mask.Rows, Where: mask, Writer: jsonTable{}, Fields: make([]graph.Field, 4)}
	for i := range t.Fields {
		t.Fields[i] = graph.Field{DType: matrix.Float64, Width: 1, Shuffled: i < 2}
	}
	t.Fields[0].Node, t.Fields[1].Node = g.tickets(&t.Fields[0], mask.Rows), transpose(g.tickets(&t.Fields[1], mask.Cols))
	t.Fields[2].Node = mapped("negative", scores)
	t.Fields[3].Node, t.Fields[3].DType = g.data(matrix.Int32, pick(g, 1, mask.Rows), pick(g, 1, mask.Cols), g.order()), matrix.Int8
	g.job.table(t)
}

// pairs is a job that writes the pairs of rows whose scores are above a threshold, in either triangle or in both.
func pairs(seed uint64, threshold float64) *generator {
	g := newGenerator(seed)
	rows := 200 + g.IntN(100)
	x := g.data(pick(g, matrix.Float32, matrix.Float64), rows, 200, g.order())
	scores := times(x, transpose(x))
	mask := mapped("less", number(threshold), scores)
	if band := [...]element.Band{{Low: 1, High: rows}, {Low: -rows}, {Low: -rows, High: rows}}[seed%3]; seed%4 > 0 {
		mask = mapped("where", generated(band, mask.DType, rows, rows), mask, number(0))
	}
	g.matches(scores, mask)
	return g
}

func TestMatchesKeepTheirOrderThroughSpillsCrashesAndShares(t *testing.T) {
	seen := map[[2]bool]bool{}
	for seed := range seeds(7) {
		g := pairs(seed, [...]float64{110, 30, 1e6, 110, -40}[seed%5])
		limits, backend := plan.Limits{Threads: 1 + g.IntN(4), Arena: 224 << 10}, compute.Backend(slowBytes{})
		if seed%2 == 0 {
			limits.Arena, backend = 640<<10, slowFloats{}
		}
		whole, spills := g.mustPrepare(t, backend, limits), 0
		whole.env.Temporary = func() (pipeline.TemporaryFile, error) { spills++; return new(temporaryFile), nil }
		g.mustAgree(t, whole, whole.run(t.Context()))
		if whole.plan.Passes[0].Kind == "tiles" {
			seen[[2]bool{screened(whole), spills > 2}] = true // two are for the carried columns
		}

		broken := g.mustPrepare(t, backend, limits)
		_, err := broken.runThroughCrashes(t.Context(), 1)
		if g.mustAgree(t, broken, err); !slices.Equal(whole.written(0), broken.written(0)) {
			t.Errorf("seed %d: the bytes differ after crashes\n%s", seed, whole.describe())
		}
		limits.Shares = 3
		shared := g.mustPrepare(t, backend, limits)
		g.mustAgree(t, shared, shared.runInShares(t.Context(), t.TempDir()))
	}
	if len(seen) < 4 && hasBytes() && !testing.Short() {
		t.Errorf("tiles should be screened and not, and spill and not, but were only %v", seen)
	}
}

func TestOneRowMayHaveMoreMatchesThanMemoryHolds(t *testing.T) {
	g := newGenerator(1)
	scores := times(g.data(matrix.Float32, 3, 30, matrix.RowMajor), g.data(matrix.Float32, 30, 9000, matrix.ColMajor))
	g.matches(scores, mapped("less", number(-10), scores))
	a := g.job.onCPU(t, plan.Limits{Threads: 2, Arena: 128 << 10})
	if g.mustAgree(t, a, a.run(t.Context())); len(a.plan.Passes) != 1 || a.plan.Passes[0].Kind != "tiles" {
		t.Errorf("want one pass of tiles:\n%s", a.describe())
	}
}

// The scores are fractions, so a column has a match only if both passes give the same bits.
func TestMatchesAgainstTheColumnsOwnScoresSpillNothing(t *testing.T) {
	const m, n, k = 1500, 1700, 39
	g := newGenerator(1)
	scores := times(normals(m, k, 1), normals(k, n, 2))
	g.matches(scores, mapped("equal", scores, reduced("max", 0, scores)))
	a := g.job.onCPU(t, plan.Limits{Threads: 2, Arena: 640 << 10})
	if err := a.run(t.Context()); err != nil || a.plan.ScratchBytes > m*n {
		t.Fatalf("%v\n%s", err, a.describe())
	}
	rows := 0
	for chunks := json.NewDecoder(bytes.NewReader(a.written(0))); chunks.More(); {
		var chunk jsonChunk
		expect.NoError(t, chunks.Decode(&chunk))
		rows += chunk.Rows
	}
	if rows != n {
		t.Errorf("%d matches, want one for each of %d columns\n%s", rows, n, a.describe())
	}
}

// fullFile is on a disk with no room.
type fullFile struct{ growingFile }

func (*fullFile) WriteAt([]byte, int64) (int, error) { return 0, syscall.ENOSPC }

func TestAFullDiskEndsTheSpillingOfMatches(t *testing.T) {
	a, opened := pairs(0, -1000).job.onCPU(t, plan.Limits{Threads: 3, Arena: 224 << 10}), 0
	a.env.Temporary = func() (pipeline.TemporaryFile, error) {
		if opened++; opened > 2 {
			return new(fullFile), nil
		}
		return new(temporaryFile), nil
	}
	if err := a.run(t.Context()); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v\n%s", err, a.describe())
	}
}

// slowBytes is a processor on which nothing is worth screening.
type slowBytes struct{ cpu.Backend }

func (b slowBytes) Devices() ([]compute.Info, error) {
	infos, err := b.Backend.Devices()
	if err == nil && hasBytes() {
		infos[0].Rates[matrix.Int8] = 1e6
	}
	return infos, err
}
