package cpu_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

const (
	f32, f64 = matrix.Float32, matrix.Float64
	i8, u8   = matrix.Int8, matrix.Uint8
)

// form is everything about a product but its values.
type form struct {
	dtype      matrix.DType
	m, n, k    int
	orders     string // of A, B and C: C is row-major and F column-major
	accumulate bool
	triangle   compute.Triangle
	packed     string // A, B, both or neither
	gap        int    // elements between lines
}

func (f form) String() string {
	name := fmt.Sprintf("%s/%dx%dx%d/%s", f.dtype, f.m, f.n, f.k, f.orders)
	if f.accumulate {
		name += "+add"
	}
	if f.packed != "" {
		name += "+packed" + f.packed
	}
	if f.gap > 0 {
		name += fmt.Sprint("+gap", f.gap)
	}
	return name + [...]string{"", "+lower", "+upper"}[f.triangle]
}

// rig is an open processor and a source of operands.
type rig struct {
	testing.TB
	device compute.Device
	rand   *rand.Rand
}

func newRig(t testing.TB) rig {
	r := rig{TB: t, rand: rand.New(rand.NewPCG(2, 7))}
	var err error
	r.device, err = cpu.Backend{}.Open(0)
	r.must(err)
	t.Cleanup(func() { r.must(r.device.Close()) })
	return r
}

func (r rig) must(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

func (r rig) stream(threads int) compute.Stream {
	stream, err := r.device.NewStream(threads)
	r.must(err)
	return stream
}

func (r rig) alloc(bytes int) []byte {
	memory, err := r.device.AllocHost(bytes)
	r.must(err)
	return memory
}

// operands lays out a product in memory from alloc. Its values are fractions, or
// else whole numbers so small that no sum is rounded. Integers take any value.
func (r rig) operands(f form, alloc func(int) []byte, fractions bool) (a, b, c matrix.View) {
	next := func(dtype matrix.DType, rows, cols int, order byte) matrix.View {
		layout := matrix.Dense(dtype, rows, cols, map[byte]matrix.Order{'C': matrix.RowMajor, 'F': matrix.ColMajor}[order])
		layout.Stride += f.gap
		v := matrix.View{Layout: layout, Data: alloc(layout.Span())}
		r.randomize(v, fractions)
		return v
	}
	a = next(f.dtype, f.m, f.k, f.orders[0])
	b = a.T()
	if f.triangle == compute.Full {
		b = next(f.dtype, f.k, f.n, f.orders[1])
	}
	return a, b, next(compute.SumType(f.dtype), f.m, f.n, f.orders[2])
}

// randomize fills the gaps too. It repeats a stretch of prime length, for speed.
func (r rig) randomize(v matrix.View, fractions bool) {
	values := make([]float64, min(4099, len(v.Data)/v.DType.Size()))
	for i := range values {
		switch {
		case v.DType == u8:
			values[i] = float64(r.rand.IntN(256))
		case !v.DType.IsFloat():
			values[i] = float64(r.rand.IntN(256) - 128)
		case fractions:
			values[i] = 2*r.rand.Float64() - 1
		default:
			values[i] = float64(r.rand.IntN(31) - 15)
		}
	}
	row := func(t matrix.DType, data []byte) matrix.View {
		return matrix.View{Layout: matrix.Dense(t, 1, len(values), matrix.RowMajor), Data: data}
	}
	matrix.Copy(row(v.DType, v.Data), row(f64, matrix.Bytes(values)))
	for done := len(values) * v.DType.Size(); done < len(v.Data); {
		done += copy(v.Data[done:], v.Data[:done])
	}
}

// gemm puts a product in device form, and packs the operands that f names.
func (r rig) gemm(f form, a, b, c matrix.View) compute.Gemm {
	g := compute.Gemm{
		A: compute.Operand{Tile: compute.HostTile(a)}, B: compute.Operand{Tile: compute.HostTile(b)}, C: compute.HostTile(c),
		Accumulate: f.accumulate, Triangle: f.triangle,
	}
	for _, name := range f.packed {
		side, operand, rows := compute.SideA, &g.A, f.m
		if name == 'B' {
			side, operand, rows = compute.SideB, &g.B, f.n
		}
		operand.Packed = r.device.(compute.Packer).Pack(g, side, r.alloc(3*(rows+64)*(f.k+64)*f.dtype.Size()))
	}
	return compute.Redirect(g)
}
