package element

import "github.com/gemmbatch/gemmbatch/compute/matrix"

// AddRows adds each row i of the Float32 or Float64 rows to row labels[i] of the row-major
// Float64 sums. Labels is one Float64 column, and one that names no row of sums is skipped.
func AddRows(sums, rows, labels matrix.View) {
	for i := range rows.Rows {
		if label := labels.At(i, 0); label >= 0 && label < float64(sums.Rows) && label == float64(int(label)) {
			Accumulate(sums.Sub(matrix.Rect{Row: int(label), Rows: 1, Cols: sums.Cols}), rows.Sub(matrix.Rect{Row: i, Rows: 1, Cols: rows.Cols}))
		}
	}
}
