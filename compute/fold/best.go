package fold

import (
	"math"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// A line that is at hand whole needs no state, and no entries: its keys are sorted as they are,
// which is several times as quick. A key is the element itself or, where its place is wanted, a
// uint64 with the order of a float32 above the place.

const (
	keyPlaceBits = 30
	// shortKeys is how many keys Best has room for by itself.
	shortKeys = 2048
)

type sortKey interface{ float32 | float64 | uint64 }

func hasPlace[K sortKey]() bool { return K(1)/2 == 0 }

// SuitsBest reports whether Best should rank lines of n elements of type t, for the top k values or
// else their places. If so, it needs that many bytes of room.
func SuitsBest(t matrix.DType, n, k int, places bool) (room int, suits bool) {
	const longest = 16 // times k, beyond which the room is not worth having
	size := t.Size()
	if places {
		size = 8
	}
	if n > shortKeys {
		room = (n + mostBlock) * size
	}
	return room, k <= n && n <= max(shortKeys, longest*k) && (!places || t == matrix.Float32 && n < 1<<keyPlaceBits)
}

// Best is Top for each row of a row-major tile. The row-major dst takes the values if it has the
// tile's type, and their places if it is Int64.
func Best(dst, tile matrix.View, room []byte) {
	switch {
	case dst.Empty():
	case dst.DType == matrix.Int64:
		best[float32, uint64](dst, tile, room)
	case dst.DType == matrix.Float32:
		best[float32, float32](dst, tile, room)
	default:
		best[float64, float64](dst, tile, room)
	}
}

func best[F matrix.Float, K sortKey](dst, tile matrix.View, room []byte) {
	var s sorter
	var short [shortKeys]uint64
	if tile.Cols <= shortKeys {
		room = matrix.Bytes(short[:])
	}
	keys, data, n, k := records[K](room), matrix.Elements[F](tile.Data), tile.Cols, dst.Cols
	line := func(row int) []F { return data[row*tile.Stride:][:n] }
	write := func(row, first, count int) {
		if hasPlace[K]() {
			writePlaces(records[int64](dst.Data)[row*dst.Stride:][:k], records[uint64](room)[first:][:count])
		} else {
			writeKeys(records[F](dst.Data)[row*dst.Stride:][:k], records[F](room)[first:][:count], line(row))
		}
	}
	block := blockOf[K](n)
	if n > block {
		for row := range tile.Rows {
			some := keys[:shortlist(&s, keys, tile.DType, line(row), k)]
			sortFloats(some)
			write(row, 0, len(some))
		}
		return
	}
	// Short lines are sorted many at a time. What pads them stays in place.
	height := min(tile.Rows, batch/block)
	pad(keys[:height*block])
	for first := 0; first < tile.Rows; first += height {
		rows := min(height, tile.Rows-first)
		for i := range rows {
			makeKeys(keys[i*block:], line(first+i))
		}
		sortBlocks(keys[:rows*block], block)
		for i := range rows {
			write(first+i, i*block, n)
		}
	}
}

// keyOf puts NaN lowest: below -Inf if the key has a place, and otherwise with it.
func keyOf[K sortKey, F matrix.Float](x F, place int) K {
	if !hasPlace[K]() {
		if math.IsNaN(float64(x)) {
			return K(negativeInfinity)
		}
		return K(x)
	}
	word := math.Float32bits(float32(x) + 0)
	if word ^= uint32(int32(word)>>31) | 1<<31; math.IsNaN(float64(x)) {
		word = 0
	}
	return K(uint64(word)<<keyPlaceBits | uint64(^place&(1<<keyPlaceBits-1)))
}

var negativeInfinity = math.Inf(-1)

func makeKeys[K sortKey, F matrix.Float](keys []K, line []F) {
	keys = keys[:len(line)]
	for i, x := range line {
		keys[i] = keyOf[K](x, i)
	}
}

// shortlist makes the keys of the k best elements and perhaps of others, and counts them.
func shortlist[K sortKey, F matrix.Float](s *sorter, keys []K, t matrix.DType, line []F, k int) (count int) {
	bound := lowerBound(s, t, line, k)
	if math.IsNaN(float64(bound)) {
		makeKeys(keys, line)
		return len(line)
	}
	var room [16]uint64
	bar := barOf[F](entry{float64(bound), math.MaxInt64}, 0)
	for done := 0; done < len(line); {
		stretch := line[done:][:min(len(line)-done, marked+2*done, len(room)*marked)]
		for w, word := range mark(room[:], t, stretch, bar) {
			for ; word != 0; word &= word - 1 {
				i := w*marked + bits.TrailingZeros64(word)
				keys[count] = keyOf[K](stretch[i], done+i)
				count++
			}
		}
		if done += len(stretch); count >= k { // later ties lose
			bar = bound
		}
	}
	return count
}

func writePlaces(out []int64, sorted []uint64) {
	for i := range out {
		key := sorted[len(sorted)-1-i]
		if out[i] = int64(^key % (1 << keyPlaceBits)); key>>keyPlaceBits == 0 {
			out[i] = -1
		}
	}
}

// writeKeys also restores what the keys do not tell apart: the signs of zeros, and NaN from -Inf.
func writeKeys[F matrix.Float](out, sorted, line []F) {
	sorted = sorted[len(sorted)-len(out):]
	for i := range out {
		out[i] = sorted[len(sorted)-1-i]
	}
	if last := out[len(out)-1]; last > 0 {
		return
	} else if math.IsInf(float64(last), -1) {
		end := len(line)
		for _, x := range line {
			if math.IsNaN(float64(x)) {
				if end--; end < len(out) {
					out[end] = x
				}
			}
		}
	}
	zero, after := 0, len(out)
	for zero < after {
		if middle := (zero + after) / 2; out[middle] > 0 {
			zero = middle + 1
		} else {
			after = middle
		}
	}
	for i := 0; zero < len(out) && out[zero] == 0; i++ {
		if line[i] == 0 {
			out[zero] = line[i]
			zero++
		}
	}
}
