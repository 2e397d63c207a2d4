package solve_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

const epsilon = 0x1p-52

// rig runs problems on the processor.
type rig struct {
	testing.TB
	device  compute.Device
	streams []compute.Stream
}

func newRig(t testing.TB, threads int) rig {
	r := rig{TB: t, device: must(cpu.Backend{}.Open(0))}
	t.Cleanup(func() { expect.NoError(t, r.device.Close()) })
	for range threads {
		r.streams = append(r.streams, must(r.device.NewStream(1)))
	}
	return r
}

func view(m mat.Matrix) matrix.View {
	if transpose, ok := m.(mat.Transpose); ok {
		return view(transpose.Matrix).T()
	}
	raw := m.(*mat.Dense).RawMatrix()
	return matrix.View{Layout: matrix.Layout{DType: matrix.Float64, Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride}, Data: matrix.Bytes(raw.Data)}
}

// sized is p with the sizes of the inputs.
func sized(p solve.Problem, inputs ...*mat.Dense) solve.Problem {
	if p.Rows, p.Cols = inputs[0].Dims(); len(inputs) > 1 {
		_, p.Sides = inputs[1].Dims()
	}
	return p
}

// load makes a room that has the inputs, and NaN everywhere else.
func (r rig) load(p solve.Problem, inputs ...*mat.Dense) (solve.Room, []byte) {
	room := p.Room(len(r.streams))
	memory := matrix.New(matrix.Float64, 1, room.Bytes/8, matrix.RowMajor)
	matrix.Fill(memory, math.NaN())
	for i, input := range inputs {
		matrix.Copy(room.Inputs[i].In(memory.Data), view(input))
	}
	return room, memory.Data
}

// try gives nil for an empty result.
func (r rig) try(ctx context.Context, p solve.Problem, inputs ...*mat.Dense) ([]*mat.Dense, error) {
	p = sized(p, inputs...)
	room, memory := r.load(p, inputs...)
	err := p.Run(ctx, memory, r.streams)
	results := make([]*mat.Dense, len(room.Results))
	for i, place := range room.Results {
		if !place.Empty() {
			results[i] = mat.NewDense(place.Rows, place.Cols, nil)
			matrix.Copy(view(results[i]), place.In(memory))
		}
	}
	return results, err
}

func (r rig) run(p solve.Problem, inputs ...*mat.Dense) []*mat.Dense {
	r.Helper()
	results, err := r.try(r.Context(), p, inputs...)
	expect.NoError(r, err)
	return results
}

// near fails unless no element differs by more than the bound.
func (r rig) near(what string, got, want mat.Matrix, bound float64) {
	r.Helper()
	var difference mat.Dense
	if difference.Sub(got, want); !(peak(&difference) <= bound) {
		rows, cols := got.Dims()
		r.Errorf("%s (%d×%d) is off by %.3g, more than %.3g", what, rows, cols, peak(&difference), bound)
	}
}

func peak(m *mat.Dense) (peak float64) {
	for _, x := range m.RawMatrix().Data {
		peak = max(peak, math.Abs(x))
	}
	return peak
}

func build(rows, cols int, at func(i, j int) float64) *mat.Dense {
	data := make([]float64, rows*cols)
	for i := range data {
		data[i] = at(i/cols, i%cols)
	}
	return mat.NewDense(rows, cols, data)
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func normal(rng *rand.Rand, rows, cols int) *mat.Dense {
	return build(rows, cols, func(int, int) float64 { return rng.NormFloat64() })
}

func when(condition bool, x float64) float64 {
	if condition {
		return x
	}
	return 0
}

func identity(n int) *mat.Dense {
	return build(n, n, func(i, j int) float64 { return when(i == j, 1) })
}

// times multiplies on the processor's device, since gonum takes too long.
func (r rig) times(a, b mat.Matrix) *mat.Dense {
	left, right := view(a), view(b)
	c := mat.NewDense(left.Rows, right.Cols, nil)
	expect.NoError(r, r.streams[0].Gemm(compute.Redirect(compute.Gemm{
		A: compute.Operand{Tile: compute.HostTile(left)}, B: compute.Operand{Tile: compute.HostTile(right)}, C: compute.HostTile(view(c)),
	})))
	return c
}

// scaled multiplies each element by a factor.
func scaled(m *mat.Dense, factor func(i, j int) float64) *mat.Dense {
	rows, cols := m.Dims()
	return build(rows, cols, func(i, j int) float64 { return m.At(i, j) * factor(i, j) })
}

// withValues is a matrix with those singular values and random vectors. If symmetric, they are its eigenvalues.
func withValues(rng *rand.Rand, rows, cols int, symmetric bool, value func(i int) float64) *mat.Dense {
	a := build(rows, cols, func(i, j int) float64 { return when(i == j, value(i)) })
	reflect := func(m mat.Matrix, v *mat.VecDense) *mat.Dense { // and transpose
		var product mat.VecDense
		var reflected mat.Dense
		product.MulVec(m.T(), v)
		reflected.RankOne(m.T(), -2/mat.Dot(v, v), &product, v)
		return &reflected
	}
	for range 3 {
		left, right := mat.VecDenseCopyOf(normal(rng, rows, 1).ColView(0)), mat.VecDenseCopyOf(normal(rng, cols, 1).ColView(0))
		if symmetric {
			right = left
		}
		a = reflect(reflect(a, left), right)
	}
	return a
}
