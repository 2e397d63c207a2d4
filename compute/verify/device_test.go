package verify_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

func openCPU(t testing.TB) compute.Device {
	d, err := cpu.Backend{}.Open(0)
	expect.NoError(t, err)
	return d
}

// fake is the processor, made to spoil its products or to pose as a device with
// its own memory, whose work waits for a Sync. It is its own only stream and event.
type fake struct {
	compute.Device
	inner       compute.Stream
	remote      bool
	spoil       func(c matrix.View)
	downloadErr error

	mutex  sync.Mutex
	queued []func() error
}

func newFake(t testing.TB, remote bool) *fake {
	f := &fake{Device: openCPU(t), remote: remote}
	var err error
	f.inner, err = f.Device.NewStream(1)
	expect.NoError(t, err)
	return f
}

func (f *fake) Info() compute.Info {
	info := f.Device.Info()
	if f.remote {
		info.Shared, info.Memory, info.MaxAlloc, info.LinkRate = false, 1<<30, 1<<30, 1e9
	}
	return info
}

func (f *fake) NewStream(int) (compute.Stream, error) { return f, nil }
func (f *fake) NewEvent() (compute.Event, error)      { return f, nil }
func (f *fake) Record(compute.Event) error            { return nil }
func (f *fake) Wait(compute.Event) error              { return nil }

func (f *fake) Upload(dst compute.Tile, src matrix.View) error {
	return f.queue(func() error { return matrix.CopyExact(dst.View(), src) })
}

func (f *fake) Download(dst matrix.View, src compute.Tile) error {
	if f.downloadErr != nil {
		return f.downloadErr
	}
	return f.queue(func() error { return matrix.CopyExact(dst, src.View()) })
}

func (f *fake) Gemm(g compute.Gemm) error {
	return f.queue(func() error {
		err := f.inner.Gemm(g)
		if f.spoil != nil {
			f.spoil(g.C.View())
		}
		return err
	})
}

func (f *fake) queue(work func() error) error {
	if !f.remote {
		return work()
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.queued = append(f.queued, work)
	return nil
}

func (f *fake) Sync() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	queued := f.queued
	f.queued = nil
	for _, work := range queued {
		if err := work(); err != nil {
			return err
		}
	}
	return nil
}

func closeAtEnd(tb testing.TB, d compute.Device) {
	tb.Cleanup(func() { expect.NoError(tb, d.Close()) })
}

func (*fake) Launch(compute.Launch) error { return errors.ErrUnsupported }
