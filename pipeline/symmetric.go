package pipeline

import (
	"context"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// reducing runs a tiles.Symmetric.
type reducing struct {
	banded
	feeding
	plan *tiles.Symmetric
}

func (*reducing) carried(int) []byte { return nil }

func (r *reducing) compute(ctx context.Context, units program.Span) error {
	if _, err := r.start(units, 0); err != nil {
		return err
	}
	for _, w := range r.finishers {
		w.prepare(r.plan.Epilogue)
	}
	return r.run(ctx, units, func(ctx context.Context) error { return r.eachStep(ctx, r.reduce) })
}

func (r *reducing) reduce(ctx context.Context, step tiles.Step) error {
	left, right, made := r.factor(step.Uses[tiles.Left]), r.factor(step.Uses[tiles.Right]).T(), r.plan.Epilogue.External
	return r.inPieces(ctx, step, r.plan.Epilogue.Piece, func(w *worker, seat int, piece piece) error {
		room := program.Room{Layout: matrix.Dense(made.DType, piece.Rows, piece.Cols, made.Order), Offset: r.plan.Work.Start}
		c := r.site.tile(room, seat*r.plan.Work.Len)
		a, b := left.Sub(matrix.Rect{Row: piece.Row, Rows: piece.Rows, Cols: left.Cols}), right.Sub(matrix.Rect{Col: piece.Col, Rows: right.Rows, Cols: piece.Cols})
		if err := w.stream.Gemm(compute.Redirect(product(r.plan.Product.Term, a, b, c))); err != nil {
			return err
		}
		at := piece.Shift(step.Tile.Row, step.Tile.Col)
		w.lend(c)
		w.totals, w.firstCol, w.pieces[made.ID], w.twinned = r.totals, 0, at, piece.twinned
		defer func() { w.twinned = false }()
		return w.execute(at)
	})
}
