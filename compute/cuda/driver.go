package cuda

import (
	"fmt"
	"path/filepath"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// The driver's handles.
type (
	gpuHandle     int32
	contextHandle uintptr
	streamHandle  uintptr
	eventHandle   uintptr
	devicePointer uintptr
)

// driver is the part of the CUDA driver API that is reached either directly or, with
// the build tag, through gorgonia.org/cu. Everything
// after setContext needs a context to be current on the calling thread.
type driver interface {
	// direct has the calls that only the run-time binding offers.
	direct() *directDriver

	count() (int, error)
	gpu(index int) (gpuHandle, error)
	model(g gpuHandle) (string, error)
	attribute(g gpuHandle, a attribute) (int, error)
	retainContext(g gpuHandle) (contextHandle, error)
	releaseContext(g gpuHandle) error
	setContext(c contextHandle) error

	freeMemory() (int64, error)
	alloc(bytes int) (devicePointer, error)
	free(p devicePointer) error
	upload(dst devicePointer, src *byte, bytes int, s streamHandle) error
	download(dst *byte, src devicePointer, bytes int, s streamHandle) error

	newStream() (streamHandle, error)
	syncStream(s streamHandle) error
	destroyStream(s streamHandle) error
	newEvent() (eventHandle, error)
	record(e eventHandle, s streamHandle) error
	wait(s streamHandle, e eventHandle) error
	syncEvent(e eventHandle) error
	destroyEvent(e eventHandle) error
}

const (
	// streamFlags is CU_STREAM_NON_BLOCKING.
	streamFlags = 1
	// eventFlags is CU_EVENT_BLOCKING_SYNC, so that waiting leaves the core to
	// the readers and writers, and CU_EVENT_DISABLE_TIMING.
	eventFlags = 1 | 2
	// oldestDriver is the first that runs cuBLAS 12, as 1000×major + 10×minor.
	oldestDriver = 12000
)

// directDriver is the driver, loaded at run time.
type directDriver struct {
	version int

	cuDeviceGetCount, cuDeviceGet, cuDeviceGetName, cuDeviceGetAttribute,
	cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRelease, cuCtxSetCurrent,
	cuMemGetInfo, cuMemAlloc, cuMemFree, cuMemHostAlloc, cuMemFreeHost,
	cuMemcpyHtoDAsync, cuMemcpyDtoHAsync, cuMemcpy2DAsync,
	cuStreamCreate, cuStreamSynchronize, cuStreamDestroy, cuStreamWaitEvent,
	cuEventCreate, cuEventRecord, cuEventSynchronize, cuEventDestroy,
	cuModuleLoadData, cuModuleGetFunction, cuModuleUnload, cuLaunchKernel function
}

func loadDriver(dir string) (*directDriver, error) {
	l, err := openLibrary(filepath.Join(dir, "libcuda.so.1"))
	if err != nil {
		return nil, fmt.Errorf("no NVIDIA driver: %w", err)
	}
	// The _v2 matters: the library also has the plain names, but those take 32-bit sizes.
	d := &directDriver{
		cuDeviceGetCount:          l.find("cuDeviceGetCount"),
		cuDeviceGet:               l.find("cuDeviceGet"),
		cuDeviceGetName:           l.find("cuDeviceGetName"),
		cuDeviceGetAttribute:      l.find("cuDeviceGetAttribute"),
		cuDevicePrimaryCtxRetain:  l.find("cuDevicePrimaryCtxRetain"),
		cuDevicePrimaryCtxRelease: l.find("cuDevicePrimaryCtxRelease_v2"),
		cuCtxSetCurrent:           l.find("cuCtxSetCurrent"),
		cuMemGetInfo:              l.find("cuMemGetInfo_v2"),
		cuMemAlloc:                l.find("cuMemAlloc_v2"),
		cuMemFree:                 l.find("cuMemFree_v2"),
		cuMemHostAlloc:            l.find("cuMemHostAlloc"),
		cuMemFreeHost:             l.find("cuMemFreeHost"),
		cuMemcpyHtoDAsync:         l.find("cuMemcpyHtoDAsync_v2"),
		cuMemcpyDtoHAsync:         l.find("cuMemcpyDtoHAsync_v2"),
		cuMemcpy2DAsync:           l.find("cuMemcpy2DAsync_v2"),
		cuStreamCreate:            l.find("cuStreamCreate"),
		cuStreamSynchronize:       l.find("cuStreamSynchronize"),
		cuStreamDestroy:           l.find("cuStreamDestroy_v2"),
		cuStreamWaitEvent:         l.find("cuStreamWaitEvent"),
		cuEventCreate:             l.find("cuEventCreate"),
		cuEventRecord:             l.find("cuEventRecord"),
		cuEventSynchronize:        l.find("cuEventSynchronize"),
		cuEventDestroy:            l.find("cuEventDestroy_v2"),
		cuModuleLoadData:          l.find("cuModuleLoadData"),
		cuModuleGetFunction:       l.find("cuModuleGetFunction"),
		cuModuleUnload:            l.find("cuModuleUnload"),
		cuLaunchKernel:            l.find("cuLaunchKernel"),
	}
	cuInit, cuDriverGetVersion := l.find("cuInit"), l.find("cuDriverGetVersion")
	cuGetErrorName, cuGetErrorString := l.find("cuGetErrorName"), l.find("cuGetErrorString")
	if l.missing != nil {
		return nil, l.missing
	}
	l.explain = func(status int32) (name, meaning *byte) {
		return statusText(cuGetErrorName, status), statusText(cuGetErrorString, status)
	}
	if err := cuInit.call(0); err != nil {
		return nil, fmt.Errorf("the NVIDIA driver did not start: %w", err)
	}
	version, err := result[int32](cuDriverGetVersion)
	if err != nil {
		return nil, err
	}
	if d.version = int(version); d.version < oldestDriver {
		return nil, fmt.Errorf("the NVIDIA driver is for CUDA %d.%d; 12.0 (driver 525) or later is needed",
			version/1000, version%1000/10)
	}
	return d, nil
}

// statusText is nil for a status that the driver does not know.
func statusText(describe function, status int32) (text *byte) {
	purego.SyscallN(describe.address, uintptr(status), uintptr(unsafe.Pointer(&text)))
	return text
}

func (d *directDriver) direct() *directDriver { return d }

func (d *directDriver) count() (int, error) {
	n, err := result[int32](d.cuDeviceGetCount)
	return int(n), err
}

func (d *directDriver) gpu(index int) (gpuHandle, error) {
	return result[gpuHandle](d.cuDeviceGet, uintptr(index))
}

func (d *directDriver) model(g gpuHandle) (string, error) {
	const room = 256
	name, err := result[[room]byte](d.cuDeviceGetName, room, uintptr(g))
	return unix.ByteSliceToString(name[:]), err
}

func (d *directDriver) attribute(g gpuHandle, a attribute) (int, error) {
	value, err := result[int32](d.cuDeviceGetAttribute, uintptr(a), uintptr(g))
	return int(value), err
}

func (d *directDriver) retainContext(g gpuHandle) (contextHandle, error) {
	return result[contextHandle](d.cuDevicePrimaryCtxRetain, uintptr(g))
}

func (d *directDriver) releaseContext(g gpuHandle) error {
	return d.cuDevicePrimaryCtxRelease.call(uintptr(g))
}

func (d *directDriver) setContext(c contextHandle) error { return d.cuCtxSetCurrent.call(uintptr(c)) }

func (d *directDriver) freeMemory() (int64, error) {
	var free, total int64
	err := d.cuMemGetInfo.fill(uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, err
}

func (d *directDriver) alloc(bytes int) (devicePointer, error) {
	return result[devicePointer](d.cuMemAlloc, uintptr(bytes))
}

func (d *directDriver) free(p devicePointer) error { return d.cuMemFree.call(uintptr(p)) }

func (d *directDriver) upload(dst devicePointer, src *byte, bytes int, s streamHandle) error {
	return d.cuMemcpyHtoDAsync.call(uintptr(dst), uintptr(unsafe.Pointer(src)), uintptr(bytes), uintptr(s))
}

func (d *directDriver) download(dst *byte, src devicePointer, bytes int, s streamHandle) error {
	return d.cuMemcpyDtoHAsync.call(uintptr(unsafe.Pointer(dst)), uintptr(src), uintptr(bytes), uintptr(s))
}

func (d *directDriver) newStream() (streamHandle, error) {
	return result[streamHandle](d.cuStreamCreate, streamFlags)
}

func (d *directDriver) syncStream(s streamHandle) error {
	return d.cuStreamSynchronize.call(uintptr(s))
}

func (d *directDriver) destroyStream(s streamHandle) error { return d.cuStreamDestroy.call(uintptr(s)) }

func (d *directDriver) newEvent() (eventHandle, error) {
	return result[eventHandle](d.cuEventCreate, eventFlags)
}

func (d *directDriver) record(e eventHandle, s streamHandle) error {
	return d.cuEventRecord.call(uintptr(e), uintptr(s))
}

func (d *directDriver) wait(s streamHandle, e eventHandle) error {
	return d.cuStreamWaitEvent.call(uintptr(s), uintptr(e), 0)
}

func (d *directDriver) syncEvent(e eventHandle) error { return d.cuEventSynchronize.call(uintptr(e)) }

func (d *directDriver) destroyEvent(e eventHandle) error { return d.cuEventDestroy.call(uintptr(e)) }
