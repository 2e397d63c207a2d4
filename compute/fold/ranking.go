package fold

import (
	"cmp"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

type entry struct {
	value float64
	row   int64
}

// worst ranks below every element.
var worst = entry{math.NaN(), math.MaxInt64}

// compare orders entries from worst to best.
func compare(a, b entry) int { return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(b.row, a.row)) }

func (e entry) below(other entry) bool {
	return e.value < other.value || !(e.value > other.value) && compare(e, other) < 0
}

// standing begins a column's state. Room for K entries follows.
type standing struct {
	floor entry // only what ranks above it can be among the top K
	count int64
}

// ranking is a column's best entries so far, a heap with the worst at its root.
type ranking struct {
	*standing
	heap []entry
}

func (f Top) ranking(state []byte, c int) ranking {
	size := f.ColumnBytes()
	column := state[c*size:][:size]
	return ranking{&records[standing](column)[0], records[entry](column[sizeOf[standing]():])}
}

// offer reports whether the entry ranks.
func (r ranking) offer(e entry) bool {
	if !r.floor.below(e) {
		return false
	}
	heap, i := r.heap, int(r.count)
	if i < len(heap) {
		for r.count++; i > 0 && e.below(heap[(i-1)/2]); i = (i - 1) / 2 {
			heap[i] = heap[(i-1)/2]
		}
	} else {
		i = 0
		for child := 1; child < len(heap); i, child = child, 2*child+1 {
			if child+1 < len(heap) && heap[child+1].below(heap[child]) {
				child++
			}
			if e.below(heap[child]) {
				break
			}
			heap[i] = heap[child]
		}
	}
	heap[i] = e
	if int(r.count) == len(heap) {
		r.floor = heap[0]
	}
	return true
}

func (r ranking) drain(part ranking) {
	for _, e := range part.heap[:part.count] {
		r.offer(e)
	}
	part.count, part.floor = 0, r.floor
}

func writeTop[T matrix.Number](f Top, dst matrix.View, state []byte, field func(entry) T) {
	out := matrix.Elements[T](dst.Data)
	down, across := dst.Steps()
	for c := range dst.Cols {
		r := f.ranking(state, c)
		sorted := r.heap[:r.count]
		sortEntries(sorted)
		for i := range dst.Rows {
			e := entry{math.NaN(), -1}
			if i < len(sorted) {
				e = sorted[len(sorted)-1-i]
			}
			out[i*down+c*across] = field(e)
		}
	}
}
