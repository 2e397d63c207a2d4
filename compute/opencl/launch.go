package opencl

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels/source"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cl"
)

// namedKernel is one of package source, built.
type namedKernel struct {
	mutex sync.Mutex // from setting the arguments to the launch
	id    cl.Kernel
}

func (d *device) offerKernels() {
	if d.info.KernelRate == 0 {
		return
	}
	d.named = map[string]func() (*namedKernel, error){}
	for _, name := range source.Kernels {
		d.named[name] = sync.OnceValues(func() (*namedKernel, error) {
			id, err := d.buildNamed(name)
			if err != nil {
				return nil, fmt.Errorf("%w: %w", compute.ErrNotBuilt, err)
			}
			return &namedKernel{id: id}, nil
		})
	}
}

func (d *device) buildNamed(name string) (cl.Kernel, error) {
	text, err := source.Text(name)
	if err != nil {
		return 0, err
	}
	id, err := d.build([]byte(text), cl.ExactDivisionOption, name)
	if err != nil {
		return 0, err
	}
	// A kernel's own limit may be below the device's, whatever size it asks for.
	limit, err := id.MaxGroupSize(d.id)
	if err == nil && limit < compute.GroupThreads {
		err = fmt.Errorf("it needs groups of %d threads, and may have %d", compute.GroupThreads, limit)
	}
	return id, err
}

func (s stream) Launch(l compute.Launch) error {
	if err := s.launch(&l); err != nil {
		return s.device.wrap("running the kernel "+l.Kernel, err)
	}
	return nil
}

func (s stream) launch(l *compute.Launch) error {
	build, ok := s.device.named[l.Kernel]
	if !ok {
		return errors.ErrUnsupported
	}
	arguments, err := l.Arguments()
	if err != nil {
		return err
	}
	k, err := build()
	if err != nil {
		return err
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if err := cl.SetArg(k.id, 0, &arguments); err != nil {
		return err
	}
	for i, t := range l.Tiles {
		if t.Buffer == nil { // some drivers take no null buffer
			t = l.Tiles[0]
		}
		if err := cl.SetArg(k.id, 1+i, &t.Buffer.(*buffer).id); err != nil {
			return err
		}
	}
	return s.queue.Launch(k.id, l.Groups, [2]int{compute.GroupThreads, 1})
}
