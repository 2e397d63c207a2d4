package cuda

import (
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// attribute is a CUdevice_attribute.
type attribute int

const (
	attributeMaxPitch        attribute = 11
	attributeClockKHz        attribute = 13
	attributeProcessors      attribute = 16
	attributeIntegrated      attribute = 18
	attributeCapabilityMajor attribute = 75
	attributeCapabilityMinor attribute = 76
	attributeFloat64Slowdown attribute = 87
)

// chip is what the driver says about a GPU.
type chip struct {
	capability      int // 10×major + minor
	processors      int
	clockKHz        int
	float64Slowdown int  // float32 rate ÷ float64 rate
	maxPitch        int  // of a 2-D copy, in bytes
	integrated      bool // whether its memory is the host's
}

func readChip(drv driver, g gpuHandle) (c chip, err error) {
	read := func(a attribute) (value int) {
		if err == nil {
			value, err = drv.attribute(g, a)
		}
		return value
	}
	c.capability = 10*read(attributeCapabilityMajor) + read(attributeCapabilityMinor)
	c.processors = read(attributeProcessors)
	c.clockKHz = read(attributeClockKHz)
	c.float64Slowdown = read(attributeFloat64Slowdown)
	c.maxPitch = read(attributeMaxPitch)
	c.integrated = read(attributeIntegrated) != 0
	return c, err
}

// rates estimates the speed of each type that this chip can multiply with sums of
// at least 32 bits.
func (c chip) rates() map[matrix.DType]float64 {
	const efficiency = 0.75
	lanes := 128.0 // float32 units in a processor
	if c.capability == 60 || c.capability >= 70 && c.capability <= 80 {
		lanes = 64
	}
	single := efficiency * 2 * lanes * float64(c.processors) * float64(c.clockKHz) * 1e3
	double, narrow := single/float64(max(c.float64Slowdown, 1)), single
	switch {
	case c.capability >= 80 && c.float64Slowdown <= 2: // a data-centre GPU, whose matrix units take float64 too
		double, narrow = single, 8*single
	case c.capability >= 70:
		narrow = 2 * single
	}
	rates := map[matrix.DType]float64{matrix.Float64: double, matrix.Float32: single, matrix.Float16: narrow}
	if c.capability >= 61 {
		rates[matrix.Int8] = narrow
	}
	if c.capability >= 80 {
		rates[matrix.BFloat16] = narrow
	}
	return rates
}

// linkRate is that of the PCIe generation that came with the chip.
func (c chip) linkRate() float64 {
	switch {
	case c.capability >= 90:
		return 48e9
	case c.capability >= 80:
		return 24e9
	}
	return 12e9
}

// kernelRate takes it that each processor has a like share of the memory's bandwidth: a T4 has
// 8 GB/s for each, and an H100 25.
func (c chip) kernelRate() float64 {
	if c.float64Slowdown <= 2 {
		return 12e9 * float64(c.processors)
	}
	return 5e9 * float64(c.processors)
}

// usable is how much of the free memory tiles may take. Some is left for
// cuBLAS's kernels and workspace, and the rest is rounded down to five
// significant bits, so that a few megabytes more or less seldom change a plan.
func usable(free int64) int64 {
	free -= min(free/8, 512<<20)
	drop := max(bits.Len64(uint64(free))-5, 0)
	return free >> drop << drop
}
