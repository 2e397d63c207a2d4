// Package solve solves and decomposes float64 matrices that are whole in memory.
//
// A Problem lays out one stretch of memory, its Room, which holds the inputs, the results and
// all that is needed in between. The caller fills the inputs, calls Run, and reads the results.
// Their bits depend on the Problem, the inputs and the number of threads, never on timing.
package solve

import (
	"errors"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Kind is what is asked of a matrix A.
type Kind uint8

// The kinds, with their inputs and results. They mean what they do in numpy.linalg.
const (
	Solve    Kind = iota // A, B → X
	Inv                  // A → A⁻¹
	Cholesky             // A → L, from A's lower triangle
	Lstsq                // A, B → the X of least norm among those that bring A·X closest to B
	Eigh                 // A → w, V, from A's lower triangle
	SVD                  // A → U, s, Vᵀ, thin
)

// Problem is all that is known before the values are. Any size may be 0.
type Problem struct {
	Kind       Kind
	Rows, Cols int // of A, which only Lstsq and SVD allow to differ
	Sides      int // columns of B

	// K, unless 0, asks Eigh or SVD for the K largest values, largest first. Without it they give
	// all: Eigh ascending, and SVD descending. It is at most the smaller dimension.
	K int
	// NoVectors leaves out V, or U and Vᵀ, and NoLeft only U. Their Places are then empty.
	NoVectors, NoLeft bool

	// Length is the longer dimension of the matrix that Lstsq's A stands for, if A is its triangular
	// factor. Singular values up to the largest × 2⁻⁵² × max(Length, Rows, Cols) count as zero.
	Length int
}

// Why a problem has no answer. Run may wrap them.
var (
	ErrNotFinite           = errors.New("the matrix holds NaN or Inf")
	ErrSingular            = errors.New("the matrix is singular")
	ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")
	ErrNoConvergence       = errors.New("the decomposition did not converge")
)

// Align is what the address of a Room must be a multiple of.
const Align = 64

// Place is where a float64 matrix lies in a Room. A vector is one row.
type Place struct {
	matrix.Layout
	Offset int // in bytes
}

// In is the matrix in a room's memory.
func (p Place) In(room []byte) matrix.View {
	return matrix.View{Layout: p.Layout, Data: room[p.Offset:][:p.Span()]}
}

// Room is the layout of a Problem's memory, which need not be cleared. Run overwrites the inputs,
// and results may lie where they did. The Places do not depend on the number of threads.
type Room struct {
	Bytes           int
	Inputs, Results []Place // in the order that Kind gives
}

// count is the number of values that Eigh or SVD gives.
func (p Problem) count() int {
	if p.K > 0 {
		return p.K
	}
	return min(p.Rows, p.Cols)
}

// vectors is the number of their vectors.
func (p Problem) vectors() int {
	if p.NoVectors {
		return 0
	}
	return p.count()
}

// Seconds estimates the time of Run, given the float64 operations per second of a thread's products.
func (p Problem) Seconds(threads int, rate float64) float64 {
	m, n, k, sides := float64(max(p.Rows, p.Cols)), float64(min(p.Rows, p.Cols)), float64(p.vectors()), float64(p.Sides)
	// Operations that wait for memory count several times.
	operations := [...]float64{
		Solve: n * n * (n*2/3 + 2*sides), Inv: 2 * n * n * n, Cholesky: n * n * n / 3,
		Lstsq: 2 * m * n * (n + 2*sides), Eigh: n * n * (3*n + 4*k), SVD: n * (2*m*n + 6*n*n + 4*(m+n)*k),
	}[p.Kind]
	const perElement = 500 // operations' worth of time that threads do not share
	return (operations/float64(threads) + perElement*m*n) / rate
}
