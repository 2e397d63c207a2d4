// Package verify checks every product of a device, at quadratic cost.
//
// A random vector x screens all of C: rounding aside, C·x equals A·(B·x). The
// row that disagrees most is then recomputed in float64, and only a difference
// beyond the bound on rounding error fails the product. So the screen can be as
// sharp as the real rounding allows without raising a false alarm.
package verify

import (
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute"
)

// Wrap returns a device whose Gemm waits for the product, and fails if it is wrong.
func Wrap(d compute.Device) compute.Device {
	if packer, ok := d.(compute.Packer); ok {
		return packingDevice{device{d}, packer}
	}
	return device{d}
}

// Limit adds the memory that checking takes to a device's Info.
func Limit(info compute.Info) compute.Info {
	// There is one probe for each stream, but StreamBytes is not allowed for a stream of
	// one thread. So it is counted for each thread.
	info.ThreadBytes += probeBytes + roomBytes
	if info.LeanThreadBytes > 0 {
		info.LeanThreadBytes += probeBytes + roomBytes
	}
	if !info.Shared {
		info.ThreadBytes += slabBytes
	}
	return info
}

type device struct{ compute.Device }

type packingDevice struct {
	device
	compute.Packer
}

func (d device) Info() compute.Info { return Limit(d.Device.Info()) }

func (d device) NewStream(threads int) (compute.Stream, error) {
	return d.checked(compute.Device.NewStream, threads)
}

func (d device) NewLeanStream(threads int) (compute.Stream, error) {
	return d.checked(compute.NewLeanStream, threads)
}

// checked wraps a stream that is made in that way.
func (d device) checked(newStream func(compute.Device, int) (compute.Stream, error), threads int) (compute.Stream, error) {
	inner, err := newStream(d.Device, threads)
	if err != nil {
		return nil, err
	}
	info := d.Device.Info()
	return &stream{
		Stream: inner,
		name:   fmt.Sprintf("%s:%d (%s)", info.Backend, info.Index, info.Model),
		probe: probe{
			reader: reader{device: d.Device, stream: inner, shared: info.Shared, rooms: make([]room, max(threads, 1))},
			rand:   rand.New(rand.NewPCG(1, 2)),
			info:   info,
		},
	}, nil
}

type stream struct {
	compute.Stream
	name  string
	mutex sync.Mutex
	probe probe
}

// maxEdge and maxTerms limit a product that is checked in one piece. They bound
// the memory, and keep every sum over integers exact in float64.
const (
	maxEdge  = 1 << 14
	maxTerms = compute.MaxSubtotal
)

func (s *stream) Gemm(g compute.Gemm) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for part := range g.Parts(maxEdge, maxTerms) {
		if err := s.check(part); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) check(g compute.Gemm) error {
	p := &s.probe
	if p.prepare(g); p.err != nil {
		return p.err
	}
	if err := s.Stream.Gemm(g); err != nil {
		return err
	}
	var wrong error
	if row, found := p.suspect(); found {
		wrong = p.judge(row)
	}
	if p.err != nil || wrong == nil {
		return p.err
	}
	m, n, k := g.Dims()
	return fmt.Errorf("verification failed: %s multiplied %s tiles of %d×%d and %d×%d wrongly: %w", s.name, g.A.DType, m, k, k, n, wrong)
}
