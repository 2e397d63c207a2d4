package kernels

import (
	"fmt"
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// The kinds of record in records.cl.
const (
	totals = iota
	averages
	lengths
	spreads
	extremes
	rankings
)

// form is what the kernels need to know of a fold.
type form struct {
	kind                 int64
	skipNaN, least, root bool
	ddof                 float64
}

func formOf(f fold.Fold) (_ form, ok bool) {
	switch f := f.(type) {
	case fold.Sum:
		return form{kind: totals, skipNaN: f.SkipNaN}, true
	case fold.Mean:
		return form{kind: averages, skipNaN: f.SkipNaN}, true
	case fold.Norm:
		return form{kind: lengths}, true
	case fold.Spread:
		return form{kind: spreads, skipNaN: f.SkipNaN, root: f.Root, ddof: f.DDof}, true
	case fold.Extreme:
		return form{kind: extremes, skipNaN: f.SkipNaN, least: f.Least}, true
	case fold.Top:
		return form{kind: rankings}, 0 < f.K && f.K <= mostRanks
	}
	return form{}, false
}

// HasFold reports whether Fold and Results take f.
func HasFold(f fold.Fold) bool {
	_, ok := formOf(f)
	return ok
}

// words is a state as the kernels read it.
func words(f fold.Fold, state compute.Tile, cols int) compute.Tile {
	if state.DType != matrix.Uint8 || state.Order != matrix.RowMajor || state.Rows < cols || state.Cols != f.ColumnBytes() || state.Stride%8 != 0 {
		panic(fmt.Sprintf("kernels: %+v is no state of %T for %d columns", state.Layout, f, cols))
	}
	state.Layout = matrix.Layout{DType: matrix.Int64, Rows: cols, Cols: state.Cols / 8, Stride: state.Stride / 8}
	return state
}

// Fold is f.Add, after f.Reset if fresh is set. The state is a row-major tile of Uint8, with a
// row of f.ColumnBytes for each column. They are the host's bytes, so a state may be copied
// either way and carried on with. A fold.Top is fastest on a column-major tile.
func (q Queue) Fold(f fold.Fold, state, tile compute.Tile, firstRow int, fresh bool) error {
	if state = words(f, state, tile.Cols); tile.Cols == 0 {
		return nil
	}
	if top, ok := f.(fold.Top); ok {
		return q.rank(top, state, tile, firstRow, fresh)
	}
	form, _ := formOf(f)
	n := numbers{form.kind, flag(form.skipNaN), flag(form.least), int64(firstRow)}
	work, team := shelf(q.Work), teamFor(tile.Rows, tile.Cols, tile.Order)
	// If the columns are too few to keep the GPU busy, each is folded in parts, which are then merged.
	parts := min(busyGroups/team.groups, tile.Rows>>team.shift/(2*threadRows), work.fit(tile.Cols*f.ColumnBytes()))
	if parts < 2 {
		return q.fold(tiles{state, tile}, n, team, 1, fresh)
	}
	partial := work.take(matrix.Int64, parts*tile.Cols, state.Cols, matrix.RowMajor)
	if err := q.fold(tiles{partial, tile}, n, team, parts, true); err != nil {
		return err
	}
	return q.fold(tiles{state, 2: partial}, n, teamFor(parts, tile.Cols, matrix.RowMajor), 1, fresh)
}

func (q Queue) fold(t tiles, n numbers, team team, parts int, fresh bool) error {
	n[4], n[5], n[6], n[7] = int64(team.shift), flag(team.together), int64(parts), flag(fresh)
	return q.Stream.Launch(compute.Launch{Kernel: "fold", Groups: team.groups * parts, Tiles: t, Written: 1, Numbers: n})
}

// threadRows is the fewest rows that are worth a thread.
const threadRows = 8

// team is the threads of a group that share a column: 1<<shift of them.
type team struct {
	shift int
	// together says that they are neighbours. Otherwise neighbours take neighbouring columns.
	together bool
	// groups is how many it takes to cover the columns.
	groups int
}

// teamFor lets neighbouring threads read neighbouring elements.
func teamFor(rows, cols int, order matrix.Order) team {
	const warp = 32
	t := team{shift: shiftFor(min(rows/threadRows, compute.GroupThreads)), together: order == matrix.ColMajor}
	if !t.together {
		t.shift = min(t.shift, shiftFor(compute.GroupThreads)-shiftFor(min(cols, warp)))
	}
	t.groups = round.DivUp(cols, compute.GroupThreads>>t.shift)
	return t
}

// Results is f.Result or, if rows is set, f.Rows, for a state that Fold wrote last.
func (q Queue) Results(f fold.Fold, dst, state compute.Tile, rows bool) error {
	form, _ := formOf(f)
	return q.byElement("results", tiles{dst, words(f, state, dst.Cols)},
		numbers{2: form.kind, flag(form.skipNaN), flag(form.root), int64(math.Float64bits(form.ddof)), flag(rows)})
}

// Drain is f.Drain, except that part stays as it is. It needs no room to work in.
func (q Queue) Drain(f fold.Fold, whole, part compute.Tile) error {
	cols := part.Rows
	if whole, part = words(f, whole, cols), words(f, part, cols); cols == 0 {
		return nil
	}
	form, _ := formOf(f)
	if form.kind == rankings {
		return q.Stream.Launch(compute.Launch{Kernel: "top", Groups: cols, Written: 1, Tiles: tiles{whole, 5: part}, Numbers: numbers{1}})
	}
	return q.fold(tiles{whole, 2: part}, numbers{form.kind, flag(form.skipNaN), flag(form.least)}, teamFor(1, cols, matrix.RowMajor), 1, false)
}
