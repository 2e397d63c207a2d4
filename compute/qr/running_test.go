package qr

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

func (f Running) newState() []byte {
	return matrix.New(matrix.Uint8, 1, f.Cols*f.ColumnBytes(), matrix.RowMajor).Data
}

// inPieces gives a to the form in random ranges of rows, some of them by way of a second state.
func (f Running) inPieces(rng *rand.Rand, a matrix.View) matrix.View {
	whole, part, work := f.newState(), f.newState(), bytes.Repeat([]byte{0xff}, f.WorkBytes())
	for row := 0; row < a.Rows; {
		rows := min(1+rng.IntN(a.Rows), a.Rows-row)
		f.Add(part, work, a.Sub(matrix.Rect{Row: row, Rows: rows, Cols: f.Rows}), a.Sub(matrix.Rect{Row: row, Col: f.Rows, Rows: rows, Cols: f.Cols - f.Rows}))
		if row += rows; row == a.Rows || rng.IntN(2) == 0 {
			f.Drain(whole, part)
		}
	}
	return f.View(whole)
}

func TestRunningFactorKeepsTheProductsOfColumns(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, size := range [][3]int{{1, 1, 0}, {5, 3, 1}, {3, 7, 2}, {100, 16, 0}, {200, 17, 40}, {2000, 33, 1}, {900, 70, 5}} {
			m, f := size[0], Running{size[1], size[1] + size[2]}
			plain := simdtest.Set(matrix.New(matrix.Float64, m, f.Cols, matrix.RowMajor), func(_, j int) float64 {
				return map[bool]float64{true: rng.NormFloat64()}[j != 5]
			})
			// Column 2 repeats column 0, and column 5 is zero. The scales would overflow any square.
			scale := func(j int) float64 { return math.Ldexp(1, []int{0, 700, -700, 40, -40}[j%5]) }
			a := simdtest.Set(matrix.New(matrix.Float64, m, f.Cols, matrix.ColMajor), func(i, j int) float64 {
				return plain.At(i, map[bool]int{true: j}[j != 2]) * scale(j)
			})
			unscaled := func(v matrix.View) *mat.Dense {
				d := dense(v)
				d.Apply(func(_, j int, x float64) float64 { return x / scale(j) }, d)
				return d
			}
			r, all := unscaled(f.inPieces(rng, a)), unscaled(a)
			got, want := times(r.Slice(0, f.Rows, 0, f.Rows).T(), r), times(all.Slice(0, m, 0, f.Rows).T(), all)
			if got.Sub(got, want); !(mat.Norm(got, math.Inf(1)) < 1e-13*float64(m)) {
				t.Errorf("%v: the products are off by %g", size, mat.Norm(got, math.Inf(1)))
			}
			for i := range f.Rows * f.Rows {
				if i/f.Rows > i%f.Rows && r.At(i/f.Rows, i%f.Rows) != 0 {
					t.Fatalf("%v: R is not triangular", size)
				}
			}
		}
	})
}

func TestRunningFactorShowsWhatIsNotFinite(t *testing.T) {
	rng, f := rand.New(rand.NewPCG(5, 6)), Running{6, 9}
	for trial := range 200 {
		row, col, bad := rng.IntN(50), rng.IntN(f.Cols), []float64{math.NaN(), math.Inf(1)}[trial%2]
		a := simdtest.Set(matrix.New(matrix.Float32, 50, f.Cols, matrix.RowMajor), func(i, j int) float64 {
			if i == row && j == col {
				return bad
			}
			return float64(trial/2%2) * rng.NormFloat64()
		})
		if nan, inf := element.CountNonFinite(f.inPieces(rng, a)); nan+inf == 0 {
			t.Fatalf("%g at (%d, %d) is lost in trial %d", bad, row, col, trial)
		}
	}
}

func BenchmarkRunning(b *testing.B) {
	for _, n := range []int{10, 100, 300, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			f := Running{n, n}
			a, state, work := matrix.New(matrix.Float32, f.Height(), n, matrix.RowMajor), f.newState(), make([]byte, f.WorkBytes())
			element.Normal{}.Fill(a, 0, 0)
			for b.Loop() {
				f.Add(state, work, a)
			}
			b.ReportMetric(2*float64(b.N*a.Rows*n*n)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
		})
	}
}
