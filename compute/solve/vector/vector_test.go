package vector_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

const group = vector.Group

// whole numbers keep sums exact in any order.
func whole(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = float64(rng.IntN(19) - 9)
	}
	return x
}

func equal(t *testing.T, name string, got, want []float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, simdtest.Same) {
		t.Fatalf("%s gives\n%v\nwant\n%v", name, got, want)
	}
}

// plusProduct is y + m·x, where y may be longer.
func plusProduct(y []float64, rows int, m func(i, j int) float64, x []float64) []float64 {
	y = slices.Clone(y)
	for i := range rows {
		for j, factor := range x {
			y[i] += m(i, j) * factor
		}
	}
	return y
}

func elements(a vector.Columns) (plain, transposed func(i, j int) float64) {
	return func(i, j int) float64 { return a.Data[j*a.Stride+i] }, func(i, j int) float64 { return a.Data[i*a.Stride+j] }
}

func TestProducts(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 200 {
			n, count := simdtest.Size(rng), rng.IntN(20)
			a := vector.Columns{Data: whole(rng, (n+3)*count), Stride: n + 3}
			plain, transposed := elements(a)
			x, sums := whole(rng, n+1), whole(rng, count+1)
			want := plusProduct(sums, count, transposed, x[:n])
			vector.Dots(sums[:count], a, x[:n])
			equal(t, "Dots", sums, want)

			want = plusProduct(x, n, plain, a.Data[:count])
			weights := make([]float64, 2*count)
			for j := range count {
				weights[2*j] = a.Data[j]
			}
			vector.Combine(x[:n], a, vector.Columns{Data: weights, Stride: 2}, count)
			equal(t, "Combine", x, want)
		}
	})
}

func TestProductsWithAGroup(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for n := group; n < 6*group; n += group {
			a := vector.Columns{Data: whole(rng, (n+1)*2*group), Stride: n + 1}
			plain, transposed := elements(a)
			second, _ := elements(a.From(group))
			x, y, sums, weights := whole(rng, n), whole(rng, n+1), whole(rng, group), whole(rng, group)
			want := slices.Concat(plusProduct(sums, group, transposed, x), plusProduct(y, n, second, weights))
			vector.Cross((*[group]float64)(sums), a, x, y[:n], a.From(group), (*[group]float64)(weights))
			equal(t, "Cross", slices.Concat(sums, y), want)

			want = plusProduct(y, n, func(i, j int) float64 {
				if i < group {
					return transposed(i, j)
				} else if j < group {
					return plain(i, j)
				}
				return 0
			}, x)
			vector.Symmetric(y[:n], a, x)
			equal(t, "Symmetric", y, want)
		}
	})
}

func TestChangesByElement(t *testing.T) {
	const s = -3
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for name, c := range map[string]struct {
			change func(y, x []float64, s float64)
			want   func(y, x float64) float64
		}{
			"Scale":      {func(y, _ []float64, s float64) { vector.Scale(y, s) }, func(y, _ float64) float64 { return y*s + 0 }},
			"Divide":     {func(y, _ []float64, s float64) { vector.Divide(y, s) }, func(y, _ float64) float64 { return y/s + 0 }},
			"Multiply":   {vector.Multiply, func(y, x float64) float64 { return y*x*s + 0 }},
			"Add":        {vector.Add, func(y, x float64) float64 { return y + s*x }},
			"AddSquares": {vector.AddSquares, func(y, x float64) float64 { return y + s*x*x }},
			"Raise":      {func(y, x []float64, s float64) { vector.Raise(y, x, -s) }, func(y, x float64) float64 { return max(y, -s*math.Abs(x)) }},
		} {
			for n := range 45 {
				y, x := whole(rng, n+1), whole(rng, n)
				want := slices.Clone(y)
				for i := range x {
					want[i] = c.want(y[i], x[i])
				}
				c.change(y[:n], x, s)
				equal(t, name, y, want)
			}
		}
		for i := range 45 {
			x := whole(rng, 45)
			x[i], x[(i+1)%45] = -10, math.NaN()
			equal(t, "Peak", []float64{vector.Peak(x)}, []float64{10})
		}
	})
}

func TestPoles(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 45 {
			for squared, power := range map[vector.Squared]float64{false: 1, true: 2} {
				gap := func(pole, origin, offset float64) float64 {
					return math.Pow(pole, power) - math.Pow(origin, power) - offset
				}
				x, a, b, row := whole(rng, n), whole(rng, n), whole(rng, n), make([]float64, n)
				want := []float64{0, 0, 1}
				for i := range n {
					q := a[i] / gap(x[i], 2, 0.5)
					want[0], want[1], want[2] = want[0]+q*b[i], want[1]+q*q, want[2]*gap(20, x[i], a[i])/gap(20, b[i], 0)
					want = append(want, b[i]*3/gap(20, x[i], a[i]))
				}
				sum, squares := squared.Sums(x, a, b, 2, 0.5)
				squared.Row(row, x, a, b, 20, 3)
				got := append([]float64{sum, squares, squared.Product(x, a, b, 20)}, row...)
				if !slices.EqualFunc(got, want, func(x, y float64) bool { return math.Abs(x-y) <= 1e-12*(1+math.Abs(y)) }) {
					t.Fatalf("squared is %v: got\n%v\nwant\n%v", squared, got, want)
				}
			}
		}
	})
}
