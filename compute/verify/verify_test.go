package verify_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/computetest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/verify"
)

var trials = flag.Int("trials", 100, "random products in each property test")

func TestConformance(t *testing.T) {
	t.Run("shared", func(t *testing.T) {
		computetest.Run(t, func(t *testing.T) compute.Device { return verify.Wrap(openCPU(t)) })
	})
	t.Run("remote", func(t *testing.T) {
		computetest.Run(t, func(t *testing.T) compute.Device { return verify.Wrap(newFake(t, true)) })
	})
}

// trial is a product in host memory.
type trial struct {
	a, b, c              matrix.View
	accumulate, distance bool
	triangle             compute.Triangle
}

func (p trial) String() string {
	return fmt.Sprintf("%+v by %+v, accumulate %t, triangle %d", p.a.Layout, p.b.Layout, p.accumulate, p.triangle)
}

func (p trial) gemm() compute.Gemm {
	g := compute.Gemm{C: compute.HostTile(p.c), Accumulate: p.accumulate, Triangle: p.triangle, Distance: p.distance}
	g.A.Tile, g.B.Tile = compute.HostTile(p.a), compute.HostTile(p.b)
	return g
}

func newTrial(random *rand.Rand, dtype matrix.DType, m, n, k int, triangle compute.Triangle, value func(row, col int) float64) trial {
	p := trial{triangle: triangle, c: matrix.New(compute.SumType(dtype), m, n, matrix.ColMajor)}
	p.a = filled(dtype, m, k, matrix.Order(random.IntN(2)), value)
	p.b = p.a.T()
	if triangle == compute.Full {
		p.b = filled(dtype, n, k, matrix.Order(random.IntN(2)), value).T()
	}
	return p
}

func filled(dtype matrix.DType, rows, cols int, order matrix.Order, value func(row, col int) float64) matrix.View {
	wide, v := matrix.New(matrix.Float64, rows, cols, matrix.RowMajor), matrix.New(dtype, rows, cols, order)
	for i, values := 0, matrix.Elements[float64](wide.Data); i < len(values); i++ {
		values[i] = value(i/cols, i%cols)
	}
	matrix.Copy(v, wide)
	return v
}

func set(v matrix.View, row, col int, value float64) {
	matrix.Fill(v.Sub(matrix.Rect{Row: row, Col: col, Rows: 1, Cols: 1}), value)
}

// forEachDevice runs a test on a shared and on a remote device.
func forEachDevice(t *testing.T, test func(t *testing.T, f *fake, s compute.Stream, random *rand.Rand)) {
	for seed, name := range []string{"shared", "remote"} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, name == "remote")
			closeAtEnd(t, f)
			s, err := verify.Wrap(f).NewStream(3)
			expect.NoError(t, err)
			test(t, f, s, rand.New(rand.NewPCG(uint64(seed), 7)))
		})
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// drawForm draws a type and dimensions, a few of them larger than a download.
func drawForm(random *rand.Rand, f *fake) (dtype matrix.DType, m, n, k int, triangle compute.Triangle) {
	dtype = pick(random, append(slices.Sorted(maps.Keys(f.Info().Rates)), matrix.Float32, matrix.Float64)...)
	m, n, k = 3+random.IntN(60), 3+random.IntN(60), 1+random.IntN(200)
	switch random.IntN(16) {
	case 0:
		m, n, k = 515+m, 300+n, 1+k%20
	case 1:
		m, n, k = 3+m%6, 3+n%6, 1000+random.IntN(compute.MaxSubtotal/4)
	}
	if triangle = pick(random, compute.Full, compute.Full, compute.Lower, compute.Upper); triangle != compute.Full {
		n = m
	}
	return dtype, m, n, k, triangle
}

// awkward draws values that strain an error bound.
func awkward(random *rand.Rand, dtype matrix.DType) func(row, col int) float64 {
	span := map[matrix.DType]int{matrix.Float16: 16, matrix.Float64: 1024}[dtype]
	if span == 0 {
		span = 128
	}
	constant := random.Float64()
	base := pick(random,
		func(_, _ int) float64 { return random.NormFloat64() },
		func(_, _ int) float64 { return constant }, // errors add up
		func(_, col int) float64 { return constant * float64(1-col%2*2) },
		func(_, col int) float64 { return pick(random, 1.0, 0, 0, 0) * math.Ldexp(constant, -min(col, 1)*12) }, // small summands vanish
		func(row, _ int) float64 { return math.Ldexp(random.Float64(), (row*37%21-10)*span/10) },
		func(_, _ int) float64 { return math.Ldexp(random.NormFloat64(), random.IntN(2*span)-span) },
	)
	scale := pick(random, 1, 1, 1, 100, math.Ldexp(1, span/2-2), math.Ldexp(1, -span/2-8), math.Ldexp(1, -span-5), math.Ldexp(1, span-3))
	if !dtype.IsFloat() {
		scale = 300
	}
	rarity := pick(random, math.MaxInt, math.MaxInt, 2000, 50)
	return func(row, col int) float64 {
		if random.IntN(rarity) == 0 {
			return pick(random, math.NaN(), math.Inf(1), math.Inf(-1))
		}
		return scale * base(row, col)
	}
}

func TestNoFalseAlarm(t *testing.T) {
	forEachDevice(t, func(t *testing.T, f *fake, s compute.Stream, random *rand.Rand) {
		for i := range *trials {
			dtype, m, n, k, triangle := drawForm(random, f)
			var c matrix.View
			for round := range 2 {
				p := newTrial(random, dtype, m, n, k, triangle, awkward(random, dtype))
				if round == 0 {
					c = p.c
					matrix.Fill(c, math.NaN())
				}
				p.c, p.accumulate, p.distance = c, round > 0, dtype == dtype.Float() && i%2 == 0
				if err := s.Gemm(p.gemm()); err != nil {
					t.Fatalf("trial %d, %v: %v", i, p, err)
				}
			}
		}
	})
}

func wantAlarm(t *testing.T, p trial, err error) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), "verification failed: cpu:0") {
		t.Fatalf("%v: got %v", p, err)
	}
}

// TestCatchesOneElement spoils a single element, among rows and columns of very
// different sizes and beside ones that are rightly NaN.
func TestCatchesOneElement(t *testing.T) {
	forEachDevice(t, func(t *testing.T, f *fake, s compute.Stream, random *rand.Rand) {
		for range *trials {
			dtype, m, n, k, triangle := drawForm(random, f)
			scale := func(line int) float64 { return math.Ldexp(1, line%5*4-8) }
			if !dtype.IsFloat() {
				scale = func(int) float64 { return 100 }
			}
			p := newTrial(random, dtype, m, n, k, triangle, func(row, _ int) float64 { return scale(row) * random.NormFloat64() })
			if random.IntN(2) == 0 {
				set(p.a, 0, random.IntN(k), math.NaN())
				set(p.b, random.IntN(k), 0, math.Inf(1))
			}
			f.spoil = nil
			expect.NoError(t, s.Gemm(p.gemm()))

			row, col := 1+random.IntN(m-1), 1+random.IntN(n-1)
			if triangle == compute.Lower && row < col || triangle == compute.Upper && row > col {
				row, col = col, row
			}
			offset := 1.0
			if dtype.IsFloat() {
				typical := scale(row) * scale(col) * math.Sqrt(float64(k))
				offset = pick(random, typical/4, -typical, math.NaN(), math.Inf(1))
			}
			f.spoil = func(c matrix.View) { set(c, row, col, c.At(row, col)+offset) }
			p.accumulate = random.IntN(2) == 0
			wantAlarm(t, p, s.Gemm(p.gemm()))
		}
	})
}

func TestCatchesOneDistanceFarFromTheOrigin(t *testing.T) {
	forEachDevice(t, func(t *testing.T, f *fake, s compute.Stream, random *rand.Rand) {
		for _, dtype := range []matrix.DType{matrix.Float32, matrix.Float64} {
			for _, accumulate := range []bool{false, true} {
				p := newTrial(random, dtype, 40+random.IntN(50), 40+random.IntN(50), 30, compute.Full, func(int, int) float64 { return 1e4 + random.NormFloat64() })
				set(p.b, 3, 0, math.NaN())
				f.spoil, p.distance = nil, true
				expect.NoError(t, s.Gemm(p.gemm()))
				f.spoil, p.accumulate = func(c matrix.View) { set(c, 7, 11, c.At(7, 11)+1) }, accumulate
				wantAlarm(t, p, s.Gemm(p.gemm()))
			}
		}
	})
}

func TestCatchesTilesAndLostPrecision(t *testing.T) {
	corner := matrix.Rect{Row: 584, Col: 520, Rows: 16, Cols: 16}
	faults := map[string]func(c matrix.View){
		"zeroed":    func(c matrix.View) { matrix.Fill(c.Sub(corner), 0) },
		"misplaced": func(c matrix.View) { matrix.Copy(c.Sub(corner), c.Sub(corner.Shift(-16, 0))) },
	}
	forEachDevice(t, func(t *testing.T, f *fake, s compute.Stream, random *rand.Rand) {
		for _, triangle := range []compute.Triangle{compute.Full, compute.Lower} {
			p := newTrial(random, matrix.Float32, 600, 600, 64, triangle, func(_, _ int) float64 { return random.NormFloat64() })
			for _, f.spoil = range faults {
				for _, p.accumulate = range []bool{false, true} {
					wantAlarm(t, p, s.Gemm(p.gemm()))
				}
			}
			f.spoil = func(c matrix.View) {
				narrow := matrix.New(matrix.Float16, c.Rows, c.Cols, c.Order)
				matrix.Copy(narrow, c)
				matrix.Copy(c, narrow)
			}
			p.accumulate = false
			wantAlarm(t, p, s.Gemm(p.gemm()))
		}
	})
}

// TestLongProducts covers products that are checked in parts.
func TestLongProducts(t *testing.T) {
	forEachDevice(t, func(t *testing.T, f *fake, s compute.Stream, random *rand.Rand) {
		for _, dims := range [][3]int{{40000, 2, 3}, {3, 40000, 2}, {2, 3, 70000}} {
			m, n, k := dims[0], dims[1], dims[2]
			p := newTrial(random, matrix.Float64, m, n, k, compute.Full, func(row, _ int) float64 { return float64(row + 1) })
			f.spoil = nil
			expect.NoError(t, s.Gemm(p.gemm()))
			if got, want := p.c.At(m-1, n-1), float64(m*n*k); got != want {
				t.Errorf("%v: the last element is %v, want %v", p, got, want)
			}
			parts := 0
			f.spoil = func(c matrix.View) {
				if parts++; parts == 3 {
					set(c, 1, 1, -1)
				}
			}
			wantAlarm(t, p, s.Gemm(p.gemm()))
		}
	})
}

func TestDeviceFailureIsNoVerdict(t *testing.T) {
	f := newFake(t, true)
	closeAtEnd(t, f)
	f.downloadErr = errors.New("the link is down")
	s, err := verify.Wrap(f).NewStream(1)
	expect.NoError(t, err)
	p := newTrial(rand.New(rand.NewPCG(1, 1)), matrix.Float32, 4, 4, 4, compute.Full, func(_, _ int) float64 { return 1 })
	if err := s.Gemm(p.gemm()); !errors.Is(err, f.downloadErr) {
		t.Errorf("got %v", err)
	}
}

func TestPacksOnlyIfTheDeviceDoes(t *testing.T) {
	for _, d := range []compute.Device{openCPU(t), newFake(t, false)} {
		closeAtEnd(t, d)
		_, want := d.(compute.Packer)
		if _, got := verify.Wrap(d).(compute.Packer); got != want {
			t.Errorf("%T: Packer is %t, want %t", d, got, want)
		}
	}
}

func TestMemoryIsWithinLimit(t *testing.T) {
	d := openCPU(t)
	closeAtEnd(t, d)
	s, err := verify.Wrap(d).NewStream(1)
	expect.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	var products []trial
	for _, dims := range [][3]int{{50000, 9, 4}, {4, 4, 100000}, {700, 700, 8}} {
		p := newTrial(random, matrix.Float64, dims[0], dims[1], dims[2], compute.Full, func(_, _ int) float64 { return 0.1 })
		p.accumulate = true
		products = append(products, p)
	}
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	for _, p := range products {
		expect.NoError(t, s.Gemm(p.gemm()))
	}
	extra := verify.Limit(compute.Info{Shared: true})
	if used, limit := live()-before, extra.ThreadBytes; used > limit {
		t.Errorf("checking holds %d bytes, and declares %d", used, limit)
	}
	runtime.KeepAlive(s)
	runtime.KeepAlive(products)
}

// BenchmarkGemm times accumulating float32 products on all cores, without and with checks.
func BenchmarkGemm(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, dims := range [][3]int{{2048, 2048, 2048}, {4096, 4096, 4096}, {16384, 64, 768}} {
		p := newTrial(random, matrix.Float32, dims[0], dims[1], dims[2], compute.Full, func(_, _ int) float64 { return random.NormFloat64() })
		p.accumulate = true
		for _, checked := range []bool{false, true} {
			b.Run(fmt.Sprintf("%dx%dx%d/checked=%t", dims[0], dims[1], dims[2], checked), func(b *testing.B) {
				d := openCPU(b)
				closeAtEnd(b, d)
				if checked {
					d = verify.Wrap(d)
				}
				s, err := d.NewStream(runtime.GOMAXPROCS(0))
				expect.NoError(b, err)
				for b.Loop() {
					expect.NoError(b, s.Gemm(p.gemm()))
				}
			})
		}
	}
}
