package kernels

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Find lists the places where a Float32 or Float64 mask is not 0, in row-major order, which is
// also the faster order for the mask. It sets count, one Int64, to their number. Places has two
// columns of Int64, for the row and the column. It gets those after the first skip, as many as
// it holds, and the rest of it is left alone.
func (q Queue) Find(places, count, mask compute.Tile, skip int) error {
	if mask.Empty() {
		return q.Fill(count, 0)
	}
	work, patches := shelf(q.Work), round.DivUp(mask.Rows*mask.Cols, patchElements)
	each := round.DivUp(patches, min(busyGroups, work.fit(8)))
	groups := round.DivUp(patches, each)
	counts := work.take(matrix.Int64, groups, 1, matrix.RowMajor)
	// Each group counts what its stretch has. Then, knowing how many come before, it lists them.
	l := compute.Launch{Kernel: "find", Groups: groups, Written: 3, Tiles: tiles{counts, 3: mask}, Numbers: numbers{int64(each * patchElements), int64(skip)}}
	if err := q.Stream.Launch(l); err != nil {
		return err
	}
	l.Tiles[1], l.Tiles[2] = places, count
	return q.Stream.Launch(l)
}

// Pick sets each row of a single column to the element of src at that row of places, which Find
// wrote. It converts and broadcasts as Convert does.
func (q Queue) Pick(dst, src, places compute.Tile) error {
	return q.byElement("convert", tiles{dst, src, places}, numbers{})
}
