package pipeline_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// The columns after the constant one are not finite.
const centredRows, constantColumn = 256_000, 7

// awkwardColumns make a guess at their means as poor as it can be, or leave no room for error.
var awkwardColumns = []func(row int, noise float64) float64{
	func(_ int, noise float64) float64 { return noise },
	func(_ int, noise float64) float64 { return 1e4 + noise },
	func(row int, noise float64) float64 { return float64(row) + noise },
	func(row int, noise float64) float64 { return noise + 1e3*float64(row/(centredRows-1)) },
	func(row int, noise float64) float64 { return noise + 1e3*float64(min(1, row/(centredRows/32))) },
	func(row int, noise float64) float64 { return noise + 1e3*float64(min(1, (row+16501)%32000/1001)) }, // just the stretches differ
	func(_ int, noise float64) float64 { return 1e-12 * noise },
	func(int, float64) float64 { return 0.1 },
	func(row int, noise float64) float64 { return noise / float64(row-17) },
	func(row int, noise float64) float64 { return noise + math.Sqrt(float64(row-1)) },
}

func centred(x *graph.Node) *graph.Node { return mapped("subtract", x, reduced("mean", 0, x)) }

func (g *generator) compress(input int) {
	h := &g.job.headers[input]
	h.Compressed, h.Rereadable, h.ChunkStarts = true, true, []int{0, h.Rows / 2}
}

func readsOnce(a *attempt) bool {
	return a.plan.Inputs[0].Passes < 1.04 && a.plan.ScratchBytes < 64<<10
}

func mustReadOnce(t *testing.T, a *attempt) {
	t.Helper()
	if !readsOnce(a) {
		t.Fatalf("the first input should be read once\n%s", a.describe())
	}
}

func TestCovariancesTakeOnePassAndKeepTheirDigits(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		g, dtype, standard := newGenerator(seed), [...]matrix.DType{matrix.Float32, matrix.Float64, matrix.Float64}[seed%3], seed%3 == 2
		data, wide := matrix.New(dtype, centredRows, len(awkwardColumns), g.order()), matrix.New(matrix.Float64, centredRows, len(awkwardColumns), matrix.RowMajor)
		exact := mat.NewDense(wide.Rows, wide.Cols, matrix.Elements[float64](wide.Data))
		exact.Apply(func(i, j int, _ float64) float64 { return awkwardColumns[j](i, g.NormFloat64()) }, exact)
		matrix.Copy(data, wide)
		// Less its first row, so that gonum loses nothing to the means.
		exact.Apply(func(i, j int, _ float64) float64 { return data.At(i, j) - data.At(0, j) }, exact)
		x, want := g.job.input(data), new(mat.SymDense)
		if seed == 3 {
			g.compress(0)
		}
		z := mapped("divide", centred(x), number(math.Sqrt(centredRows-1)))
		if stat.CovarianceMatrix(want, exact, nil); standard {
			z = mapped("divide", z, reduced("std", 1, x))
			stat.CorrelationMatrix(want, exact, nil)
		}
		g.job.output(times(transpose(z), z), matrix.RowMajor)
		// Shares read from a file server, so that even a small input is worth reading once.
		a := g.job.onCPU(t, plan.Limits{Threads: 2, Reorder: true, Arena: 512 << 10, Shares: 2})
		mustReadOnce(t, a)
		expect.NoError(t, a.runInShares(t.Context(), t.TempDir()))
		tolerance := map[matrix.DType]float64{matrix.Float32: 3e-6, matrix.Float64: 1e-12}[dtype]
		for i := range awkwardColumns {
			for j := range awkwardColumns {
				got, right := a.outputs[0].At(i, j), want.At(i, j)
				if max(i, j) > constantColumn || standard && max(i, j) == constantColumn {
					right = math.NaN()
				}
				mirrored := cmp.Compare(got, a.outputs[0].At(j, i)) == 0
				if !mirrored || math.IsNaN(got) != math.IsNaN(right) || math.Abs(got-right) > tolerance*math.Sqrt(want.At(i, i)*want.At(j, j)) {
					t.Errorf("seed %d: element %d, %d is %v, want %v", seed, i, j, got, right)
				}
			}
		}
	}
}

// crossCovariance is a random product of two centred inputs, and the sums of one.
func crossCovariance(seed uint64) *generator {
	g := newGenerator(seed)
	rows := 50_000 + g.IntN(1000)
	x := centred(g.data(pick(g, matrix.Float32, matrix.Float16, matrix.Int32), rows, 6, matrix.RowMajor))
	y := mapped("multiply", number(3), transpose(transpose(centred(g.data(matrix.Float32, rows, 3, g.order())))))
	g.compress(0)
	g.job.output(times(transpose(x), y), g.order())
	g.job.output(reduced("sum", 0, x), g.order())
	return g
}

func TestGuessedCentresWithCrashesAndGPUs(t *testing.T) {
	t.Parallel()
	limits := plan.Limits{Threads: 2, Reorder: true, Arena: 128 << 10}
	for seed := range seeds(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := crossCovariance(seed)
			mustReadOnce(t, g.job.onCPU(t, limits))
			mustResumeExactly(t, g, limits)
		})
	}
	g := crossCovariance(9)
	if a := g.job.onCPU(t, plan.Limits{Threads: 2, Arena: limits.Arena}); readsOnce(a) {
		t.Errorf("without reordering the means should come first\n%s", a.describe())
	}
	guessed := false
	onEachGPU(t, func(t *testing.T, backend compute.Backend, peers int) {
		a := g.mustPrepare(t, backend, plan.Limits{Threads: 2, Reorder: true, Peers: peers, Arena: 1 << 20, DeviceMemory: 512 << 10})
		g.mustAgree(t, a, a.run(t.Context()))
		guessed = guessed || strings.Contains(a.describe(), "mean(in0[0:")
	})
	if !guessed {
		t.Error("no plan for a GPU guessed the means")
	}
}
