package kernels

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// mostRanks is half of the entries that a group of threads has room to sort.
const mostRanks = fold.MostHeaped

// ranking starts a launch that gives each column of the state a group of threads. If the columns
// are few, several groups each find the top of a part, and mergeParts must follow.
func (q Queue) ranking(kernel string, f fold.Top, state compute.Tile, rows, firstRow int, fresh bool) compute.Launch {
	const entryBytes = 16
	work, cols := shelf(q.Work), state.Rows
	parts := max(1, min(busyGroups/cols, rows/(8*mostRanks), work.fit(cols*f.K*entryBytes)))
	l := compute.Launch{Kernel: kernel, Groups: parts * cols, Written: 3, Tiles: tiles{state}, Numbers: numbers{int64(parts), flag(fresh), int64(firstRow)}}
	if parts > 1 {
		l.Tiles[1], l.Tiles[2] = work.take(matrix.Float64, parts*f.K, cols, matrix.ColMajor), work.take(matrix.Int64, parts*f.K, cols, matrix.ColMajor)
	}
	return l
}

// mergeParts takes into the state what a ranking launch left in parts, if it did.
func (q Queue) mergeParts(l *compute.Launch) error {
	state, values, rows, fresh := l.Tiles[0], l.Tiles[1], l.Tiles[2], l.Numbers[1]
	if values.Buffer == nil {
		return nil
	}
	return q.Stream.Launch(compute.Launch{Kernel: "top", Groups: state.Rows, Written: 1, Tiles: tiles{state, 3: values, rows}, Numbers: numbers{1, fresh}})
}

func (q Queue) rank(f fold.Top, state, tile compute.Tile, firstRow int, fresh bool) error {
	l := q.ranking("top", f, state, tile.Rows, firstRow, fresh)
	l.Tiles[3] = tile
	if err := q.Stream.Launch(l); err != nil {
		return err
	}
	return q.mergeParts(&l)
}
