// Package cpu is the compute.Device that multiplies on the processor, in host
// memory. It adapts package gemm to the device contract.
package cpu

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/gemm"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/pages"
)

// KernelVariable names the environment variable that forces an instruction set:
// avx512-paired, avx512, avx2, neon or portable.
const KernelVariable = "GEMMBATCH_KERNEL"

// Backend has one device, the processor.
type Backend struct{}

// Name is "cpu".
func (Backend) Name() string { return "cpu" }

// Devices lists the processor. It fails only if KernelVariable is wrong.
func (b Backend) Devices() ([]compute.Info, error) {
	d, err := b.Open(0)
	if err != nil {
		return nil, err
	}
	return []compute.Info{d.Info()}, nil
}

// Open returns the processor, which is also a compute.Packer and compute.Thrifty. It takes no
// memory and starts no threads until asked.
func (Backend) Open(index int) (compute.Device, error) {
	if index != 0 {
		return nil, fmt.Errorf("there is no cpu:%d; all the cores are one device, cpu", index)
	}
	kernels, err := chooseKernels()
	if err != nil {
		return nil, err
	}
	return &device{kernels: kernels}, nil
}

func chooseKernels() (kernel.Set, error) {
	kernels, err := kernel.Choose(os.Getenv(KernelVariable))
	if err != nil {
		return kernel.Set{}, fmt.Errorf("%s: %w", KernelVariable, err)
	}
	return kernels, nil
}

type device struct {
	kernels kernel.Set

	mu       sync.Mutex
	mappings []pages.Mapping
	engines  []*gemm.Engine
}

func (d *device) Info() compute.Info {
	rates := make(map[matrix.DType]float64, len(d.kernels.Families))
	for dtype, family := range d.kernels.Families {
		rates[dtype] = family.Rate
	}
	info := compute.Info{
		Backend: Backend{}.Name(), Model: runtime.GOARCH + " " + d.kernels.Name, Shared: true,
		StreamBytes: gemm.TeamBytes, ThreadBytes: gemm.ThreadBytes, LeanThreadBytes: gemm.LeanThreadBytes,
		Rates: rates, BlockDepth: kernel.MaxDepth,
	}
	if d.kernels.Families[matrix.Float32].Pairing != nil {
		info.ExtraError, info.PackExtra = gemm.PairedError, gemm.PairedPackExtra
	}
	return info
}

func (d *device) Alloc(bytes int) (compute.Buffer, error) {
	memory, err := d.AllocHost(bytes)
	if err != nil {
		return nil, err
	}
	return compute.HostBuffer(memory), nil
}

func (d *device) AllocHost(bytes int) ([]byte, error) {
	memory, err := d.reserve(bytes, bytes >= pages.Huge)
	if bytes < pages.Huge {
		pages.Populate(memory)
	}
	return memory, err
}

func (d *device) reserve(bytes int, huge bool) ([]byte, error) {
	if bytes == 0 {
		return nil, nil
	}
	m, err := pages.Map(bytes, huge)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.mappings = append(d.mappings, m)
	return m.Bytes, nil
}

func (d *device) NewStream(threads int) (compute.Stream, error) {
	return d.adopt(gemm.New(d.kernels, max(threads, 1), d.reserve))
}

func (d *device) NewLeanStream(threads int) (compute.Stream, error) {
	return d.adopt(gemm.NewLean(d.kernels, max(threads, 1), d.reserve))
}

// adopt makes a stream of an engine that has been started.
func (d *device) adopt(engine *gemm.Engine, err error) (compute.Stream, error) {
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.engines = append(d.engines, engine)
	return stream{engine}, nil
}

func (d *device) NewEvent() (compute.Event, error) { return event{}, nil }

func (d *device) Pack(g compute.Gemm, side compute.Side, room []byte) []byte {
	return gemm.Pack(d.kernels, g, side, room)
}

func (d *device) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, engine := range d.engines {
		engine.Close()
	}
	var err error
	for _, m := range d.mappings {
		err = errors.Join(err, m.Free())
	}
	d.engines, d.mappings = nil, nil
	return err
}
