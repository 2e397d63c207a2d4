package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/kernels/source"
)

// kernelHandle is a CUfunction.
type kernelHandle uintptr

// parameters is what a kernel is called with.
type parameters struct {
	arguments compute.Arguments
	buffers   [compute.MostTiles]devicePointer
	// list points at each of the above, as cuLaunchKernel takes them.
	list [1 + compute.MostTiles]unsafe.Pointer
}

func (s *stream) Launch(l compute.Launch) error { return s.do(func() error { return s.launch(&l) }) }

// queue is for the kernels that are part of a product, whose caller is already within do.
func (s *stream) queue() kernels.Queue { return kernels.Queue{Stream: heldStream{s}} }

type heldStream struct{ *stream }

func (s heldStream) Launch(l compute.Launch) error { return s.launch(&l) }

func (s *stream) launch(l *compute.Launch) (err error) {
	p := &s.parameters
	if p.arguments, err = l.Arguments(); err != nil {
		return err
	}
	p.list[0] = unsafe.Pointer(&p.arguments)
	for i, t := range l.Tiles {
		p.buffers[i], p.list[1+i] = 0, unsafe.Pointer(&p.buffers[i])
		if b, ok := t.Buffer.(*buffer); ok && b.device == s.device {
			p.buffers[i] = b.start
		} else if t.Buffer != nil {
			return errForeignTile
		}
	}
	load, ok := s.device.kernels[l.Kernel]
	if !ok {
		return errors.New("there is no kernel " + l.Kernel)
	}
	kernel, err := load()
	if err != nil {
		return err
	}
	return s.device.driver.direct().cuLaunchKernel.call(uintptr(kernel), uintptr(l.Groups), 1, 1, compute.GroupThreads, 1, 1,
		0, uintptr(s.handle), uintptr(unsafe.Pointer(&p.list)), 0)
}

// offerKernels lets the driver compile each kernel when it is first launched, so that a job
// pays only for those that it uses. The driver caches the results on disk.
func (d *device) offerKernels() {
	d.kernels = map[string]func() (kernelHandle, error){}
	for _, name := range source.Kernels {
		d.kernels[name] = sync.OnceValues(func() (kernelHandle, error) { return d.loadKernel(name) })
	}
}

// compilerStatuses blame the driver's compiler, a library of its own that cuBLAS can do without and
// that containers may lack: CUDA_ERROR_NO_BINARY_FOR_GPU, INVALID_PTX, JIT_COMPILER_NOT_FOUND,
// UNSUPPORTED_PTX_VERSION and JIT_COMPILATION_DISABLED.
var compilerStatuses = []int32{209, 218, 221, 222, 223}

func (d *device) loadKernel(name string) (kernelHandle, error) {
	ptx, err := source.PTX(name)
	if err != nil {
		return 0, err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	cString := func(text []byte) uintptr {
		text = append(text, 0)
		pinner.Pin(&text[0])
		return hostAddress(text)
	}
	direct := d.driver.direct()
	module, err := result[uintptr](direct.cuModuleLoadData, cString(ptx))
	if refusal, ok := errors.AsType[statusError](err); ok && slices.Contains(compilerStatuses, refusal.status) {
		err = fmt.Errorf("%w: %w", compute.ErrNotBuilt, err)
	}
	if err != nil {
		return 0, fmt.Errorf("loading the kernel %s: %w", name, err)
	}
	d.mu.Lock()
	d.modules = append(d.modules, module)
	d.mu.Unlock()
	return result[kernelHandle](direct.cuModuleGetFunction, module, cString([]byte(name)))
}
