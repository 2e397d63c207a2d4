package cpu_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

var floats = []matrix.DType{f32, f64}

// eachPairing runs a subtest for each type, with a rig that pairs and one that does not.
func eachPairing(t *testing.T, dtypes []matrix.DType, test func(paired, plain rig, dtype matrix.DType)) {
	if _, err := kernel.Choose("avx512-paired"); err != nil {
		t.Skip(err)
	}
	for _, dtype := range dtypes {
		t.Run(dtype.String(), func(t *testing.T) {
			t.Setenv(cpu.KernelVariable, "avx512")
			plain := newRig(t)
			t.Setenv(cpu.KernelVariable, "avx512-paired")
			test(newRig(t), plain, dtype)
		})
	}
}

func unitRoundoff(dtype matrix.DType) float64 {
	return map[matrix.DType]float64{f32: 0x1p-24, f64: 0x1p-53}[dtype]
}

// setRows gives each row of v the values that draw leaves in it.
func setRows(v matrix.View, draw func(i int, row []float64)) {
	wide := matrix.New(f64, v.Rows, v.Cols, matrix.RowMajor)
	for i := range v.Rows {
		draw(i, matrix.Elements[float64](wide.Line(i)))
	}
	matrix.Copy(v, wide)
}

func (r rig) normal(row []float64, mean, spread float64) {
	for i := range row {
		row[i] = mean + spread*r.rand.NormFloat64()
	}
}

// eachSum gives some elements of a·b: as if in twice the precision, and the sum of their
// summands' magnitudes. It reaches every row and every column.
func (r rig) eachSum(f form, a, b matrix.View, visit func(i, j int, sum, size float64)) {
	left, right := widen(a).Data, widen(b.T()).Data
	for n := range 4 * max(f.m, f.n) {
		i, j := n%f.m, r.rand.IntN(f.n)
		if n >= 2*max(f.m, f.n) {
			i, j = r.rand.IntN(f.m), n%f.n
		}
		if f.triangle == compute.Lower && i < j || f.triangle == compute.Upper && i > j {
			i, j = j, i
		}
		var sum, lost, size float64
		for summand, x := range left[i*f.k:][:f.k] {
			y := right[j*f.k+summand]
			p := float64(x * y)
			next := sum + p
			share := next - sum
			sum, lost, size = next, lost+(sum-(next-share))+(p-share)+math.FMA(x, y, -p), size+math.Abs(p)
		}
		if !math.IsNaN(lost) {
			sum += lost
		}
		visit(i, j, sum, size)
	}
}

func (r rig) pairedForm(dtype matrix.DType, orders string) form {
	side := func() int { return pick(r, 80, 160, 300, 530, 145+r.rand.IntN(70)) }
	f := form{
		dtype: dtype, m: side(), n: side(), k: pick(r, 192, 528, 529, 1100, 192+r.rand.IntN(48)),
		orders: orders, accumulate: pick(r, false, true), gap: pick(r, 0, 0, 1, 67), packed: pick(r, "", "", "A", "B", "AB"),
	}
	if r.rand.IntN(4) == 0 {
		f.n, f.packed, f.triangle = f.m, "", pick(r, compute.Lower, compute.Upper)
	}
	return f
}

// checkClose demands of each element an error that is small beside its own summands.
func (r rig) checkClose(f form, stream compute.Stream, draw func(i int, row []float64)) {
	alloc, free := r.guarded()
	defer free()
	a, b, c := r.operands(f, alloc, true)
	setRows(a, draw)
	setRows(b.T(), draw)
	if matrix.Fill(c, stale(c.DType)); f.accumulate {
		matrix.Fill(c, 0)
		r.must(stream.Gemm(r.gemm(f, a, b, c)))
	}
	r.must(stream.Gemm(r.gemm(f, a, b, c)))
	r.eachSum(f, a, b, func(i, j int, want, size float64) {
		if f.accumulate {
			want, size = 2*want, 2*size
		}
		got := c.At(i, j)
		if math.Float64bits(got) != math.Float64bits(want) && !(math.IsNaN(got) && math.IsNaN(want)) &&
			!(size > 0 && math.Abs(got-want) <= 48*unitRoundoff(f.dtype)*size) {
			r.Fatalf("%v: element %d, %d is %v, want %v", f, i, j, got, want)
		}
	})
}

func TestPairsOfRowsOfAnyScale(t *testing.T) {
	eachPairing(t, floats, func(r, _ rig, dtype matrix.DType) {
		streams := r.streams()
		for _, orders := range slices.Repeat(allOrders, 3**rounds) {
			r.checkClose(r.pairedForm(dtype, orders), pick(r, streams...), func(_ int, row []float64) {
				r.normal(row, 0, pick(r, 1, 1, 1e-9, 3e8, 0))
			})
		}
	})
}

// TestRowsThatDoNotPair spoils a few rows, so that a product changes kernels anywhere.
func TestRowsThatDoNotPair(t *testing.T) {
	eachPairing(t, floats, func(r, _ rig, dtype matrix.DType) {
		spoilers := []func(row []float64, at int){
			func(row []float64, at int) { row[at] = math.NaN() },
			func(row []float64, at int) { row[at] = math.Inf(-1) },
			func(row []float64, at int) { row[at] = 1e7 },
			func(row []float64, at int) { clear(row[:at]); clear(row[at+1:]) },
			func(row []float64, _ int) { r.normal(row, 0, 1e17) },
			func(row []float64, _ int) { r.normal(row, 0, 1e-17) },
		}
		streams := r.streams()
		check := func(f form) {
			r.checkClose(f, pick(r, streams...), func(_ int, row []float64) {
				if r.normal(row, 0, 1); r.rand.IntN(f.m+f.n) < 2 {
					pick(r, spoilers...)(row, r.rand.IntN(len(row)))
				}
			})
		}
		for _, orders := range slices.Repeat(allOrders, 6**rounds) {
			check(r.pairedForm(dtype, orders))
		}
		for _, orders := range slices.Repeat([]string{"CFF", "FCF"}, *rounds) {
			check(form{dtype: dtype, m: 2000, n: 2000, k: 200, orders: orders, triangle: pick(r, compute.Lower, compute.Upper)})
			check(form{dtype: dtype, m: 300, n: 4000, k: 540, orders: orders})
		}
	})
}

// multiplyBoth returns a product by the paired kernels and by the plain ones.
func multiplyBoth(paired, plain rig, f form, left, right func(i int, row []float64)) (a, b matrix.View, c [2]matrix.View) {
	a, b, _ = plain.operands(f, plain.alloc, false)
	setRows(a, left)
	setRows(b.T(), right)
	for i, r := range []rig{paired, plain} {
		c[i] = matrix.New(f.dtype, f.m, f.n, matrix.ColMajor)
		r.must(r.stream(1).Gemm(r.gemm(f, a, b, c[i])))
	}
	return a, b, c
}

// compareBoth returns the errors of those two products, and whether their bits differ.
func compareBoth(paired, plain rig, f form, left, right func(i int, row []float64)) (errors [2]float64, differ bool) {
	a, b, c := multiplyBoth(paired, plain, f, left, right)
	paired.eachSum(f, a, b, func(i, j int, want, _ float64) {
		for kind := range errors {
			errors[kind] = math.Hypot(errors[kind], c[kind].At(i, j)-want)
		}
	})
	return errors, !bytes.Equal(c[0].Data, c[1].Data)
}

func TestPairedErrorIsLikePlain(t *testing.T) {
	eachPairing(t, floats, func(r, plain rig, dtype matrix.DType) {
		for _, means := range [][2]float64{{0, 0}, {3, 0}, {0, -100}, {100, 100}, {100, -3}} {
			for _, orders := range []string{"CFF", "FCF"} {
				f := form{dtype: dtype, m: 200, n: 200, k: 500, orders: orders}
				row := func(mean float64) func(int, []float64) {
					return func(_ int, row []float64) {
						scale := math.Exp2(r.rand.Float64())
						r.normal(row, mean*scale, scale)
					}
				}
				if errors, differ := compareBoth(r, plain, f, row(means[0]), row(means[1])); !differ || errors[0] > 2*errors[1] {
					r.Errorf("%v with means %v: the errors are %v; want the first different, but not much larger", f, means, errors)
				}
			}
		}
	})
}

// TestExactSumsStayExact has integers whose sums just fit, and whose pairs' would not.
func TestExactSumsStayExact(t *testing.T) {
	eachPairing(t, floats, func(r, plain rig, dtype matrix.DType) {
		f := form{dtype: dtype, m: 150, n: 150, k: 256, orders: "CFF"}
		room := int(1 / unitRoundoff(dtype) / float64(f.k))
		below := func(limit int) func(int, []float64) {
			return func(_ int, row []float64) {
				for i := range row {
					row[i] = float64(1 + r.rand.IntN(limit))
				}
			}
		}
		for small := 1; small*small <= room; small *= 4 {
			a, b, c := multiplyBoth(r, plain, f, below(small), below(room/small))
			r.eachSum(f, a, b, func(i, j int, want, _ float64) {
				if got := c[0].At(i, j); got != want {
					r.Fatalf("with integers up to %d and %d, element %d, %d is %v, want %v", small, room/small, i, j, got, want)
				}
			})
		}
	})
}

// TestSmallBytes has bytes that pair, and in a few rows one that does not.
func TestSmallBytes(t *testing.T) {
	eachPairing(t, []matrix.DType{i8, u8}, func(r, _ rig, dtype matrix.DType) {
		if r.device.Info().Rates[dtype] == 0 {
			r.Skip("no kernel")
		}
		streams := r.streams()
		for _, orders := range slices.Repeat(allOrders, 2**rounds) {
			f, spoilt := r.pairedForm(dtype, orders), pick(r, 0, 2)
			f.k = 4*f.k + r.rand.IntN(4)
			r.checkClose(f, pick(r, streams...), func(_ int, row []float64) {
				for i := range row {
					row[i] = float64(r.rand.IntN(kernel.PairedByte))
				}
				if r.rand.IntN(f.m+f.n) < spoilt {
					row[r.rand.IntN(len(row))] = pick(r, 127, map[matrix.DType]float64{i8: -1, u8: 255}[dtype])
				}
			})
		}
	})
}
