package screen

import (
	"math"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Where many elements pass their bars, as at the start or when the scores rise, the most promising
// are offered first, which leaves few others to compute. These are the seeds. A column has one
// for each rank, and every ranks-th row competes for the same.

// Seeds pay if there are rowsPerSeed rows for each, and one element in crowding passes its bar.
const rowsPerSeed, crowding = 4, 16

// seed offers the seeds among the bounds, which are those of the rows from first on.
func (p *piece[F]) seed(bounds matrix.View, first int) {
	s, highest := p.search, fold.Extreme{SkipNaN: true}
	stride, ranks := bounds.Stride, s.Ranks()
	folded := matrix.View{Layout: matrix.Dense(bounds.DType, bounds.Rows/ranks, ranks*stride, matrix.RowMajor), Data: bounds.Data}
	folded.Cols -= stride - bounds.Cols
	state, seeds := s.seedState[:folded.Cols*highest.ColumnBytes()], s.seeds[:folded.Cols]
	highest.Reset(state)
	highest.Add(state, folded, 0)
	highest.Rows(matrix.View{Layout: matrix.Dense(matrix.Int64, 1, len(seeds), matrix.RowMajor), Data: matrix.Bytes(seeds)}, state)
	data := matrix.Elements[F](bounds.Data)
	p.seeded = first
	for rank := range ranks {
		for col := range bounds.Cols {
			seed := &seeds[rank*stride+col]
			row := int(*seed)*ranks + rank
			if *seed = -1; row >= 0 && passes(data[row*stride+col], p.right.bars[col]) {
				*seed = int64(first + row)
				p.enqueue(first+row, col, data[row*stride+col], false)
			}
		}
	}
	p.settle()
}

// isSeed reports whether seed has offered an element.
func (p *piece[F]) isSeed(row, col int) bool {
	s := p.search
	return p.seeded >= 0 && s.seeds[(row-p.seeded)%s.Ranks()*padded(p.right.Rows())+col] == int64(row)
}

// seedLine seeds one column of a turned piece, if it is crowded. Its hits come first among
// those given. The bounds of what it offers become NaN.
func (p *piece[F]) seedLine(bounds []F, col int, hits []hit) {
	ranks, count := p.search.Ranks(), 0
	for count < len(hits) && hits[count].line == hits[0].line {
		count++
	}
	if hits[0].lanes == 0 || countLanes(hits[:count]) < max(rowsPerSeed*ranks, len(bounds)/crowding) {
		return
	}
	take := func(row int, inOrder bool) {
		if passes(bounds[row], p.right.bars[col]) {
			p.enqueue(row, col, bounds[row], inOrder)
			bounds[row] = F(math.NaN())
		}
	}
	p.settle()
	before := p.ranked
	take(int(hits[0].first)+bits.TrailingZeros32(hits[0].lanes), true)
	if p.settle(); p.ranked == before { // the crowd is one of ties, and may be gone
		if fold.Skip(typeOf[F](), bounds, p.right.bars[col]) == len(bounds) {
			for i := range count {
				hits[i].lanes = 0
			}
		}
		return
	}
	for rank := range ranks {
		best, highest := rank, F(math.Inf(-1))
		for row := rank; row < len(bounds); row += ranks {
			if bounds[row] > highest {
				best, highest = row, bounds[row]
			}
		}
		take(best, false)
	}
	p.settle()
}
