package pipeline

import (
	"context"
	"errors"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// product is part of the term t.
func product(t *term.Term, a, b, c compute.Tile) compute.Gemm {
	return compute.Gemm{A: compute.Operand{Tile: a}, B: compute.Operand{Tile: b}, C: c, Distance: t.Distance, Uniform: t.Uniform}
}

// multiply queues g, and counts its arithmetic.
func (t *tally) multiply(stream compute.Stream, g compute.Gemm) error {
	m, n, k := g.Dims()
	t.flops += int64(term.ProductFlops(m, n, k, g.Triangle != compute.Full))
	return stream.Gemm(compute.Redirect(g))
}

// factor is a register as the device's products take it.
func (w *worker) factor(g *program.Register) compute.Tile {
	if g.Space == program.Device {
		return w.tiles[g.ID]
	}
	v := w.views[g.ID]
	return compute.Tile{Layout: v.Layout, Buffer: w.site.buffer, Offset: cap(w.pass.run.arena) - cap(v.Data)}
}

// loadResidents brings a sweep's small factors to the device of those lanes, and gives them the packed forms.
func (s *sweeping) loadResidents(ctx context.Context, lanes crew) error {
	run, site, packed := s.pass.run, lanes[0].site, map[*program.Resident][]byte{}
	for _, w := range lanes {
		w.packed = packed
	}
	for _, r := range s.plan.Residents {
		whole := site.tile(r.Room, 0)
		// The plan has room for the readers of one resident at a time.
		if err := errors.Join(lanes.fill(ctx, r.Program, whole, matrix.Rect{Rows: r.Rows, Cols: r.Cols}), lanes.rest()); err != nil {
			return err
		}
		if r.Search != nil {
			s.roundResident(r)
		} else if packer, ok := site.Device.(compute.Packer); ok && r.Packed.Len > 0 {
			sample := func(g *program.Register) compute.Tile {
				return site.tile(program.Room{Layout: matrix.Dense(g.DType, s.plan.Program.Piece.Rows, g.Cols, g.Order)}, s.plan.Memory.Lane[program.Host].Start)
			}
			side := compute.SideB
			if r.Sample.Dst.Order == matrix.RowMajor {
				side = compute.SideA
			}
			g := compute.Redirect(product(r.Sample.Term, sample(r.Sample.A()), whole, sample(r.Sample.Dst)))
			packed[r] = packer.Pack(g, side, run.arena[r.Packed.Start:r.Packed.End()])
		}
	}
	return nil
}

func (w *worker) project(in *program.Instruction) error {
	panel, resident := w.factor(in.A()), w.site.tile(in.Resident.Room, 0)
	g := product(in.Term,
		panel.Sub(matrix.Rect{Col: in.Span.Start, Rows: panel.Rows, Cols: in.Span.Len}),
		resident.Sub(matrix.Rect{Row: in.Span.Start, Rows: in.Span.Len, Cols: resident.Cols}),
		w.factor(in.Dst))
	g.B.Packed = w.packed[in.Resident]
	return w.tally.multiply(w.stream, g)
}

func (w *worker) cross(in *program.Instruction) error {
	total, a := in.Total, w.factor(in.A())
	if w.summands[total]+a.Rows > compute.MaxSubtotal {
		if err := w.emptySubtotal(total); err != nil {
			return err
		}
	}
	g := product(in.Term, a.T(), w.factor(in.Sources[1]), w.factor(in.Dst).T())
	if g.Accumulate = w.summands[total] > 0; total.Triangle {
		g.Triangle = compute.Lower
	}
	w.summands[total] += a.Rows
	return w.tally.multiply(w.stream, g)
}

// emptySubtotals moves what the worker has summed of each product to the totals.
func (w *worker) emptySubtotals() error {
	for total := range w.summands {
		if err := w.emptySubtotal(total); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) emptySubtotal(t *program.Total) error {
	delete(w.summands, t)
	defer w.tally.charge(computing)
	subtotal, piece := w.factor(t.Subtotal), w.pieces[t.Subtotal.ID]
	if t.Space == program.Device {
		w.queued = true
		return w.queue().AddUp(w.sumsOnDevice(t, piece), subtotal, false)
	}
	var landing []byte
	if t.Landing != nil {
		landing = w.own[t.Landing.Offset:]
	}
	return w.addSubtotal(t.Sums(w.totals).Sub(piece.Shift(0, -w.firstCol)), subtotal, landing, false)
}

// addSubtotal is addUp for what a device has summed. From a GPU it passes through landing.
func (w *worker) addSubtotal(sums matrix.View, subtotal compute.Tile, landing []byte, first bool) error {
	part := matrix.View{Layout: matrix.Dense(subtotal.DType, subtotal.Rows, subtotal.Cols, subtotal.Order), Data: landing}
	if w.pass.run.plan.DeviceBytes == 0 {
		part = subtotal.View()
	} else if err := w.download(part, subtotal); err != nil {
		return err
	}
	addUp(sums, part, first)
	w.tally.charge(computing)
	return nil
}

// addUp adds a part to float64 sums, or starts them with it.
func addUp(sums, part matrix.View, first bool) {
	if first {
		matrix.Copy(sums, part)
	} else {
		element.Accumulate(sums, part)
	}
}
