package element

import (
	"fmt"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Normal has float32 standard normals, with the same bits on every machine.
type Normal struct{ Seed uint64 }

// Text implements Generator.
func (Normal) Text(rows, cols int) string { return fmt.Sprintf("randn(%d, %d)", rows, cols) }

// Fill implements Generator.
func (g Normal) Fill(dst matrix.View, row, col int) { fillRandom(dst, row, col, g.Seed, normal) }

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

// boxMuller turns two random words into two normals, with only operations that IEEE 754
// defines. Each product that is added to something is converted first, which forbids a
// fused multiply-add.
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
