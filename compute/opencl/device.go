package opencl

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cl"
)

type device struct {
	hardware
	info    compute.Info
	context cl.Context
	mapper  cl.Queue // only for mapping pinned memory, which on a stream's queue would wait for its work
	// These build a kernel when it is first needed: a variant of products, or one by name.
	kernels map[variant]func() (*kernel, error)
	named   map[string]func() (*namedKernel, error)

	mutex    sync.Mutex
	queues   []cl.Queue
	releases []func() error // Clear and Close run them, last first
	lasting  []func() error // and only Close these
}

func open(h hardware, index int) (compute.Device, error) {
	d := &device{hardware: h, info: h.info(index), kernels: map[variant]func() (*kernel, error){}}
	var err error
	if d.context, err = h.id.NewContext(); err != nil {
		return nil, d.wrap("starting", err)
	}
	d.own(d.context.Release)
	if d.mapper, err = d.newQueue(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.queues, d.lasting, d.releases = nil, d.releases, nil // the mapper never has work left
	for dtype := range d.info.Rates {
		for _, v := range []variant{{dtype, false}, {dtype, true}} {
			d.kernels[v] = sync.OnceValues(func() (*kernel, error) { return d.newKernel(v) })
		}
	}
	d.offerKernels()
	return d, nil
}

// wrap says which device failed at what.
func (d *device) wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("opencl:%d (%s): %s: %w", d.info.Index, d.Name, doing, err)
}

func (d *device) own(release func() error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.releases = append(d.releases, release)
}

// keep is own for what outlasts Clear.
func (d *device) keep(release func() error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.lasting = append(d.lasting, release)
}

func (d *device) Info() compute.Info { return d.info }

type buffer struct {
	id   cl.Buffer
	size int
}

func (b *buffer) Len() int { return b.size }

func (d *device) Alloc(bytes int) (compute.Buffer, error) {
	if int64(bytes) > d.info.MaxAlloc {
		return nil, d.allocationError(bytes, fmt.Errorf("out of device memory: the limit for one allocation is %d", d.info.MaxAlloc))
	}
	id, err := d.context.NewBuffer(max(bytes, 1))
	if err != nil {
		return nil, d.allocationError(bytes, err)
	}
	d.own(id.Release)
	return &buffer{id, bytes}, nil
}

func (d *device) AllocHost(bytes int) ([]byte, error) {
	// OpenCL aligns to less than a page, and pins only what fits in one buffer.
	// Copies from ordinary pages are slower but just as right.
	page := os.Getpagesize()
	allocate := d.pinnedPages
	if int64(bytes+page) > d.info.MaxAlloc {
		allocate = d.ordinaryPages
	}
	memory, err := allocate(bytes + page)
	if err != nil {
		return nil, d.allocationError(bytes, err)
	}
	skip := -uintptr(unsafe.Pointer(&memory[0])) % uintptr(page)
	return memory[skip:][:bytes:bytes], nil
}

func (d *device) allocationError(bytes int, err error) error {
	return d.wrap(fmt.Sprintf("allocating %d bytes", bytes), err)
}

func (d *device) pinnedPages(bytes int) ([]byte, error) {
	id, err := d.context.NewHostBuffer(bytes)
	if err != nil {
		return nil, err
	}
	d.own(id.Release)
	memory, err := d.mapper.Map(id, bytes)
	if err == nil {
		d.own(func() error { return d.mapper.Unmap(id, memory) })
	}
	return memory, err
}

func (d *device) ordinaryPages(bytes int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		d.own(func() error { return unix.Munmap(memory) })
	}
	return memory, err
}

func (d *device) newQueue() (cl.Queue, error) {
	queue, err := d.context.NewQueue()
	if err != nil {
		return 0, d.wrap("making a queue", err)
	}
	d.own(queue.Release)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.queues = append(d.queues, queue)
	return queue, nil
}

func (d *device) NewStream(int) (compute.Stream, error) {
	queue, err := d.newQueue()
	if err != nil {
		return nil, err
	}
	return stream{d, queue}, nil
}

func (d *device) NewEvent() (compute.Event, error) {
	e := &event{device: d}
	d.own(func() error { return e.point(0) })
	return e, nil
}

func (d *device) Close() error {
	d.mutex.Lock()
	d.releases, d.lasting = append(d.lasting, d.releases...), nil
	d.mutex.Unlock()
	return d.Clear()
}

// Clear implements compute.Reusable.
func (d *device) Clear() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	var err error
	for _, queue := range d.queues {
		err = errors.Join(err, queue.Finish())
	}
	for _, release := range slices.Backward(d.releases) {
		err = errors.Join(err, release())
	}
	d.queues, d.releases = nil, nil
	return d.wrap("closing", err)
}
