package solve

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Room lays out the memory for that many threads.
func (p Problem) Room(_ int) (r Room) {
	place := func(rows, cols int, wanted bool) Place {
		if !wanted {
			rows, cols = 0, 0
		}
		at := Place{matrix.Dense(matrix.Float64, rows, cols, matrix.ColMajor), r.Bytes}
		r.Bytes += round.Up(at.Span(), Align)
		return at
	}
	r.Inputs = []Place{place(p.Rows, p.Cols, true)}
	switch k := p.count(); p.Kind {
	case Solve, Lstsq:
		r.Inputs, r.Results = append(r.Inputs, place(p.Rows, p.Sides, true)), []Place{place(p.Cols, p.Sides, true)}
	case Inv, Cholesky:
		r.Results = r.Inputs
	case Eigh:
		r.Results = []Place{place(1, k, true), place(p.Rows, k, !p.NoVectors)}
	case SVD:
		r.Results = []Place{place(p.Rows, k, !p.NoVectors && !p.NoLeft), place(1, k, true), place(k, p.Cols, !p.NoVectors)}
	}
	return r
}

// Run turns the inputs in room into the results. It has a thread for each of the streams, which
// are those of a Shared device and have one thread each. If ctx ends, it soon returns the cause.
func (p Problem) Run(ctx context.Context, room []byte, streams []compute.Stream) error {
	r := p.Room(len(streams))
	var in []*mat.Dense
	for _, place := range r.Inputs {
		if nan, inf := element.CountNonFinite(place.In(room)); nan+inf > 0 {
			return ErrNotFinite
		}
		v := matrix.New(matrix.Float64, place.Rows, place.Cols, matrix.RowMajor)
		if matrix.Copy(v, place.In(room)); !v.Empty() {
			in = append(in, mat.NewDense(v.Rows, v.Cols, matrix.Elements[float64](v.Data)))
		}
	}
	out, err := []func(i, j int) float64{func(int, int) float64 { return 0 }}, context.Cause(ctx)
	if len(in) == len(r.Inputs) && err == nil {
		out, err = p.compute(in)
	}
	for n, at := range out {
		place := r.Results[n]
		for i := range place.Rows * place.Cols {
			matrix.Elements[float64](place.In(room).Data)[i] = at(i%place.Rows, i/place.Rows)
		}
	}
	return err
}

func (p Problem) compute(in []*mat.Dense) ([]func(i, j int) float64, error) {
	type results = []func(i, j int) float64
	var x, u, v mat.Dense
	lower := func() *mat.SymDense { return mat.NewSymDense(p.Rows, mat.DenseCopyOf(in[0].T()).RawMatrix().Data) }
	switch p.Kind {
	case Solve, Inv:
		if p.Kind == Inv && x.Inverse(in[0]) != nil || p.Kind == Solve && x.Solve(in[0], in[1]) != nil {
			return nil, ErrSingular
		}
		return results{x.At}, nil
	case Cholesky:
		var c mat.Cholesky
		if !c.Factorize(lower()) {
			return nil, ErrNotPositiveDefinite
		}
		return results{c.RawU().T().At}, nil
	case Eigh:
		var e mat.EigenSym
		if !e.Factorize(lower(), true) {
			return nil, ErrNoConvergence
		}
		e.VectorsTo(&v)
		w, sign, at := e.Values(nil), signs(&v), func(j int) int { return j }
		if p.K > 0 {
			at = func(j int) int { return p.Rows - 1 - j }
		}
		return results{func(_, j int) float64 { return w[at(j)] }, func(i, j int) float64 { return v.At(i, at(j)) * sign[at(j)] }}, nil
	default:
	}
	var d mat.SVD
	if !d.Factorize(in[0], mat.SVDThin) {
		return nil, ErrNoConvergence
	}
	if p.Kind == Lstsq {
		x.ReuseAs(p.Cols, p.Sides)
		if rank := d.Rank(0x1p-52 * float64(max(p.Length, p.Rows, p.Cols))); rank > 0 {
			d.SolveTo(&x, in[1], rank)
		}
		return results{x.At}, nil
	}
	d.UTo(&u)
	d.VTo(&v)
	s, sign := d.Values(nil), signs(&v)
	return results{
		func(i, j int) float64 { return u.At(i, j) * sign[j] }, func(_, j int) float64 { return s[j] },
		func(i, j int) float64 { return v.At(j, i) * sign[i] },
	}, nil
}

// signs has the sign of the largest element of each column.
func signs(v *mat.Dense) []float64 {
	rows, cols := v.Dims()
	signs := make([]float64, cols)
	for j := range cols {
		largest := 0.0
		for i := range rows {
			if math.Abs(v.At(i, j)) > math.Abs(largest) {
				largest = v.At(i, j)
			}
		}
		signs[j] = math.Copysign(1, largest)
	}
	return signs
}
