package compute

import "github.com/gemmbatch/gemmbatch/compute/matrix"

// MaxSubtotal is the most summands that may be summed into one element of a device's C
// before the caller moves the sums to float64. It bounds float32 error, and
// keeps 32-bit sums of 8-bit products from overflowing.
const MaxSubtotal = 32768

// MaxBlock is the most float32 summands that a device adds one after another. It
// sums each block of a longer product apart and then adds it to C.
const MaxBlock = 1024

// MaxExtraError bounds Info.ExtraError × Info.BlockDepth on every device.
const MaxExtraError = 8976

// SumType is the type of C for operands of type t.
func SumType(t matrix.DType) matrix.DType {
	if t.IsFloat() {
		return t.Float()
	}
	return matrix.Int32
}

// Triangle names the part of a square C that is wanted, diagonal included.
type Triangle uint8

// The parts of C.
const (
	Full Triangle = iota
	Lower
	Upper
)

// T is the same part of the transposed matrix.
func (t Triangle) T() Triangle { return [...]Triangle{Full, Upper, Lower}[t] }

// Side names an operand of a Gemm.
type Side uint8

// The operands.
const (
	SideA Side = iota
	SideB
)

// Operand is a factor of a Gemm.
type Operand struct {
	Tile
	Packed []byte // optional, from Packer
}

// Trans is the BLAS transpose flag: whether the operand's storage, read as
// column-major with leading dimension Stride, holds its transpose.
func (o Operand) Trans() bool { return o.Order == matrix.RowMajor }

// Gemm is a product in the form that devices take: C = A·B with C column-major.
// A is M×K and B is K×N, and none of M, N and K is zero. A and B have one type,
// a key of Info.Rates, and C has its SumType. Devices keep NaN, Inf and
// subnormals, and skip no summand because a factor is zero.
type Gemm struct {
	A, B Operand
	C    Tile
	// Accumulate adds the product to C. Without it C is never read.
	Accumulate bool
	// Triangle, unless Full, says that B is A transposed, in the same memory.
	// What the other triangle of C holds afterwards is undefined.
	Triangle Triangle
	// Distance makes each summand (a-b)² in place of a·b, so that C has squared distances.
	// It is for Float32 and Float64, and implies Uniform.
	Distance bool
	// Uniform asks for one order of summing, so that equal rows of A or columns of B give
	// equal bits wherever they lie, in any product with this K.
	Uniform bool
}

// Dims returns M, N and K.
func (g Gemm) Dims() (m, n, k int) { return g.C.Rows, g.C.Cols, g.A.Cols }

// Redirect puts a product with C in either order into device form. A row-major
// C = A·B is the column-major Cᵀ = Bᵀ·Aᵀ, so no element moves.
func Redirect(g Gemm) Gemm {
	if g.C.Order == matrix.RowMajor {
		g.A, g.B = g.B, g.A
		g.A.Tile, g.B.Tile, g.C = g.A.T(), g.B.T(), g.C.T()
		g.Triangle = g.Triangle.T()
	}
	return g
}
