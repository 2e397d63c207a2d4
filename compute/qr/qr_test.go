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

func dense(v matrix.View) *mat.Dense {
	d := matrix.New(matrix.Float64, v.Rows, v.Cols, matrix.RowMajor)
	matrix.Copy(d, v)
	return mat.NewDense(v.Rows, v.Cols, matrix.Elements[float64](d.Data))
}

func times(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

// dirtyWork is full of NaN, at any alignment.
func dirtyWork(rng *rand.Rand, a matrix.View) []byte {
	offset := rng.IntN(64)
	return bytes.Repeat([]byte{0xff}, offset+WorkBytes(a.Rows, a.Cols))[offset:]
}

func factorR(rng *rand.Rand, a matrix.View) matrix.View {
	r := simdtest.View(rng, matrix.Float64, min(a.Rows, a.Cols), a.Cols)
	R(r, a, dirtyWork(rng, a))
	return r
}

func timesQ(rng *rand.Rand, a, c matrix.View) matrix.View {
	dst := simdtest.View(rng, matrix.Float64, a.Rows, a.Cols)
	ApplyQ(dst, a, c, dirtyWork(rng, a))
	return dst
}

func identity(rows, cols int) matrix.View {
	return simdtest.Set(matrix.New(matrix.Float64, rows, cols, matrix.RowMajor), func(i, j int) float64 {
		return max(0, 1-math.Abs(float64(i-j)))
	})
}

func checkFactors(t *testing.T, rng *rand.Rand, a matrix.View) {
	t.Helper()
	const tolerance = 2e-13
	before, rank := bytes.Clone(a.Data), min(a.Rows, a.Cols)
	var one matrix.View
	if a.Rows < a.Cols {
		one = identity(rank, a.Cols)
	}
	r, full := factorR(rng, a), timesQ(rng, a, one)
	q := dense(full.Sub(matrix.Rect{Rows: a.Rows, Cols: rank}))
	gram := times(q.T(), q)
	if gram.Sub(gram, dense(identity(rank, rank))); !(mat.Norm(gram, 2) < tolerance) {
		t.Fatalf("%+v: QᵀQ is off by %v", a.Layout, mat.Norm(gram, 2))
	}
	want := dense(a)
	for _, got := range []*mat.Dense{times(q, dense(r)), dense(timesQ(rng, a, r))} {
		got.Sub(got, want)
		for j := range a.Cols {
			if miss := mat.Norm(got.ColView(j), 2); !(miss <= tolerance*mat.Norm(want.ColView(j), 2)) {
				t.Fatalf("%+v: column %d of QR is off by %v", a.Layout, j, miss)
			}
		}
	}
	for at := range r.Blocks(1, 1) {
		if x := r.At(at.Row, at.Col); at.Row > at.Col && x != 0 || at.Row == at.Col && x < 0 {
			t.Fatalf("%+v: R has %v at %+v", a.Layout, x, at)
		}
	}
	c := simdtest.Set(simdtest.View(rng, matrix.Float64, rank, a.Cols), func(int, int) float64 { return rng.Float64() })
	if !mat.EqualApprox(dense(timesQ(rng, a, c)), times(q, dense(c)), tolerance) {
		t.Fatalf("%+v: ApplyQ is not Q times c", a.Layout)
	}
	if !mat.Equal(dense(timesQ(rng, a, one)), dense(full)) {
		t.Fatalf("%+v: Q differs between calls", a.Layout)
	}
	if !bytes.Equal(a.Data, before) || !simdtest.Intact(r) || !simdtest.Intact(full) {
		t.Fatalf("%+v: wrote outside", a.Layout)
	}
}

func TestAnyShapeAndRank(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 140 {
			values := []func(row, col int) float64{
				func(int, int) float64 { return rng.NormFloat64() },
				func(int, int) float64 { return 0 },
				func(int, int) float64 { return 1 },
				func(row, col int) float64 { return float64(row * (col % 3)) },
				func(row, col int) float64 { return 1 / float64(1+row+col) },
				func(row, col int) float64 { return float64(min(max(col-row, 0), 1)) },
				func(_, col int) float64 { return rng.NormFloat64() * []float64{1e300, 1, 1e-300}[col%3] },
			}[i%7]
			dtype := matrix.Float64
			if i%7 < 4 {
				dtype = []matrix.DType{matrix.Int16, matrix.Float16, matrix.Float32, matrix.Float64}[rng.IntN(4)]
			}
			rows := 1 + simdtest.Size(rng) + rng.IntN(8)/7*2*chunkRows
			checkFactors(t, rng, simdtest.Set(simdtest.View(rng, dtype, rows, 1+simdtest.Size(rng)%70), values))
		}
	})
}

func TestCondition1e12(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		orthonormal := func(rows int) *mat.Dense {
			a := matrix.New(matrix.Float64, rows, 32, matrix.RowMajor)
			element.Normal{Seed: rng.Uint64()}.Fill(a, 0, 0)
			ApplyQ(a, a, matrix.View{}, dirtyWork(rng, a))
			return dense(a)
		}
		u := orthonormal(2000)
		u.Apply(func(_, j int, x float64) float64 { return x * math.Pow(1e-12, float64(j)/31) }, u)
		a := simdtest.Set(matrix.New(matrix.Float64, 2000, 32, matrix.RowMajor), times(u, orthonormal(32)).At)
		checkFactors(t, rng, a)
		if got := mat.Cond(dense(factorR(rng, a)), 2); math.Abs(got/1e12-1) > 1e-2 {
			t.Errorf("R has condition %v", got)
		}
	})
}

func TestNaNAndInfSpread(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, bad := range []float64{math.NaN(), math.Inf(1)} {
			a := matrix.New(matrix.Float32, 50, 20, matrix.RowMajor)
			element.Normal{Seed: 1}.Fill(a, 0, 0)
			matrix.Fill(a.Sub(matrix.Rect{Row: 7, Col: 5, Rows: 1, Cols: 1}), bad)
			if r, q := factorR(rng, a), timesQ(rng, a, matrix.View{}); !math.IsNaN(r.At(19, 19)) || !math.IsNaN(q.At(49, 19)) {
				t.Errorf("%v gave R %v and Q %v", bad, r.At(19, 19), q.At(49, 19))
			}
		}
	})
}

func TestNothingAllocates(t *testing.T) {
	r, work := matrix.New(matrix.Float64, 20, 20, matrix.RowMajor), make([]byte, WorkBytes(50, 20))
	a := identity(50, 20)
	if n := testing.AllocsPerRun(2, func() {
		R(r, a, work)
		ApplyQ(a, a, r, work)
		R(r.Sub(matrix.Rect{Cols: 20}), a.Sub(matrix.Rect{Cols: 20}), nil)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// Each operation is what TSQR does with a panel: R, and later Q times a triangle.
func BenchmarkPanel(b *testing.B) {
	for _, size := range [][2]int{{16384, 4}, {1024, 32}, {4096, 32}, {1024, 256}, {4096, 256}, {4096, 1024}} {
		m, n := size[0], size[1]
		a, q := matrix.New(matrix.Float64, m, n, matrix.RowMajor), matrix.New(matrix.Float64, m, n, matrix.RowMajor)
		r, work := matrix.New(matrix.Float64, n, n, matrix.RowMajor), make([]byte, WorkBytes(m, n))
		element.Normal{Seed: 1}.Fill(a, 0, 0)
		b.Run(fmt.Sprintf("%dx%d", m, n), func(b *testing.B) {
			for b.Loop() {
				R(r, a, work)
				ApplyQ(q, a, r, work)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*m), "ns/row")
		})
	}
}
