package computetest

import (
	"bytes"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// form is everything about a product but its values.
type form struct {
	m, n, k           int
	orders            int // bits 0, 1 and 2 are the orders of A, B and C
	margin            bool
	accumulate        bool
	triangle          compute.Triangle
	distance, uniform bool
}

// product is a form with memory. Unless it accumulates, C starts as poison.
type product struct {
	form
	a, b, c block
	exact   bool // no rounding error is allowed
}

func (r rig) newProduct(f form) product {
	order := func(bit int) matrix.Order { return matrix.Order(f.orders >> bit & 1) }
	p := product{form: f}
	p.a = r.newBlock(r.dtype, f.m, f.k, order(0), f.margin)
	r.randomize(p.a.view)
	if f.triangle == compute.Full {
		p.b = r.newBlock(r.dtype, f.k, f.n, order(1), f.margin)
		r.randomize(p.b.view)
	} else {
		p.b = p.a.transpose()
	}
	p.c = r.newBlock(compute.SumType(r.dtype), f.m, f.n, order(2), f.margin)
	if f.accumulate {
		r.randomize(p.c.view)
	}
	return p
}

func (p product) gemm() compute.Gemm {
	return compute.Redirect(compute.Gemm{
		A: compute.Operand{Tile: p.a.tile}, B: compute.Operand{Tile: p.b.tile}, C: p.c.tile,
		Accumulate: p.accumulate, Triangle: p.triangle, Distance: p.distance, Uniform: p.uniform,
	})
}

// check runs a product and compares it with gonum's.
func (r rig) check(p product) {
	r.Helper()
	r.checkGemm(p, p.gemm())
}

func (r rig) checkGemm(p product, g compute.Gemm) {
	r.Helper()
	want := p.expect()
	a, b, around := bytes.Clone(p.a.wholeView.Data), bytes.Clone(p.b.wholeView.Data), p.c.surroundings()
	blocks := []block{p.a, p.b, p.c}
	for _, block := range blocks {
		r.upload(r.stream, block)
	}
	if err := r.stream.Gemm(g); err != nil {
		r.Fatalf("%+v: %v", p.form, err)
	}
	for _, block := range blocks {
		r.download(r.stream, block)
	}
	r.finish(r.stream)
	r.must(want.compare(p.c.view))
	if !bytes.Equal(a, p.a.wholeView.Data) || !bytes.Equal(b, p.b.wholeView.Data) {
		r.Fatalf("%+v: an operand changed", p.form)
	}
	if !bytes.Equal(around, p.c.surroundings()) {
		r.Fatalf("%+v: memory outside C changed", p.form)
	}
}

// expectation is the right C, row by row, and how far off each element may be.
type expectation struct {
	form
	values, slack []float64
}

func (p product) expect() expectation {
	a, b, c := widen(p.a.view), widen(p.b.view), widen(p.c.view)
	if !p.accumulate {
		clear(c.Data)
	}
	slack := magnitudes(c)
	if p.distance {
		b = widen(p.b.view.T())
		for at := range c.Data {
			d := math.Pow(floats.Distance(a.Data[at/p.n*p.k:][:p.k], b.Data[at%p.n*p.k:][:p.k], 2), 2)
			c.Data[at], slack.Data[at] = c.Data[at]+d, 2*p.relativeError()*(slack.Data[at]+d)
		}
		return expectation{form: p.form, values: c.Data, slack: slack.Data}
	}
	// Dot products, because gonum's other forms skip the summands with a zero factor.
	blas64.Gemm(blas.NoTrans, blas.Trans, 1, a, widen(p.b.view.T()), 1, c)
	blas64.Gemm(blas.NoTrans, blas.NoTrans, p.relativeError(), magnitudes(a), magnitudes(b), p.relativeError(), slack)
	return expectation{form: p.form, values: c.Data, slack: slack.Data}
}

// relativeError bounds the error of a sum as a share of its summands' magnitudes.
// Each addition may lose a whole last place, as matrix units truncate.
func (p product) relativeError() float64 {
	switch {
	case p.exact || p.c.view.DType == matrix.Int32:
		return 0
	case p.c.view.DType == matrix.Float32:
		return float64(min(p.k, compute.MaxBlock)+p.k/64+2) * 0x1p-23
	}
	return float64(p.k+2) * 0x1p-51
}

func (e expectation) compare(c matrix.View) error {
	for at, got := range widen(c).Data {
		row, col := at/e.n, at%e.n
		if e.triangle == compute.Lower && row < col || e.triangle == compute.Upper && row > col {
			continue
		}
		want := e.values[at]
		if got == want || math.IsNaN(got) && math.IsNaN(want) {
			continue
		}
		if math.IsInf(want, 0) || !(math.Abs(got-want) <= e.slack[at]) {
			return fmt.Errorf("%+v: C[%d, %d] is %v, want %v within %.3g", e.form, row, col, got, want, e.slack[at])
		}
	}
	return nil
}

func widen(v matrix.View) blas64.General {
	wide := matrix.New(matrix.Float64, v.Rows, v.Cols, matrix.RowMajor)
	matrix.Copy(wide, v)
	return blas64.General{Rows: v.Rows, Cols: v.Cols, Stride: v.Cols, Data: matrix.Elements[float64](wide.Data)}
}

func magnitudes(g blas64.General) blas64.General {
	values := g.Data
	g.Data = make([]float64, len(values))
	for i, value := range values {
		g.Data[i] = math.Abs(value)
	}
	return g
}
