package kernels

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Distances is Stream.Gemm with Distance set, for a back end whose library lacks that. It adds
// all the summands one after another.
func (q Queue) Distances(g compute.Gemm) error {
	const height, width = 128, 64 // of what a group computes
	kernel := "distance_float64"
	if g.C.DType == matrix.Float32 {
		kernel = "distance_float32"
	}
	return q.Stream.Launch(compute.Launch{
		Kernel: kernel, Groups: round.DivUp(g.C.Rows, height) * round.DivUp(g.C.Cols, width),
		Tiles: tiles{g.C, g.A.Tile, g.B.T()}, Written: 1, Numbers: numbers{flag(g.Accumulate), int64(g.Triangle)},
	})
}
