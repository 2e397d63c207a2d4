package cuda

import (
	"errors"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute"
)

// stream is a CUDA stream. Its cuBLAS handle and its packer are set up when a product
// first needs them, since a stream that only copies never does.
type stream struct {
	device *device
	handle streamHandle

	mu     sync.Mutex // keeps the calls of one operation together, and guards the rest
	blas   uintptr    // cublasHandle_t
	packer int8Packer
	// These are here, on the heap, for the driver to read.
	copy2D     memcpy2D
	parameters parameters
}

// event is a CUDA event.
type event struct {
	device *device
	handle eventHandle
}

func (d *device) NewStream(int) (compute.Stream, error) {
	s := &stream{device: d}
	err := d.do(func() (err error) {
		s.handle, err = d.driver.newStream()
		return err
	})
	if err != nil {
		return nil, err
	}
	d.own(func() error { return d.driver.destroyStream(s.handle) })
	d.mu.Lock()
	defer d.mu.Unlock()
	d.streams = append(d.streams, s.handle)
	return s, nil
}

func (d *device) NewEvent() (compute.Event, error) {
	e := &event{device: d}
	err := d.do(func() (err error) {
		e.handle, err = d.driver.newEvent()
		return err
	})
	if err != nil {
		return nil, err
	}
	d.own(func() error { return d.driver.destroyEvent(e.handle) })
	return e, nil
}

// do runs f as the stream's only caller, in the device's context.
func (s *stream) do(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.device.do(f)
}

func (s *stream) Record(e compute.Event) error {
	return s.withEvent(e, func(h eventHandle) error { return s.device.driver.record(h, s.handle) })
}

func (s *stream) Wait(e compute.Event) error {
	return s.withEvent(e, func(h eventHandle) error { return s.device.driver.wait(s.handle, h) })
}

func (s *stream) withEvent(e compute.Event, f func(eventHandle) error) error {
	return s.do(func() error {
		own, ok := e.(*event)
		if !ok || own.device != s.device {
			return errors.New("the event belongs to another device")
		}
		return f(own.handle)
	})
}

func (e *event) Sync() error {
	return e.device.do(func() error { return e.device.driver.syncEvent(e.handle) })
}
