package kernels

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// sortedRows is how many rows a group of threads sorts by label.
const sortedRows = 1024

// AddRows is element.AddRows and then element.SpreadNonFinite. Row-major rows are faster.
func (q Queue) AddRows(sums, rows, labels compute.Tile) error {
	if sums.Empty() {
		return nil
	}
	// Each row and each column of a block takes 8 bytes to work in.
	for r := range rows.Blocks(q.Work.Cols/2/8, q.Work.Cols/4/8) {
		some := labels.Sub(matrix.Rect{Row: r.Row, Rows: r.Rows, Cols: 1})
		if err := q.addBlock(sums.Sub(matrix.Rect{Col: r.Col, Rows: sums.Rows, Cols: r.Cols}), rows.Sub(r), some); err != nil {
			return err
		}
	}
	return nil
}

// addBlock sorts runs of rows by label, so that the thread of each sum can find its rows. If
// the sums are few, several threads share each, and their partial sums are then folded.
func (q Queue) addBlock(sums, rows, labels compute.Tile) error {
	work, runs := shelf(q.Work), round.DivUp(rows.Rows, sortedRows)
	keys := work.take(matrix.Int64, rows.Rows, 1, matrix.RowMajor)
	culprits := work.take(matrix.Int32, 2, rows.Cols, matrix.RowMajor)
	err := q.Stream.Launch(compute.Launch{Kernel: "sort_labels", Groups: runs, Tiles: tiles{keys, culprits, labels}, Written: 2, Numbers: numbers{int64(sums.Rows)}})
	if err != nil {
		return err
	}

	// The threads of a sum divide the runs into parts, and then take a part's rows in turn.
	elements := sums.Rows * sums.Cols
	threads := max(1, min(busyGroups*compute.GroupThreads/elements, rows.Rows/sums.Rows/threadRows, work.fit(8*elements)-1))
	parts := min(threads, runs)
	turns, partial := threads/parts, sums
	if threads = parts * turns; threads > 1 {
		partial = work.take(matrix.Float64, threads*sums.Rows, sums.Cols, matrix.RowMajor)
	}
	err = q.Stream.Launch(compute.Launch{
		Kernel: "add_rows", Groups: round.DivUp(threads*elements, compute.GroupThreads), Tiles: tiles{partial, culprits, keys, rows}, Written: 2,
		Numbers: numbers{int64(sums.Rows), int64(parts), int64(turns)},
	})
	if err != nil {
		return err
	}
	var gain compute.Tile
	if threads > 1 {
		gain = work.take(matrix.Float64, sums.Rows, sums.Cols, matrix.RowMajor)
		state := gain
		state.Layout, partial.Layout = matrix.Dense(matrix.Uint8, elements, 8, matrix.RowMajor), matrix.Dense(matrix.Float64, threads, elements, matrix.RowMajor)
		if err := (Queue{q.Stream, compute.Tile(work)}).Fold(fold.Sum{}, state, partial, 0, true); err != nil {
			return err
		}
	}
	return q.byElement("close_rows", tiles{sums, culprits, gain}, numbers{})
}
