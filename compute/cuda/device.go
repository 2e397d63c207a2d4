package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/meminfo"
)

// device is an open GPU.
type device struct {
	driver  driver
	blas    *blas
	gpu     gpuHandle
	context contextHandle
	chip    chip
	info    compute.Info
	kernels map[string]func() (kernelHandle, error)
	closed  atomic.Bool

	mu       sync.Mutex // guards the lists
	streams  []streamHandle
	releases []func() error // run last to first by Clear and Close
	modules  []uintptr
}

// identify reads what can be known of a GPU without a context.
func identify(drv driver, index int) (*device, error) {
	d := &device{driver: drv, info: compute.Info{Backend: Backend{}.Name(), Index: index, GPU: true}}
	var err error
	if d.gpu, err = drv.gpu(index); err != nil {
		return nil, d.blame(err)
	}
	if d.info.Model, err = drv.model(d.gpu); err != nil {
		return nil, d.blame(err)
	}
	if d.chip, err = readChip(drv, d.gpu); err != nil {
		return nil, d.blame(err)
	}
	d.info.Rates, d.info.LinkRate, d.info.KernelRate = d.chip.rates(), d.chip.linkRate(), d.chip.kernelRate()
	d.offerKernels()
	return d, nil
}

// attach retains the GPU's primary context, the one that cuBLAS works in. If it
// fails, the device is closed.
func (d *device) attach() (err error) {
	if d.context, err = d.driver.retainContext(d.gpu); err != nil {
		d.closed.Store(true)
		return d.blame(err)
	}
	if err := d.do(d.measure); err != nil {
		return errors.Join(err, d.Close())
	}
	return nil
}

// measure finds how much memory a run may take.
func (d *device) measure() error {
	free, err := d.driver.freeMemory()
	if d.chip.integrated {
		// The driver counts the page cache as used. The other half is for the host's side of a job.
		free = meminfo.Available("/") / 2
	}
	d.info.Memory = usable(free)
	d.info.MaxAlloc = d.info.Memory
	return err
}

func (d *device) Info() compute.Info { return d.info }

// do runs f with the device's context current. Contexts belong to OS threads,
// between which goroutines move.
func (d *device) do(f func() error) error {
	if d.closed.Load() {
		return d.blame(errors.New("the device is closed"))
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.driver.setContext(d.context); err != nil {
		return d.blame(err)
	}
	return d.blame(f())
}

// blame says which device an error came from.
func (d *device) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", d.info.Backend, d.info.Index, err)
}

// own leaves it to Clear or Close to release something.
func (d *device) own(release func() error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.releases = append(d.releases, release)
}

// Close carries on after a failure, and reports only the first: once a kernel
// has failed, every call repeats its status.
func (d *device) Close() error {
	if d.closed.Swap(true) {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := d.driver.setContext(d.context)
	if err == nil { // without a current context nothing can be freed singly; releasing the context frees it all
		err = d.release()
		for _, module := range d.modules {
			err = cmp.Or(err, d.driver.direct().cuModuleUnload.call(module))
		}
	}
	return d.blame(cmp.Or(err, d.driver.releaseContext(d.gpu)))
}

// Clear implements compute.Reusable. Other programs may have taken or freed memory meanwhile.
func (d *device) Clear() error {
	return d.do(func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		return cmp.Or(d.release(), d.measure())
	})
}

func (d *device) release() (err error) {
	for _, s := range d.streams {
		err = cmp.Or(err, d.driver.syncStream(s))
	}
	for _, release := range slices.Backward(d.releases) {
		err = cmp.Or(err, release())
	}
	d.streams, d.releases = nil, nil
	return err
}
