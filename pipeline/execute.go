package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/qr"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// registers is a worker's state while it runs a program.
type registers struct {
	program *plan.Program
	// views has each register's contents, and pieces the part of its matrix that they are.
	views  []matrix.View
	pieces []matrix.Rect
	// window is the rows that are loaded ahead, or gathered.
	window plan.Span
	// sums is the state of the totals that the worker adds to, from column firstCol.
	sums     []byte
	firstCol int
	// terms counts those in each product's partial sum.
	terms map[*plan.Total]int
	// packed has the device's form of each resident.
	packed map[*plan.Resident][]byte
}

func (g *registers) prepare(program *plan.Program) {
	n := len(program.Registers)
	g.program, g.views, g.pieces = program, slices.Grow(g.views[:0], n)[:n], slices.Grow(g.pieces[:0], n)[:n]
	clear(g.pieces)
}

// claim shapes a register for a piece, in the worker's own memory.
func (w *worker) claim(g *plan.Register, piece matrix.Rect) matrix.View {
	w.views[g.ID] = matrix.View{Layout: matrix.Dense(g.DType, piece.Rows, piece.Cols, g.Order), Data: w.own[g.Offset:]}
	return w.views[g.ID]
}

func (w *worker) contents(g *plan.Register) matrix.View {
	if g == nil {
		return matrix.View{}
	}
	return w.views[g.ID]
}

// execute runs the program on a rectangle of its frame.
func (w *worker) execute(at matrix.Rect) error {
	for i := range w.program.Instructions {
		in := &w.program.Instructions[i]
		if g := in.Dst; g != nil {
			piece := g.Piece(at)
			if g.Kept && w.pieces[g.ID] == piece {
				continue
			}
			if w.pieces[g.ID] = piece; !g.Borrowed && (in.Op != plan.Project || w.job.shared) {
				w.claim(g, piece)
			}
		}
		if err := w.step(in, at); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) step(in *plan.Instruction, at matrix.Rect) (err error) {
	dst, a, b := w.contents(in.Dst), w.contents(in.A), w.contents(in.B)
	switch in.Op {
	case plan.Load:
		return w.load(in, w.pieces[in.Dst.ID])
	case plan.Store:
		return w.store(in, a, in.A.Piece(at))
	case plan.Upload:
		return w.upload(w.factor(in.A), a)
	case plan.Download:
		return w.download(dst, w.factor(in.Dst))
	case plan.Project:
		err = w.project(in)
	case plan.Cross:
		err = w.cross(in)
	case plan.Generate:
		generate(in, dst, w.pieces[in.Dst.ID])
	case plan.Convert:
		matrix.Copy(dst, a)
	case plan.Pointwise:
		element.Apply(in.Term.Map, dst, []matrix.View{a, b}[:len(in.Term.Operands)]...)
	case plan.CheckWhole:
		err = checkWhole(in, a, in.A.Piece(at))
	case plan.AddUp:
		element.Accumulate(dst, a)
	case plan.FoldDown:
		f := in.Total.Fold
		f.Add(stateOf(in.Total, w.sums)[(at.Col-w.firstCol)*f.ColumnBytes():], a, at.Row)
	case plan.FoldAcross:
		state := dst.Data[:dst.Span()]
		in.Term.Fold.Reset(state)
		in.Term.Fold.Add(state, a.T(), 0)
	case plan.FoldResult:
		foldResult(in.Term, dst.T(), a.Data)
	case plan.PanelR:
		qr.R(dst, a, w.work())
	case plan.PanelQ:
		qr.ApplyQ(dst, a, b, w.work())
	}
	w.charge(computing)
	return err
}

func (w *worker) work() []byte { return w.own[w.Sweep.Work.Start:w.Sweep.Work.End()] }

// facing turns a piece of a register, and its place, to those of the value.
func facing(a plan.Access, v matrix.View, piece matrix.Rect) (matrix.View, matrix.Rect) {
	if a.Flip {
		v, piece = v.T(), piece.T()
	}
	return v, piece.Shift(a.Row, a.Col)
}

func (w *worker) load(in *plan.Instruction, piece matrix.Rect) error {
	defer w.charge(reading)
	g, v := in.Dst, in.Access.Value
	if g.Ahead > 0 {
		rows := matrix.Rect{Row: w.window.Start, Rows: w.window.Len, Cols: piece.Cols}
		window := w.claim(g, rows)
		w.views[g.ID] = window.Sub(piece.Shift(-rows.Row, 0))
		if piece.Row > rows.Row {
			return nil
		}
		return w.read(in.Access, window, rows)
	}
	if v.Place != plan.InMemory {
		return w.read(in.Access, w.views[g.ID], piece)
	}
	dst, from := facing(in.Access, w.views[g.ID], piece)
	src := w.job.values[v].memory.Sub(from)
	if !g.Borrowed || g == w.program.External {
		matrix.Copy(dst, src)
	} else {
		w.views[g.ID], _ = facing(in.Access, src, piece)
	}
	return nil
}

func (w *worker) store(in *plan.Instruction, src matrix.View, piece matrix.Rect) error {
	defer w.charge(writing)
	if in.Dst == nil {
		return w.job.write(in.Access, src, piece, &w.tally)
	}
	rows := matrix.Rect{Row: w.window.Start, Rows: w.window.Len, Cols: piece.Cols}
	window := w.claim(in.Dst, rows)
	window.Stride += plan.WindowPad
	matrix.Copy(window.Sub(piece.Shift(-rows.Row, 0)), src)
	if piece.Row+piece.Rows < w.window.End() {
		return nil
	}
	return w.job.write(in.Access, window, rows, &w.tally)
}

func (w *worker) read(a plan.Access, dst matrix.View, piece matrix.Rect) error {
	dst, from := facing(a, dst, piece)
	w.tally.read += traffic(a.Value, from)
	return w.reader(a.Value).Read(dst, from.Row, from.Col)
}

func generate(in *plan.Instruction, dst matrix.View, piece matrix.Rect) {
	if in.Term.Kind == term.Fill {
		matrix.Fill(dst, in.Term.Value())
		return
	}
	dst, from := facing(in.Access, dst, piece)
	in.Term.Generator.Fill(dst, from.Row, from.Col)
}

// checkWhole refuses 64-bit integers that arithmetic would round, as it would ids.
func checkWhole(in *plan.Instruction, v matrix.View, piece matrix.Rect) error {
	source := in.Term.A()
	v, piece = facing(plan.Access{Flip: in.Access.Flip != source.Flip}, v, piece)
	err := matrix.CheckRounding(v)
	if large, ok := errors.AsType[*matrix.RoundingError](err); ok {
		return fmt.Errorf("%s: %w", source.Term.Ref().Element(piece.Row+large.Row, piece.Col+large.Col), err)
	}
	return err
}
