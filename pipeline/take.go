package pipeline

import (
	"fmt"
	"math"
	"math/bits"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// IndexError is an index that names no row. Running the job again would meet it again.
type IndexError struct {
	take  *term.Term
	index float64
}

func (e *IndexError) Error() string {
	rows, which := e.take.A().Rows(), fmt.Sprintf("%s holds the index %v", e.take.Operands[1].Plainly(), e.index)
	if e.take.Operands[1].Term.Kind == term.Fill {
		which = fmt.Sprint("the index is ", e.index)
	}
	switch {
	case e.index != math.Trunc(e.index):
		return which + ", which is not a whole number"
	case e.take.Strict && e.index < 0:
		return which + ", where a score is NaN, and 64-bit integers have no NaN to give for it: give the output `dtype: float64`"
	}
	return fmt.Sprintf("%s, but the axis that it indexes has only %d elements", which, rows)
}

// resolve sets the Int64 dst to the rows that a Float64 or Int64 index of the same order means.
func resolve(take *term.Term, dst, index matrix.View) error {
	if dst.Contiguous() && index.Contiguous() {
		dst, index = dst.Flat(), index.Flat()
	}
	if index.DType == matrix.Int64 {
		return resolveAs[int64](take, dst, index)
	}
	return resolveAs[float64](take, dst, index)
}

func resolveAs[T int64 | float64](take *term.Term, dst, index matrix.View) error {
	rows := int64(take.A().Rows())
	for line := range dst.Lines() {
		numbers := matrix.Elements[T](index.Line(line))
		resolved := matrix.Elements[int64](dst.Line(line))[:len(numbers)]
		for i, x := range numbers {
			row := int64(x)
			if uint64(row) >= uint64(rows) || T(row) != x {
				if take.Strict || row >= 0 || row < -rows || T(row) != x {
					return &IndexError{take, float64(x)}
				}
				row += rows
			}
			resolved[i] = row
		}
	}
	return nil
}

// readTable fills dst from the table of a Take or a Diagonal.
func (w *worker) readTable(in *program.Instruction, dst matrix.View, row, col int) error {
	dst, from := in.Access.Facing(dst, matrix.Rect{Row: row, Col: col, Rows: dst.Rows, Cols: dst.Cols})
	switch v := in.Access.Value; {
	case v == nil:
		generate(in.Term.A().Term, dst, from)
	case v.Place == program.InMemory:
		matrix.Copy(dst, w.pass.run.values[v].memory.Sub(from))
	default:
		return w.reader(v).Read(dst, from.Row, from.Col)
	}
	return nil
}

// takeRoom is what a Take from a file or a generator works in. Moves may be empty.
type takeRoom struct {
	buffer matrix.View
	moves  []matrix.Move
}

func (w *worker) takeRoom(in *program.Instruction, at matrix.Rect) (room takeRoom) {
	if len(in.Sources) > 1 {
		room.buffer = w.claim(in.Sources[1], in.Sources[1].Piece(at))
	}
	if len(in.Sources) > 2 {
		v := w.claim(in.Sources[2], in.Sources[2].Piece(at))
		room.moves = unsafe.Slice((*matrix.Move)(unsafe.Pointer(&v.Data[0])), v.Rows*v.Cols)
	}
	return room
}

// arrange runs a Take or a Diagonal.
func (w *worker) arrange(in *program.Instruction, dst, rows matrix.View, room takeRoom) error {
	defer w.tally.charge(reading)
	piece := w.pieces[in.Dst.ID]
	if v := in.Access.Value; v != nil {
		w.tally.read += traffic(v, piece)
	}
	if in.Flip {
		dst, rows, piece = dst.T(), rows.T(), piece.T()
	}
	var err error
	switch {
	case in.Opcode == program.Diagonal:
		for i := 0; i < dst.Rows && err == nil; i++ {
			err = w.readTable(in, dst.Sub(matrix.Rect{Row: i, Rows: 1, Cols: 1}), piece.Row+i, piece.Row+i)
		}
	case in.Term.Operands[1].Cols() == 1:
		err = w.take(in, dst, matrix.Elements[int64](rows.Data)[:dst.Rows], piece.Col, room)
	case in.Term.A().Cols() > 1:
		err = w.takeAlong(in, dst, rows, piece.Col, room)
	default: // each element is a row of the table, and dst has the index's order
		if dst.Contiguous() {
			dst, rows = dst.Flat(), rows.Flat()
		}
		for i := 0; i < dst.Lines() && err == nil; i++ {
			line := matrix.View{Layout: matrix.Dense(dst.DType, dst.LineLen(), 1, matrix.RowMajor), Data: dst.Line(i)}
			err = w.take(in, line, matrix.Elements[int64](rows.Line(i)), 0, room)
		}
	}
	return err
}

// takeAlong fills each column of dst with the rows that the same column names, from the table's column of that number.
func (w *worker) takeAlong(in *program.Instruction, dst, rows matrix.View, col int, room takeRoom) error {
	some := matrix.New(matrix.Int64, dst.Rows, 1, matrix.RowMajor)
	for r := range dst.Blocks(dst.Rows, 1) {
		matrix.Copy(some, rows.Sub(r))
		if err := w.take(in, dst.Sub(r), matrix.Elements[int64](some.Data), col+r.Col, room); err != nil {
			return err
		}
	}
	return nil
}

// take fills dst with those rows of the table, from that column on. From a file, a request
// for each row is slow, so an index that jumps about and visits much of the table is sorted first.
func (w *worker) take(in *program.Instruction, dst matrix.View, rows []int64, col int, room takeRoom) error {
	if v := in.Access.Value; v != nil && v.Place == program.InMemory {
		all := matrix.Rect{Col: col, Rows: in.Term.A().Rows(), Cols: dst.Cols}
		_, from := in.Access.Facing(dst, all)
		table, _ := in.Access.Facing(w.pass.run.values[v].memory.Sub(from), all)
		matrix.Gather(dst, table, rows, 0)
		return nil
	}
	t := taking{w, in, dst, col, room, matrix.RowMajor, page / (dst.Cols * dst.DType.Size()), room.buffer.Cols / dst.Cols}
	if in.Access.Value != nil && in.Access.Order() == matrix.ColMajor {
		t.order, t.gap, t.most = matrix.ColMajor, page/dst.DType.Size(), room.buffer.Cols
	}
	if len(room.moves) > 0 && t.most > 0 {
		low, span, jumps := extent(rows, t.gap)
		if shift := bits.Len(uint(t.most)) - 1; span > t.most && span>>shift < mostStretches && jumps > 2*(span>>shift) {
			return t.inTableOrder(rows, low, span, shift)
		}
	}
	return t.inRuns(rows)
}

// Reading through a gap of a page is as quick as another request.
const page = 4 << 10

// taking is one call of take, for a table that is not in memory.
type taking struct {
	*worker
	in  *program.Instruction
	dst matrix.View
	col int
	takeRoom
	order matrix.Order
	// Up to gap rows are worth reading through, and the buffer holds most.
	gap, most int
}

// extent is the range of the rows, and how often one lies beyond a gap from the last.
func extent(rows []int64, gap int) (first, span, jumps int) {
	low, high, last := rows[0], rows[0], rows[0]
	for _, row := range rows {
		if uint64(row-last+int64(gap)+1) > uint64(2*gap+2) {
			jumps++
		}
		low, high, last = min(low, row), max(high, row), row
	}
	return int(low), int(high-low) + 1, jumps
}

// read hands use those rows of the table, as many columns at a time as the buffer holds, and the same columns of dst.
func (t *taking) read(first, span int, use func(dst, block matrix.View)) error {
	for r := range t.dst.Blocks(t.dst.Rows, max(1, t.buffer.Cols/span)) {
		block := matrix.View{Layout: matrix.Dense(t.dst.DType, span, r.Cols, t.order), Data: t.buffer.Data}
		if err := t.readTable(t.in, block, first, t.col+r.Col); err != nil {
			return err
		}
		use(t.dst.Sub(r), block)
	}
	return nil
}

// run is how many of the rows, from the first on, lie near enough to be read together, and their range.
func (t *taking) run(rows []int64) (count, low, high int) {
	if ramp, ok := t.in.Term.Operands[1].Term.Generator.(element.Ramp); ok && t.most > 0 { // a slice with a step
		step := max(ramp.Step, -ramp.Step, 1)
		if count = min(len(rows), 1+(t.most-1)/step); step <= t.gap+1 && int(rows[count-1]-rows[0]) == (count-1)*ramp.Step {
			return count, int(min(rows[0], rows[count-1])), int(max(rows[0], rows[count-1]))
		}
	}
	count, low, high = 1, int(rows[0]), int(rows[0])
	for _, row := range rows[1:] {
		span := max(high, int(row)) - min(low, int(row)) + 1
		// A short axis that lies along the lines is read whole, in whatever order it is taken.
		if span > t.most || span > (count+1)*(t.gap+1) && (t.order == matrix.RowMajor || span > term.LongTable) {
			break
		}
		count, low, high = count+1, min(low, int(row)), max(high, int(row))
	}
	return count, low, high
}

// inRuns goes in the order of the index.
func (t *taking) inRuns(rows []int64) error {
	for done := 0; done < len(rows); {
		count, low, high := t.run(rows[done:])
		var err error
		if part := t.dst.Sub(matrix.Rect{Row: done, Rows: count, Cols: t.dst.Cols}); count == 1 {
			err = t.readTable(t.in, part, low, t.col)
		} else {
			err = t.read(low, high-low+1, func(dst, block matrix.View) {
				matrix.Gather(dst.Sub(matrix.Rect{Row: done, Rows: count, Cols: dst.Cols}), block, rows[done:][:count], low)
			})
		}
		if done += count; err != nil {
			return err
		}
	}
	return nil
}

// mostStretches is how many parts inTableOrder can cut a table into.
const mostStretches = 1 << 13

// inTableOrder sorts the index by stretches of 1<<shift rows, and goes to each stretch once.
func (t *taking) inTableOrder(rows []int64, low, span, shift int) error {
	var room [mostStretches + 1]int32
	ends := room[:span>>shift+2]
	for _, row := range rows {
		ends[(int(row)-low)>>shift+1]++
	}
	for i := range len(ends) - 1 {
		ends[i+1] += ends[i]
	}
	for i, row := range rows {
		end := &ends[(int(row)-low)>>shift]
		t.moves[*end] = matrix.Move{From: int32((int(row) - low) & (1<<shift - 1)), To: int32(i)}
		*end++
	}
	start := int32(0)
	for i, end := range ends[:round.DivUp(span, 1<<shift)] {
		if err := t.stretch(low+i<<shift, min(1<<shift, span-i<<shift), t.moves[start:end]); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// stretch makes the moves from those rows of the table: by reading them all, if that beats a request for each.
func (t *taking) stretch(first, span int, moves []matrix.Move) error {
	if len(moves)*(program.RequestBytes/page*t.gap+1) > span {
		return t.read(first, span, func(dst, block matrix.View) { matrix.MoveRows(dst, block, moves) })
	}
	for _, m := range moves {
		if err := t.readTable(t.in, t.dst.Sub(matrix.Rect{Row: int(m.To), Rows: 1, Cols: t.dst.Cols}), first+int(m.From), t.col); err != nil {
			return err
		}
	}
	return nil
}

// overlap is what a piece of a stack has of one of its parts: where it goes in the one, and lies in the other.
func overlap(in *program.Instruction, at matrix.Rect) (to, from matrix.Rect) {
	whole, part := in.Dst.Piece(at), in.A().Piece(at).Shift(in.Access.Row, in.Access.Col)
	both := whole.Within(part)
	return both.Shift(-whole.Row, -whole.Col), both.Shift(-part.Row, -part.Col)
}
