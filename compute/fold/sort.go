package fold

import (
	"math"
	"slices"
	"unsafe"
)

// leastRadix is the fewest entries that repay a radix sort's counting.
const leastRadix = 48

// sortEntries puts entries in order, worst first. A sorted slice is also a heap.
func sortEntries(entries []entry) {
	sorted := 1
	for sorted < len(entries) && (entries[sorted-1].value < entries[sorted].value || entries[sorted-1].below(entries[sorted])) {
		sorted++
	}
	if sorted >= len(entries) {
		return
	}
	if len(entries) < leastRadix || slices.ContainsFunc(entries, entry.wide) {
		slices.SortFunc(entries, compare)
		return
	}
	// As keys they take half of their memory, which leaves the other half to sort with.
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&entries[0])), 2*len(entries))
	keys := words[:len(entries)]
	for i, e := range entries {
		keys[i] = e.key()
	}
	radixSort(keys, words[len(entries):])
	for i, key := range slices.Backward(keys) {
		entries[i] = entryOf(key)
	}
}

// wide reports whether the entry has more bits than a key.
func (e entry) wide() bool {
	return float64(float32(e.value)) != e.value && !math.IsNaN(e.value) || e.row > math.MaxInt32
}

const signBit = 1 << 31

// key orders entries as compare does. It has the value, the row, and then the sign of a zero.
func (e entry) key() uint64 {
	bits := math.Float32bits(float32(e.value))
	value := bits ^ (uint32(int32(bits)>>31) | signBit)
	if e.value == 0 {
		value = signBit
	} else if math.IsNaN(e.value) {
		value = 0
	}
	return uint64(value)<<32 | uint64(math.MaxInt32-e.row)<<1 | uint64(bits>>31)
}

func entryOf(key uint64) entry {
	value := uint32(key >> 32)
	bits := value ^ (uint32(^int32(value)>>31) | signBit) // 0 gives a NaN
	return entry{float64(math.Float32frombits(bits&^signBit | uint32(key)<<31)), math.MaxInt32 - int64(uint32(key)>>1)}
}

// radixSort sorts by the high half of each key, a byte at a time, and then within each tie.
func radixSort(keys, spare []uint64) {
	var starts [4][256]uint32
	for _, key := range keys {
		starts[0][byte(key>>32)]++
		starts[1][byte(key>>40)]++
		starts[2][byte(key>>48)]++
		starts[3][byte(key>>56)]++
	}
	for digit := range starts {
		next, total, shift := &starts[digit], uint32(0), uint(32+8*digit)&63
		for i, count := range next {
			next[i], total = total, total+count
		}
		for _, key := range keys {
			place := &next[byte(key>>shift)]
			spare[*place], *place = key, *place+1
		}
		keys, spare = spare, keys
	}
	for first, end := 0, 1; end <= len(keys); end++ {
		if end == len(keys) || keys[end]>>32 != keys[first]>>32 {
			if end > first+1 {
				slices.Sort(keys[first:end])
			}
			first = end
		}
	}
}
