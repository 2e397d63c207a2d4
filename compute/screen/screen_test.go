package screen

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

// counter is the processor, which counts the elements that it makes from each type. It
// widens bytes if it has no kernel for them.
type counter struct {
	compute.Stream
	widens bool
	made   map[matrix.DType]int
}

func newCounter(t *testing.T) *counter {
	device, err := cpu.Backend{}.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { device.Close() })
	stream, err := device.NewStream(1)
	if err != nil {
		t.Fatal(err)
	}
	return &counter{stream, device.Info().Rates[matrix.Int8] == 0, map[matrix.DType]int{}}
}

func (c *counter) Gemm(g compute.Gemm) error {
	if c.made[g.A.DType] += g.C.Rows * g.C.Cols; g.A.DType.IsFloat() || !c.widens {
		return c.Stream.Gemm(g)
	}
	result := g.C.View()
	for _, t := range []*compute.Tile{&g.A.Tile, &g.B.Tile, &g.C} {
		wide := matrix.New(matrix.Float64, t.Rows, t.Cols, t.Order)
		matrix.Copy(wide, t.View())
		*t = compute.HostTile(wide)
	}
	err := c.Stream.Gemm(g)
	matrix.Copy(result, g.C.View())
	return err
}

// kind makes row i of the left factor, or of the right, from a normal one.
type kind func(rng *rand.Rand, i int, right bool, row []float64)

func mapping(change func(rng *rand.Rand, right bool, x float64) float64) kind {
	return func(rng *rand.Rand, _ int, right bool, row []float64) {
		for i, x := range row {
			row[i] = change(rng, right, x)
		}
	}
}

func scaled(scales ...float64) kind {
	return func(rng *rand.Rand, _ int, _ bool, row []float64) {
		scale := scales[rng.IntN(len(scales))]
		for i := range row {
			row[i] *= scale
		}
	}
}

var kinds = map[string]kind{
	"normal":       scaled(1),
	"scaled":       scaled(1, 1, 0.3, 7, 0),
	"out of range": scaled(1, 1, 1, 1e17, 1e-17, 1e-30, 1e-42),
	"tiny":         scaled(1e-22),
	"clustered":    mapping(func(_ *rand.Rand, _ bool, x float64) float64 { return 300 + x }),
	"whole":        mapping(func(_ *rand.Rand, _ bool, x float64) float64 { return math.Round(x) }),
	"all alike":    mapping(func(*rand.Rand, bool, float64) float64 { return 0.1 }),
	"negative": mapping(func(_ *rand.Rand, right bool, x float64) float64 {
		return math.Copysign(x, map[bool]float64{true: -1}[right])
	}),
	"sparse": mapping(func(rng *rand.Rand, _ bool, x float64) float64 { return max(0, x) * float64(rng.IntN(40)/39) }),
	"not finite": func(rng *rand.Rand, _ int, _ bool, row []float64) {
		if spoiler := rng.IntN(30); spoiler < 3 {
			row[rng.IntN(len(row))] = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[spoiler]
		}
	},
	"repeated": func(_ *rand.Rand, i int, _ bool, row []float64) {
		same := rand.New(rand.NewPCG(uint64(i%301), 0))
		for j := range row {
			row[j] = same.NormFloat64()
		}
	},
	// Every element of the left is rounded down by nearly half a step, which is the
	// worst case, and each row is a little better than the one before.
	"rounded one way": func(_ *rand.Rand, i int, right bool, row []float64) {
		for j := range row {
			row[j] = map[bool]float64{true: 1, false: 10.45 + float64(i)*1e-5}[right]
		}
		row[0] = map[bool]float64{true: 0, false: 127}[right]
	},
}

type problem struct {
	dtype             matrix.DType
	m, n, summands, k int
	kind              kind
}

// check searches in two pieces, in either order, and compares with ranking every dot product.
func check[F matrix.Float](t *testing.T, rng *rand.Rand, stream compute.Stream, p problem) {
	t.Helper()
	var used int
	take := func(n int) int { used += round.Up(n, 64); return used - round.Up(n, 64) }
	size := p.dtype.Size() * p.summands
	leftAt, rightAt, work := take(p.m*size), take(p.n*size), take(WorkBytes(p.n, p.dtype))
	leftRoom, rightRoom := take(FactorBytes(p.m, p.summands)), take(FactorBytes(p.n, p.summands))
	memory := compute.HostBuffer(bytes.Repeat([]byte{0x55}, used))
	draw := func(rows, offset int) compute.Tile {
		wide := matrix.New(matrix.Float64, rows, p.summands, matrix.RowMajor)
		for i := range rows {
			row := matrix.Elements[float64](wide.Line(i))
			for j := range row {
				row[j] = rng.NormFloat64()
			}
			p.kind(rng, i, offset == rightAt, row)
		}
		tile := compute.Tile{Layout: matrix.Dense(p.dtype, rows, p.summands, matrix.RowMajor), Buffer: memory, Offset: offset}
		matrix.Copy(tile.View(), wide)
		return tile
	}
	left, right, top := draw(p.m, leftAt), draw(p.n, rightAt), fold.Top{K: p.k}
	got, want := make([]byte, p.n*top.ColumnBytes()), make([]byte, p.n*top.ColumnBytes())
	top.Reset(got)
	top.Reset(want)

	search := Search{Fold: top, State: got, Right: NewFactor(right, rightRoom), Stream: stream, Work: work}
	search.Right.Round(1)
	cut := 1 + rng.IntN(p.m-1)
	for _, half := range rng.Perm(2) {
		piece := []matrix.Rect{{Rows: cut, Cols: p.summands}, {Row: cut, Rows: p.m - cut, Cols: p.summands}}[half]
		factor := NewFactor(left.Sub(piece), leftRoom)
		factor.Round(GroupRows)
		if err := search.Add(factor, piece.Row); err != nil {
			t.Fatal(err)
		}
	}
	for i := range p.m {
		for c := range p.n {
			top.Offer(want, c, i, float64(dot(matrix.Elements[F](left.View().Line(i)), matrix.Elements[F](right.View().Line(c)))))
		}
	}
	var rows, values [2]matrix.View
	for i, state := range [][]byte{got, want} {
		rows[i], values[i] = matrix.New(matrix.Int64, p.k, p.n, matrix.ColMajor), matrix.New(p.dtype, p.k, p.n, matrix.ColMajor)
		top.Rows(rows[i], state)
		top.Result(values[i], state)
	}
	for i := range p.k * p.n {
		rank, c := i%p.k, i/p.k
		if x, y := values[0].At(rank, c), values[1].At(rank, c); rows[0].At(rank, c) != rows[1].At(rank, c) || x != y && !math.IsNaN(x-y) {
			t.Fatalf("%+v: rank %d of column %d is %v in row %v, want %v in row %v", p, rank, c, x, rows[0].At(rank, c), y, rows[1].At(rank, c))
		}
	}
}

func TestFindsWhatEveryDotProductWould(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		stream := newCounter(t)
		for name, kind := range kinds {
			t.Run(name, func(t *testing.T) {
				rng := rand.New(rand.NewPCG(uint64(len(name)), 1))
				for range 2 {
					p := problem{matrix.Float32, 20 + rng.IntN(1500), 1 + rng.IntN(50), 1 + rng.IntN(130), 1 + rng.IntN(12), kind}
					check[float32](t, rng, stream, p)
					p.dtype = matrix.Float64
					check[float64](t, rng, stream, p)
				}
			})
		}
		check[float32](t, rng, stream, problem{matrix.Float32, 300, 5, 2*dotBlock + 3, 2, kinds["normal"]})
	})
}

func TestBytesAreUsedOnlyWhereTheyPay(t *testing.T) {
	for name, share := range map[string][2]float64{"normal": {0.9, 1}, "clustered": {0, 0.02}} {
		stream, p := newCounter(t), problem{matrix.Float32, 20000, 40, 64, 3, kinds[name]}
		check[float32](t, rand.New(rand.NewPCG(1, 2)), stream, p)
		if got := float64(stream.made[matrix.Int8]) / float64(p.m*p.n); got < share[0] || got > share[1] {
			t.Errorf("%.3f of a product of %s rows is estimated in bytes, want between %v", got, name, share)
		}
	}
}

func TestDot(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{1, 2, 7, 31, 32, 63, 100, dotBlock, 3*dotBlock + 5} {
			singles, doubles, want := make([]float32, 2*n), make([]float64, 2*n), 0.0
			for i := range singles {
				doubles[i] = float64(rng.IntN(21) - 10)
				if singles[i] = float32(doubles[i]); i >= n {
					want += doubles[i] * doubles[i-n]
				}
			}
			if x, y := dot(singles[:n], singles[n:]), dot(doubles[:n], doubles[n:]); float64(x) != want || y != want {
				t.Errorf("%d summands give %v and %v, want %v", n, x, y, want)
			}
		}
	})
}
