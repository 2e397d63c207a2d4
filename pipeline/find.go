package pipeline

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// find is take for a table of matches whose sources are on a GPU. Only the matches come back.
func (a *appender) find(in *program.Instruction, at matrix.Rect) error {
	w, firstRow := a.worker, at.Row
	sources := make([]compute.Tile, len(in.Sources))
	for i, g := range in.Sources {
		if sources[i] = w.tiles[g.ID]; in.Flip {
			sources[i], firstRow = sources[i].T(), at.Col
		}
	}
	batch := w.program.Work.Batch
	count, countOnDevice := w.matchRoom(0, matrix.Int64, 1, 1)
	_, places := w.matchRoom(1, matrix.Int64, batch, 2)
	for done, all := 0, 1; done < all; done += batch {
		err := w.queue().Find(places, countOnDevice, sources[len(a.fields)], done)
		if err == nil && done == 0 {
			err = w.download(count, countOnDevice)
			all = int(matrix.Elements[int64](count.Data)[0])
		}
		if err == nil && done < all {
			err = a.addBatch(sources, min(batch, all-done), firstRow)
		}
		if err != nil {
			return err
		}
	}
	if in.Flip { // another worker may have these rows in the next tile
		return a.flush()
	}
	return nil
}

// matchRoom is a matrix in both spaces, that many words into the worker's room for matches.
func (w *worker) matchRoom(word int, t matrix.DType, rows, cols int) (matrix.View, compute.Tile) {
	l, start := matrix.Dense(t, rows, cols, matrix.RowMajor), w.program.Work.Matches
	return matrix.View{Layout: l, Data: w.own[start[program.Host]+8*word:]}, w.ownTile(l, start[program.Device]+8*word)
}

// addBatch adds a row for each of the first count places that the GPU has found.
func (a *appender) addBatch(sources []compute.Tile, count, firstRow int) error {
	w, fields := a.worker, make([]matrix.View, len(a.fields))
	places, placesOnDevice := w.matchRoom(1, matrix.Int64, count, 2)
	if err := w.download(places, placesOnDevice); err != nil {
		return err
	}
	for i := range fields {
		var picked compute.Tile
		fields[i], picked = w.matchRoom(1+(2+i)*w.program.Work.Batch, sources[i].DType, count, 1)
		if err := w.queue().Pick(picked, sources[i], placesOnDevice); err != nil {
			return err
		}
		if err := w.download(fields[i], picked); err != nil {
			return err
		}
	}
	defer w.tally.charge(writing)
	for some := range places.Blocks(cap(a.places), 2) {
		for row := some.Row; row < some.Row+some.Rows; row++ {
			place := matrix.Elements[int64](places.Line(row))
			a.places = append(a.places, matrix.Place{Row: int32(place[0]), Col: int32(place[1])})
		}
		if err := a.addPlaces(firstRow, func(i int) matrix.View { return rowsOf(fields[i], some.Row, some.Rows) }); err != nil {
			return err
		}
	}
	return nil
}
