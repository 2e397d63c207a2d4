package fold

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// A pool is a ranking with room for more than K entries, in no order. Entries are appended until it
// is full, and then the worst go at once, which costs little for each however large K is.

func (r ranking) append(e entry) {
	r.room[r.count] = e
	if r.count++; int(r.count) == len(r.room) {
		r.thinAlone()
	}
}

// thinAlone has the sorter on its own stack, which spares other callers of append from clearing one.
//
//go:noinline
func (r ranking) thinAlone() {
	var s sorter
	r.thin(&s)
}

// thin makes room in a pool. It drops the entries below a value from a sample, which is far quicker
// than finding the best K, unless that leaves too few or too many.
func (r ranking) thin(s *sorter) {
	const sampled, margin = 256, 14 // about two standard deviations
	entries, sample := r.room[:r.count], records[float64](matrix.Bytes(s.keys[0][:]))[:sampled]
	extra := len(entries) - r.k
	if place := extra*sampled/len(entries) - margin; place > 0 {
		for i := range sample {
			sample[i] = keyOf[float64](entries[i*len(entries)/sampled].value, 0)
		}
		sortFloats(sample)
		bound, kept := sample[place], 0
		for i := range entries {
			kept += oneIf(entries[i].value >= bound)
		}
		if kept >= r.k && kept <= r.k+extra/2 {
			kept = 0
			for _, e := range entries {
				entries[kept] = e
				kept += oneIf(e.value >= bound)
			}
			r.count = int64(kept)
			r.raise(entry{bound, math.MaxInt64})
			return
		}
	}
	r.trim(s)
}

// oneIf compiles without a branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// trim leaves a pool its best K entries.
func (r ranking) trim(s *sorter) {
	if extra := int(r.count) - r.k; extra > 0 {
		s.choose(r.room[:r.count], extra)
		r.count = int64(copy(r.room, r.room[extra:r.count]))
		r.raise(r.room[0])
	}
}

// marked is how many elements one word marks.
const marked = 64

// pour appends to a pool the elements of a column that can rank, and perhaps some others.
func pour[F matrix.Float](r ranking, s *sorter, t matrix.DType, column []F, firstRow int) {
	bound := entry{float64(lowerBound(s, t, column, r.k)), math.MaxInt64}
	r.raise(bound)
	var room [16]uint64
	taken := 0
	for done := 0; done < len(column); {
		// Stretches start short, since the floor soon rises where many elements are equal.
		stretch := column[done:][:min(len(column)-done, marked+done, len(room)*marked)]
		for w, word := range mark(room[:], t, stretch, barOf[F](r.floor, firstRow+done)) {
			if int(r.count)+marked >= len(r.room) {
				r.thin(s)
			}
			next, row := r.room[r.count:][:bits.OnesCount64(word)], firstRow+done
			for n := range next {
				i := w*marked + bits.TrailingZeros64(word)
				next[n], word = entry{float64(stretch[i]), int64(row + i)}, word&(word-1)
			}
			r.count, taken = r.count+int64(len(next)), taken+len(next)
		}
		if done += len(stretch); taken >= r.k && bound.value > math.Inf(-1) {
			r.raise(entry{bound.value, int64(firstRow + done)})
		}
	}
}

// mark sets a bit for each element that is above the bar, or for all if that is NaN.
func mark[F matrix.Float](room []uint64, t matrix.DType, line []F, bar F) []uint64 {
	words, done := room[:(len(line)+marked-1)/marked], 0
	if math.IsNaN(float64(bar)) {
		for w := range words {
			words[w] = math.MaxUint64 >> max(0, (w+1)*marked-len(line))
		}
		return words
	}
	if len(line) >= marked && markVector(t, &matrix.Bytes(line)[0], len(line)/marked, (*byte)(unsafe.Pointer(&bar)), &words[0]) {
		done = len(line) / marked
	}
	for w := done; w < len(words); w++ {
		var word uint64
		for i := min(len(line), (w+1)*marked) - 1; i >= w*marked; i-- {
			word = word<<1 | uint64(oneIf(line[i] > bar))
		}
		words[w] = word
	}
	return words
}
