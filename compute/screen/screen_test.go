package screen

import (
	"bytes"
	"flag"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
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
	"two clusters": func(_ *rand.Rand, i int, _ bool, row []float64) {
		for j := range row {
			row[j] += float64(i%2*2-1) * 3000
		}
	},
	"rising": func(_ *rand.Rand, i int, right bool, row []float64) {
		for j := range row {
			row[j] += map[bool]float64{true: 1, false: float64(i)}[right]
		}
	},
	"whole":     mapping(func(_ *rand.Rand, _ bool, x float64) float64 { return math.Round(x) }),
	"all alike": mapping(func(*rand.Rand, bool, float64) float64 { return 0.1 }),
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

// formula starts with the element, then the operands that go with rows and with columns, and then 0.
func formula(t matrix.DType, maps ...Node) Formula {
	f := Formula{Nodes: []Node{{Depends: true}, {Operand: 0, Down: true}, {Operand: 1}, {Constant: true}}, Results: []int{0}}
	for _, n := range maps {
		n.DType, n.Depends, n.Args[slices.Index(n.Args[:], last)] = t, true, f.Results[0]
		f.Results[0], f.Nodes = len(f.Nodes), append(f.Nodes, n)
	}
	return f
}

// These are a node's arguments in a formula.
const last, byRow, byColumn, zero = -1, 1, 2, 3

func node(m *op.Map, x, y int) Node { return Node{Map: m, Args: [...]int{x, y, 0}} }

var chains = [][]Node{
	{}, {node(op.Negative, last, 0)},
	{node(op.Multiply, last, byColumn), node(op.Add, byColumn, last)},
	{node(op.Divide, last, byRow), node(op.Divide, last, byColumn)},
	{node(op.Subtract, byRow, last), node(op.Multiply, byRow, last), node(op.Subtract, last, byColumn)},
	{node(op.Maximum, last, zero), node(op.Sqrt, last, 0), node(op.Negative, last, 0)},
	{node(op.Add, last, byRow), node(op.Maximum, last, zero), node(op.Sqrt, last, 0), node(op.Subtract, byRow, last)},
}

type problem struct {
	m, n, summands int
	kind           kind
	score          Score
	// positive is set if the operands are.
	positive bool
}

// check searches in two pieces, and compares with judging every element.
func check[F matrix.Float](t *testing.T, rng *rand.Rand, stream compute.Stream, p problem) {
	t.Helper()
	dtype, used := typeOf[F](), 0
	take := func(n int) int { used += round.Up(n, 64); return used - round.Up(n, 64) }
	size := dtype.Size() * p.summands
	leftAt, rightAt, work, centresAt := take(p.m*size), take(p.n*size), take(p.score.WorkBytes(p.m, p.n, dtype)), take(CentresBytes(p.summands, dtype))
	leftRoom, rightRoom := take(FactorBytes(p.m, p.summands, dtype)), take(FactorBytes(p.n, p.summands, dtype))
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
		tile := compute.Tile{Layout: matrix.Dense(dtype, rows, p.summands, matrix.RowMajor), Buffer: memory, Offset: offset}
		matrix.Copy(tile.View(), wide)
		return tile
	}
	vector := func(rows, cols int) matrix.View {
		return simdtest.Set(matrix.New(dtype, rows, cols, matrix.RowMajor), func(int, int) float64 {
			if p.positive {
				return 1 + rng.Float64()
			}
			return math.Round(3 * rng.NormFloat64())
		})
	}
	left, right, operands, score := NewFactor[F](draw(p.m, leftAt), leftRoom), NewFactor[F](draw(p.n, rightAt), rightRoom), []matrix.View{vector(p.m, 1), vector(1, p.n)}, &p.score
	if score.Reach = (element.Band{Low: -p.m, High: p.n}); !score.Prepare(dtype) {
		t.Fatalf("%+v cannot be screened", p)
	}
	got, want := newJudge(score.Ranker, p.n), newJudge(score.Ranker, p.n)
	centres := NewCentres[F](memory[centresAt:], left.exact.View(), right.exact.View(), score.Distance)
	left.Round(&centres, Left)
	right.Round(&centres, Right)
	search := NewSearch[F](score, Setting{Stream: stream, Buffer: memory, Work: work, Rows: p.m, Cols: p.n, Found: func(row, col int, _ []float64) { got.offer(row, col, 1) }})
	cut, halves := 1+rng.IntN(p.m-1), []int{0, 1}
	if score.Ranker != nil {
		halves = rng.Perm(2)
	}
	for _, half := range halves {
		rows := []matrix.Rect{{Rows: cut, Cols: 1}, {Row: cut, Rows: p.m - cut, Cols: 1}}[half]
		search.Begin(right, 0, got.state)
		expect.NoError(t, search.Add(left.Sub(rows.Row, rows.Rows), rows.Row, []matrix.View{operands[0].Sub(rows), operands[1]}, nil))
	}
	values, all := make([]float64, len(score.Nodes)), []operand{newOperand(operands[0]), newOperand(operands[1])}
	for row := range p.m {
		for col := range p.n {
			values[0] = float64(sum(left.line(row), right.line(col), score.Distance))
			score.evaluate(values, all, row, col)
			want.offer(row, col, values[score.Results[0]])
		}
	}
	for col := range p.n {
		rows, values := got.column(col)
		wantRows, wantValues := want.column(col)
		// Where scores tie for the last place, one that is better only by rounding may count as tied.
		tied := func(x, y float64) bool { return math.Abs(x-y) <= 4*roundoff[F]()*math.Abs(y) }
		if same := floats.Same(values, wantValues); same && !slices.Equal(rows, wantRows) || !same && !slices.EqualFunc(values, wantValues, tied) {
			t.Fatalf("%v, %d×%d×%d, distance %t, %T, positive %t, %d nodes: column %d has %v %v, want %v %v",
				dtype, p.m, p.n, p.summands, score.Distance, score.Ranker, p.positive, len(score.Nodes), col, rows, values, wantRows, wantValues)
		}
	}
}

// judge keeps what a Ranker does of each column or, without one, the rows that are true.
type judge struct {
	ranker fold.Ranker
	state  []byte
	rows   [][]int64
}

func newJudge(r fold.Ranker, cols int) *judge {
	j := &judge{ranker: r, rows: make([][]int64, cols)}
	if r != nil {
		j.state = make([]byte, cols*r.ColumnBytes())
		r.Reset(j.state)
	}
	return j
}

func (j *judge) offer(row, col int, value float64) {
	if j.ranker != nil {
		j.ranker.Offer(j.state, col, row, value)
	} else if value != 0 {
		j.rows[col] = append(j.rows[col], int64(row))
	}
}

func (j *judge) column(col int) ([]int64, []float64) {
	if j.ranker == nil {
		return j.rows[col], nil
	}
	top, _ := j.ranker.(fold.Top)
	rows, values := matrix.New(matrix.Int64, max(top.K, 1), 1, matrix.ColMajor), matrix.New(matrix.Float64, max(top.K, 1), 1, matrix.ColMajor)
	j.ranker.Rows(rows, j.state[col*j.ranker.ColumnBytes():])
	j.ranker.Result(values, j.state[col*j.ranker.ColumnBytes():])
	return matrix.Elements[int64](rows.Data), matrix.Elements[float64](values.Data)
}

var trials = flag.Int("trials", 10, "how many searches of each kind of data")

func TestFindsWhatEveryElementWould(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, _ *rand.Rand) {
		stream := newCounter(t)
		for name, kind := range kinds {
			t.Run(name, func(t *testing.T) {
				rng := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name()))), 1))
				for i := range *trials {
					p := problem{m: 20 + rng.IntN(900), n: 1 + rng.IntN(pick(rng, 20, 20, 200)), summands: 1 + rng.IntN(130), kind: kind, positive: rng.IntN(3) > 0}
					chain := pick(rng, chains...)
					p.score.Distance = rng.IntN(2) == 0
					p.score.Ranker = pick[fold.Ranker](rng, nil, fold.Top{K: 1}, fold.Top{K: 1 + rng.IntN(12)}, fold.Extreme{Least: rng.IntN(2) == 0, SkipNaN: rng.IntN(3) == 0})
					if p.score.Ranker == nil {
						chain = append(slices.Clip(chain), node(pick(rng, op.Less, op.GreaterEqual), last, pick(rng, zero, byRow, byColumn)))
					}
					if i%2 == 0 {
						p.score.Formula = formula(matrix.Float32, chain...)
						check[float32](t, rng, stream, p)
					} else {
						p.score.Formula = formula(matrix.Float64, chain...)
						check[float64](t, rng, stream, p)
					}
				}
			})
		}
		check[float32](t, rand.New(rand.NewPCG(1, 1)), stream, topOf(300, 5, 2*sumBlock+3, "normal"))
	})
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func topOf(m, n, summands int, kind string) problem {
	return problem{m: m, n: n, summands: summands, kind: kinds[kind], score: Score{Ranker: fold.Top{K: 3}, Formula: formula(matrix.Float32)}}
}

func TestBytesAreUsedOnlyWhereTheyPay(t *testing.T) {
	for name, share := range map[string][2]float64{"normal": {0, 0.2}, "clustered": {0, 0.2}, "two clusters": {0.95, 1}} {
		stream, p := newCounter(t), topOf(40000, 96, 64, name)
		p.score.Distance, p.score.Formula = true, formula(matrix.Float32, chains[1]...)
		check[float32](t, rand.New(rand.NewPCG(1, 2)), stream, p)
		if got := float64(stream.made[matrix.Float32]) / float64(p.m*p.n); got < share[0] || got > share[1] {
			t.Errorf("%.3f of a product of %s rows is estimated in floats, want between %v", got, name, share)
		}
	}
}

func TestSum(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{1, 2, 7, 31, 32, 63, 100, sumBlock, 3*sumBlock + 5} {
			singles, doubles, want := make([]float32, 2*n), make([]float64, 2*n), map[bool]float64{}
			for i := range singles {
				doubles[i] = float64(rng.IntN(21) - 10)
				if singles[i] = float32(doubles[i]); i >= n {
					want[false], want[true] = want[false]+doubles[i]*doubles[i-n], want[true]+(doubles[i]-doubles[i-n])*(doubles[i]-doubles[i-n])
				}
			}
			for distance, want := range want {
				if x, y := sum(singles[:n], singles[n:], distance), sum(doubles[:n], doubles[n:], distance); float64(x) != want || y != want {
					t.Errorf("%d summands give %v and %v, want %v", n, x, y, want)
				}
			}
		}
	})
}
