package fold

import (
	"math"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// lowerBound is a value that at least k elements reach, and seldom many more, whether they rise, fall
// or have no order. It is NaN if there is none that is worth finding.
func lowerBound[F matrix.Float](s *sorter, t matrix.DType, column []F, k int) F {
	room, bound := matrix.Elements[F](matrix.Bytes(s.keys[0][:]))[:batch], F(math.NaN())
	switch groups := max(simd.MostBytes/4, 1<<bits.Len(uint(k+k/2-1))); {
	case groups <= len(room) && 2*groups <= len(column):
		bound = boundByPeaks(room[:groups], t, column, k)
	case 4*len(room) <= len(column) && 4*k <= 3*len(column):
		bound = boundBySample(room, t, column, k)
	}
	if math.IsInf(float64(bound), -1) { // which stands for NaN as well
		return F(math.NaN())
	}
	return bound
}

// boundByPeaks deals the elements into groups, and takes the kth of their largest.
func boundByPeaks[F matrix.Float](peaks []F, t matrix.DType, column []F, k int) F {
	dealt := simd.Lines{Data: &matrix.Bytes(column)[0], Stride: len(peaks) * sizeOf[F]()}
	if !columnPeaksVector(t, &matrix.Bytes(peaks)[0], dealt, len(column)/len(peaks), len(peaks)) {
		for i := range peaks {
			peaks[i] = F(math.Inf(-1))
		}
		for i, x := range column {
			if peak := &peaks[i&(len(peaks)-1)]; x > *peak {
				*peak = x
			}
		}
	}
	sortFloats(peaks)
	return peaks[len(peaks)-k]
}

// boundBySample guesses from a sample, and counts to make sure.
func boundBySample[F matrix.Float](sample []F, t matrix.DType, column []F, k int) F {
	expected := float64(k) * float64(len(sample)) / float64(len(column))
	for i := range sample {
		if sample[i] = column[(i+1)*len(column)/len(sample)-1]; math.IsNaN(float64(sample[i])) {
			sample[i] = F(math.Inf(-1))
		}
	}
	sortFloats(sample)
	guess := sample[len(sample)-2-int(expected+2*math.Sqrt(expected))]
	var room [64]uint64
	bar := barOf[F](entry{float64(guess), math.MaxInt64}, 0)
	for ; len(column) > 0 && k > 0; column = column[min(len(column), len(room)*marked):] {
		for _, word := range mark(room[:], t, column[:min(len(column), len(room)*marked)], bar) {
			k -= bits.OnesCount64(word)
		}
	}
	if k > 0 {
		return F(math.NaN())
	}
	return guess
}
