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

// weigh returns the largest magnitude in a line, NaN aside, and the sum of its squares.
func weigh[F matrix.Float](line []F) (peak, squares F) {
	if weighVector(typeOf[F](), address(&line[0]), len(line), address(&peak), address(&squares)) {
		return peak, squares
	}
	for _, x := range line {
		if squares += x * x; max(x, -x) > peak {
			peak = max(x, -x)
		}
	}
	return peak, squares
}

// roundToBytes scales a line into dst, and returns the sum of the squares of what
// rounding took off.
func roundToBytes[F matrix.Float](dst []byte, line []F, factor F) (squares F) {
	if roundVector(typeOf[F](), &dst[:len(line)][0], address(&line[0]), len(line), address(&factor), address(&squares)) {
		return squares
	}
	for i, x := range line {
		whole := F(math.RoundToEven(float64(x * factor)))
		dst[i], squares = byte(int8(whole)), squares+(x*factor-whole)*(x*factor-whole)
	}
	return squares
}

// dotBlock is how many summands vector code sums in their own type before the sum moves to
// float64. Spread over a vector's lanes, they are few enough to lose little.
const dotBlock = 2048

func dot[F matrix.Float](a, b []F) F {
	total := 0.0
	for first := 0; first < len(a); first += dotBlock {
		var sum F
		n := min(dotBlock, len(a)-first)
		if !dotVector(typeOf[F](), address(&a[first]), address(&b[first:][:n][0]), n, address(&sum)) {
			for i, x := range a[first:][:n] {
				total += float64(x) * float64(b[first+i])
			}
		}
		total += float64(sum)
	}
	return F(total)
}
