package cuda

import (
	"cmp"
	"structs"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// memcpy2D is CUDA_MEMCPY2D.
type memcpy2D struct {
	_             structs.HostLayout
	src, dst      copyEnd
	width, height int // in bytes and lines
}

// copyEnd is the source or the destination of a memcpy2D.
type copyEnd struct {
	_          structs.HostLayout
	_, _       uintptr // the corner within the memory
	memoryType uint32
	host       uintptr
	device     devicePointer
	_          uintptr // a CUDA array
	pitch      int
}

// The values of CUmemorytype.
const (
	hostMemory   = 1
	deviceMemory = 2
)

type direction bool

const (
	toDevice direction = true
	toHost   direction = false
)

func (s *stream) Upload(dst compute.Tile, src matrix.View) error {
	return s.do(func() error { return s.copy(toDevice, dst, src) })
}

func (s *stream) Download(dst matrix.View, src compute.Tile) error {
	return s.do(func() error { return s.copy(toHost, src, dst) })
}

func (s *stream) copy(dir direction, t compute.Tile, v matrix.View) error {
	if err := t.CheckCopy(v); err != nil || t.Empty() {
		return err
	}
	if err := cmp.Or(s.device.checkTile(t), pinned.check(v)); err != nil {
		return err
	}
	switch {
	case t.Contiguous() && v.Contiguous():
		return s.copyBytes(dir, address(t), v.Data[:v.Span()])
	case max(pitch(t.Layout), pitch(v.Layout)) <= s.device.chip.maxPitch:
		return s.copyLines(dir, t, v)
	}
	for i := range t.Lines() {
		if err := s.copyBytes(dir, address(t)+devicePointer(i*pitch(t.Layout)), v.Line(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) copyBytes(dir direction, p devicePointer, host []byte) error {
	if dir == toDevice {
		return s.device.driver.upload(p, &host[0], len(host), s.handle)
	}
	return s.device.driver.download(&host[0], p, len(host), s.handle)
}

func (s *stream) copyLines(dir direction, t compute.Tile, v matrix.View) error {
	c := &s.copy2D
	c.src = copyEnd{memoryType: hostMemory, host: hostAddress(v.Data), pitch: pitch(v.Layout)}
	c.dst = copyEnd{memoryType: deviceMemory, device: address(t), pitch: pitch(t.Layout)}
	c.width, c.height = t.LineLen()*t.DType.Size(), t.Lines()
	if dir == toHost {
		c.src, c.dst = c.dst, c.src
	}
	return s.device.driver.direct().cuMemcpy2DAsync.call(uintptr(unsafe.Pointer(c)), uintptr(s.handle))
}
