package pipeline

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// site moves data between a worker's registers and the memory that products work in.
type site interface {
	// factor is a register where the device can reach it.
	factor(w *worker, g *program.Register) compute.Tile
	// fill runs the worker's program on a rectangle, and leaves the result in dst.
	fill(w *worker, dst compute.Tile, at matrix.Rect) error
	// fetch is a tile's contents on the host: in room, if they have to be copied.
	fetch(w *worker, src compute.Tile, room []byte) (matrix.View, error)
}

// processor multiplies in the host's arena, so nothing is copied.
type processor struct{}

func (processor) factor(w *worker, g *program.Register) compute.Tile {
	v, r := w.views[g.ID], w.pass.run
	return compute.Tile{Layout: v.Layout, Buffer: r.buffer, Offset: cap(r.arena) - cap(v.Data)}
}

func (processor) fill(w *worker, dst compute.Tile, at matrix.Rect) error {
	w.views[w.program.External.ID] = dst.View()
	return w.execute(at)
}

func (processor) fetch(_ *worker, src compute.Tile, _ []byte) (matrix.View, error) {
	return src.View(), nil
}

// accelerator has a memory of its own. A worker waits for each copy, and meanwhile the
// device works for the others.
type accelerator struct{}

func (accelerator) factor(w *worker, g *program.Register) compute.Tile {
	piece := w.pieces[g.ID]
	return w.pass.run.tile(g.Device, w.deviceOffset).Sub(matrix.Rect{Rows: piece.Rows, Cols: piece.Cols})
}

func (accelerator) fill(w *worker, dst compute.Tile, at matrix.Rect) error {
	if err := w.execute(at); err != nil {
		return err
	}
	return w.await(uploading, w.stream.Upload(dst, w.views[w.program.External.ID]))
}

func (accelerator) fetch(w *worker, src compute.Tile, room []byte) (matrix.View, error) {
	v := matrix.View{Layout: matrix.Dense(src.DType, src.Rows, src.Cols, src.Order), Data: room}
	return v, w.await(downloading, w.stream.Download(v, src))
}

// await waits for the copy that was queued with that result.
func (w *worker) await(copying activity, err error) error {
	if err == nil {
		err = w.stream.Record(w.copied)
	}
	if err == nil {
		err = w.copied.Sync()
	}
	w.tally.charge(copying)
	return err
}
