package element

import (
	"hash/crc32"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

// The answers are those published with the Random123 library.
func TestPhiloxKnownAnswers(t *testing.T) {
	for _, c := range []struct {
		low, high, seed uint64
		want            [4]uint32
	}{
		{0, 0, 0, [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{0x85a308d3243f6a88, 0x0370734413198a2e, 0x299f31d0a4093822, [4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
	} {
		keys := roundKeys(c.seed)
		var got [4]uint32
		if got[0], got[1], got[2], got[3] = philox(c.low, c.high, &keys); got != c.want {
			t.Errorf("got %x, want %x", got, c.want)
		}
	}
}

func TestBoxMullerIsAccurate(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 10000 {
		a, b := rng.Uint32()>>(i%33), rng.Uint32()
		if i == 0 {
			a = math.MaxUint32
		}
		radius := math.Sqrt(-2 * math.Log(float64(float32(a>>1)+0.5)*0x1p-31))
		sin, cos := math.Sincos(float64(int32(b)) * 0x1p-32 * math.Pi)
		x, y := boxMuller(a, b)
		if miss := math.Hypot(float64(x)-radius*sin, float64(y)-radius*cos*(1-2*float64(b&1))); !(miss <= 5e-7*radius) {
			t.Fatalf("bits %x %x: (%v, %v) is off by %v", a, b, x, y, miss)
		}
	}
}

func TestRandomDependsOnlyOnPosition(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 100 {
			dst, seed := simdtest.View(rng, simdtest.Float(rng), simdtest.Size(rng), simdtest.Size(rng)), rng.Uint64()
			if i%10 == 0 { // few rows are made along them
				dst = simdtest.View(rng, dst.DType, 1+rng.IntN(2), 64+rng.IntN(3000))
			}
			row, col := rng.IntN(2)*(1<<32-20)+rng.IntN(20), rng.IntN(2)*(1<<34-20)+rng.IntN(20)
			keys := roundKeys(seed)
			check(t, "Randn", dst, func(i, j int) float64 {
				a, b, c, d := philox(uint64(row+i), uint64(col+j)/4, &keys)
				var four [4]float32
				four[0], four[1] = boxMuller(a, b)
				four[2], four[3] = boxMuller(c, d)
				return float64(four[(col+j)%4])
			}, func() { Normal{Seed: seed}.Fill(dst, row, col) })
			check(t, "Rand", dst, func(i, j int) float64 {
				var four [4]uint32
				four[0], four[1], four[2], four[3] = philox(uint64(row+i), uint64(col+j)/4+1<<62, &keys)
				return float64(four[(col+j)%4]>>8) / (1 << 24)
			}, func() { Uniform{Seed: seed}.Fill(dst, row, col) })
		}
	})
}

// A seed must give the same matrix on every architecture and in every release.
func TestRandnNeverChanges(t *testing.T) {
	v := matrix.New(matrix.Float32, 300, 200, matrix.RowMajor)
	Normal{Seed: 42}.Fill(v, 0, 0)
	if got := crc32.ChecksumIEEE(v.Data); got != 0x9d2a8f68 {
		t.Errorf("checksum %#x", got)
	}
}

func TestRandIsUniformAndUnlikeRandn(t *testing.T) {
	const edge = 256
	u, z := matrix.New(matrix.Float64, edge, edge, matrix.RowMajor), matrix.New(matrix.Float64, edge, edge, matrix.RowMajor)
	Uniform{Seed: 7}.Fill(u, 0, 0)
	Normal{Seed: 7}.Fill(z, 0, 0)
	var scores [3]float64 // each summand has a mean of 0 and a variance of 1
	for i, x := range matrix.Elements[float64](u.Data) {
		x, y := (x-0.5)*math.Sqrt(12), matrix.Elements[float64](z.Data)[i]
		scores = [3]float64{scores[0] + x, scores[1] + (x*x-1)/math.Sqrt(0.8), scores[2] + x*(y*y-1)/math.Sqrt2}
	}
	for i, name := range []string{"mean", "variance", "correlation with the size of randn"} {
		if !(math.Abs(scores[i]/edge) < 4) {
			t.Errorf("the %s is off by %.1f standard errors", name, scores[i]/edge)
		}
	}
}

func TestRandnIsStandardNormal(t *testing.T) {
	const edge, bins = 1024, 256
	sample := func(seed uint64, row, col int) []float64 {
		v := matrix.New(matrix.Float64, edge, edge, matrix.RowMajor)
		Normal{Seed: seed}.Fill(v, row, col)
		return matrix.Elements[float64](v.Data)
	}
	x := sample(0, 0, 0)
	near := func(name string, want, variance float64, summand func(i int) float64) {
		sum := 0.0
		for i := range x {
			sum += summand(i)
		}
		if z := (sum/(edge*edge) - want) * edge / math.Sqrt(variance); !(math.Abs(z) < 4) {
			t.Errorf("%s is off by %.1f standard errors", name, z)
		}
	}
	near("mean", 0, 1, func(i int) float64 { return x[i] })
	near("variance", 1, 2, func(i int) float64 { return x[i] * x[i] })
	near("skew", 0, 15, func(i int) float64 { return x[i] * x[i] * x[i] })
	near("kurtosis", 3, 96, func(i int) float64 { return x[i] * x[i] * x[i] * x[i] })
	tail := math.Erfc(4 / math.Sqrt2)
	near("share beyond 4", tail, tail, func(i int) float64 { return min(math.Floor(math.Abs(x[i])/4), 1) })
	for name, y := range map[string][]float64{
		"next seed": sample(1, 0, 0), "next row": sample(0, 1, 0),
		"next column": sample(0, 0, 1), "next pair": sample(0, 0, 2), "next group": sample(0, 0, 4),
	} {
		near("correlation with "+name, 0, 1, func(i int) float64 { return x[i] * y[i] })
		near("correlation of squares with "+name, 0, 4, func(i int) float64 { return (x[i]*x[i] - 1) * (y[i]*y[i] - 1) })
	}
	var counts [bins]float64
	for _, value := range x {
		counts[int(bins*math.Erfc(value/math.Sqrt2)/2)]++
	}
	const expected = edge * edge / bins
	chiSquare := 0.0
	for _, count := range counts {
		chiSquare += (count - expected) * (count - expected) / expected
	}
	if math.Abs(chiSquare-(bins-1)) > 4*math.Sqrt(2*(bins-1)) {
		t.Errorf("χ² is %.0f for %d bins", chiSquare, bins)
	}
}
