package qr

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Running is the form of a factorisation that takes in a matrix [A B] panel by panel, and
// keeps only [R QᵀB], which has Rows rows and Cols columns. A has Rows columns. R's diagonal may
// have either sign. The state is plain bytes that the caller owns, aligned for float64.
type Running struct{ Rows, Cols int }

// ColumnBytes is the size of the state, divided by Cols. The state is padded as a panel
// is, so that one can be absorbed into another where it lies.
func (f Running) ColumnBytes() int {
	stride, cols := paddedSize(f.Rows, f.Cols)
	return 8 * round.DivUp(stride*cols, f.Cols)
}

// Reset makes the state that of a matrix with no rows.
func (Running) Reset(state []byte) { clear(state) }

// View is [R QᵀB] within a state.
func (f Running) View(state []byte) matrix.View {
	p := f.panel(state)
	return p.view(p.columns, f.Rows, f.Cols)
}

func (f Running) panel(state []byte) panel {
	stride, _ := paddedSize(f.Rows, f.Cols)
	return panel{columns: matrix.Elements[float64](state), stride: stride, length: round.Up(f.Rows, rowGroup)}
}

// Height is the most rows that are absorbed at once: those that a core's cache holds, or
// else enough to outweigh the work on R.
func (f Running) Height() int {
	const cached, least, most = 512 << 10, 384, 1536
	return min(max(round.Down(cached/(8*f.Cols), least), least), most)
}

// WorkBytes is the size of Add's work space.
func (f Running) WorkBytes() int {
	stride, cols := paddedSize(f.Height(), f.Cols)
	return 8 * stride * cols
}

// Add takes in more rows, which are the parts side by side, of any types.
func (f Running) Add(state, work []byte, parts ...matrix.View) {
	for row := 0; row < parts[0].Rows; row += f.Height() {
		rows := min(f.Height(), parts[0].Rows-row)
		stride, cols := paddedSize(rows, f.Cols)
		p := panel{columns: matrix.Elements[float64](work)[:stride*cols], stride: stride, length: round.Up(rows, rowGroup)}
		col := 0
		for _, part := range parts {
			matrix.Copy(p.view(p.columns[col*stride:], rows, part.Cols), part.Sub(matrix.Rect{Row: row, Rows: rows, Cols: part.Cols}))
			col += part.Cols
		}
		for j := range col {
			clear(p.column(j)[rows:])
		}
		clear(p.columns[col*stride:])
		f.absorb(f.panel(state), p, false)
	}
}

// Drain takes the rows that part stands for into whole, and empties part.
func (f Running) Drain(whole, part []byte) {
	if slices.ContainsFunc(matrix.Elements[uint64](whole), func(bits uint64) bool { return bits != 0 }) {
		f.absorb(f.panel(whole), f.panel(part), true)
	} else {
		copy(whole, part)
	}
	clear(part)
}

// Stripes is how many steps DrainStripe takes.
func (f Running) Stripes() int { return round.DivUp(f.Rows, blockCols) }

// DrainStripe is one step of Drain. It touches only some rows of whole, and other ones than the
// other steps do, so several parts can follow each other through the steps.
func (f Running) DrainStripe(whole, part []byte, stripe int) {
	if f.absorbBlock(f.panel(whole), f.panel(part), stripe*blockCols, true); stripe+1 == f.Stripes() {
		clear(part)
	}
}

// absorption is a block of the reflections that clear a panel below R. The vector of each is a
// column of the panel, with one more element, its head, in the row of R that has the same number.
type absorption struct {
	// rest has the panel's columns from the block's first on, and r has R from that diagonal element on.
	rest    panel
	r       []float64
	rStride int
	heads   [blockCols]float64
	count   int
}

// absorb destroys p, which has only zeros below its diagonal if it is triangular.
func (f Running) absorb(r, p panel, triangular bool) {
	for first := 0; first < f.Rows; first += blockCols {
		f.absorbBlock(r, p, first, triangular)
	}
}

// absorbBlock clears a block of p's columns, from that one on.
func (f Running) absorbBlock(r, p panel, first int, triangular bool) {
	var couplings [blockCols * blockCols]float64
	a := absorption{rest: p, r: r.columns[first*(r.stride+1):], rStride: r.stride, count: min(blockCols, f.Rows-first)}
	if a.rest.columns, a.rest.couplings = p.columns[first*p.stride:], couplings[:]; triangular {
		a.rest.length = round.Up(first+a.count, rowGroup)
	}
	for k := 0; k < a.count; k += group {
		if k > 0 {
			a.reflect(k, k, group)
		}
		for j := k; j < min(k+group, a.count); j++ {
			a.clearColumn(j)
		}
		if k > 0 {
			a.rest.couple(0, k)
		}
	}
	a.reflect(a.count, round.Up(a.count, group), f.Cols-first-round.Up(a.count, group))
}

// clearColumn makes reflection j, and applies it to the rest of its group.
func (a *absorption) clearColumn(j int) {
	// Any multiple of the vector gives the same reflection. One of moderate length keeps
	// its products with the other columns from overflowing or vanishing.
	const moderate = 0x1p60
	p, k := &a.rest, j%group
	columns, coupling, diagonal := p.columns[(j-k)*p.stride:], p.coupling(j), &a.r[j*(a.rStride+1)]
	*coupling = [blockCols]float64{}
	var w [group][group]float64
	dots(w[:], columns, columns, p.stride, p.length)
	head, scale := *diagonal, 1.0
	if square := head*head + w[k][k]; square < 1/moderate || square > moderate {
		scale = shrink(p.column(j), math.Abs(head))
		head, w = head/scale, [group][group]float64{}
		dots(w[:], columns, columns, p.stride, p.length)
	}
	shift := math.Copysign(math.Sqrt(head*head+w[k][k]), head)
	if shift == 0 {
		return // τ is 0
	}
	head += shift
	tau, products := 1/(shift*head), &w[k]
	for other, product := range products {
		if products[other] = 0; other < k {
			coupling[j-k+other] = product
		} else if above := &a.r[(j-k+other)*a.rStride+j]; other > k {
			products[other] = tau * (product + head**above)
			*above -= head * products[other]
		}
	}
	if coupling[j], a.heads[j], *diagonal = tau, head, -shift*scale; k+1 < group {
		update(w[k:k+1], p.column(j), columns, p.stride, p.length)
	}
}

// reflect applies the first count reflections to width columns, from the one with that number.
func (a *absorption) reflect(count, col, width int) {
	p := &a.rest
	for ; width > 0; col, width = col+group, width-group {
		var w weights
		c, r := p.columns[col*p.stride:], a.r[col*a.rStride:]
		for k := range group {
			for i, x := range r[k*a.rStride:][:count] {
				w[i][k] = a.heads[i] * x
			}
		}
		dots(w[:round.Up(count, group)], p.columns, c, p.stride, p.length)
		p.solve(0, w[:count], forward)
		update(w[:count], p.columns, c, p.stride, p.length)
		for k := range group {
			above := r[k*a.rStride:][:count]
			for i := range above {
				above[i] -= a.heads[i] * w[i][k]
			}
		}
	}
}
