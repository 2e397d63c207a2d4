package computetest

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// search is a case of checkSearches.
type search struct {
	name                    string
	rows, cols, summands, k int
	distance                bool
	// value gives the factors' elements. The rows of the right one are numbered from -1 downwards.
	value func(row, col int) float64
	chain []link
	// screens says that estimates must be enough for every column, and givesUp that they cannot be for all.
	screens, givesUp bool
}

// link is a map, whose other operands have those shapes: a 0 stands for the product's own size.
type link struct {
	m      *op.Map
	arg    int
	shapes [op.MostOperands][2]int
}

func checkSearches(r rig) {
	normal := func(int, int) float64 { return r.rand.NormFloat64() }
	nearest := []link{{m: op.Sqrt}, {m: op.Negative}}
	one, perRow, perCol := [2]int{1, 1}, [2]int{0, 1}, [2]int{1, 0}
	for _, c := range some(r, 1, []search{
		{name: "few", rows: 600, cols: 2, summands: 3, k: 2, distance: true, chain: nearest[1:], value: func(row, col int) float64 {
			return normal(row, col) * float64(min(row+2, 1)) // the first column is at the origin
		}},
		{name: "products", rows: 5000, cols: 70, summands: 21, k: 10, value: normal, screens: true},
		{name: "long", rows: 700, cols: 3, summands: 1100, k: 3, value: normal, screens: true},
		{name: "far from the origin", rows: 3000, cols: 9, summands: 8, k: 5, distance: true, chain: nearest, screens: true, value: func(row, col int) float64 {
			return 1000 + normal(row, col)
		}},
		{name: "in parts", rows: 16000, cols: 3, summands: 4, k: 7, distance: true, chain: nearest, value: normal, screens: true},
		{name: "scaled and masked", rows: 3000, cols: 9, summands: 8, k: 4, value: normal, screens: true, chain: []link{
			{op.Multiply, 0, [3][2]int{1: perRow}}, {op.Divide, 0, [3][2]int{1: perCol}}, {op.Subtract, 1, [3][2]int{one}}, {op.Where, 2, [3][2]int{1: one}},
		}},
		{name: "clipped to ties", rows: 3000, cols: 9, summands: 8, k: 4, value: normal, screens: true, chain: []link{{op.Minimum, 0, [3][2]int{1: perCol}}}},
		{name: "closer than float16 tells", rows: 16000, cols: 3, summands: 5, k: 6, givesUp: true, value: func(row, col int) float64 {
			return 1 + 1e-5*normal(row, col)
		}},
		// The later rows are the better, but round to less than the earlier ones are, by all that float16 can lose.
		{name: "rounded the wrong way", rows: 320, cols: 1, summands: 251, k: 1, screens: true, value: func(row, col int) float64 {
			const low = 1 + 0x1p-11 - 0x1p-17
			if col == 250 { // brings the length to 16
				return math.Sqrt(256 - 250*low*low)
			}
			return low * (1 + 0x1p-20*float64(max(row, 0)/100))
		}},
		{name: "every size", rows: 3000, cols: 70, summands: 6, k: 3, givesUp: true, value: r.anySize},
		{name: "every distance", rows: 3000, cols: 12, summands: 6, k: 300, distance: true, chain: nearest, value: r.anySize},
	}...) {
		r.compareSearch(c)
	}
}

// anySize has a few rows that are zeros, not finite, huge or tiny.
func (r rig) anySize(row, _ int) float64 {
	scales := []float64{0, math.NaN(), math.Inf(1), 1e30, 1e-30, 1e-44, 1e11, 1e-11, 1e4}
	if kind := max(row, -row) % 211; kind < len(scales) {
		return scales[kind] * r.rand.NormFloat64()
	}
	return r.rand.NormFloat64()
}

// compareSearch searches a quarter of the rows and then the rest, and ranks the direct product on the host.
func (r rig) compareSearch(c search) {
	const firstRow = 1 << 33
	q, f := r.queue(1<<16), fold.Top{K: c.k}
	left := r.given(matrix.Float32, c.rows, c.summands, r.anyOrder(), c.value)
	right := r.given(matrix.Float32, c.cols, c.summands, r.anyOrder(), func(row, col int) float64 { return c.value(-1-row, col) })
	scores := r.newBlock(matrix.Float32, c.rows, c.cols, matrix.ColMajor, true)
	room := r.newBlock(matrix.Uint8, 1, kernels.SearchBytes(c.rows, c.cols, c.summands), matrix.RowMajor, false)
	state := r.placeBlock(matrix.Dense(matrix.Uint8, c.cols, f.ColumnBytes(), matrix.RowMajor), 8, false)
	r.send(scores)
	r.must(q.Direct(compute.Gemm{A: compute.Operand{Tile: left.tile}, B: compute.Operand{Tile: right.tile.T()}, C: scores.tile, Distance: c.distance}))
	elements := like(r.fetch(scores))
	ranked, chain := r.follow(c.chain, elements)
	if !kernels.HasSearch(f, c.summands, chain) {
		r.Fatalf("%s: it is not offered", c.name)
	}

	first := c.rows / 16 * 4
	head, tail := matrix.Rect{Rows: first, Cols: c.cols}, matrix.Rect{Row: first, Rows: c.rows - first, Cols: c.cols}
	for _, part := range []matrix.Rect{head, tail} {
		links := append([]kernels.Link(nil), chain...)
		for i := range links {
			for j, t := range links[i].Operands {
				if t.Buffer != nil {
					links[i].Operands[j] = t.Sub(part.Broadcast(t.Rows, t.Cols))
				}
			}
		}
		r.must(q.Search(kernels.Search{
			Fold: f, State: state.tile, FirstRow: firstRow + part.Row, Fresh: part == head, Distance: c.distance, Chain: links,
			Left: left.tile.Sub(matrix.Rect{Row: part.Row, Rows: part.Rows, Cols: c.summands}), Right: right.tile, Scores: scores.tile.Sub(part), Room: room.tile,
		}))
	}

	wanted := like(state.view).Data
	f.Reset(wanted)
	f.Add(wanted, ranked, firstRow)
	for dtype, write := range map[matrix.DType]func(matrix.View, []byte){matrix.Float32: f.Result, matrix.Int64: f.Rows} {
		got, want := matrix.New(dtype, c.k, c.cols, matrix.RowMajor), matrix.New(dtype, c.k, c.cols, matrix.RowMajor)
		write(got, r.fetch(state).Data)
		write(want, wanted)
		r.expect(got, want, 0, c.name)
	}
	// Estimates are left in the scores, unless the elements were computed after all.
	if computed := r.fetch(scores).At(c.rows-1, 0) == elements.At(c.rows-1, 0) || math.IsNaN(scores.view.At(c.rows-1, 0)); computed && c.screens || !computed && c.givesUp {
		r.Errorf("%s: the whole product was computed: %v", c.name, computed)
	}
}

// follow applies a chain, with random operands, on the host.
func (r rig) follow(chain []link, elements matrix.View) (result matrix.View, links []kernels.Link) {
	result = like(elements)
	for _, l := range chain {
		made, views := kernels.Link{Map: l.m, Arg: l.arg}, make([]matrix.View, len(l.m.Operands))
		for i, shape := range l.shapes[:len(views)] {
			if views[i] = result; i == l.arg {
				continue
			}
			size := matrix.Rect{Rows: result.Rows, Cols: result.Cols}.Broadcast(shape[0], shape[1])
			operand := r.given(matrix.Float32, size.Rows, size.Cols, r.anyOrder(), func(int, int) float64 {
				if l.m == op.Where && i == 0 {
					return float64(r.rand.IntN(2))
				}
				return pick(r, 1., -1) * (0.5 + r.rand.Float64())
			})
			made.Operands[i], views[i] = operand.tile, operand.view
		}
		element.Apply(l.m, result, views...)
		links = append(links, made)
	}
	return result, links
}
