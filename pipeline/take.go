package pipeline

import (
	"fmt"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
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

// resolve sets the Int64 dst to the rows that a Float64 index of the same order means.
func resolve(take *term.Term, dst, index matrix.View) error {
	rows, lowest := float64(take.A().Rows()), -float64(take.A().Rows())
	if take.Strict {
		lowest = 0
	}
	if dst.Contiguous() && index.Contiguous() {
		dst, index = dst.Flat(), index.Flat()
	}
	for line := range dst.Lines() {
		resolved := matrix.Elements[int64](dst.Line(line))
		for i, x := range matrix.Elements[float64](index.Line(line)) {
			if !(x >= lowest && x < rows) || x != float64(int64(x)) {
				return &IndexError{take, x}
			}
			if resolved[i] = int64(x); x < 0 {
				resolved[i] += int64(rows)
			}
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

// arrange runs a Take or a Diagonal.
func (w *worker) arrange(in *program.Instruction, dst, rows, buffer matrix.View) error {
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
		err = w.take(in, dst, matrix.Elements[int64](rows.Data)[:dst.Rows], piece.Col, buffer)
	case in.Term.A().Cols() > 1:
		err = w.takeAlong(in, dst, rows, piece.Col, buffer)
	default: // each element is a row of the table, and dst has the index's order
		if dst.Contiguous() {
			dst, rows = dst.Flat(), rows.Flat()
		}
		for i := 0; i < dst.Lines() && err == nil; i++ {
			line := matrix.View{Layout: matrix.Dense(dst.DType, dst.LineLen(), 1, matrix.RowMajor), Data: dst.Line(i)}
			err = w.take(in, line, matrix.Elements[int64](rows.Line(i)), 0, buffer)
		}
	}
	return err
}

// takeAlong fills each column of dst with the rows that the same column names, from the table's column of that number.
func (w *worker) takeAlong(in *program.Instruction, dst, rows matrix.View, col int, buffer matrix.View) error {
	some := matrix.New(matrix.Int64, dst.Rows, 1, matrix.RowMajor)
	for r := range dst.Blocks(dst.Rows, 1) {
		matrix.Copy(some, rows.Sub(r))
		if err := w.take(in, dst.Sub(r), matrix.Elements[int64](some.Data), col+r.Col, buffer); err != nil {
			return err
		}
	}
	return nil
}

// take fills dst with those rows of the table, from that column on. From a file, rows that
// lie near each other are read together, with those between, into the buffer.
func (w *worker) take(in *program.Instruction, dst matrix.View, rows []int64, col int, buffer matrix.View) error {
	if v := in.Access.Value; v != nil && v.Place == program.InMemory {
		all := matrix.Rect{Col: col, Rows: in.Term.A().Rows(), Cols: dst.Cols}
		_, from := in.Access.Facing(dst, all)
		table, _ := in.Access.Facing(w.pass.run.values[v].memory.Sub(from), all)
		matrix.Gather(dst, table, rows, 0)
		return nil
	}
	// Reading through a gap of a page is as quick as another request.
	const page = 4 << 10
	order, gap, most := matrix.RowMajor, page/(dst.Cols*dst.DType.Size()), buffer.Cols/dst.Cols
	if in.Access.Value != nil && in.Access.Order() == matrix.ColMajor {
		order, gap, most = matrix.ColMajor, page/dst.DType.Size(), buffer.Cols
	}
	for done := 0; done < len(rows); {
		low, high, count := int(rows[done]), int(rows[done]), 1
		for _, row := range rows[done+1:] {
			span := max(high, int(row)) - min(low, int(row)) + 1
			// A short axis that lies along the lines is read whole, in whatever order it is taken.
			if span > most || span > (count+1)*(gap+1) && (order == matrix.RowMajor || span > term.LongTable) {
				break
			}
			low, high, count = min(low, int(row)), max(high, int(row)), count+1
		}
		part := dst.Sub(matrix.Rect{Row: done, Rows: count, Cols: dst.Cols})
		for r := range part.Blocks(count, max(1, buffer.Cols/(high-low+1))) {
			block := matrix.View{Layout: matrix.Dense(dst.DType, high-low+1, r.Cols, order), Data: buffer.Data}
			if err := w.readTable(in, block, low, col+r.Col); err != nil {
				return err
			}
			matrix.Gather(part.Sub(r), block, rows[done:][:count], low)
		}
		done += count
	}
	return nil
}

// overlap is what a piece of a stack has of one of its parts: where it goes in the one, and lies in the other.
func overlap(in *program.Instruction, at matrix.Rect) (to, from matrix.Rect) {
	whole, part := in.Dst.Piece(at), in.A().Piece(at).Shift(in.Access.Row, in.Access.Col)
	both := whole.Within(part)
	return both.Shift(-whole.Row, -whole.Col), both.Shift(-part.Row, -part.Col)
}
