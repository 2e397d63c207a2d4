package pipeline

import (
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// match adds a row for each true element of the last source, a row-major piece of the
// mask that starts at that row. The other sources are the same piece of each field.
func (a *appender) match(sources []matrix.View, firstRow int) error {
	defer a.worker.tally.charge(writing)
	mask, field := sources[len(a.fields)], func(i int) matrix.View { return a.pick(sources[i]) }
	if mask.DType == matrix.Float32 {
		return matchAs[float32](a, mask, firstRow, field)
	}
	return matchAs[float64](a, mask, firstRow, field)
}

func matchAs[F matrix.Float](a *appender, mask matrix.View, firstRow int, field func(i int) matrix.View) error {
	for row := range mask.Rows {
		line := matrix.Elements[F](mask.Line(row))
		for col := 0; col < len(line); col++ {
			if line[col] == 0 {
				if col += fold.Skip(mask.DType, line[col:], 0); col == len(line) {
					break
				}
			}
			if a.places = append(a.places, matrix.Place{Row: int32(row), Col: int32(col)}); len(a.places) == cap(a.places) {
				if err := a.addPlaces(firstRow, field); err != nil {
					return err
				}
			}
		}
	}
	return a.addPlaces(firstRow, field)
}

// pick is a column of the elements of v at the places, until the next call.
func (a *appender) pick(v matrix.View) matrix.View {
	picked := matrix.View{Layout: matrix.Dense(v.DType, len(a.places), 1, matrix.RowMajor), Data: a.sieve}
	matrix.Pick(picked, v, a.places)
	return picked
}

// addPlaces adds a row for each of the places, whose rows count from that one. Field gives a column for them.
func (a *appender) addPlaces(firstRow int, field func(i int) matrix.View) error {
	count := len(a.places)
	if count == 0 {
		return nil
	}
	if a.rows+count > a.window {
		if err := a.flush(); err != nil {
			return err
		}
	}
	for i, place := range a.places {
		a.kept[a.rows+i] = int64(firstRow) + int64(place.Row)
	}
	for i, f := range a.fields {
		dst := f.window.Sub(matrix.Rect{Row: a.rows, Rows: count, Cols: 1})
		if err := a.gathered(i, dst, matrix.CopyExact(dst, field(i))); err != nil {
			return err
		}
	}
	a.rows, a.places = a.rows+count, a.places[:0]
	return nil
}
