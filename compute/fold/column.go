package fold

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// desk is the room to rank columns in. It is small enough for the stack.
type desk struct {
	sorter
	// pool has a heap's entries while many are joining them.
	pool [batch]entry
	// column has some of a column of a row-major tile.
	column [batch]float64
}

// patient reports whether more elements of a tile may enter one by one, after that many of those that
// have been seen. If too many do, as when the values rise, it is quicker to take the rest together.
func (r ranking) patient(entered, seen int) bool {
	const few = 4
	switch {
	case r.floor.row == worst.row:
		return false
	case r.pooled():
		return entered < 2*few
	}
	return entered < few || entered < few+r.k/4 && 4*entered < seen
}

func offerColumn[F matrix.Float](r ranking, d *desk, t matrix.DType, column []F, firstRow int) {
	i := 0
	for entered := 0; !r.pooled() && r.patient(entered, i) && i < len(column); entered, i = entered+1, i+1 {
		if i += Skip(t, column[i:], barOf[F](r.floor, firstRow+i)); i < len(column) {
			r.offer(entry{float64(column[i]), int64(firstRow + i)})
		}
	}
	if i < len(column) {
		offerTogether(r, d, t, column[i:], firstRow+i)
	}
}

func offerTogether[F matrix.Float](r ranking, d *desk, t matrix.DType, column []F, firstRow int) {
	if r.pooled() {
		pour(r, &d.sorter, t, column, firstRow)
		return
	}
	copy(d.pool[:], r.room[:r.count])
	pour(ranking{r.standing, r.k, d.pool[:]}, &d.sorter, t, column, firstRow)
	entries := d.pool[:r.count]
	r.count = min(r.count, int64(r.k))
	if d.best(r.room[:r.count], entries); int(r.count) == r.k {
		r.raise(r.room[0])
	}
}

// offerStrip ranks the columns of a row-major strip. It searches by rows, but copies out
// what is left of a column in which many elements rank.
func offerStrip[F matrix.Float](f Top, state []byte, d *desk, strip matrix.View, firstRow int) {
	var room [stripCols]F
	var entered [stripCols]int32
	bars := room[:strip.Cols]
	for c := range bars {
		bars[c] = barOf[F](f.ranking(state, c).floor, firstRow)
	}
	data, column := matrix.Elements[F](strip.Data), matrix.Elements[F](matrix.Bytes(d.column[:]))
	Above(strip, bars, func(row, c int, x F) {
		r := f.ranking(state, c)
		if entered[c]++; r.patient(int(entered[c])-1, row) {
			if r.offer(entry{float64(x), int64(firstRow + row)}) {
				bars[c] = barOf[F](r.floor, firstRow+row+1)
			}
			return
		}
		for ; row < strip.Rows; row += len(column) {
			some := column[:min(len(column), strip.Rows-row)]
			for i := range some {
				some[i] = data[(row+i)*strip.Stride+c]
			}
			offerTogether(r, d, strip.DType, some, firstRow+row)
		}
		bars[c] = F(math.Inf(1))
	})
}
