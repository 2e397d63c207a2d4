package op_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

var samples = flag.Int("samples", 20000, "random elements for each inexact map")

var floats = []matrix.DType{matrix.Float32, matrix.Float64}

// edges are the special values, and the limits of both types.
var edges = []float64{
	0, 0.5, 1, 1.5, 2, 2.5, 3, 0x1p23 - 0.5, 0x1p23 + 1, 0x1p24, 0x1p52 - 0.5, 0x1p52 + 1, 0x1p53, 1 - 0x1p-24, 1 - 0x1p-53, 1 + 0x1p-23, 1 + 0x1p-52,
	0x1p-149, 0x1p-126, math.MaxFloat32, 0x1p-1074, 0x1p-1022, math.MaxFloat64, math.Inf(1), math.NaN(),
	6381956970095103 * 0x1p797, 16367173 * 0x1p72, // nearest of their types to a multiple of π/2
}

// sample draws from the places where some function is hard to get right.
func sample(rng *rand.Rand, t matrix.DType) float64 {
	digits, least, most := 53., -1074., 1024.
	if t == matrix.Float32 {
		digits, least, most = 24, -149, 128
	}
	between := func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	sign := float64(1 - 2*rng.IntN(2))
	switch rng.IntN(8) {
	case 0:
		return sign * math.Exp2(between(least, most))
	case 1:
		return sign * math.Exp2(between(-digits, digits))
	case 2:
		return sign * (1 + between(-1, 1)*math.Exp2(between(-digits, 0)))
	case 3:
		return math.Round(math.Exp2(between(0, digits))) * sign * math.Pi / 2
	case 4:
		return between(least-2, most+2) * math.Ln2
	case 5:
		return []float64{least, least + digits, most}[rng.IntN(3)]*math.Ln2 + between(-1, 1)
	case 6:
		return math.Round(between(-40, 40)) / 2
	}
	return between(-3, 3)
}

// questionFor has every combination of edges, and then samples.
func questionFor(m *op.Map, t matrix.DType, rng *rand.Rand) question {
	q := question{
		Python: cmp.Or(m.NumPy, fmt.Sprintf("np.%s(%s)", m.Name, strings.Join(m.Operands, ", "))),
		DType:  t, Rows: 1, Operands: m.Operands, values: make([][]float64, len(m.Operands)),
	}
	add := func(x [op.MostOperands]float64) {
		for i := range q.values {
			q.values[i] = append(q.values[i], roundTo(t, x[i]))
		}
		q.Cols++
	}
	edge := func(i int) float64 { return edges[i/2%len(edges)] * float64(1-i%2*2) }
	for i := range 2 * len(edges) {
		for j := range 2 * len(edges) {
			add([...]float64{edge(i), edge(j), edge(i + j + 1)})
		}
	}
	count := 1000
	if m.Inexact {
		count = *samples
	}
	for i := range count {
		x := [...]float64{roundTo(t, sample(rng, t)), sample(rng, t), sample(rng, t)}
		if i%2 == 0 { // so that a power covers the whole range, and seldom leaves it
			x[0] = math.Abs(x[0])
			x[1] /= math.Log(x[0])
		}
		add(x)
	}
	return q
}

// ulpsOff is the error of got, in units of the last place of the true result.
func (a answer) ulpsOff(t matrix.DType, i int, got float64) float64 {
	want := a.rounded[i]
	switch {
	case math.IsNaN(a.numpy[i]) != math.IsNaN(got) || !math.IsNaN(got) && math.Signbit(got) != math.Signbit(a.numpy[i]):
		return math.Inf(1)
	case math.IsNaN(got) || math.IsInf(want, 0) && got == want:
		return 0
	}
	_, exponent := math.Frexp(cmp.Or(want, 0x1p-1074))
	ulp := math.Ldexp(1, max(exponent-53, -1074))
	if t == matrix.Float32 {
		ulp = math.Ldexp(1, max(exponent-24, -149))
	}
	return math.Abs((got-want)/ulp - a.rest[i])
}

func apply(m *op.Map, q question) []float64 {
	var operands []matrix.View
	for i := range q.values {
		operands = append(operands, q.operand(i, matrix.RowMajor))
	}
	element.Apply(m, operands[0], operands...)
	return elements(operands[0])
}

func TestMapsAgreeWithNumPy(t *testing.T) {
	var questions []question
	rng := rand.New(rand.NewPCG(1, 2))
	for _, m := range op.Maps {
		questions = append(questions, questionFor(m, floats[0], rng), questionFor(m, floats[1], rng))
	}
	answers := ask(t, questions)
	simdtest.EachLevel(t, func(t *testing.T, _ *rand.Rand) {
		for n, q := range questions {
			m, a, worst := op.Maps[n/2], answers[n], 0.0
			for i, got := range apply(m, q) {
				// Which of 0 and -0 is NumPy's maximum depends on the processor.
				right := simdtest.Same(got, a.numpy[i]) || m.Type == op.Picking && got == a.numpy[i]
				if m.Inexact {
					worst = max(worst, a.ulpsOff(q.DType, i, got))
					right = worst <= 4
				}
				if !right {
					t.Errorf("%v %s of %v: got %v, want %v", q.DType, m.Name, q.at(i), got, a.numpy[i])
					break
				}
			}
			if m.Inexact {
				t.Logf("%v %s: %.2f ulp", q.DType, m.Name, worst)
			}
		}
	})
}

// at is element i of each operand.
func (q question) at(i int) (x [op.MostOperands]float64) {
	for j, values := range q.values {
		x[j] = values[i]
	}
	return x
}

// So every instruction set gives the same bits, and a kernel that is out of date is noticed.
func TestKernelsAreTheirDescriptions(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		if simd.Best == simd.Portable {
			t.Skip("there are no kernels")
		}
		for _, m := range op.Maps {
			if m.Lanes == nil {
				continue
			}
			q := questionFor(m, matrix.Float64, rng)
			for i, got := range apply(m, q) {
				x := q.at(i)
				if want := lane.Evaluate(m.Lanes, x[0], x[1], x[2]); !simdtest.Same(got, want) && !(m.Partial && math.IsNaN(want)) {
					t.Errorf("%s of %v: got %v, want %v; run go generate ./compute/...", m.Name, x, got, want)
					break
				}
			}
		}
	})
}

func TestMapIsRightBeforeItsKernelIsGenerated(t *testing.T) {
	fresh := &op.Map{Name: "fresh", Operands: []string{"A"}, Scalar: func(e op.Elements) float64 { return e.X + 1 }}
	simdtest.EachLevel(t, func(t *testing.T, _ *rand.Rand) {
		q := question{DType: matrix.Float32, Rows: 1, Cols: 2, values: [][]float64{{1, 5}}}
		if got := apply(fresh, q); got[0] != 2 || got[1] != 6 {
			t.Errorf("got %v", got)
		}
	})
}

// Powers of integers are integers, which an output's type may insist on.
func TestPowersThatTheTypeHoldsAreExact(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, _ *rand.Rand) {
		for _, dtype := range floats {
			q, want := question{DType: dtype, Rows: 1, values: make([][]float64, 2)}, []float64{}
			add := func(x, y, power float64) {
				q.values[0], q.values[1], want = append(q.values[0], x), append(q.values[1], y), append(want, power)
				q.Cols++
			}
			for base := int64(-100); base < 9e7; base += 1 + max(base, 0)/1000 {
				for n := range int64(64) {
					power, accuracy := new(big.Int).Exp(big.NewInt(base), big.NewInt(n), nil).Float64()
					if x := float64(base); accuracy != big.Exact || roundTo(dtype, power) != power || roundTo(dtype, x) != x {
						break
					}
					if add(float64(base), float64(n), power); n == 2 {
						add(power, 0.5, math.Abs(float64(base)))
					}
				}
			}
			for i, got := range apply(op.Power, q) {
				if got != want[i] {
					t.Fatalf("%v power of %v: got %v, want %v", dtype, q.at(i), got, want[i])
				}
			}
		}
	})
}

// BenchmarkMaps gives the figures for Cost: each time over that of add.
func BenchmarkMaps(b *testing.B) {
	const n = 1 << 14
	for _, t := range floats {
		var views []matrix.View
		for range 1 + op.MostOperands {
			views = append(views, simdtest.Set(matrix.New(t, 1, n, matrix.RowMajor), func(int, int) float64 { return 0.1 + 5*rand.Float64() }))
		}
		for _, m := range op.Maps {
			b.Run(fmt.Sprintf("%v/%s", t, m.Name), func(b *testing.B) {
				for b.Loop() {
					element.Apply(m, views[0], views[1:][:len(m.Operands)]...)
				}
				b.ReportMetric(float64(b.Elapsed())/n/float64(b.N), "ns/element")
			})
		}
	}
}
