package opencl

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cl"
)

// stream is an in-order queue.
type stream struct {
	device *device
	queue  cl.Queue
}

func (s stream) Upload(dst compute.Tile, src matrix.View) error {
	return s.device.wrap("uploading a tile", transfer(s.queue.Write, dst, src))
}

func (s stream) Download(dst matrix.View, src compute.Tile) error {
	return s.device.wrap("downloading a tile", transfer(s.queue.Read, src, dst))
}

func transfer(enqueue func(cl.Transfer) error, tile compute.Tile, host matrix.View) error {
	if err := tile.CheckCopy(host); err != nil || tile.Empty() {
		return err
	}
	size := tile.DType.Size()
	return enqueue(cl.Transfer{
		Buffer: tile.Buffer.(*buffer).id, BufferBytes: tile.Buffer.Len(), Offset: tile.Offset, Host: host.Data[:host.Span()],
		Lines: tile.Lines(), LineBytes: tile.LineLen() * size,
		BufferPitch: tile.Stride * size, HostPitch: host.Stride * size,
	})
}

func (s stream) Gemm(g compute.Gemm) error {
	return s.device.wrap("multiplying", s.multiply(g))
}

// maxEdge keeps the kernel's row and column numbers inside 32 bits.
const maxEdge = 1 << 30

func (s stream) multiply(g compute.Gemm) error {
	build, ok := s.device.kernels[variant{g.A.DType, g.Distance}]
	if !ok {
		return fmt.Errorf("the device cannot compute in %s", g.A.DType)
	}
	// A kernel that strays takes the process or the GPU down with it.
	for _, t := range [...]compute.Tile{g.A.Tile, g.B.Tile, g.C} {
		if max(t.Rows, t.Cols) > maxEdge {
			return fmt.Errorf("a tile of %d×%d is too long: use a lower --device-memory", t.Rows, t.Cols)
		}
		if t.Offset+t.Span() > t.Buffer.Len() || (t.Offset|t.Stride*t.DType.Size())%compute.TileAlign != 0 {
			return fmt.Errorf("the tile %+v at offset %d is misaligned, or outside its %d bytes", t.Layout, t.Offset, t.Buffer.Len())
		}
	}
	k, err := build()
	if err != nil {
		return err
	}
	return k.launch(s.queue, g)
}

func (s stream) Record(e compute.Event) error {
	mark, err := s.queue.Mark()
	if err == nil {
		err = e.(*event).point(mark)
	}
	return s.device.wrap("recording an event", err)
}

func (s stream) Wait(e compute.Event) error {
	return s.device.wrap("ordering streams", e.(*event).use(s.queue.After))
}

// event can be recorded many times, which OpenCL's own events cannot.
type event struct {
	device *device
	mutex  sync.Mutex
	mark   cl.Event // 0 until recorded
}

func (e *event) Sync() error { return e.device.wrap("waiting for work", e.use(cl.Event.Wait)) }

// point makes the event stand for another OpenCL event, and releases the last.
func (e *event) point(mark cl.Event) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	mark, e.mark = e.mark, mark
	if mark == 0 {
		return nil
	}
	return mark.Release()
}

// use passes the mark, if any, to f. It holds a reference rather than the lock meanwhile,
// since f may block and another goroutine may record the event again.
func (e *event) use(f func(cl.Event) error) error {
	e.mutex.Lock()
	mark := e.mark
	var err error
	if mark != 0 {
		err = mark.Retain()
	}
	e.mutex.Unlock()
	if mark == 0 || err != nil {
		return err
	}
	return errors.Join(f(mark), mark.Release())
}
