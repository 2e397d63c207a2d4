package computetest

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// valueForms has each order of the operands, at a general and at thin shapes,
// which devices often treat apart.
func valueForms(k int) []form {
	var forms []form
	for _, shape := range [][2]int{{35, 18}, {35, 1}, {1, 18}} {
		for orders := range 4 {
			forms = append(forms, form{m: shape[0], n: shape[1], k: k, orders: orders | int(matrix.ColMajor)<<2, margin: true})
		}
	}
	return forms
}

func checkNonFinite(r rig) {
	pairs := [][2]float64{{math.NaN(), 0}, {0, math.NaN()}, {math.Inf(1), 0}, {0, math.Inf(-1)}, {math.Inf(1), -2}, {2, math.Inf(1)}}
	for _, f := range valueForms(21) {
		p := r.newProduct(f)
		for i, pair := range pairs {
			r.randomize(p.a.view)
			r.randomize(p.b.view)
			// The last summand sits beside any padding.
			summand := (f.k - 1) * (1 - i%2)
			set(p.a.view, f.m-1, summand, pair[0])
			set(p.b.view, summand, f.n/2, pair[1])
			r.check(p)
		}
	}
}

func checkSubnormals(r rig) {
	var pairs [][2]float64 // subnormal operands, then normal ones with a subnormal product
	switch r.dtype {
	case matrix.Float16:
		pairs = [][2]float64{{0x3p-24, 1}, {0x1p-24, 0x1p-24}}
	case matrix.Float64:
		pairs = [][2]float64{{0x3p-1074, 1}, {0x1p100, 0x3p-1074}, {0x1p-530, 0x1p-530}}
	default:
		pairs = [][2]float64{{0x3p-133, 1}, {0x1p100, 0x3p-133}, {0x1p-70, 0x1p-70}}
	}
	for _, f := range valueForms(6) {
		p := r.newProduct(f)
		p.exact = true
		for _, pair := range pairs {
			matrix.Fill(p.a.view, pair[0])
			matrix.Fill(p.b.view, pair[1])
			r.check(p)
		}
	}
}

// checkIdentity fails on a device that rounds its operands: TF32 makes 1024.5 into 1024.
func checkIdentity(r rig) {
	const size = 64
	for orders := range 8 {
		p := r.newProduct(form{m: size, n: size, k: size, orders: orders})
		p.exact = true
		matrix.Fill(p.b.view, 0)
		for i := range size {
			set(p.a.view, i, i, 1024.5)
			set(p.b.view, i, i, 1)
		}
		r.check(p)
	}
}

// checkLongestRun sums MaxSubtotal equal summands: the extremes of an integer type,
// which must neither saturate nor wrap, and 0.1, whose rounding errors add up.
func checkLongestRun(r rig) {
	pairs := [][2]float64{{0.1, 0.1}}
	switch {
	case r.dtype == matrix.Bool:
		pairs = [][2]float64{{1, 1}}
	case r.dtype == matrix.Uint8:
		pairs = [][2]float64{{255, 255}}
	case !r.dtype.IsFloat():
		pairs = [][2]float64{{-128, -128}, {127, -128}, {127, 127}}
	}
	const alongK = int(matrix.ColMajor)<<1 | int(matrix.ColMajor)<<2
	for _, f := range []form{
		{m: 1, n: 1, orders: alongK},
		{m: 3, n: 1, orders: alongK | int(matrix.ColMajor)},
		{m: 17, n: 9, orders: alongK},
		{m: 5, n: 5, orders: int(matrix.ColMajor), triangle: compute.Lower},
	} {
		f.k = compute.MaxSubtotal
		p := r.newProduct(f)
		for _, pair := range pairs {
			matrix.Fill(p.a.view, pair[0])
			matrix.Fill(p.b.view, pair[1])
			r.check(p)
			got, want := p.c.view.At(f.m-1, 0), compute.MaxSubtotal*p.a.view.At(0, 0)*p.b.view.At(0, 0)
			if r.dtype == matrix.Float32 && math.Abs(got/want-1) > 2e-5 {
				r.Fatalf("%+v: the sum is %v, want %v to 2e-5", f, got, want)
			}
		}
	}
}
