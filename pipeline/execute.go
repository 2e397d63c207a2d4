package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/qr"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// prepare makes p the worker's program.
func (w *worker) prepare(p *program.Program) {
	n := len(p.Registers)
	w.program, w.views, w.pieces = p, slices.Grow(w.views[:0], n)[:n], slices.Grow(w.pieces[:0], n)[:n]
	w.tiles = slices.Grow(w.tiles[:0], n)[:n]
	clear(w.pieces)
}

// claim shapes a register for a piece, in the worker's own memory.
func (w *worker) claim(g *program.Register, piece matrix.Rect) matrix.View {
	w.views[g.ID] = matrix.View{Layout: matrix.Dense(g.DType, piece.Rows, piece.Cols, g.Order), Data: w.own[g.Offset:]}
	return w.views[g.ID]
}

// execute runs the program on a rectangle of its frame.
func (w *worker) execute(at matrix.Rect) error {
	for i := range w.program.Instructions {
		in := &w.program.Instructions[i]
		var dst matrix.View
		if g := in.Dst; g != nil {
			piece := g.Piece(at)
			if g.Use == program.Kept && w.pieces[g.ID] == piece {
				continue
			}
			if w.pieces[g.ID] = piece; piece.Empty() { // another part of a stack is being made
				continue
			}
			switch {
			case g.Use == program.Borrowed:
			case g.Space == program.Device:
				w.tiles[g.ID] = w.ownTile(g.Holding(piece), g.Offset)
			default:
				w.claim(g, piece)
			}
			dst = w.views[g.ID]
		} else if in.A().Piece(at).Empty() {
			continue
		}
		if in.Space == program.Device {
			if err := w.stepOnDevice(in, at); err != nil {
				return err
			}
			continue
		}
		w.sources = w.sources[:0]
		for _, g := range in.Sources {
			w.sources = append(w.sources, w.views[g.ID])
		}
		w.sources = append(w.sources, matrix.View{}, matrix.View{}) // for those that are absent
		if err := w.step(in, at, dst, w.sources); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) step(in *program.Instruction, at matrix.Rect, dst matrix.View, sources []matrix.View) (err error) {
	switch a := sources[0]; in.Opcode {
	case program.Load:
		return w.load(in, w.pieces[in.Dst.ID])
	case program.Store:
		return w.store(in, a, in.A().Piece(at))
	case program.Append:
		return w.appenders[in.Table].take(in, sources[:len(in.Sources)], at)
	case program.Screen:
		err = w.screens[in.Search](in, dst, at)
	case program.Project:
		err = w.project(in)
	case program.Cross:
		err = w.cross(in)
	case program.Generate:
		dst, from := in.Access.Facing(dst, w.pieces[in.Dst.ID])
		generate(in.Term, dst, from)
	case program.Insert:
		if to, from := overlap(in, at); !to.Empty() {
			matrix.Copy(dst.Sub(to), a.Sub(from))
		}
	case program.Resolve:
		err = resolve(in.Term, dst, a)
	case program.Take, program.Diagonal:
		return w.arrange(in, dst, a, w.takeRoom(in, at))
	case program.AddRows:
		sums := in.Total.Sums(w.totals).T()
		element.AddRows(sums, sources[1], a)
		element.SpreadNonFinite(sums, sources[1], a)
	case program.Convert:
		matrix.Copy(dst, a)
	case program.CheckWhole:
		err = checkWhole(in, a, in.A().Piece(at))
	case program.Map:
		element.Apply(in.Term.Map, dst, sources[:len(in.Sources)]...)
	case program.AddUp:
		addUp(dst, a, in.Span.Start == 0)
	case program.FoldDown:
		if in.Term.Fold.Add(in.Total.In(w.totals, at.Col-w.firstCol), a, at.Row); w.twinned {
			in.Term.Fold.Add(in.Total.In(w.totals, at.Row), a.T(), at.Col)
		}
	case program.FoldAcross:
		state := dst.Data[:dst.Span()]
		in.Term.Fold.Reset(state)
		in.Term.Fold.Add(state, a.T(), 0)
	case program.FoldResult:
		foldResult(in.Term, dst.T(), a.Data)
	case program.Best:
		var room matrix.View
		if len(in.Sources) > 1 {
			room = w.claim(in.Sources[1], in.Sources[1].Piece(at))
		}
		fold.Best(dst, a, room.Data)
	case program.PanelR:
		qr.R(dst, a, w.work)
	case program.PanelQ:
		qr.ApplyQ(dst, a, sources[1], w.work)
	case program.Absorb:
		in.Total.Form.(qr.Running).Add(in.Total.In(w.totals, 0), w.work, sources[:len(in.Sources)]...)
	default:
		panic("pipeline: unknown opcode")
	}
	w.tally.charge(computing)
	return err
}

func (w *worker) load(in *program.Instruction, piece matrix.Rect) error {
	defer w.tally.charge(reading)
	g, v := in.Dst, in.Access.Value
	if g.Use == program.ReadsAhead {
		rows := matrix.Rect{Row: w.window.Start, Rows: w.window.Len, Cols: piece.Cols}
		window := w.claim(g, rows)
		w.views[g.ID] = window.Sub(piece.Shift(-rows.Row, 0))
		if piece.Row > rows.Row {
			return nil
		}
		return w.read(in.Access, window, rows)
	}
	if v.Place != program.InMemory {
		return w.read(in.Access, w.views[g.ID], piece)
	}
	dst, from := in.Access.Facing(w.views[g.ID], piece)
	src := w.pass.run.values[v].memory.Sub(from)
	if g == w.program.External {
		matrix.Copy(dst, src)
	} else {
		w.views[g.ID], _ = in.Access.Facing(src, piece)
	}
	return nil
}

func (w *worker) store(in *program.Instruction, src matrix.View, piece matrix.Rect) error {
	defer w.tally.charge(writing)
	if in.Access.Value.Place == program.InMemory && w.unsettled != nil {
		return w.hold(in, src, piece)
	}
	if in.Dst == nil {
		return w.pass.run.write(in.Access, src, piece, &w.tally)
	}
	rows := matrix.Rect{Row: w.window.Start, Rows: w.window.Len, Cols: piece.Cols}
	window := w.claim(in.Dst, rows)
	if window.Order == matrix.ColMajor {
		window.Stride += program.WindowPad
	}
	matrix.Copy(window.Sub(piece.Shift(-rows.Row, 0)), src)
	if piece.Row+piece.Rows < w.window.End() {
		return nil
	}
	return w.pass.run.write(in.Access, window, rows, &w.tally)
}

// hold stores a panel in memory, and leaves it to be settled with the rest of the unit.
// Many lanes would queue to settle each.
func (w *worker) hold(in *program.Instruction, src matrix.View, piece matrix.Rect) error {
	sink := w.pass.run.values[in.Access.Value].sink
	src, to := in.Access.Facing(src, piece)
	all := to
	if earlier, some := w.unsettled[in]; some {
		if both, ok := join(earlier, to); ok {
			all = both
		} else {
			sink.Settle(earlier)
		}
	}
	w.unsettled[in] = all
	return sink.Write(src, to.Row, to.Col)
}

func (w *worker) settle() {
	for in, rect := range w.unsettled {
		w.pass.run.values[in.Access.Value].sink.Settle(rect)
	}
	clear(w.unsettled)
}

func (w *worker) read(a program.Access, dst matrix.View, piece matrix.Rect) error {
	dst, from := a.Facing(dst, piece)
	w.tally.read += traffic(a.Value, from)
	return w.reader(a.Value).Read(dst, from.Row, from.Col)
}

// generate fills dst with a rectangle of a Fill or a Generate term.
func generate(t *term.Term, dst matrix.View, from matrix.Rect) {
	if t.Kind == term.Fill {
		matrix.Fill(dst, t.Value())
	} else {
		t.Generator.Fill(dst, from.Row, from.Col)
	}
}

// checkWhole refuses 64-bit integers that arithmetic would round, as it would ids.
func checkWhole(in *program.Instruction, v matrix.View, piece matrix.Rect) error {
	v, piece = in.Access.Facing(v, piece)
	err := matrix.CheckRounding(v)
	if large, ok := errors.AsType[*matrix.RoundingError](err); ok {
		return fmt.Errorf("%s: %w", in.Term.Ref().Element(piece.Row+large.Row, piece.Col+large.Col), err)
	}
	return err
}
