package op_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

// columns has plain columns, columns full of ties, and columns with few, many or only special values.
func columns(rng *rand.Rand, t matrix.DType, rows, cols int) (values []float64) {
	special := []float64{math.NaN(), math.Inf(1), math.Inf(-1)}
	for i := range rows * cols {
		x, col := 3+rng.NormFloat64(), i%cols
		switch kind := col / 4 % 4; {
		case col%4 == 1:
			x = math.Round(x)
		case col%4 == 0 || rng.IntN([]int{rows, 3, 1}[col%3]) != 0:
		case kind < len(special):
			x = special[kind]
		default:
			x = special[rng.IntN(len(special))]
		}
		values = append(values, roundTo(t, x))
	}
	return values
}

func reduce(r *op.Reduction, q question, order matrix.Order) []float64 {
	f, rows := r.Fold(q.Parameters), 1
	if r.Ranks {
		rows = min(q.K, q.Rows)
	}
	state := matrix.New(matrix.Uint8, q.Cols, f.ColumnBytes(), matrix.RowMajor).Data
	f.Reset(state)
	f.Add(state, q.operand(0, order), 0)
	if r.Type == op.Locating {
		result := matrix.New(matrix.Int64, rows, q.Cols, matrix.RowMajor)
		f.(fold.Locator).Rows(result, state)
		return elements(result)
	}
	result := matrix.New(q.DType, rows, q.Cols, matrix.RowMajor)
	f.Result(result, state)
	return elements(result)
}

func TestReductionsAgreeWithNumPy(t *testing.T) {
	var (
		questions  []question
		reductions []*op.Reduction
	)
	rng := rand.New(rand.NewPCG(1, 2))
	for _, r := range op.Reductions {
		python := "np." + r.Name + "(A, axis=0)"
		if r.Centred {
			python = "np." + r.Name + "(A, axis=0, ddof=ddof)"
		}
		for _, dtype := range floats {
			for _, rows := range []int{0, 1, 2, 7, 75} {
				if rows == 0 && r.NeedsRows {
					continue
				}
				const cols = 53
				reductions, questions = append(reductions, r), append(questions, question{
					Python: cmp.Or(r.NumPy, python), DType: dtype, Rows: rows, Cols: cols, Operands: []string{"A"},
					Parameters: op.Parameters{DDof: float64(rows % 2), K: 3}, values: [][]float64{columns(rng, dtype, rows, cols)},
				})
			}
		}
	}
	answers := ask(t, questions)
	simdtest.EachLevel(t, func(t *testing.T, _ *rand.Rand) {
		for n, q := range questions {
			// A sum in float64 rounds as it goes, and one for a float32 only at its end.
			limit := map[matrix.DType]float64{matrix.Float32: 1, matrix.Float64: 256}[q.DType]
			for _, order := range []matrix.Order{matrix.RowMajor, matrix.ColMajor} {
				r, a := reductions[n], answers[n]
				result := reduce(r, q, order)
				if len(result) != len(a.numpy) {
					t.Fatalf("%s of %d rows: got %d elements, want %d", r.Name, q.Rows, len(result), len(a.numpy))
				}
				for i, got := range result {
					right := got == a.numpy[i] || simdtest.Same(got, a.numpy[i])
					if r.Type != op.Picking && r.Type != op.Locating && !r.Ranks {
						right = right || a.ulpsOff(q.DType, i, got) <= limit
					}
					if !right {
						t.Errorf("%v %s of %d rows in order %v, element %d: got %v, want %v", q.DType, r.Name, q.Rows, order, i, got, a.numpy[i])
						break
					}
				}
			}
		}
	})
}
