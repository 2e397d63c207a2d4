package kernels

import (
	"cmp"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Search is a product, some maps and a fold.Top, done without computing most of the product.
//
// The directions of the factors' rows are rounded to float16, which a GPU's matrix units multiply
// many times faster. The lengths of two rows then bound how far their element is from its estimate,
// and only an element that could be among the best so far is computed. A column in which too many
// could is given up, and computed whole. Either way an element has the bits that Queue.Direct gives
// it, so the result is that of ranking them all, and equal rows give equal values.
type Search struct {
	// These four are as for Queue.Fold.
	Fold     fold.Top
	State    compute.Tile
	FirstRow int
	Fresh    bool

	// Left and Right are Float32, with a row for each row and for each column of the product.
	// Row-major order is faster. Distance is as in a Gemm.
	Left, Right compute.Tile
	Distance    bool
	// Chain leads from an element of the product to what is ranked.
	Chain []Link

	// Scores and Room are overwritten, and aligned as for a Gemm. Scores is column-major Float32, in
	// the product's shape. Room is one line of SearchBytes.
	Scores, Room compute.Tile
}

// Link is a map whose operand number Arg is what the chain has made so far. The other
// Operands are Float32, and broadcast against the product.
type Link struct {
	Map      *op.Map
	Arg      int
	Operands [op.MostOperands]compute.Tile
}

// The limits of search.cl. With more summands the bound would pass too much.
const (
	mostLinks    = 8
	mostOperands = 6
	mostSummands = 8192
)

// HasLink reports whether a chain may go through that operand of m: whether the result, as it is
// rounded, lies between those for a lower and a higher value, or is NaN.
func HasLink(m *op.Map, arg int) bool {
	return HasMap(m) && m.Trends[arg] != 0 && !m.Inexact && m.Type != op.Testing // a test would hide NaN
}

// HasSearch reports whether Queue.Search takes them. It does not look at the links' Operands.
func HasSearch(f fold.Top, summands int, chain []Link) bool {
	operands := 0
	for _, l := range chain {
		if operands += len(l.Map.Operands) - 1; !HasLink(l.Map, l.Arg) {
			return false
		}
	}
	return HasFold(f) && 0 < summands && summands <= mostSummands && len(chain) <= mostLinks && operands <= mostOperands
}

// searchRoom is the parts of Search.Room.
type searchRoom struct {
	// rough has the directions of Left's rows and then of Right's, and lengths their lengths.
	rough, lengths compute.Tile
	givenUp        compute.Tile
	// centre is taken off all rows before distances are estimated, and means is its state.
	centre, means compute.Tile
}

func layOutSearch(room *shelf, rows, cols, summands int) searchRoom {
	return searchRoom{
		rough:   room.take(matrix.Float16, rows+cols, round.Up(summands, compute.TileAlign/2), matrix.RowMajor),
		lengths: room.take(matrix.Float32, rows+cols, 1, matrix.RowMajor),
		givenUp: room.take(matrix.Int32, cols, 1, matrix.RowMajor),
		centre:  room.take(matrix.Float32, 1, summands, matrix.RowMajor),
		means:   room.take(matrix.Uint8, summands, fold.Mean{}.ColumnBytes(), matrix.RowMajor),
	}
}

// SearchBytes is the Room for a product of at most that size.
func SearchBytes(rows, cols, summands int) int {
	room := shelf{Layout: matrix.Layout{Cols: math.MaxInt}}
	layOutSearch(&room, rows, cols, summands)
	return room.Offset
}

// The steps of search.cl.
const (
	exactStep = iota
	screenStep
	redoStep
)

// Search takes a product that is not empty into the state.
func (q Queue) Search(s Search) error {
	s.State = words(s.Fold, s.State, s.Right.Rows)
	if s.Fresh { // nothing can be ruled out until the columns have floors
		rows := min(s.Left.Rows, max(2048, 64*s.Fold.K))
		head := s.part(0, rows)
		l := q.searching(&head)
		if err := cmp.Or(q.Direct(head.product()), q.Stream.Launch(l), q.mergeParts(&l)); err != nil || rows == s.Left.Rows {
			return err
		}
		s = s.part(rows, s.Left.Rows-rows)
		s.Fresh = false
	}
	free := shelf(s.Room)
	room := layOutSearch(&free, s.Left.Rows, s.Right.Rows, s.Left.Cols)
	if err := q.estimate(&s, room); err != nil {
		return err
	}
	screen := q.searching(&s)
	screen.Tiles[3], screen.Tiles[7], screen.Numbers[3] = room.givenUp, room.lengths, screenStep
	redo := screen
	redo.Numbers[3] = redoStep
	return cmp.Or(q.Fill(room.givenUp, 0), q.Stream.Launch(screen), q.direct(s.product(), room.givenUp), q.Stream.Launch(redo), q.mergeParts(&redo))
}

func rowsOf(t compute.Tile, first, count int) compute.Tile {
	return t.Sub(matrix.Rect{Row: first, Rows: count, Cols: t.Cols})
}

// part is the search of some of the rows.
func (s Search) part(first, count int) Search {
	s.Chain = slices.Clone(s.Chain)
	for i := range s.Chain {
		for j, t := range s.Chain[i].Operands {
			if t.Rows > 1 {
				s.Chain[i].Operands[j] = rowsOf(t, first, count)
			}
		}
	}
	s.Left, s.Scores, s.FirstRow = rowsOf(s.Left, first, count), rowsOf(s.Scores, first, count), s.FirstRow+first
	return s
}

func (s *Search) product() compute.Gemm {
	return compute.Gemm{A: compute.Operand{Tile: s.Left}, B: compute.Operand{Tile: s.Right.T()}, C: s.Scores, Distance: s.Distance}
}

// estimate leaves 2^28 times the cosine of each pair of rows in Scores.
func (q Queue) estimate(s *Search, room searchRoom) error {
	var centre compute.Tile
	if s.Distance { // any point gives true bounds, and one amid the rows gives tight ones
		mean := fold.Mean{SkipNaN: true}
		centre = room.centre
		if err := cmp.Or(q.Fold(mean, room.means, s.Right, 0, true), q.Results(mean, centre, room.means, false)); err != nil {
			return err
		}
	}
	narrow := func(exact compute.Tile, first int) (compute.Tile, error) {
		const groupRows = compute.GroupThreads / 16
		rough := rowsOf(room.rough, first, exact.Rows)
		return rough, q.Stream.Launch(compute.Launch{
			Kernel: "narrow", Groups: round.DivUp(exact.Rows, groupRows), Written: 2, Tiles: tiles{rough, rowsOf(room.lengths, first, exact.Rows), exact, centre},
		})
	}
	left, leftErr := narrow(s.Left, 0)
	right, rightErr := narrow(s.Right, s.Left.Rows)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return err
	}
	return q.Stream.Gemm(compute.Gemm{A: compute.Operand{Tile: left}, B: compute.Operand{Tile: right.T()}, C: s.Scores})
}

// estimateError bounds how far an estimate is from its element, as a share of |a||b| for a product
// and of |a|²+|b|² for a distance.
//
// Rounding moves each direction by at most 2^-11 of its length. In float32's roundoff of 2^-24, each
// summand then costs at most 4 in the matrix units, which may truncate, 2 in the element and 1 in the
// lengths. The rest covers centring, scaling, subnormal halves taken for 0, and the bound's own arithmetic.
func estimateError(summands int) float32 { return 1.01*0x1p-10 + float32(summands+64)*8*0x1p-24 }

// searching is the launch of the exact step.
func (q Queue) searching(s *Search) compute.Launch {
	const firstOperand, firstLink, element = 8, 8, 15
	l := q.ranking("search", s.Fold, s.State, s.Left.Rows, s.FirstRow, s.Fresh)
	l.Written, l.Tiles[4], l.Tiles[5], l.Tiles[6] = 4, s.Scores, s.Left, s.Right
	operands, sameInEveryRow := 0, true
	for i, link := range s.Chain {
		code := slices.Index(op.Maps, link.Map) << 12
		for j, t := range link.Operands {
			source := element
			if j != link.Arg && j < len(link.Map.Operands) {
				mustBroadcast(s.Scores, t)
				source, l.Tiles[firstOperand+operands] = operands, t
				operands, sameInEveryRow = operands+1, sameInEveryRow && t.Rows == 1
			}
			code |= source << (4 * j)
		}
		l.Numbers[firstLink+i/2] |= int64(code) << (i % 2 * 32)
	}
	l.Numbers[3], l.Numbers[4], l.Numbers[5] = exactStep, flag(s.Distance), int64(math.Float32bits(estimateError(s.Left.Cols)))
	l.Numbers[6], l.Numbers[7] = flag(sameInEveryRow), int64(len(s.Chain))
	return l
}
