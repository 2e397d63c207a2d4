// Package arraytext writes a matrix as NumPy's print would, with its default options.
package arraytext

import (
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// NumPy's print options.
const (
	lineWidth = 75
	precision = 8
)

// Format is the text of a value, without a final newline. Its elements are in
// shown, which is dense, row-major and of type float32, float64, int64, uint64 or bool. Where
// shown is the shorter, it holds as many from the start as from the end.
func Format(whole matio.Shape, shown matrix.View) string {
	if shown.Empty() {
		return "[]"
	}
	if whole.Rank == 0 {
		return scalar(shown)
	}
	var rows []string
	for cells := range slices.Chunk(columns(shown), shown.Cols) {
		rows = append(rows, bracket(markGap(cells, whole.Cols), whole.Rank))
	}
	if whole.Rank == 1 {
		return rows[0]
	}
	return "[" + strings.Join(markGap(rows, whole.Rows), "\n ") + "]"
}

// markGap puts dots in the middle of items if they are not all there are.
func markGap(items []string, all int) []string {
	if len(items) == all {
		return items
	}
	return slices.Insert(items, len(items)/2, "...")
}

// bracket lays out a row that stands inside depth brackets, its own included.
func bracket(cells []string, depth int) string {
	indent := strings.Repeat(" ", depth)
	text, line := "", indent+cells[0]
	for _, cell := range cells[1:] {
		if len(line)+len(" ")+len(cell) > lineWidth-depth {
			text, line = text+strings.TrimRight(line, " ")+"\n", indent+cell
		} else {
			line += " " + cell
		}
	}
	return "[" + (text + line)[depth:] + "]"
}
