package factor

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// LU factors a square matrix, with its rows and columns scaled and its rows exchanged. It leaves U
// on and above the diagonal, and -L below.
type LU struct {
	a                    block.Matrix
	rowScales, colScales []float64
	pivots               block.Exchanges
	probe                probe
	// spread is how many bits the largest elements of the rows and columns span. The other two are
	// used only if it is more than evenSpread.
	spread  float64
	matcher matcher
	refiner refiner
}

const (
	evenSpread = 5
	// The scales can cost as many bits as they span, and each refinement wins back at least bitsGained.
	// More of them would only shrink the noise in elements that should be 0.
	bitsGained = 24
	// An uneven matrix is scaled with more care if rounding errors grow by suspectGrowth.
	suspectGrowth = 0x1p26
)

// NewLU takes the memory to factor a, which is column-major, and to solve for that many columns.
func NewLU(arena *block.Arena, a block.Matrix, sides int) *LU {
	n := a.Rows
	return &LU{
		a: a, rowScales: arena.Floats(n), colScales: arena.Floats(n), pivots: arena.Indices(n),
		probe:   probe{arena.Floats(n), arena.Floats(n), arena.Matrix(n, probes, matrix.RowMajor)},
		matcher: newMatcher(arena, n), refiner: newRefiner(arena, n, sides),
	}
}

// Factor reports whether the matrix can be told from a singular one.
func (f *LU) Factor(t *block.Team) bool {
	if f.measure(); f.uneven() {
		f.refiner.original.Set(f.a)
	}
	if f.equilibrate(); f.uneven() {
		if f.eliminate(t, 0, f.a.Cols) && f.probe.trusts(t, f.a, suspectGrowth, 1) {
			return true
		}
		if !f.matcher.scale(t, f.a, f.refiner.original, f.rowScales, f.colScales) {
			return false
		}
	}
	return f.eliminate(t, 0, f.a.Cols) && f.probe.trusts(t, f.a, worstGrowth, rescalings)
}

// measure leaves the largest element of each row and column in place of its scale.
func (f *LU) measure() {
	rows, cols := f.rowScales, f.colScales
	clear(rows)
	for j := range cols {
		cols[j] = vector.Peak(f.a.Line(j))
		vector.Raise(rows, f.a.Line(j), 1)
	}
	f.spread = math.Log2(vector.Peak(cols)) - math.Log2(min(slices.Min(rows), slices.Min(cols)))
}

func (f *LU) uneven() bool { return f.spread > evenSpread }

// equilibrate scales by powers of two until the largest element of each row and column is near 1.
// If the columns are badly scaled, the rows' largest elements are inflated by a few of them, and
// scaling by those could lose the rest. So the side whose largest elements are less goes first.
func (f *LU) equilibrate() {
	a, rows, cols := f.a, f.rowScales, f.colScales
	excess := 0
	for i := range rows {
		_, rowExponent := math.Frexp(rows[i])
		_, colExponent := math.Frexp(cols[i])
		excess += rowExponent - colExponent
	}
	colsFirst := excess > 0
	if colsFirst {
		clear(rows)
		for j, peak := range cols {
			cols[j] = vector.Inverse(peak)
			vector.Scale(a.Line(j), cols[j])
			vector.Raise(rows, a.Line(j), 1)
		}
	}
	for i, peak := range rows {
		rows[i] = vector.Inverse(peak)
	}
	for j := range cols {
		if vector.Multiply(a.Line(j), rows, 1); !colsFirst {
			cols[j] = vector.Inverse(vector.Peak(a.Line(j)))
			vector.Scale(a.Line(j), cols[j])
		}
	}
}

// eliminate factors the columns from first up to end, and exchanges rows only within those.
func (f *LU) eliminate(t *block.Team, first, end int) bool {
	const leaf = 16
	if end-first <= leaf {
		return f.eliminateEach(first, end)
	}
	a, middle := f.a, first+block.Half(end-first, leaf)
	size := middle - first
	if !f.eliminate(t, first, middle) {
		return false
	}
	const exchanging = 200 // operations that take as long as exchanging two elements
	t.Ranges(end-middle, block.RangeCols, size*(size+exchanging), func(w *block.Worker, from, to int) {
		right := a.ColRange(middle+from, middle+to)
		f.pivots.Apply(right, first, middle)
		w.Substitute(a.Sub(first, first, size, size), block.UnitLower, right.RowRange(first, middle))
	})
	below := a.From(middle, 0)
	t.Multiply(below.ColRange(middle, end), block.Add, below.ColRange(first, middle), a.Sub(first, middle, size, end-middle))
	if !f.eliminate(t, middle, end) {
		return false
	}
	t.Ranges(size, block.RangeCols, size*exchanging, func(_ *block.Worker, from, to int) {
		f.pivots.Apply(a.ColRange(first+from, first+to), middle, end)
	})
	return true
}

// eliminateEach brings each column up to date with those before it, and then chooses its pivot.
func (f *LU) eliminateEach(first, end int) bool {
	a := f.a
	for j := first; j < end; j++ {
		column := a.Line(j)
		for k := first; k < j; k++ {
			for i, l := range a.Line(k)[k+1 : j] {
				column[k+1+i] += l * column[k]
			}
		}
		vector.Combine(column[j:], a.Vectors(j, first), vector.Weights(column[first:]), j-first)
		if f.pivots.Choose(j, column) == 0 {
			return false
		}
		f.pivots.Apply(a.ColRange(first, end), j, j+1)
		vector.Divide(column[j+1:], -column[j])
	}
	return true
}

// Solve replaces a row-major b with A⁻¹·b.
func (f *LU) Solve(t *block.Team, b block.Matrix) {
	if f.uneven() {
		f.refiner.solve(t, b, 1+int(f.spread/bitsGained), f.substitute)
	} else {
		f.substitute(t, b)
	}
}

func (f *LU) substitute(t *block.Team, b block.Matrix) {
	n := b.Rows
	t.Ranges(b.Cols, block.RangeCols, 2*n*n, func(w *block.Worker, first, end int) {
		x := b.ColRange(first, end)
		for i, scale := range f.rowScales {
			vector.Scale(x.Line(i), scale)
		}
		f.pivots.Apply(x, 0, n)
		w.Substitute(f.a, block.UnitLower, x)
		w.Substitute(f.a, block.Upper, x)
		for i, scale := range f.colScales {
			vector.Scale(x.Line(i), -scale)
		}
	})
}

// Invert sets a row-major x to A⁻¹.
func (f *LU) Invert(t *block.Team, x block.Matrix) {
	if f.uneven() {
		x.Clear()
		for i := range x.Rows {
			*x.At(i, i) = 1
		}
		f.Solve(t, x)
		return
	}
	t.Invert(x, f.a, block.UnitLower)
	t.Substitute(f.a, block.Upper, x)
	t.Ranges(x.Rows, block.RangeCols, 100*x.Cols, func(_ *block.Worker, first, end int) {
		for i := first; i < end; i++ {
			f.pivots.Undo(x.RowRange(i, i+1).T())
			vector.Multiply(x.Line(i), f.rowScales, -f.colScales[i])
		}
	})
}
