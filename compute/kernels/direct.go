package kernels

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Direct is Stream.Gemm for Float32 and Float64, with the summands added one after another. So it
// is Uniform, and it serves for distances where a back end's library has none.
func (q Queue) Direct(g compute.Gemm) error { return q.direct(g, compute.Tile{}) }

// direct may leave out the columns for which wanted, if it is given, has a 0.
func (q Queue) direct(g compute.Gemm, wanted compute.Tile) error {
	const height, width = 128, 64 // of what a group computes
	kernel := "direct_float64"
	if g.C.DType == matrix.Float32 {
		kernel = "direct_float32"
	}
	for part := range g.Parts(max(g.C.Rows, g.C.Cols), compute.MaxBlock) {
		err := q.Stream.Launch(compute.Launch{
			Kernel: kernel, Groups: round.DivUp(g.C.Rows, height) * round.DivUp(g.C.Cols, width), Written: 1,
			Tiles: tiles{g.C, part.A.Tile, part.B.T(), wanted}, Numbers: numbers{flag(part.Accumulate), int64(g.Triangle), flag(g.Distance)},
		})
		if err != nil {
			return err
		}
	}
	return nil
}
