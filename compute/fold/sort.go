package fold

import (
	"math"
	"math/bits"
	"slices"
)

// A batch is as many entries as are sorted at once. Each has a key, which is some of its bits and
// then its place in the batch. A key is a positive float64, so vectors of floats can sort them.
const (
	placeBits = 10
	batch     = 1 << placeBits
	digitBits = 62 - placeBits
	digits    = 3
)

// sorter is the room to sort in. It is small enough for the stack.
type sorter struct {
	keys  [digits][batch]uint64
	spare [batch]entry
}

// order is an integer that grows with the value. NaN has the lowest, and both zeros have the same.
func order(value float64) uint64 {
	if math.IsNaN(value) {
		return 0
	}
	word := math.Float64bits(value + 0)
	return word ^ (uint64(int64(word)>>63) | 1<<63)
}

// digit is part of what orders entries: most of the value, the rest of it, or the row.
func (e entry) digit(d int) uint64 {
	switch d {
	case 0:
		return order(e.value) >> (64 - digitBits)
	case 1:
		return order(e.value) % (1 << digitBits)
	}
	return ^uint64(e.row) % (1 << digitBits)
}

// placeOf counts down, since of equal values the first to come is usually the better.
func placeOf(key uint64) uint64 { return ^key % batch }

// best fills dst with the best entries of a batch, worst first.
func (s *sorter) best(dst, entries []entry) {
	keys := s.keys[0][:len(entries)]
	for i, e := range entries {
		keys[i] = e.digit(0)<<placeBits | placeOf(uint64(i))
	}
	unwanted := len(entries) - len(dst)
	s.sortKeys(keys, entries, 0, unwanted)
	for i, key := range keys[unwanted:] {
		dst[i] = entries[placeOf(key)]
	}
}

// sortKeys sorts the keys of a digit, and then by the next one any ties that are out of order.
// So many of the lowest keys may be left in any order.
func (s *sorter) sortKeys(keys []uint64, entries []entry, digit, unwanted int) {
	sortFloats(keys)
	if digit+1 == digits {
		return
	}
	for end := len(keys); end > max(unwanted, 1); end-- {
		if keys[end-2]^keys[end-1] < batch {
			end = s.untie(keys[:end], entries, digit+1, unwanted) + 1
		}
	}
}

// untie sorts the keys that tie with the last, and returns where they begin.
func (s *sorter) untie(keys []uint64, entries []entry, digit, unwanted int) int {
	first, sorted, equal := len(keys)-1, true, true
	for ; first > 0 && keys[first-1]^keys[first] < batch; first-- {
		a, b := entries[placeOf(keys[first-1])], entries[placeOf(keys[first])]
		sorted, equal = sorted && a.below(b), equal && a.value == b.value
	}
	if !sorted {
		if equal { // only their rows differ
			digit = digits - 1
		}
		ties := s.keys[digit][:len(keys)-first]
		for i, key := range keys[first:] {
			ties[i] = entries[placeOf(key)].digit(digit)<<placeBits | key%batch
		}
		s.sortKeys(ties, entries, digit, unwanted-first)
		copy(keys[first:], ties)
	}
	return first
}

// sort puts entries in order, worst first. A sorted slice is also a heap.
func (s *sorter) sort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		if !(entries[i-1].value < entries[i].value) && !entries[i-1].below(entries[i]) {
			s.arrange(entries, 0, len(entries), 2*bits.Len(uint(len(entries))))
			return
		}
	}
}

// choose puts at that place the entry that sorting would, with only worse ones before it.
func (s *sorter) choose(entries []entry, place int) {
	s.arrange(entries, place, place+1, 2*bits.Len(uint(len(entries))))
}

// arrange is a quicksort that leaves unsorted the parts with no place from first to end.
func (s *sorter) arrange(entries []entry, first, end, patience int) {
	const sampled = 32
	first, end = max(first, 0), min(end, len(entries))
	switch n := len(entries); {
	case first >= end:
	case n <= 4*sampled || n <= batch && end-first > 1:
		s.best(entries, s.spare[:copy(s.spare[:], entries)])
	case patience == 0: // something defeats the samples
		slices.SortFunc(entries, compare)
	default:
		picked, sample := s.spare[:sampled], s.spare[sampled:][:sampled]
		for i := range picked {
			picked[i] = entries[(2*i+1)*n/(2*sampled)]
		}
		s.best(sample, picked)
		// Aim a little nearer the middle than the places, so that they are likely to end in the short part.
		cut := partition(entries, sample[2+(first+end)*(sampled-4)/(2*n)])
		s.arrange(entries[:cut], first, end, patience-1)
		s.arrange(entries[cut:], first-cut, end-cut, patience-1)
	}
}

// partition moves to the front the entries that are below a pivot, and counts them. It does not branch on them.
func partition(entries []entry, pivot entry) (count int) {
	bar := order(pivot.value)
	for i, e := range entries {
		_, later := bits.Sub64(uint64(pivot.row), uint64(e.row), 0)
		_, below := bits.Sub64(order(e.value), bar, later)
		entries[i], entries[count] = entries[count], e
		count += int(below)
	}
	return count
}
