package fold

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// offerColumn takes a column's elements in order while few of them rank. Where many do, as
// when K is large or the values rise, it takes the likeliest first, and so spares the heap the rest.
func offerColumn[F matrix.Float](r ranking, t matrix.DType, column []F, firstRow int) {
	if r.count == 0 && len(r.heap) >= leastRadix {
		offerLikeliest(r, t, column, firstRow)
		return
	}
	// In random order, about K·ln(n/K) elements would rank.
	patience := 64 + 8*len(r.heap)
	for i := 0; i < len(column); i++ {
		if patience--; patience == 0 {
			offerLikeliest(r, t, column[i:], firstRow+i)
			return
		}
		if i += Skip(t, column[i:], barOf[F](r.floor, firstRow+i)); i < len(column) {
			r.offer(entry{float64(column[i]), int64(firstRow + i)})
		}
	}
}

// offerLikeliest offers the elements above a cut that a sample suggests, and then any others that still can rank.
func offerLikeliest[F matrix.Float](r ranking, t matrix.DType, column []F, firstRow int) {
	cut, done := sampleCut(column, len(r.heap)), 0
	if r.count == 0 {
		done = fill(r, column, cut, firstRow)
	}
	for i := done; i < len(column); i++ {
		bar := barOf[F](r.floor, firstRow+i)
		if cut > bar || math.IsNaN(float64(bar)) {
			bar = cut
		}
		if i += Skip(t, column[i:], bar); i < len(column) {
			r.offer(entry{float64(column[i]), int64(firstRow + i)})
		}
	}
	for i := 0; i < len(column) && !math.IsNaN(float64(cut)) && !(r.floor.value > float64(cut)); i++ {
		if i += Skip(t, column[i:], barOf[F](r.floor, firstRow+i)); i == len(column) || column[i] > cut {
			continue
		}
		r.offer(entry{float64(column[i]), int64(firstRow + i)})
	}
}

// fill starts an empty heap with elements above the cut, sorted at once. It returns how many it has gone past.
func fill[F matrix.Float](r ranking, column []F, cut F, firstRow int) (done int) {
	var spacious [1024]entry // so that those beyond K are sorted too, not sifted in
	room, count, all := spacious[:], 0, 0
	if math.IsNaN(float64(cut)) {
		all = 1
	}
	if len(r.heap) > len(room) {
		room = r.heap
	}
	for ; done < len(column) && count < len(room); done++ {
		room[count] = entry{float64(column[done]), int64(firstRow + done)}
		kept := all // written so as not to branch on the data
		if column[done] > cut {
			kept = 1
		}
		count += kept
	}
	sortEntries(room[:count])
	if r.count = int64(copy(r.heap, room[max(0, count-len(r.heap)):count])); count >= len(r.heap) && r.floor.below(r.heap[0]) {
		r.floor = r.heap[0]
	}
	return done
}

// sampleCut is a value that a few more than k of the elements probably exceed, or NaN if nearly all are wanted.
func sampleCut[F matrix.Float](column []F, k int) F {
	var room [1024]F
	sample := room[:min(len(room), len(column), 32+len(column)/16)]
	expected := float64(k) * float64(len(sample)) / float64(len(column))
	above := int(expected + 2*math.Sqrt(expected) + 1)
	if above >= len(sample) {
		return F(math.NaN())
	}
	for i := range sample {
		sample[i] = column[(i+1)*len(column)/len(sample)-1]
	}
	slices.Sort(sample)
	return sample[len(sample)-1-above]
}
