package cuda_test

import (
	"cmp"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/meminfo"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// beside opens another GPU of the same machine.
func (r rig) beside(index int) rig {
	r.device = must(r.sim.Backend().Open(index))(r.T)
	r.stream, r.event = must(r.device.NewStream(1))(r.T), must(r.device.NewEvent())(r.T)
	return r
}

func TestGPUsShareOnlyPinnedMemory(t *testing.T) {
	first := newRig(t, cudatest.Config{GPUs: 2, Memory: 1 << 20})
	second := first.beside(1)
	for _, r := range []rig{first, second} {
		must(r.device.Alloc(int(r.device.Info().Memory)))(t)
	}
	a, c, theirs := second.square(0), second.square(0), first.square(2)
	a.view = theirs.view
	if second.multiply(a, a, c); c.view.At(7, 7) != 32 {
		t.Errorf("got %v", c.view.At(7, 7))
	}
	expect.Error(t, kernels.Queue{Stream: second.stream}.Convert(c.tile, theirs.tile), "cuda:1", "another device")

	expect.NoError(t, first.device.Close())
	expect.Error(t, second.stream.Upload(a.tile, a.view), "AllocHost")
	expect.NoError(t, second.close())
	for _, op := range first.sim.Report().Operations {
		if op.GPU != 1 {
			t.Errorf("%+v is not on the second GPU", op)
		}
	}
}

func TestOneGPUFailsAlone(t *testing.T) {
	sound := newRig(t, cudatest.Config{GPUs: 2, Fail: cudatest.Failure{Function: cudatest.Kernel, GPU: new(1)}})
	broken := sound.beside(1)
	fill := func(r rig) error {
		return cmp.Or(kernels.Queue{Stream: r.stream}.Fill(r.square(0).tile, 1), r.stream.Record(r.event), r.event.Sync())
	}
	expect.NoError(t, fill(sound))
	expect.Error(t, fill(broken), "cuda:1", "CUDA_ERROR_LAUNCH_FAILED")
	expect.NoError(t, fill(sound))
	expect.Error(t, broken.device.Close(), "cuda:1")
	expect.NoError(t, sound.close())
}

// The driver of such a GPU says that little is free once the page cache has filled the memory.
func TestIntegratedGPUMayTakeThePageCache(t *testing.T) {
	info := must(cudatest.New(t, cudatest.Config{Integrated: true, Memory: 1 << 20}).Backend().Devices())(t)[0]
	if available := meminfo.Available("/"); info.Memory < available/8 || info.Memory > available {
		t.Errorf("%d bytes are offered of the %d available", info.Memory, available)
	}
}
