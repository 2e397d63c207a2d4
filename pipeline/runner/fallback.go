package runner

import (
	"errors"
	"maps"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// fallback is what a task does without, because a driver could not build a kernel.
type fallback int

const (
	withoutKernels fallback = 1 + iota
	withoutGPUs             // for auto, if even the products need a kernel, as distances do on CUDA
)

var errWithoutGPUs = errors.New("its driver cannot build a kernel that the job needs")

// fallsBack reports whether the task, which ended so, is worth trying again with the next fallback.
func (t *Task) fallsBack(err error) bool {
	if !errors.Is(err, compute.ErrNotBuilt) || t.fallback == withoutGPUs || t.fallback == withoutKernels && t.Job.Options.Device.Backend != autoDevice {
		return false
	}
	t.log.Info("planning again, with less on the GPU", "reason", err)
	return true
}

// productsOnly is what is left of a device without its kernels. CUDA needs one to lay out int8.
func productsOnly(info compute.Info) compute.Info {
	info.KernelRate, info.Rates = 0, maps.Clone(info.Rates)
	delete(info.Rates, matrix.Int8)
	return info
}

// tryKernel launches the kernel that nearly every job needs.
func (t *Task) tryKernel() error {
	one := matrix.Dense(matrix.Float32, 1, 1, matrix.RowMajor)
	buffer, err := t.device.Alloc(one.Span())
	if err != nil {
		return err
	}
	stream, err := t.device.NewStream(1)
	if err != nil {
		return err
	}
	tile := compute.Tile{Layout: one, Buffer: buffer}
	return kernels.Queue{Stream: stream}.Convert(tile, tile)
}
