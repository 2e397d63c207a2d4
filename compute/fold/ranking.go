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
	if e.value == other.value {
		return e.row > other.row
	}
	return e.value < other.value || math.IsNaN(e.value) && (!math.IsNaN(other.value) || e.row > other.row)
}

// standing begins a column's state. Room for its entries follows.
type standing struct {
	floor entry // only what ranks above it can be among the top K
	count int64
}

func (s *standing) raise(floor entry) {
	if s.floor.below(floor) {
		s.floor = floor
	}
}

// ranking is a column's best entries so far. With room for just k, it is a heap with the worst at its root.
type ranking struct {
	*standing
	k    int
	room []entry
}

func (f Top) ranking(state []byte, c int) ranking {
	size := f.ColumnBytes()
	column := state[c*size:][:size]
	return ranking{&records[standing](column)[0], f.K, records[entry](column[sizeOf[standing]():])}
}

func (r ranking) pooled() bool { return len(r.room) > r.k }

// offer reports whether the entry ranks.
func (r ranking) offer(e entry) bool {
	if !r.floor.below(e) {
		return false
	}
	heap, i := r.room, int(r.count)
	switch {
	case r.pooled():
		r.append(e)
		return true
	case i < len(heap):
		for r.count++; i > 0 && e.below(heap[(i-1)/2]); i = (i - 1) / 2 {
			heap[i] = heap[(i-1)/2]
		}
	default:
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
	for _, e := range part.room[:part.count] {
		r.offer(e)
	}
	part.count, part.floor = 0, r.floor
}

// writeTop has each column's entries written, best first, and pads it with absent.
func writeTop[T matrix.Number](f Top, dst matrix.View, state []byte, absent T, write func(out []T, down int, sorted []entry)) {
	var s sorter
	out := matrix.Elements[T](dst.Data)
	down, across := dst.Steps()
	for c := 0; c < dst.Cols && dst.Rows > 0; c++ {
		r := f.ranking(state, c)
		r.trim(&s)
		s.sort(r.room[:r.count])
		write(out[c*across:], down, r.room[max(0, int(r.count)-dst.Rows):r.count])
		for i := int(r.count); i < dst.Rows; i++ {
			out[i*down+c*across] = absent
		}
	}
}

func writeValues[F matrix.Float](out []F, down int, sorted []entry) {
	for i := range sorted {
		out[i*down] = F(sorted[len(sorted)-1-i].value)
	}
}

func writeRows(out []int64, down int, sorted []entry) {
	for i := range sorted {
		e := sorted[len(sorted)-1-i]
		if out[i*down] = e.row; math.IsNaN(e.value) {
			out[i*down] = -1
		}
	}
}
