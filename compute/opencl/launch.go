package opencl

import (
	"errors"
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
			text, err := source.Text(name)
			if err != nil {
				return nil, err
			}
			id, err := d.build([]byte(text), "", name)
			return &namedKernel{id: id}, err
		})
	}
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
