package cuda_test

import (
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// rig is an open simulated GPU with one stream and one event.
type rig struct {
	*testing.T
	sim    *cudatest.Simulator
	device compute.Device
	stream compute.Stream
	event  compute.Event
}

func newRig(t *testing.T, config cudatest.Config) rig {
	r := rig{T: t, sim: cudatest.New(t, config)}
	r.device = must(r.sim.Backend().Open(0))(t)
	t.Cleanup(func() { expect.NoError(t, r.device.Close()) })
	r.stream, r.event = must(r.device.NewStream(1))(t), must(r.device.NewEvent())(t)
	return r
}

// pair is a matrix on the host, filled with one value, and room for it on the device.
type pair struct {
	view matrix.View
	tile compute.Tile
}

func (r rig) newPair(l matrix.Layout, value float64) pair {
	view := matrix.View{Layout: l, Data: must(r.device.AllocHost(l.Span()))(r.T)}
	matrix.Fill(view, value)
	perStep := compute.TileAlign / l.DType.Size()
	l.Stride = round.Up(l.Stride, perStep)
	return pair{view, compute.Tile{Layout: l, Buffer: must(r.device.Alloc(l.Span()))(r.T)}}
}

func (r rig) square(value float64) pair {
	return r.newPair(matrix.Dense(matrix.Float32, 8, 8, matrix.ColMajor), value)
}

func product(a, b, c pair) compute.Gemm {
	return compute.Gemm{A: compute.Operand{Tile: a.tile}, B: compute.Operand{Tile: b.tile}, C: c.tile}
}

// multiply takes a product from the host to the host.
func (r rig) multiply(a, b, c pair) {
	r.Helper()
	expect.NoError(r.T, r.stream.Upload(a.tile, a.view))
	expect.NoError(r.T, r.stream.Upload(b.tile, b.view))
	expect.NoError(r.T, r.stream.Gemm(product(a, b, c)))
	expect.NoError(r.T, r.stream.Download(c.view, c.tile))
	r.finish(r.stream)
}

func (r rig) finish(s compute.Stream) {
	r.Helper()
	expect.NoError(r.T, s.Record(r.event))
	expect.NoError(r.T, r.event.Sync())
}

// close returns the faults and leaks.
func (r rig) close() error {
	expect.NoError(r.T, r.device.Close())
	return r.sim.Report().Err()
}

// must(f())(t) is the value of f, which has to succeed.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		expect.NoError(t, err)
		return value
	}
}
