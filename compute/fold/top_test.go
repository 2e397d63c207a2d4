package fold

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

func checkTop(t *testing.T, rng *rand.Rand, f Top, state []byte, x matrix.View) {
	t.Helper()
	values, rows := simdtest.View(rng, x.DType, f.K, x.Cols), simdtest.View(rng, matrix.Int64, f.K, x.Cols)
	f.Result(values, state)
	f.Rows(rows, state)
	checkRanked(t, x, values, rows)
	if _, suits := SuitsBest(x.DType, x.Rows, f.K, false); !suits {
		return
	}
	lines := matrix.New(x.DType, x.Cols, x.Rows, matrix.RowMajor)
	matrix.Copy(lines, x.T())
	for _, dst := range []matrix.View{values, rows} {
		if bytes, suits := SuitsBest(x.DType, x.Rows, f.K, dst.DType == matrix.Int64); suits {
			best := matrix.New(dst.DType, x.Cols, f.K, matrix.RowMajor)
			Best(best, lines, matrix.New(matrix.Uint8, 1, bytes, matrix.RowMajor).Data)
			matrix.Copy(dst, best.T())
		}
	}
	checkRanked(t, x, values, rows)
}

func checkRanked(t *testing.T, x, values, rows matrix.View) {
	t.Helper()
	for c := range x.Cols {
		all, order := column(x, c), make([]int, x.Rows)
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(all[j], all[i]), i-j) })
		for k := range rows.Rows {
			row, value := -1, nan
			if k < len(order) && !math.IsNaN(all[order[k]]) {
				row, value = order[k], all[order[k]]
			}
			if rows.At(k, c) != float64(row) || !simdtest.Same(values.At(k, c), value) {
				t.Fatalf("top %d of %+v, column %d, place %d: got %v in row %v, want %v in row %d",
					rows.Rows, x.Layout, c, k, values.At(k, c), rows.At(k, c), value, row)
			}
		}
	}
	if !simdtest.Intact(values) || !simdtest.Intact(rows) {
		t.Fatal("wrote outside")
	}
}

func TestTopAgreesWithSorting(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		among := func(values ...float64) func(int, int) float64 {
			return func(int, int) float64 { return values[rng.IntN(len(values))] }
		}
		scores := []func(row, col int) float64{
			func(int, int) float64 { return rng.NormFloat64() },
			func(int, int) float64 { return -1 - rng.Float64() },
			func(row, col int) float64 { return float64(row * (col%3 - 1)) },
			func(int, int) float64 { return 1 + float64(rng.IntN(9000))*0x1p-52 }, // alike but for the last bits
			func(row, _ int) float64 { return rng.Float64() + float64(min(row%16, 1)) },
			among(7),
			among(0, math.Copysign(0, -1), -1, nan),
			among(nan, nan, nan, nan, nan, -inf),
			among(nan, inf, -inf, 1, -math.MaxFloat32),
		}
		for i := range 500 {
			f, rows, cols := Top{K: rng.IntN(12)}, simdtest.Size(rng), simdtest.Size(rng)
			switch i % 25 {
			case 0:
				f.K, rows, cols = 1+rng.IntN(2)*2000, 3000, cols%4
			case 1:
				rows, cols = 19, stripCols+5
			case 6: // too long to be sorted in the first cache
				f.K, rows, cols = 1200+rng.IntN(3000), 4200+rng.IntN(9000), 1
			case 2, 3, 4, 5: // deep enough to be sampled, and kept in a pool
				f.K, rows, cols = 48+rng.IntN(1500), 1+rng.IntN(4000), 1+cols%3
			}
			x := simdtest.Set(simdtest.View(rng, simdtest.Float(rng), rows, cols), scores[i%len(scores)])
			checkTop(t, rng, f, reduce(rng, f, x), x)
		}
	})
}

func TestTopCombinesShardsInAnyOrder(t *testing.T) {
	rng, f := rand.New(rand.NewPCG(1, 2)), Top{K: 5}
	x := simdtest.Set(matrix.New(matrix.Float32, 90, 7, matrix.RowMajor), func(int, int) float64 { return float64(rng.IntN(20)) })
	whole := newState(f, x.Cols)
	for _, row := range []int{60, 0, 30} {
		shard := newState(f, x.Cols)
		f.Add(shard, x.Sub(matrix.Rect{Row: row, Rows: 30, Cols: x.Cols}), row)
		f.Drain(whole, shard)
	}
	checkTop(t, rng, f, whole, x)
}

// Each operation ranks 2^18 rows. Its tiles are windows that slide over one pool of
// scores, so they stay in the cache while each column keeps meeting new values.
func BenchmarkTop10(b *testing.B) {
	const rows = 1 << 18
	for _, size := range [][2]int{{192, 512}, {192, 4096}, {4096, 1024}} {
		for _, order := range []matrix.Order{matrix.RowMajor, matrix.ColMajor} {
			f, l := Top{K: 10}, matrix.Dense(matrix.Float32, size[0], size[1], order)
			slide := l.Rows
			if order == matrix.RowMajor {
				slide = 3
			}
			pool := matrix.New(matrix.Float32, l.Rows*l.Cols+slide*(rows/l.Rows), 1, matrix.ColMajor)
			rng := rand.New(rand.NewPCG(1, 2))
			simdtest.Set(pool, func(int, int) float64 { return rng.NormFloat64() })
			state := newState(f, l.Cols)
			b.Run(fmt.Sprintf("%dx%d%v", l.Rows, l.Cols, order), func(b *testing.B) {
				for b.Loop() {
					f.Reset(state)
					for i := range rows / l.Rows {
						f.Add(state, matrix.View{Layout: l, Data: pool.Data[4*slide*i:]}, i*l.Rows)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows*l.Cols), "s/1e9")
			})
		}
	}
}

// Each operation ranks fresh columns, of a million elements in all.
func BenchmarkTopOfColumns(b *testing.B) {
	for _, c := range [][2]int{{8, 3}, {256, 5}, {256, 64}, {256, 256}, {4096, 100}, {120_000, 20_000}, {1 << 22, 1 << 21}} {
		f, rng := Top{K: c[1]}, rand.New(rand.NewPCG(1, 2))
		x := simdtest.Set(matrix.New(matrix.Float32, c[0], max(1, 1<<20/c[0]), matrix.ColMajor), func(int, int) float64 { return rng.NormFloat64() })
		panel := max(1, 1<<15/c[0])
		state, dst := newState(f, panel), matrix.New(matrix.Float32, f.K, panel, matrix.ColMajor)
		b.Run(fmt.Sprint(f.K, "of", x.Rows), func(b *testing.B) {
			for b.Loop() {
				for r := range x.Blocks(x.Rows, panel) {
					f.Reset(state)
					f.Add(state, x.Sub(r), 0)
					f.Result(dst, state)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*x.Rows*x.Cols), "ns/element")
		})
	}
}
