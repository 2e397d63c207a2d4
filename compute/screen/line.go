package screen

import (
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func typeOf[F matrix.Float]() matrix.DType {
	if unsafe.Sizeof(F(0)) == 4 {
		return matrix.Float32
	}
	return matrix.Float64
}

func address[F matrix.Float](x *F) *byte { return (*byte)(unsafe.Pointer(x)) }

// weigh takes a centre off a line, and returns the largest magnitude, NaN aside, the sum of
// the squares, and the dot product with other.
func weigh[F matrix.Float](line, centre, other []F) (peak, squares, dot F) {
	if weighVector(typeOf[F](), address(&line[0]), address(&centre[0]), address(&other[0]), len(line), address(&peak), address(&squares), address(&dot)) {
		return peak, squares, dot
	}
	for i, x := range line {
		x -= centre[i]
		if squares, dot = squares+x*x, dot+x*other[i]; max(x, -x) > peak {
			peak = max(x, -x)
		}
	}
	return peak, squares, dot
}

// roundToBytes takes a centre off a line and scales it into dst. It returns the sum of
// the squares of what rounding took off.
func roundToBytes[F matrix.Float](dst []byte, line, centre []F, factor F) (squares F) {
	if roundVector(typeOf[F](), &dst[:len(line)][0], address(&line[0]), address(&centre[0]), len(line), address(&factor), address(&squares)) {
		return squares
	}
	for i, x := range line {
		x = (x - centre[i]) * factor
		whole := F(math.RoundToEven(float64(x)))
		dst[i], squares = byte(int8(whole)), squares+(x-whole)*(x-whole)
	}
	return squares
}

// sumBlock is how many summands vector code sums in their own type before the sum moves to
// float64. Spread over a vector's lanes, they are few enough to lose little.
const sumBlock = 2048

// sum is the dot product of two lines, or else their squared distance.
func sum[F matrix.Float](a, b []F, distance bool) F {
	total := 0.0
	for first := 0; first < len(a); first += sumBlock {
		var part F
		n := min(sumBlock, len(a)-first)
		x, y := address(&a[first]), address(&b[first:][:n][0])
		if distance && distanceVector(typeOf[F](), x, y, n, address(&part)) || !distance && dotVector(typeOf[F](), x, y, n, address(&part)) {
			total += float64(part)
			continue
		}
		for i := first; i < first+n; i++ {
			if x, y := float64(a[i]), float64(b[i]); distance {
				total += (x - y) * (x - y)
			} else {
				total += x * y
			}
		}
	}
	return F(total)
}

// roundoff is the most that rounding to F changes a number, as a share of it.
func roundoff[F matrix.Float]() float64 {
	if typeOf[F]() == matrix.Float32 {
		return 0x1p-24
	}
	return 0x1p-53
}

// rounding bounds the error of any sum of that many summands, with a few operations
// more, as a share of the summands' magnitudes.
func rounding[F matrix.Float](summands int) float64 { return float64(summands+16) * roundoff[F]() }

// limit bounds the elements whose squares and products are safe from overflow. Those
// above its reciprocal are safe from underflow.
func limit[F matrix.Float]() F {
	if typeOf[F]() == matrix.Float32 {
		return 0x1p50
	}
	return F(math.Ldexp(1, 400))
}
