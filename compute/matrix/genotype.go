package matrix

import "math"

const (
	// CallsPerByte is how many genotypes a byte holds, from its low bits up.
	CallsPerByte = 4
	// wordCalls are widened at a time.
	wordCalls = 4 * CallsPerByte
)

// These have the low bit of a call for each lane of a vector.
var (
	lowBits32 = [...]uint32{1 << 0, 1 << 2, 1 << 4, 1 << 6, 1 << 8, 1 << 10, 1 << 12, 1 << 14, 1 << 16, 1 << 18, 1 << 20, 1 << 22, 1 << 24, 1 << 26, 1 << 28, 1 << 30}
	lowBits64 = [...]uint64{1 << 0, 1 << 2, 1 << 4, 1 << 6, 1 << 8, 1 << 10, 1 << 12, 1 << 14}
)

// WidenGenotypes fills each line of dst, of Float32 or Float64, from that line of packed bytes,
// starting after skip calls. The calls are PLINK's: 00 is 2, 01 is NaN, 10 is 1 and 11 is 0.
func WidenGenotypes(dst, packed View, skip int) {
	if dst.Order == ColMajor {
		dst, packed = dst.T(), packed.T()
	}
	if dst.Empty() {
		return
	}
	// Vectors take the calls of whole bytes. Their last word overlaps the one before.
	start := -skip & (CallsPerByte - 1)
	end := start + (dst.Cols-start)/CallsPerByte*CallsPerByte
	if end-start < wordCalls || !widenWords(dst, packed, skip, start, (end-start)/wordCalls) {
		start, end = 0, 0
	} else if (end-start)%wordCalls != 0 {
		widenWords(dst, packed, skip, end-wordCalls, 1)
	}
	for _, edge := range [...][2]int{{0, start}, {end, dst.Cols}} {
		if dst.DType == Float32 {
			widenEach[float32](dst, packed, skip, edge[0], edge[1])
		} else {
			widenEach[float64](dst, packed, skip, edge[0], edge[1])
		}
	}
}

func widenWords(dst, packed View, skip, first, words int) bool {
	lowBits := &Bytes(lowBits32[:])[0]
	if dst.DType == Float64 {
		lowBits = &Bytes(lowBits64[:])[0]
	}
	dst = dst.Sub(Rect{Col: first, Rows: dst.Rows, Cols: words * wordCalls})
	packed = packed.Sub(Rect{Col: (skip + first) / CallsPerByte, Rows: dst.Rows, Cols: dst.Cols / CallsPerByte})
	return genotypesVector(dst.DType, dst.Operand(), packed.Operand(), dst.Rows, words, lowBits)
}

func widenEach[F Float](dst, packed View, skip, start, end int) {
	counts := [...]F{2, F(math.NaN()), 1, 0}
	for row := 0; row < dst.Rows && start < end; row++ {
		line, calls := Elements[F](dst.Line(row)), packed.Line(row)
		for i := start; i < end; i++ {
			at := uint(skip + i)
			line[i] = counts[calls[at/CallsPerByte]>>(at%CallsPerByte*2)&3]
		}
	}
}
