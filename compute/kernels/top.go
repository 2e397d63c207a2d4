package kernels

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// mostRanks is half of the entries that a group of threads has room to sort.
const mostRanks = 512

// rank gives each column a group of threads. If the columns are few, several groups each find
// the top of a part, and one more ranks those.
func (q Queue) rank(f fold.Top, state, tile compute.Tile, firstRow int, fresh bool) error {
	const entryBytes = 16
	work := shelf(q.Work)
	l := compute.Launch{Kernel: "top", Written: 3, Tiles: tiles{state, 3: tile}, Numbers: numbers{int64(firstRow), flag(fresh), 1}}
	if parts := min(busyGroups/tile.Cols, tile.Rows/(8*mostRanks), work.fit(tile.Cols*f.K*entryBytes)); parts > 1 {
		values := work.take(matrix.Float64, parts*f.K, tile.Cols, matrix.ColMajor)
		rows := work.take(matrix.Int64, parts*f.K, tile.Cols, matrix.ColMajor)
		first := l
		first.Groups, first.Tiles[1], first.Tiles[2], first.Numbers[2] = parts*tile.Cols, values, rows, int64(parts)
		if err := q.Stream.Launch(first); err != nil {
			return err
		}
		l.Tiles = tiles{state, 3: values, rows}
	}
	l.Groups = tile.Cols
	return q.Stream.Launch(l)
}
