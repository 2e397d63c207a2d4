package csv

import (
	"cmp"
	"slices"
)

// run is neighbours in the file that are neighbours in the rectangle too, or else
// one column that is watched.
type run struct {
	column, count int
	// to is the rectangle's column for the first, or watch.
	to int
}

const (
	watch    = -1
	runBytes = 3 * 8
)

// runs lists how to read some of the matrix's columns, in the file's order. A column
// that the matrix has again is in another run, which starts before the last one's end.
func (s *source) runs(dst []run, col, cols int) []run {
	dst = slices.Grow(dst[:0], countRuns(s.used[col:col+cols])+len(s.watched))
	for to, column := range s.used[col : col+cols] {
		if to > 0 && column == s.used[col+to-1]+1 {
			dst[len(dst)-1].count++
		} else {
			dst = append(dst, run{column, 1, to})
		}
	}
	for _, column := range s.watched {
		dst = append(dst, run{column, 1, watch})
	}
	slices.SortFunc(dst, func(a, b run) int { return cmp.Compare(a.column, b.column) })
	return dst
}

func countRuns(used []int) (runs int) {
	for i, column := range used {
		if i == 0 || column != used[i-1]+1 {
			runs++
		}
	}
	return runs
}
