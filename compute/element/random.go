package element

import (
	"fmt"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// Uniform has float32 values in [0, 1), with the same bits on every machine.
type Uniform struct{ Seed uint64 }

// Text implements Generator.
func (Uniform) Text(rows, cols int) string { return fmt.Sprintf("rand(%d, %d)", rows, cols) }

// Fill implements Generator.
func (g Uniform) Fill(dst matrix.View, row, col int) { fillRandom(dst, row, col, g.Seed, uniform) }

// distribution is what random words are turned into. Its value is added to the number
// of each group of columns, so that no two distributions share words.
type distribution uint64

const (
	normal  distribution = 0
	uniform distribution = 1 << 62
)

// fillRandom makes each element from its place. Philox4x32-10, keyed by the seed and counting
// (row, column/4), gives four words, which become the values of a group of four columns.
func fillRandom(dst matrix.View, row, col int, seed uint64, d distribution) {
	if dst.Empty() {
		return
	}
	var room [4096]float32
	keys, lanes := roundKeys(seed), max(simd.Best.Bytes()/4, 1)
	inVectors := func(rows int) int { return (rows + lanes - 1) &^ (lanes - 1) }
	if 2*dst.Rows <= lanes && dst.Cols >= 4*lanes { // most of a vector of rows would be wasted
		const half = len(room) / 2
		for r := range dst.Blocks(1, half-4) {
			first, skip := (col+r.Col)/4, (col+r.Col)%4
			groups := inVectors((skip + r.Cols + 3) / 4)
			made := matrix.View{Layout: matrix.Dense(matrix.Float32, groups, 4, matrix.ColMajor), Data: matrix.Bytes(room[:half])}
			line := matrix.View{Layout: matrix.Dense(matrix.Float32, groups, 4, matrix.RowMajor), Data: matrix.Bytes(room[half:])}
			d.fillGroups(made, true, uint64(row+r.Row), uint64(first)+uint64(d), &keys)
			matrix.Copy(line, made)
			matrix.Copy(dst.Sub(r), line.Flat().Sub(matrix.Rect{Col: skip, Rows: 1, Cols: r.Cols}))
		}
		return
	}
	height := min(inVectors(dst.Rows), 128)
	for r := range dst.Blocks(height, (len(room)/height)&^3-4) {
		first, skip := (col+r.Col)/4, (col+r.Col)%4
		made := matrix.View{Layout: matrix.Dense(matrix.Float32, inVectors(r.Rows), (skip+r.Cols+3)&^3, matrix.ColMajor), Data: matrix.Bytes(room[:])}
		for group := range made.Cols / 4 {
			d.fillGroups(made.Sub(matrix.Rect{Col: 4 * group, Rows: made.Rows, Cols: 4}), false, uint64(row+r.Row), uint64(first+group)+uint64(d), &keys)
		}
		matrix.Copy(dst.Sub(r), made.Sub(matrix.Rect{Col: skip, Rows: r.Rows, Cols: r.Cols}))
	}
}

// fillGroups fills four dense columns, whose length is a multiple of the vector's. Their rows are a
// group in successive rows or, if across is set, which takes a kernel, successive groups in one row.
func (d distribution) fillGroups(dst matrix.View, across bool, row, group uint64, keys *[10][2]uint32) {
	lines, n := dst.Operand(), dst.Rows
	if philoxVector(across, lines, n, &row, &group, keys) {
		if d == normal {
			boxMullerVector(lines, n, &series)
		} else {
			fractionVector(lines, n)
		}
		return
	}
	pair := boxMuller
	if d == uniform {
		pair = func(a, b uint32) (x, y float32) { return fraction(a), fraction(b) }
	}
	out := matrix.Elements[float32](dst.Data)
	for i := range n {
		a, b, c, d := philox(row+uint64(i), group, keys)
		out[i], out[n+i] = pair(a, b)
		out[2*n+i], out[3*n+i] = pair(c, d)
	}
}

func fraction(word uint32) float32 { return float32(word>>8) * 0x1p-24 }

func roundKeys(seed uint64) (keys [10][2]uint32) {
	low, high := uint32(seed), uint32(seed>>32)
	for round := range keys {
		keys[round] = [2]uint32{low, high}
		low, high = low+0x9e3779b9, high+0xbb67ae85
	}
	return keys
}

func philox(low, high uint64, keys *[10][2]uint32) (a, b, c, d uint32) {
	a, b, c, d = uint32(low), uint32(low>>32), uint32(high), uint32(high>>32)
	for _, key := range keys {
		highA, lowA := bits.Mul32(a, 0xd2511f53)
		highC, lowC := bits.Mul32(c, 0xcd9e8d57)
		a, b, c, d = highC^b^key[0], lowC, highA^d^key[1], lowA
	}
	return a, b, c, d
}
