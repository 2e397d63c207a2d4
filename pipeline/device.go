package pipeline

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// A worker queues a GPU's instructions on its own stream, which keeps them in order. It waits
// only for copies, and before others use what it has made. Meanwhile the GPU works for the others.

// ownTile is that layout at an offset in the worker's memory on its GPU.
func (w *worker) ownTile(l matrix.Layout, offset int) compute.Tile {
	return w.site.tile(program.Room{Layout: l, Offset: offset}, w.deviceOffset)
}

func (w *worker) queue() kernels.Queue {
	work := w.program.Work.Kernels
	return kernels.Queue{Stream: w.stream, Work: w.ownTile(matrix.Dense(matrix.Uint8, 1, work.Len, matrix.RowMajor), work.Start)}
}

// stepOnDevice is step for an instruction that a GPU runs.
func (w *worker) stepOnDevice(in *program.Instruction, at matrix.Rect) error {
	defer w.tally.charge(computing)
	var dst compute.Tile
	var sources [op.MostOperands]compute.Tile
	if in.Dst != nil {
		dst = w.tiles[in.Dst.ID]
	}
	for i, g := range in.Sources[:min(len(sources), len(in.Sources))] {
		sources[i] = w.tiles[g.ID]
	}
	w.queued = true
	switch q, a := w.queue(), sources[0]; in.Opcode {
	case program.Upload:
		return w.upload(dst, w.views[in.A().ID])
	case program.Download:
		view := &w.views[in.Dst.ID]
		view.Layout = matrix.Dense(a.DType, a.Rows, a.Cols, a.Order) // the twin of a tile has the other order
		return w.download(*view, a)
	case program.Load:
		piece := w.copyOf(in.Access, w.pieces[in.Dst.ID])
		if in.Dst.Use != program.Borrowed || in.Dst == w.program.External {
			return q.Convert(dst, piece)
		}
		w.tiles[in.Dst.ID] = piece
		return nil
	case program.Store:
		return q.Convert(w.copyOf(in.Access, in.A().Piece(at)), a)
	case program.Append:
		return w.appenders[in.Table].find(in, at)
	case program.Generate:
		return w.generateOnDevice(in, dst)
	case program.Convert:
		return q.Convert(dst, a)
	case program.Map:
		return q.Map(in.Term.Map, dst, sources[:len(in.Sources)]...)
	case program.AddUp:
		return q.AddUp(dst, a, in.Span.Start == 0)
	case program.Insert:
		if to, from := overlap(in, at); !to.Empty() {
			return q.Convert(dst.Sub(to), a.Sub(from))
		}
		return nil
	case program.Project:
		return w.project(in)
	case program.Cross:
		if err := w.openSums(in.Total, w.pieces[in.Dst.ID]); err != nil {
			return err
		}
		return w.cross(in)
	case program.AddRows:
		all := matrix.Rect{Cols: in.Total.Cols}
		if err := w.openSums(in.Total, all); err != nil {
			return err
		}
		return q.AddRows(w.sumsOnDevice(in.Total, all).T(), sources[1], a)
	case program.FoldDown:
		return q.Fold(in.Term.Fold, w.stateOnDevice(in.Total, at.Col-w.firstCol, a.Cols), a, at.Row, w.opening)
	case program.Rank:
		return w.rank(in, at)
	case program.FoldAcross:
		return q.Fold(in.Term.Fold, dst, a.T(), 0, true)
	case program.FoldResult:
		return q.Results(in.Term.Fold, dst.T(), a, in.Term.Reduction.Type == op.Locating)
	default:
		panic("pipeline: no GPU runs this opcode")
	}
}

// copyOf is a piece of a value on the worker's GPU, as a program sees it.
func (w *worker) copyOf(a program.Access, piece matrix.Rect) compute.Tile {
	whole := w.site.tile(a.Value.Copy, 0)
	if a.Flip {
		return whole.Sub(piece.T().Shift(a.Row, a.Col)).T()
	}
	return whole.Sub(piece.Shift(a.Row, a.Col))
}

func (w *worker) generateOnDevice(in *program.Instruction, dst compute.Tile) error {
	if in.Term.Kind == term.Fill {
		return w.queue().Fill(dst, in.Term.Value())
	}
	from := w.pieces[in.Dst.ID]
	if in.Access.Flip {
		dst, from = dst.T(), from.T()
	}
	return w.queue().Generate(in.Term.Generator, dst, from.Row+in.Access.Row, from.Col+in.Access.Col)
}

// stateOnDevice is that many columns of a total, from that one on, each as a row of bytes.
func (w *worker) stateOnDevice(t *program.Total, first, cols int) compute.Tile {
	bytes := t.Form.ColumnBytes()
	room := program.Room{Layout: matrix.Dense(matrix.Uint8, cols, bytes, matrix.RowMajor), Offset: t.DeviceState.Start + first*bytes}
	return w.site.tile(room, w.deviceTotals)
}

// sumsOnDevice is the columns of a product's total that go with a piece of its subtotal.
func (w *worker) sumsOnDevice(t *program.Total, piece matrix.Rect) compute.Tile {
	return asSums(w.stateOnDevice(t, piece.Col-w.firstCol, piece.Cols))
}

// openSums empties those sums, if nothing has been added to them yet.
func (w *worker) openSums(t *program.Total, piece matrix.Rect) error {
	if !w.opening || t.Space != program.Device {
		return nil
	}
	return w.queue().Fill(w.sumsOnDevice(t, piece), 0)
}

// transfer copies one way between the host and a GPU.
type transfer func(host matrix.View, device compute.Tile) error

// copyTotals moves the first columns of the totals that are on the GPU between there and the worker's state.
func (w *worker) copyTotals(cols int, move transfer) error {
	for _, t := range w.pass.plan.Totals {
		if t.Space != program.Device {
			continue
		}
		state := w.stateOnDevice(t, 0, min(cols, t.Cols))
		if err := move(matrix.View{Layout: state.Layout, Data: t.In(w.totals, 0)}, state); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) upload(dst compute.Tile, src matrix.View) error {
	w.tally.uploaded += int64(src.Rows * src.Cols * src.DType.Size())
	return w.await(uploading, w.stream.Upload(dst, src))
}

func (w *worker) download(dst matrix.View, src compute.Tile) error {
	w.tally.downloaded += int64(src.Rows * src.Cols * src.DType.Size())
	return w.await(downloading, w.stream.Download(dst, src))
}

// finishQueued waits for what the worker has queued on its GPU.
func (w *worker) finishQueued() error {
	if !w.queued {
		return nil
	}
	return w.await(computing, nil)
}

// await waits for the worker's stream, whose last work was queued with that result.
func (w *worker) await(waiting activity, err error) error {
	if err == nil {
		err = w.reach()
	}
	w.queued = false
	w.tally.charge(waiting)
	return err
}

// reach waits for all that is on the worker's stream. Any goroutine may call it.
func (w *worker) reach() error {
	if err := w.stream.Record(w.reached); err != nil {
		return err
	}
	return w.reached.Sync()
}
