package fold

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// A pool is a ranking with room for more than K entries, in no order. Entries are appended until it
// is full, and then all but the best K go at once, which costs little for each however large K is.

func (r ranking) append(e entry) {
	r.room[r.count] = e
	if r.count++; int(r.count) == len(r.room) {
		r.trimAlone()
	}
}

// trimAlone has the sorter on its own stack, which spares other callers of append from clearing one.
//
//go:noinline
func (r ranking) trimAlone() {
	var s sorter
	r.trim(&s)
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
				r.trim(s)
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
			var bit uint64 // written so as not to branch on the data
			if line[i] > bar {
				bit = 1
			}
			word = word<<1 | bit
		}
		words[w] = word
	}
	return words
}
