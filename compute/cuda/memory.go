package cuda

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// buffer is device memory.
type buffer struct {
	device *device
	start  devicePointer
	bytes  int
}

func (b *buffer) Len() int { return b.bytes }

func (d *device) Alloc(bytes int) (compute.Buffer, error) {
	var b *buffer
	err := d.do(func() (err error) {
		b, err = d.alloc(bytes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (d *device) alloc(bytes int) (*buffer, error) {
	if bytes < 0 {
		return nil, fmt.Errorf("cannot allocate %d bytes", bytes)
	}
	start, err := d.driver.alloc(max(bytes, 1)) // the driver refuses zero
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %s of device memory (try a lower --device-memory): %w",
			humanize.IBytes(uint64(bytes)), err)
	}
	d.own(func() error { return d.driver.free(start) })
	return &buffer{device: d, start: start, bytes: bytes}, nil
}

func (d *device) AllocHost(bytes int) (host []byte, err error) {
	err = d.do(func() error {
		if bytes < 0 {
			return fmt.Errorf("cannot pin %d bytes", bytes)
		}
		// The driver packs small allocations together, off page boundaries.
		page, direct := os.Getpagesize(), d.driver.direct()
		start, err := result[unsafe.Pointer](direct.cuMemHostAlloc, uintptr(bytes+page), portable)
		if err != nil {
			return fmt.Errorf("cannot pin %s of host memory (try a lower --memory): %w", humanize.IBytes(uint64(bytes)), err)
		}
		host = unsafe.Slice((*byte)(unsafe.Add(start, -uintptr(start)%uintptr(page))), bytes)
		pinned.add(host)
		d.own(func() error {
			pinned.remove(host)
			return direct.cuMemFreeHost.call(uintptr(start))
		})
		return nil
	})
	return host, err
}

var errForeignTile = errors.New("a tile is in another device's memory")

// checkTile refuses a tile that is not wholly inside a buffer of this device:
// the GPU would corrupt a neighbour in silence.
func (d *device) checkTile(t compute.Tile) error {
	b, ok := t.Buffer.(*buffer)
	switch {
	case !ok || b.device != d:
		return errForeignTile
	case t.Offset < 0 || t.Offset+t.Span() > b.bytes:
		return fmt.Errorf("a tile of %d bytes at offset %d is outside its buffer of %d", t.Span(), t.Offset, b.bytes)
	}
	return nil
}

func hostAddress(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// address is where a checked tile starts.
func address(t compute.Tile) devicePointer { return t.Buffer.(*buffer).start + devicePointer(t.Offset) }

// pitch is the number of bytes from one line to the next.
func pitch(l matrix.Layout) int { return l.Stride * l.DType.Size() }
