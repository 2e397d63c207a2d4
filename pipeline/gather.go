package pipeline

import (
	"errors"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// take runs an Append instruction.
func (a *appender) take(in *program.Instruction, sources []matrix.View, at matrix.Rect) error {
	switch {
	case !a.table.Matches():
		return a.gather(sources, at)
	case !in.Flip:
		return a.match(sources, at.Row)
	}
	for i, v := range sources {
		sources[i] = v.T()
	}
	if err := a.match(sources, at.Col); err != nil {
		return err
	}
	return a.flush() // another worker may have these rows in the next tile
}

// gather adds a panel of each field to the window: the rows that the last source keeps, if
// the table has a where. Rows that are dropped need not fit their fields' types.
func (a *appender) gather(sources []matrix.View, at matrix.Rect) error {
	defer a.worker.tally.charge(writing)
	count := at.Rows
	if a.table.Where != nil {
		mask := sources[len(a.fields)]
		values, down := matrix.Elements[float64](mask.Data), 0
		if mask.Rows > 1 {
			down, _ = mask.Steps()
		}
		count = 0
		for i := range at.Rows {
			if a.kept[a.rows+count] = int64(at.Row + i); values[i*down] != 0 {
				count++
			}
		}
	}
	for i, f := range a.fields {
		dst, src := f.window.Sub(matrix.Rect{Row: a.rows, Rows: count, Cols: f.window.Cols}), sources[i]
		var err error
		switch {
		case count == 0:
		case src.Rows < at.Rows: // it is 1×1
			err = repeat(dst, src)
		case count == at.Rows:
			err = matrix.CopyExact(dst, src)
		default:
			err = a.sift(dst, src, at.Row)
		}
		if err := a.gathered(i, dst, err); err != nil {
			return err
		}
	}
	a.rows += count
	return nil
}

// gathered follows the copying of a field's next rows, which has had that result.
func (a *appender) gathered(field int, rows matrix.View, err error) error {
	if misfit, ok := errors.AsType[*matrix.RangeError](err); ok {
		return a.blame(&table.CellError{Row: a.sourceRow(a.rows + misfit.Row), Column: a.table.Fields[field].Name, Err: misfit})
	}
	if a.fields[field].fetcher == nil {
		a.worker.tally.census.count(a.to.Value.ID, rows)
	}
	return nil
}

// repeat fills a column with one value.
func repeat(dst, value matrix.View) error {
	err := matrix.CopyExact(dst.Sub(matrix.Rect{Rows: 1, Cols: 1}), value)
	for all, done := dst.Data[:dst.Span()], dst.DType.Size(); done < len(all); done *= 2 {
		copy(all[done:], all[:done])
	}
	return err
}

// sift copies the rows that were kept last from a panel that starts at that row.
func (a *appender) sift(dst, panel matrix.View, first int) error {
	for r := range dst.Blocks(len(a.sieve)/(panel.Cols*panel.DType.Size()), dst.Cols) {
		block := matrix.View{Layout: matrix.Dense(panel.DType, r.Rows, r.Cols, matrix.RowMajor), Data: a.sieve}
		matrix.Gather(block, panel, a.kept[a.rows+r.Row:][:r.Rows], first)
		if err := matrix.CopyExact(dst.Sub(r), block); err != nil {
			if misfit, ok := errors.AsType[*matrix.RangeError](err); ok {
				misfit.Row += r.Row
			}
			return err
		}
	}
	return nil
}

// sourceRow is the number that a row of the window had before any were dropped.
func (a *appender) sourceRow(row int) int {
	if a.table.Where != nil {
		return int(a.kept[row])
	}
	return a.worker.window.Start + row
}
