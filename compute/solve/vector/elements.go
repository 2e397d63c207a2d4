package vector

import "math"

// change names a kernel that works element by element. Those that add 0 do so to turn -0 into 0.
type change uint8

const (
	scaling change = iota
	dividing
	multiplying
	adding
	raising
	squaring
)

// start changes what a kernel can, and returns the rest.
func (how change) start(y, x []float64, s float64) (_, _ []float64) {
	x = x[:len(y)]
	if n := whole(len(y)); n > 0 && changeVector(how, &y[0], &x[0], s, n) {
		return y[n:], x[n:]
	}
	return y, x
}

// Scale multiplies y by s.
func Scale(y []float64, s float64) {
	y, _ = scaling.start(y, y, s)
	for i := range y {
		y[i] = y[i]*s + 0
	}
}

// Divide divides y by s.
func Divide(y []float64, s float64) {
	y, _ = dividing.start(y, y, s)
	for i := range y {
		y[i] = y[i]/s + 0
	}
}

// Multiply multiplies y by x, and then by s.
func Multiply(y, x []float64, s float64) {
	y, x = multiplying.start(y, x, s)
	for i := range y {
		y[i] = y[i]*x[i]*s + 0
	}
}

// Add adds s·x to y.
func Add(y, x []float64, s float64) {
	y, x = adding.start(y, x, s)
	for i := range y {
		y[i] += x[i] * s
	}
}

// Raise makes y at least s·|x|.
func Raise(y, x []float64, s float64) {
	y, x = raising.start(y, x, s)
	for i := range y {
		y[i] = max(y[i], math.Abs(x[i])*s)
	}
}

// AddSquares adds s·x² to y.
func AddSquares(y, x []float64, s float64) {
	y, x = squaring.start(y, x, s)
	for i := range y {
		y[i] += x[i] * s * x[i]
	}
}

// Peak is the largest magnitude in x, NaN aside.
func Peak(x []float64) (peak float64) {
	if n := whole(len(x)); n > 0 && peakVector(&x[0], n, &peak) {
		x = x[n:]
	}
	for _, v := range x {
		if math.Abs(v) > peak {
			peak = math.Abs(v)
		}
	}
	return peak
}

// Inverse is a power of two that brings a magnitude into [1, 2), or as near as one that has an inverse can.
func Inverse(magnitude float64) float64 {
	if magnitude == 0 {
		return 1
	}
	_, exponent := math.Frexp(magnitude)
	return math.Ldexp(1, min(1-exponent, 1023))
}
