// Package opencl multiplies tiles on OpenCL 1.2 devices, with a kernel of its own, and
// launches the kernels that it shares with CUDA.
package opencl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cl"
)

// Backend finds OpenCL devices. Its zero value is ready for use.
type Backend struct{}

// Name is "opencl".
func (Backend) Name() string { return "opencl" }

// Devices lists the usable devices, GPUs first.
func (Backend) Devices() ([]compute.Info, error) {
	found, err := discover()
	var infos []compute.Info
	for index, h := range found {
		infos = append(infos, h.info(index))
	}
	return infos, err
}

// Open starts a device. Each kernel is built when it is first needed.
func (Backend) Open(index int) (compute.Device, error) {
	found, err := discover()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(found) {
		return nil, fmt.Errorf("there is no device opencl:%d; the last is opencl:%d", index, len(found)-1)
	}
	return open(found[index], index)
}

// hardware is a device that has not been opened.
type hardware struct {
	id cl.Device
	cl.Properties
}

func discover() ([]hardware, error) {
	ids, err := cl.Devices()
	var gpus, others []hardware
	for _, id := range ids {
		properties, failure := id.Properties()
		h := hardware{id, properties}
		if failure == nil {
			failure = h.usable()
		}
		switch {
		case failure != nil:
			err = errors.Join(err, failure)
		case h.GPU:
			gpus = append(gpus, h)
		default:
			others = append(others, h)
		}
	}
	if len(gpus)+len(others) == 0 {
		return nil, err
	}
	return append(gpus, others...), nil
}

func (h hardware) usable() error {
	var fault string
	switch {
	case !h.Available:
		fault = "is not available"
	case strings.HasPrefix(h.Version, "OpenCL 1.0"), strings.HasPrefix(h.Version, "OpenCL 1.1"):
		fault = "needs a driver for OpenCL 1.2 or later"
	case !h.Compiler:
		fault = "has no compiler"
	case !h.LittleEndian:
		fault = "is big-endian"
	case !h.Float32 && !h.Float64:
		fault = "would flush subnormal numbers to zero"
	default:
		return nil
	}
	return fmt.Errorf("%s %s", h.Name, fault)
}

// info offers only the types that the device computes without flushing subnormals.
func (h hardware) info(index int) compute.Info {
	single, double := h.rates()
	rates := map[matrix.DType]float64{}
	if h.Float32 {
		rates[matrix.Float16], rates[matrix.BFloat16], rates[matrix.Float32] = single, single, single
	}
	if h.Float64 {
		rates[matrix.Float64] = double
	}
	// OpenCL does not tell what is free, so leave some for the driver and a display.
	memory := int64(h.Memory - h.Memory/8)
	info := compute.Info{
		Backend: Backend{}.Name(), Index: index, Model: h.Name, GPU: h.GPU,
		Memory: memory, MaxAlloc: min(int64(h.MaxAlloc), memory),
		Rates: rates, LinkRate: 10e9, // PCIe 3 ×16
	}
	const leastLocalMemory = 32 << 10 // which OpenCL promises, except on embedded devices
	if h.Float32 && h.Float64 && h.ExactDivision && h.takesGroups(compute.GroupThreads, 1) && h.LocalMemory >= leastLocalMemory {
		info.KernelRate = single / 20 // a usual ratio of bandwidth to arithmetic
	}
	return info
}

// rates guesses low at the operations per second, as OpenCL does not tell how
// wide a GPU's compute unit is.
func (h hardware) rates() (single, double float64) {
	const amd, nvidia = 0x1002, 0x10de
	cycles := float64(max(h.ComputeUnits, 1)) * float64(max(h.Megahertz, 1)) * 1e6
	switch {
	case !h.GPU:
		single = cycles * float64(max(h.VectorWidth, 1))
		return single, single / 2
	case h.Vendor == amd, h.Vendor == nvidia:
		single = cycles * 64
	default:
		single = cycles * 8
	}
	return single, single / 16
}
