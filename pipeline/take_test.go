package pipeline_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

func TestALongTableIsReadInOrderWhateverTheIndex(t *testing.T) {
	const rows, taken = term.LongTable + 1001, 9000
	for _, cols := range []int{1, 3, 5} {
		t.Run(fmt.Sprint(cols), func(t *testing.T) {
			g := newGenerator(1)
			table, index := matrix.New(matrix.Float32, rows, cols, matrix.RowMajor), matrix.New(matrix.Int64, taken, 1, matrix.RowMajor)
			for i := range rows * cols {
				matrix.Elements[float32](table.Data)[i] = float32(i)
			}
			for i := range taken {
				matrix.Elements[int64](index.Data)[i] = int64(g.IntN(2*rows) - rows)
			}
			g.job.output(take(g.job.input(table), g.job.input(index)), matrix.RowMajor)
			a := g.job.onCPU(t, plan.Limits{Threads: 2, Arena: 512 << 10})
			g.mustAgree(t, a, a.run(t.Context()))
			for code := range a.plan.Passes[0].Method.Programs() {
				sorts := slices.ContainsFunc(code.Instructions, func(in program.Instruction) bool { return in.Opcode == program.Take && len(in.Sources) > 2 })
				if !sorts || code.Piece.Rows < taken/8 {
					t.Errorf("panels of %d rows, sorted: %v\n%s", code.Piece.Rows, sorts, a.describe())
				}
			}
		})
	}
}
