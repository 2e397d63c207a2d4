package solve_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

var sizes = []int{1, 2, 3, 8, 16, 17, 50, 129, 403}

func hilbert(n int) *mat.Dense {
	return build(n, n, func(i, j int) float64 { return 1 / float64(i+j+1) })
}

func TestSolveAndInv(t *testing.T) {
	r, rng := newRig(t, 3), seeded(1)
	for _, n := range sizes {
		a := normal(rng, n, n)
		for _, sides := range []int{1, 7, 210} {
			b := normal(rng, n, sides)
			x := r.run(solve.Problem{Kind: solve.Solve}, a, b)[0]
			r.near("A·X", r.times(a, x), b, 20*epsilon*float64(n)*peak(x))
		}
		var want mat.Dense
		expect.NoError(t, want.Inverse(a))
		r.near("the inverse", r.run(solve.Problem{Kind: solve.Inv}, a)[0], &want, 1e-10*peak(&want))
	}
}

func TestScalesDoNotMakeAMatrixSingular(t *testing.T) {
	r, rng := newRig(t, 1), seeded(2)
	for _, n := range []int{2, 3, 9, 40} {
		for _, spread := range [][2]float64{{250, 0}, {0, 250}, {60, 60}} {
			for name, plain := range map[string]*mat.Dense{
				"dense": scaled(normal(rng, n, n), func(i, j int) float64 { return 1 + when(i == j, 30) }),
				"chain": build(n, n, func(i, j int) float64 { return when(i == j || i+1 == j, 1) }),
			} {
				powers := func(most float64) *mat.Dense {
					return build(n, 1, func(int, int) float64 { return math.Pow(10, most*(2*rng.Float64()-1)) })
				}
				rows, cols, want := powers(spread[0]), powers(spread[1]), normal(rng, n, 2)
				a := scaled(plain, func(i, j int) float64 { return rows.At(i, 0) * cols.At(j, 0) })
				x, err := r.try(t.Context(), solve.Problem{Kind: solve.Solve}, a, scaled(r.times(plain, want), func(i, _ int) float64 { return rows.At(i, 0) }))
				if err != nil {
					t.Fatalf("%s of %d, spread %v: %v", name, n, spread, err)
				}
				r.near(name, scaled(x[0], func(i, _ int) float64 { return cols.At(i, 0) }), want, 1e-10)
			}
		}
	}
}

// In these a row's largest element says little about its scale, so that plain pivoting goes astray.
func TestScalesCostASparseMatrixNoDigits(t *testing.T) {
	const n = 150
	r, rng := newRig(t, 2), seeded(7)
	shuffled := rng.Perm(n)
	for name, at := range map[string]func(i, j int) float64{
		"tridiagonal": func(i, j int) float64 { return when(i == j, 3) + when((i-j)*(i-j) <= 1, 1) },
		"decaying":    func(i, j int) float64 { return math.Exp(-float64((i - j) * (i - j))) },
		"scattered":   func(i, j int) float64 { return when(shuffled[i] == j, 4) + when(rng.IntN(n) < 3, rng.NormFloat64()) },
		"triangular":  func(i, j int) float64 { return when(i == j, 9) + when(i > j, rng.NormFloat64()) },
	} {
		for _, bits := range []int{8, 27, 66, 330} {
			powers := func() *mat.Dense {
				return build(n, 1, func(int, int) float64 { return math.Ldexp(1, rng.IntN(2*bits)-bits) })
			}
			plain, rows, cols, want := build(n, n, at), powers(), powers(), normal(rng, n, 23)
			a := scaled(plain, func(i, j int) float64 { return rows.At(i, 0) * cols.At(j, 0) })
			x := r.run(solve.Problem{Kind: solve.Solve}, a, scaled(r.times(plain, want), func(i, _ int) float64 { return rows.At(i, 0) }))[0]
			r.near(name, scaled(x, func(i, _ int) float64 { return cols.At(i, 0) }), want, 1e-12)
			inverse := scaled(r.run(solve.Problem{Kind: solve.Inv}, a)[0], func(i, j int) float64 { return cols.At(i, 0) * rows.At(j, 0) })
			r.near(name+" times its inverse", r.times(plain, inverse), identity(n), 1e-12)
		}
	}
}

func TestIllConditionedIsNotSingular(t *testing.T) {
	r := newRig(t, 1)
	for _, a := range []*mat.Dense{hilbert(10), withValues(seeded(1), 300, 300, false, func(i int) float64 { return math.Pow(1e-12, float64(i)/299) })} {
		n, _ := a.Dims()
		want := normal(seeded(1), n, 1)
		r.near("X", r.run(solve.Problem{Kind: solve.Solve}, a, r.times(a, want))[0], want, 1e-2)
	}
}

func TestSingularIsAnError(t *testing.T) {
	r, rng := newRig(t, 1), seeded(3)
	cases := []*mat.Dense{mat.NewDense(1, 1, nil), mat.NewDense(20, 20, nil), mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9}), hilbert(13)}
	for _, n := range sizes[1:] {
		for range 1 + 500/n {
			// Only rounding keeps these from being singular.
			left, x := normal(rng, n, n-1), normal(rng, 10*n, n)
			x.SetCol(0, mat.Col(nil, 0, r.times(x.Slice(0, 10*n, 1, n), normal(rng, n-1, 1))))
			cases = append(cases, r.times(left, normal(rng, n-1, n)), r.times(x.T(), x))
		}
	}
	cases = append(cases, mat.NewDense(3, 3, []float64{1, 1, 1, 1, 0, 0, 1, 0, 0}), mat.NewDense(2, 2, []float64{1, 1, 0, 0}), mat.NewDense(2, 2, []float64{1, 0, 1, 0}))
	for _, a := range cases {
		cases = append(cases, scaled(a, func(i, j int) float64 { return math.Ldexp(1, 20*(i%3)-30*(j%4)) }))
	}
	for i, a := range cases {
		n, _ := a.Dims()
		_, invErr := r.try(t.Context(), solve.Problem{Kind: solve.Inv}, a)
		_, solveErr := r.try(t.Context(), solve.Problem{Kind: solve.Solve}, a, normal(rng, n, 1))
		if !errors.Is(invErr, solve.ErrSingular) || !errors.Is(solveErr, solve.ErrSingular) {
			t.Errorf("case %d, %d×%d: %v and %v", i, n, n, invErr, solveErr)
		}
	}
}

func TestCholesky(t *testing.T) {
	r, rng := newRig(t, 3), seeded(4)
	for _, n := range sizes {
		want := scaled(normal(rng, n, n), func(i, j int) float64 { return when(i > j, 1/float64(n)) })
		want.Add(want, identity(n))
		a := r.times(want, want.T())
		scale := func(i int) float64 { return math.Ldexp(1, 200*(i%5-2)) }
		// The upper triangle is not read, and the scales of rows and columns do not matter.
		l := r.run(solve.Problem{Kind: solve.Cholesky}, scaled(a, func(i, j int) float64 { return (1 + when(i < j, 5)) * scale(i) * scale(j) }))[0]
		r.near("L", scaled(l, func(i, _ int) float64 { return 1 / scale(i) }), want, 8*epsilon)

		a.Set(n-1, n-1, a.At(n-1, n-1)-1)
		for _, a := range []*mat.Dense{a, mat.NewDense(n, n, nil), mat.NewDense(2, 2, []float64{2, 2, 2, 2}), mat.NewDense(2, 2, []float64{1, 2, 2, 1})} {
			if _, err := r.try(t.Context(), solve.Problem{Kind: solve.Cholesky}, scaled(a, func(i, j int) float64 { return 1 - when(i == n-1 && j == i && n > 2, 1e-3) })); !errors.Is(err, solve.ErrNotPositiveDefinite) {
				t.Errorf("%d×%d: %v", n, n, err)
			}
		}
	}
}

func TestLstsqIsThePseudoinverse(t *testing.T) {
	r, rng := newRig(t, 3), seeded(5)
	for _, size := range [][2]int{{1, 1}, {5, 1}, {1, 5}, {9, 9}, {30, 7}, {7, 30}, {33, 40}, {150, 140}} {
		rows, cols := size[0], size[1]
		full := min(rows, cols)
		for _, rank := range []int{full, full - 1, full / 2} {
			a, b := withValues(rng, rows, cols, false, func(i int) float64 { return when(i < rank, 1e100*(1+float64(i))) }), normal(rng, rows, 1+rows%11)
			var svd mat.SVD
			want := mat.NewDense(cols, 1+rows%11, nil)
			if svd.Factorize(a, mat.SVDThin); rank > 0 {
				svd.SolveTo(want, b, rank)
			}
			r.near("X", r.run(solve.Problem{Kind: solve.Lstsq}, a, b)[0], want, 1e-111)
		}
	}
}

func TestLstsqCutsOffByLength(t *testing.T) {
	r, a, b := newRig(t, 1), mat.NewDense(2, 2, []float64{1, 0, 0, 1e-10}), mat.NewDense(2, 1, []float64{1, 1e-10})
	for length, last := range map[int]float64{0: 1, 450_000: 1, 451_000: 0} {
		r.near("X", r.run(solve.Problem{Kind: solve.Lstsq, Length: length}, a, b)[0], mat.NewDense(2, 1, []float64{1, last}), 2*epsilon)
	}
}

func TestLstsqLosesNothingToTheScalesOfColumns(t *testing.T) {
	r, rng := newRig(t, 1), seeded(6)
	plain, want := normal(rng, 40, 12), normal(rng, 12, 1)
	scale := func(j int) float64 { return math.Pow(10, float64(j*5%12)) }
	x := r.run(solve.Problem{Kind: solve.Lstsq}, scaled(plain, func(_, j int) float64 { return scale(j) }), r.times(plain, want))[0]
	r.near("X", scaled(x, func(i, _ int) float64 { return scale(i) }), want, 1e-14)
}
