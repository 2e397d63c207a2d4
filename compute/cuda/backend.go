// Package cuda multiplies tiles on NVIDIA GPUs with cuBLAS, and launches kernels there.
//
// The driver and cuBLAS are loaded at run time, so a program that imports the
// package also starts on a machine with neither. The build tag gorgonia routes
// the driver calls that gorgonia.org/cu offers through it instead; such a
// program needs cgo, and a GPU to start.
package cuda

import (
	"cmp"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/gemmbatch/gemmbatch/compute"
)

// Backend finds and opens NVIDIA GPUs. The zero value is ready to use.
type Backend struct {
	// LibraryDir, if set, is the only folder in which the driver and cuBLAS are
	// looked for.
	LibraryDir string
}

// Name is "cuda".
func (Backend) Name() string { return "cuda" }

// Devices lists the GPUs that accept work now. It does not load cuBLAS.
func (b Backend) Devices() ([]compute.Info, error) {
	drv, count, err := b.start()
	if err != nil {
		return nil, err
	}
	var infos []compute.Info
	var refusals error
	for index := range count {
		d, err := identify(drv, index)
		if err == nil {
			err = d.attach()
		}
		if err == nil {
			err = d.Close()
		}
		if err != nil {
			// A GPU that is full, or reserved by another process, does not hide the rest.
			refusals = cmp.Or(refusals, err)
			continue
		}
		infos = append(infos, d.info)
	}
	if len(infos) == 0 {
		return nil, refusals
	}
	return infos, nil
}

// Open starts the GPU with that index and loads cuBLAS. It removes from the
// process's environment the variables that would let cuBLAS lower precision.
func (b Backend) Open(index int) (compute.Device, error) {
	if err := unsetPrecisionOverrides(); err != nil {
		return nil, err
	}
	drv, count, err := b.start()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= count {
		return nil, fmt.Errorf("there is no cuda:%d: the last GPU is cuda:%d", index, count-1)
	}
	d, err := identify(drv, index)
	if err != nil {
		return nil, err
	}
	// Making a context and loading cuBLAS are both slow, and neither needs the other.
	var loading errgroup.Group
	loading.Go(func() (err error) {
		d.blas, err = loadBLAS(b.LibraryDir, drv.direct().version, d.chip.capability)
		return err
	})
	if err := cmp.Or(d.attach(), loading.Wait()); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// start initialises the driver and counts the GPUs, of which there is at least one.
func (b Backend) start() (driver, int, error) {
	direct, err := loadDriver(b.LibraryDir)
	if err != nil {
		return nil, 0, err
	}
	drv := bind(direct)
	count, err := drv.count()
	if err == nil && count == 0 {
		err = errors.New("the NVIDIA driver reports no GPU")
	}
	return drv, count, err
}
