package gemm

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// grid is a matrix whose bounds have been checked. Steps are in bytes.
type grid struct {
	data             unsafe.Pointer
	rows, cols       int
	rowStep, colStep int
}

func (g grid) at(row, col int) unsafe.Pointer { return unsafe.Add(g.data, row*g.rowStep+col*g.colStep) }

func (g grid) transposed() grid { return grid{g.data, g.cols, g.rows, g.colStep, g.rowStep} }

// sub is clipped to the grid's edges.
func (g grid) sub(row, col, rows, cols int) grid {
	return grid{g.at(row, col), min(rows, g.rows-row), min(cols, g.cols-col), g.rowStep, g.colStep}
}

// colMajor and rowMajor are both true of a vector without gaps.
func (g grid) colMajor(size int) bool { return g.rowStep == size || g.rows == 1 }
func (g grid) rowMajor(size int) bool { return g.colStep == size || g.cols == 1 }

// denseGrid lays a column-major grid of words over room.
func denseGrid(room []byte, rows, cols, word int) grid {
	return grid{start(room[:rows*cols*word]), rows, cols, word, rows * word}
}

func start(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

// factor is A, or the transpose of B, so that both have a column for each summand.
type factor struct {
	grid
	packed   panels   // from Pack, if its data is not nil
	balanced balanced // likewise, for the paired kernels
}

// sub is part of the factor. It keeps the packed forms if it starts where a panel does.
func (f factor) sub(k *kernel.Family, row, summand, rows, summands int) factor {
	if f.packed.data != nil && row%f.packed.height == 0 {
		f.packed.data = f.packed.at(row, summand)
	} else {
		f.packed = panels{}
	}
	f.balanced = f.balanced.sub(k, f.grid, row, summand, summands)
	f.grid = f.grid.sub(row, summand, rows, summands)
	return f
}

// unit is the number of rows at whose multiples the factor is best cut.
func (f factor) unit(k *kernel.Family) int {
	if f.packed.data != nil {
		return f.packed.height
	}
	return k.Vectors * k.Lanes
}

// product is c = a·bᵀ.
type product struct {
	*kernel.Family
	a, b       factor
	c          grid
	accumulate bool
	triangle   compute.Triangle
	// distance and uniform are as in compute.Gemm.
	distance, uniform bool
	overrun           bool // more of a follows, so a vector may be read past its last row
}

func (p *product) summands() int { return p.a.cols }
func (p *product) steps() int    { return round.DivUp(p.summands(), p.Summands) }

// size is the bytes in an element of a or b.
func (p *product) size() int { return p.Word / p.Summands }

func (p *product) ofBytes() bool { return p.Summands > 1 }

func (p *product) transposed() product {
	q := *p
	q.a, q.b, q.c, q.triangle, q.overrun = p.b, p.a, p.c.transposed(), p.triangle.T(), false
	return q
}

// sub is the product that gives a rectangle of c.
func (p *product) sub(row, col, rows, cols int) product {
	q := *p
	q.a, q.b, q.c = p.a.sub(p.Family, row, 0, rows, p.summands()), p.b.sub(p.Family, col, 0, cols, p.summands()), p.c.sub(row, col, rows, cols)
	return q
}

// over is the product over a range of summands.
func (p *product) over(first, summands int) product {
	q := *p
	q.a, q.b = p.a.sub(p.Family, 0, first, p.a.rows, summands), p.b.sub(p.Family, 0, first, p.b.rows, summands)
	return q
}

// cycles is a rough cost on one thread, arithmetic and memory traffic together.
func (p *product) cycles() int {
	m, n, k := p.c.rows, p.c.cols, p.steps()
	return m*n*k/(2*p.Lanes) + (m*k+n*k+m*n)*p.Word/8
}

// newProduct checks everything that the kernels take on trust.
func newProduct(kernels kernel.Set, g compute.Gemm) (product, error) {
	p := product{Family: kernels.Families[g.A.DType], accumulate: g.Accumulate, triangle: g.Triangle, distance: g.Distance, uniform: g.Uniform || g.Distance}
	m, n, k := g.Dims()
	switch {
	case p.Family == nil || g.Distance && p.ofBytes() || g.B.DType != g.A.DType || g.C.DType != compute.SumType(g.A.DType):
		return p, fmt.Errorf("the %s kernel cannot multiply %s by %s into %s", kernels.Name, g.A.DType, g.B.DType, g.C.DType)
	case min(m, n, k) < 1 || g.A.Rows != m || g.B.Rows != k || g.B.Cols != n || g.Triangle != compute.Full && m != n:
		return p, fmt.Errorf("cannot multiply %d×%d by %d×%d into %d×%d", g.A.Rows, k, g.B.Rows, g.B.Cols, m, n)
	}
	var aErr, bErr, cErr error
	p.a, aErr = newFactor(p.Family, g.A.Tile, g.A.Packed)
	p.b, bErr = newFactor(p.Family, g.B.T(), g.B.Packed)
	p.c, cErr = newGrid(g.C)
	return p, errors.Join(aErr, bErr, cErr)
}

func newFactor(k *kernel.Family, t compute.Tile, packed []byte) (factor, error) {
	g, err := newGrid(t)
	f := factor{grid: g}
	if err != nil || packed == nil {
		return f, err
	}
	f.packed = wholePanels(k, g)
	bytes := f.packed.bytes(g.rows)
	ok := k.Summands == 1 && len(packed) >= bytes
	if ok {
		f.balanced, ok = findBalanced(k, g, packed[bytes:])
	}
	if !ok {
		return f, errors.New("an operand was packed for another product")
	}
	f.packed.data = start(packed)
	return f, nil
}

func newGrid(t compute.Tile) (grid, error) {
	buffer, _ := t.Buffer.(compute.HostBuffer)
	if t.Empty() || t.Offset < 0 || t.Lines() > 1 && t.Stride < t.LineLen() || t.Span() > len(buffer)-t.Offset {
		return grid{}, fmt.Errorf("a %d×%d tile with stride %d at offset %d does not fit its %d bytes of host memory",
			t.Rows, t.Cols, t.Stride, t.Offset, len(buffer))
	}
	size := t.DType.Size()
	g := grid{start(buffer[t.Offset:]), t.LineLen(), t.Lines(), size, max(t.Stride, t.LineLen()) * size}
	if t.Order == matrix.RowMajor {
		return g.transposed(), nil
	}
	return g, nil
}

// evenly cuts n into as few pieces as limit allows, all of about one size, and returns
// that size. It is a multiple of unit, and at least one unit whatever the limit.
func evenly(n, limit, unit int) int {
	pieces := round.DivUp(n, max(unit, round.Down(limit, unit)))
	return round.Up(round.DivUp(n, pieces), unit)
}
