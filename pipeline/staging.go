package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// staging is the pinned memory through which whole matrices pass. Few runs need it.
func (r *run) staging() (_ []byte, err error) {
	if r.staged == nil {
		r.staged, err = r.env.Device.AllocHost(r.plan.Staging)
	}
	return r.staged, err
}

// bring uploads the values that the pass looks for on the GPUs, and that are not there yet.
func (p *pass) bring(ctx context.Context) error {
	for _, v := range p.plan.Brings {
		if p.run.held[v] {
			continue
		}
		if err := errors.Join(p.uploadWhole(ctx, v), crew(p.run.workers).rest()); err != nil {
			return err
		}
		p.run.held[v] = true
	}
	return nil
}

// uploadWhole reads each strip of a value once, and sends it to every GPU.
func (p *pass) uploadWhole(ctx context.Context, v *program.Value) error {
	r := p.run
	workers, err := p.hire(r.plan.Stagers, [program.Spaces]program.Span{})
	if err == nil {
		err = workers.equip()
	}
	var staging []byte
	if err == nil && v.Place.InFile() {
		staging, err = r.staging()
	}
	if err != nil {
		return err
	}
	each := r.plan.Staging / len(workers)
	strips := slices.Collect(v.Blocks(v.Strip(each / v.Copy.DType.Size())))
	return workers.divide(ctx, len(strips), func(w *worker, seat, n int) (err error) {
		strip := strips[n]
		var src matrix.View
		if v.Place.InFile() {
			src = matrix.View{Layout: matrix.Dense(v.Copy.DType, strip.Rows, strip.Cols, v.Order), Data: staging[seat*each:]}
			err = w.read(program.Access{Value: v}, src, strip)
			w.tally.charge(reading)
		} else {
			src = r.values[v].memory.Sub(strip)
		}
		defer w.tally.charge(uploading)
		// Workers are dealt to the GPUs in turn, so these have a stream on each.
		peers := workers[seat-seat%len(r.sites):][:len(r.sites)]
		for i := 0; i < len(peers) && err == nil; i++ {
			err = peers[i].stream.Upload(peers[i].site.tile(v.Copy, 0).Sub(strip), src)
			w.tally.uploaded += int64(strip.Rows * strip.Cols * v.Copy.DType.Size())
		}
		for i := 0; i < len(peers) && err == nil; i++ {
			err = peers[i].reach()
		}
		return err
	})
}

// stager copies to that space for a checkpoint, which is not counted as traffic.
func (w *worker) stager(to program.Space) transfer {
	return func(host matrix.View, device compute.Tile) error { return w.stage(host, device, to) }
}

// stage copies between a tile and memory that need not be pinned.
func (w *worker) stage(host matrix.View, device compute.Tile, to program.Space) error {
	staging, err := w.pass.run.staging()
	if err != nil {
		return err
	}
	for strip := range host.Blocks(host.Strip(len(staging) / host.DType.Size())) {
		pinned := matrix.View{Layout: matrix.Dense(host.DType, strip.Rows, strip.Cols, host.Order), Data: staging}
		if to == program.Device {
			matrix.Copy(pinned, host.Sub(strip))
			err = w.await(uploading, w.stream.Upload(device.Sub(strip), pinned))
		} else if err = w.await(downloading, w.stream.Download(pinned, device.Sub(strip))); err == nil {
			matrix.Copy(host.Sub(strip), pinned)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
