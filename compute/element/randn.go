package element

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Normal has float32 standard normals, with the same bits on every machine.
//
// Philox4x32-10, keyed by the seed and counting (row, column/4), gives four words,
// and the Box-Muller transform makes them the values of four neighbouring columns.
type Normal struct{ Seed uint64 }

// Text implements Generator.
func (Normal) Text(rows, cols int) string { return fmt.Sprintf("randn(%d, %d)", rows, cols) }

// Fill implements Generator.
func (g Normal) Fill(dst matrix.View, row, col int) {
	if dst.Empty() {
		return
	}
	var room [4096]float32
	keys := roundKeys(g.Seed)
	height := min((dst.Rows+7)&^7, 128)
	for r := range dst.Blocks(height, (len(room)/height)&^3-4) {
		first, skip := (col+r.Col)/4, (col+r.Col)%4
		made := matrix.View{Layout: matrix.Dense(matrix.Float32, (r.Rows+7)&^7, (skip+r.Cols+3)&^3, matrix.ColMajor), Data: matrix.Bytes(room[:])}
		for group := range made.Cols / 4 {
			normals(made.Sub(matrix.Rect{Col: 4 * group, Rows: made.Rows, Cols: 4}), row+r.Row, first+group, &keys)
		}
		matrix.Copy(dst.Sub(r), made.Sub(matrix.Rect{Col: skip, Rows: r.Rows, Cols: r.Cols}))
	}
}

// normals fills four dense columns, whose length is a multiple of eight.
func normals(dst matrix.View, row, group int, keys *[10][2]uint64) {
	if normalsVector(dst.Operand(), dst.Rows, row, group, keys, &series) {
		return
	}
	out, n := matrix.Elements[float32](dst.Data), dst.Rows
	for i := range n {
		a, b, c, d := philox(uint64(row+i), uint64(group), keys)
		out[i], out[n+i] = boxMuller(a, b)
		out[2*n+i], out[3*n+i] = boxMuller(c, d)
	}
}

// roundKeys are 32-bit words, held in 64 for the vector code.
func roundKeys(seed uint64) (keys [10][2]uint64) {
	low, high := uint32(seed), uint32(seed>>32)
	for round := range keys {
		keys[round] = [2]uint64{uint64(low), uint64(high)}
		low, high = low+0x9e3779b9, high+0xbb67ae85
	}
	return keys
}

func philox(low, high uint64, keys *[10][2]uint64) (a, b, c, d uint32) {
	a, b, c, d = uint32(low), uint32(low>>32), uint32(high), uint32(high>>32)
	for _, key := range keys {
		highA, lowA := bits.Mul32(a, 0xd2511f53)
		highC, lowC := bits.Mul32(c, 0xcd9e8d57)
		a, b, c, d = highC^b^uint32(key[0]), lowC, highA^d^uint32(key[1]), lowA
	}
	return a, b, c, d
}

const (
	q  = math.Pi / 2
	q2 = q * q
	q4 = q2 * q2
	q8 = q4 * q4
)

// series has Taylor coefficients in x², highest first, of -4 atanh(x)/x,
// sin(qx)/x and cos(qx).
var series = [3][7]float32{
	{-4. / 13, -4. / 11, -4. / 9, -4. / 7, -4. / 5, -4. / 3, -4},
	{q * q8 * q4 / 6227020800, -q * q8 * q2 / 39916800, q * q8 / 362880, -q * q4 * q2 / 5040, q * q4 / 120, -q * q2 / 6, q},
	{q8 * q4 / 479001600, -q8 * q2 / 3628800, q8 / 40320, -q4 * q2 / 720, q4 / 24, -q2 / 2, 1},
}

// boxMuller uses only operations that IEEE 754 defines. Each product that is
// added to something is converted first, which forbids a fused multiply-add.
func boxMuller(a, b uint32) (x, y float32) {
	uniform := math.Float32bits((float32(int32(a>>1)) + 0.5) * 0x1p-31)
	exponent := int32(uniform-math.Float32bits(math.Sqrt2/2)) >> 23
	mantissa := math.Float32frombits(uniform - uint32(exponent)<<23) // from √½ to √2
	s := (mantissa - 1) / (mantissa + 1)                             // ln(mantissa) is 2 atanh(s)
	square := float32(s*polynomial(&series[0], s)) + float32(float32(exponent)*(-2*math.Ln2))
	radius := float32(math.Sqrt(float64(square)))

	angle := float32(int32(b)) * 0x1p-31 // half a turn; the lowest bit picks the half
	sin := angle * polynomial(&series[1], angle)
	cos := math.Float32frombits(math.Float32bits(polynomial(&series[2], angle)) ^ b<<31)
	return radius * sin, radius * cos
}

func polynomial(coefficients *[7]float32, x float32) float32 {
	square, sum := x*x, coefficients[0]
	for _, c := range coefficients[1:] {
		sum = float32(sum*square) + c
	}
	return sum
}
