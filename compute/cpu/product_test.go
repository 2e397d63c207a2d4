package cpu_test

import (
	"bytes"
	"flag"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

var rounds = flag.Int("rounds", 1, "times to repeat the random products, with new shapes")

var (
	allOrders    = []string{"CCC", "CFC", "FCC", "FFC", "CCF", "CFF", "FCF", "FFF"}
	threadCounts = []int{1, 2, 3, 16}
)

// eachFamily runs a subtest for each operand type of each instruction set.
func eachFamily(t *testing.T, test func(rig, matrix.DType, *kernel.Family)) {
	eachKernel(t, func(t *testing.T, set kernel.Set) {
		for _, dtype := range slices.Sorted(maps.Keys(set.Families)) {
			t.Run(dtype.String(), func(t *testing.T) { test(newRig(t), dtype, set.Families[dtype]) })
		}
	})
}

func pick[T any](r rig, choices ...T) T { return choices[r.rand.IntN(len(choices))] }

// randomForm draws sides that are 1, prime, or at most one off a block size, until
// their product is between least and most.
func (r rig) randomForm(dtype matrix.DType, k *kernel.Family, orders string, least, most int) form {
	height := k.Vectors * k.Lanes
	blocks := []int{
		k.Lanes, height, len(k.Tiles) * k.Lanes, len(k.Tiles[k.Vectors-1]), 3 * height, 128,
		k.Depth * k.Summands, k.Cache / (k.Depth * k.Word) / height * height,
	}
	side := func() int {
		return pick(r, pick(r, 1, 1, 2, 3, 5, 7, 13, 37, 101, 331, 1031, 4099, 20011), pick(r, blocks...)*pick(r, 1, 1, 2)+pick(r, -1, 0, 1))
	}
	f := form{dtype: dtype, orders: orders, accumulate: pick(r, false, true), gap: pick(r, 0, 0, 1, 67)}
	if pick(r, false, false, false, true) {
		f.triangle = pick(r, compute.Lower, compute.Upper)
	} else {
		f.packed = pick(r, "", "", "", "A", "B", "AB")
	}
	for size := 0; size < least || size > most || max(f.m*f.n, f.m*f.k, f.n*f.k) > most/32; size = f.m * f.n * f.k {
		f.m, f.n, f.k = side(), side(), side()
		if f.triangle != compute.Full {
			f.n = f.m
		}
	}
	return f
}

// guarded hands out memory that ends at a page that cannot be touched, which catches
// a vector that overruns it.
func (r rig) guarded() (alloc func(size int) []byte, free func()) {
	var mappings [][]byte
	alloc = func(size int) []byte {
		page := os.Getpagesize()
		end := round.Up(size, page)
		memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		r.must(err)
		r.must(unix.Mprotect(memory[end:], unix.PROT_NONE))
		mappings = append(mappings, memory)
		return memory[end-size : end]
	}
	return alloc, func() {
		for _, memory := range mappings {
			r.must(unix.Munmap(memory))
		}
	}
}

// check demands gonum's result exactly.
func (r rig) check(f form, streams ...compute.Stream) {
	alloc, free := r.guarded()
	defer free()
	a, b, c := r.operands(f, alloc, false)

	product := widen(c)
	if !f.accumulate {
		clear(product.Data)
		matrix.Fill(c, stale(c.DType))
	}
	blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, widen(a), widen(b), 1, product)
	before, want := bytes.Clone(c.Data), matrix.View{Layout: c.Layout, Data: bytes.Clone(c.Data)}
	matrix.Copy(want, matrix.View{Layout: matrix.Dense(f64, f.m, f.n, matrix.RowMajor), Data: matrix.Bytes(product.Data)})

	g := r.gemm(f, a, b, c)
	for i, stream := range streams {
		copy(c.Data, before)
		r.must(stream.Gemm(g))
		copyUnwanted(c, want, f.triangle)
		if !bytes.Equal(c.Data, want.Data) {
			r.Fatalf("%v is wrong on stream %d", f, i)
		}
	}
}

// stale is a value that shows if a C that should be overwritten is read.
func stale(t matrix.DType) float64 { return map[bool]float64{true: math.NaN(), false: -1}[t.IsFloat()] }

func widen(v matrix.View) blas64.General {
	wide := matrix.New(f64, v.Rows, v.Cols, matrix.RowMajor)
	matrix.Copy(wide, v)
	return blas64.General{Rows: v.Rows, Cols: v.Cols, Stride: v.Cols, Data: matrix.Elements[float64](wide.Data)}
}

// copyUnwanted copies the elements outside the triangle.
func copyUnwanted(dst, src matrix.View, triangle compute.Triangle) {
	if triangle == compute.Full {
		return
	}
	size, keepsStart := dst.DType.Size(), (triangle == compute.Lower) == (dst.Order == matrix.RowMajor)
	for i := range dst.Lines() {
		if keepsStart {
			copy(dst.Line(i)[(i+1)*size:], src.Line(i)[(i+1)*size:])
		} else {
			copy(dst.Line(i)[:i*size], src.Line(i))
		}
	}
}

func (r rig) streams() (streams []compute.Stream) {
	for _, threads := range threadCounts {
		streams = append(streams, r.stream(threads))
	}
	for _, threads := range []int{1, 64} {
		lean, err := compute.NewLeanStream(r.device, threads)
		r.must(err)
		streams = append(streams, lean)
	}
	return streams
}

// threaded is a number of multiply-adds that is worth a few threads.
func threaded(k *kernel.Family) int { return 1_000_000 * k.Lanes * k.Summands }

func TestSmallProducts(t *testing.T) {
	eachFamily(t, func(r rig, dtype matrix.DType, k *kernel.Family) {
		stream := r.stream(1)
		for _, orders := range slices.Repeat(allOrders, 16**rounds) {
			r.check(r.randomForm(dtype, k, orders, 1, 20_000*k.Lanes), stream)
		}
	})
}

func TestThreadedProducts(t *testing.T) {
	eachFamily(t, func(r rig, dtype matrix.DType, k *kernel.Family) {
		streams := r.streams()
		for _, orders := range slices.Repeat(allOrders, *rounds) {
			r.check(r.randomForm(dtype, k, orders, threaded(k)/4, threaded(k)*min(*rounds, 16)), streams...)
		}
	})
}

// TestEveryTile reaches each kernel, with each length of its last vector.
func TestEveryTile(t *testing.T) {
	eachFamily(t, func(r rig, dtype matrix.DType, k *kernel.Family) {
		stream := r.stream(1)
		for m := 1; m <= len(k.Tiles)*k.Lanes; m++ {
			for n := 1; n <= len(k.Tiles[(m-1)/k.Lanes]); n++ {
				r.check(form{dtype: dtype, m: m, n: n, k: 1 + r.rand.IntN(40), orders: pick(r, "FFF", "FCF"), accumulate: pick(r, false, true), gap: 1}, stream)
			}
		}
		for i := range 64 {
			r.check(form{dtype: dtype, m: 1 + i/8, n: 1 + i%4, k: 200 + i/2, orders: "CFF", accumulate: i&4 != 0, gap: 1}, stream)
		}
	})
}

// TestNarrowAndLong reads ragged vectors in place, up to the end of the operand.
func TestNarrowAndLong(t *testing.T) {
	eachFamily(t, func(r rig, dtype matrix.DType, k *kernel.Family) {
		stream := r.stream(1)
		for m := 1; m < 2*k.Lanes; m++ {
			r.check(form{dtype: dtype, m: m, n: pick(r, 1, m), k: 129 + m, orders: "FCF", accumulate: m%2 == 0}, stream)
		}
	})
}

// TestWideProducts has more columns than one packed block holds.
func TestWideProducts(t *testing.T) {
	eachFamily(t, func(r rig, dtype matrix.DType, k *kernel.Family) {
		f := form{dtype: dtype, m: 4 * k.Vectors * k.Lanes, n: 521, k: k.Depth, orders: "FCF", accumulate: true}
		if !dtype.IsFloat() {
			f.m, f.n, f.k = 130, 16411, 5
		}
		r.check(f, r.stream(1), r.stream(2))
	})
	r := newRig(t)
	for _, triangle := range []compute.Triangle{compute.Lower, compute.Upper} {
		r.check(form{dtype: f64, m: 701, n: 701, k: 383, orders: "FCF", triangle: triangle}, r.stream(1), r.stream(7))
	}
}

// TestSameBits changes how many threads really run, and so who does what.
func TestSameBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachKernel(t, func(t *testing.T, set kernel.Set) {
		r, scale := newRig(t), set.Families[f32].Lanes
		stream := r.stream(5)
		for _, f := range []form{
			{m: 300, n: 150, k: 40 * scale, orders: "CCC"},
			{m: 300, n: 300, k: 20 * scale, orders: "FCC", triangle: compute.Lower},
			{m: 30, n: 20, k: 2000 * scale, orders: "FCC", accumulate: true},
			{m: 300 * scale, n: 9, k: 300, orders: "CCC"},
			{m: 1, n: 100 * scale, k: 1500, orders: "CCC"},
		} {
			f.dtype = f32
			a, b, c := r.operands(f, r.alloc, true)
			before := bytes.Clone(c.Data)
			var first []byte
			for _, processors := range []int{1, 2, 8} {
				runtime.GOMAXPROCS(processors)
				copy(c.Data, before)
				r.must(stream.Gemm(r.gemm(f, a, b, c)))
				if first == nil {
					first = bytes.Clone(c.Data)
				}
				copyUnwanted(c, matrix.View{Layout: c.Layout, Data: first}, f.triangle)
				if !bytes.Equal(c.Data, first) {
					t.Errorf("%v gives other bits on %d processors", f, processors)
				}
			}
		}
	})
}

// TestMaxBlock adds ones to 2^24, which float32 cannot do one at a time. At most
// one block of them may be lost.
func TestMaxBlock(t *testing.T) {
	eachKernel(t, func(t *testing.T, _ kernel.Set) {
		r := newRig(t)
		streams := []compute.Stream{r.stream(1), r.stream(2)}
		for i, orders := range allOrders {
			for _, shape := range [][2]int{{1, 1}, {40, 1}, {17, 13}} {
				f := form{dtype: f32, m: shape[0], n: shape[1], k: 4 * compute.MaxBlock, orders: orders, packed: []string{"", "B"}[i/4]}
				a, b, c := r.operands(f, r.alloc, false)
				matrix.Fill(a, 1)
				matrix.Fill(b, 1)
				matrix.Fill(a.Sub(matrix.Rect{Rows: f.m, Cols: 1}), 1<<24)
				r.must(streams[i%2].Gemm(r.gemm(f, a, b, c)))
				if lost := float64(1<<24+f.k-1) - slices.Min(widen(c).Data); math.Abs(lost) > compute.MaxBlock {
					t.Errorf("%v lost %v summands", f, lost)
				}
			}
		}
	})
}

// TestFewRowsPastAVector leaves them to dot products.
func TestFewRowsPastAVector(t *testing.T) {
	eachFamily(t, func(r rig, dtype matrix.DType, k *kernel.Family) {
		stream := r.stream(1)
		for rest := 1; rest <= k.Lanes/2+1; rest++ {
			m := rest + k.Lanes*pick(r, 1, 4, 8)
			r.check(form{dtype: dtype, m: m, n: m + 9, k: 130 + rest, orders: pick(r, "FFF", "CFF", "FCF"), packed: pick(r, "", "A", "AB"), accumulate: rest%2 == 0}, stream)
		}
	})
}
