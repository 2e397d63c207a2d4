// Package compute is the contract between the pipeline and the devices that
// work on tiles, and the layout redirection that lets one device form serve
// every mix of transposes and storage orders.
package compute

import "github.com/gemmbatch/gemmbatch/compute/matrix"

// Backend finds and opens the devices of one kind.
type Backend interface {
	// Name is the kind as --device spells it.
	Name() string
	// Devices lists the devices, or says why there are none.
	Devices() ([]Info, error)
	// Open starts the device with that index.
	Open(index int) (Device, error)
}

// Info is what the planner knows about a device.
type Info struct {
	Backend string
	Index   int
	Model   string

	// Shared is set when the device works in host memory. Its tiles then lie
	// in a HostBuffer, nothing is copied, and its streams finish each call
	// before returning.
	Shared bool
	// GPU is false for a processor, also one that poses as an OpenCL device.
	GPU bool

	Memory   int64 // bytes free on the device; 0 when Shared
	MaxAlloc int64 // largest single allocation; 0 when Shared

	// A stream takes at most ThreadBytes of host memory for each of its threads,
	// and StreamBytes more if it has several.
	StreamBytes, ThreadBytes int64
	// LeanThreadBytes is ThreadBytes for a lean stream, or 0 unless the device is Thrifty.
	LeanThreadBytes int64

	// Rates has the operand types that the device multiplies, each with a rough
	// number of operations per second (per thread when Shared).
	Rates map[matrix.DType]float64
	// BlockDepth is about the most float summands that the device takes before it reads
	// and writes C again. It is 0 where that traffic is too cheap to plan for.
	BlockDepth int
	// ExtraError is set if the device does not round as a plain sum of products does. A
	// sum of n float summands may then be off by ExtraError × min(n, BlockDepth) more
	// roundings of the sum of their magnitudes.
	ExtraError int
	// PackExtra is the room that a Packer can use beyond one padded copy of an operand,
	// as a multiple of that copy.
	PackExtra float64
	// LinkRate is roughly the bytes per second of a copy; 0 when Shared.
	LinkRate float64
	// KernelRate is roughly the bytes per second that kernels read and write. It is 0 if the
	// device only multiplies: it is Shared, or lacks the float64 or the exact division that kernels need.
	KernelRate float64
}

// Device is an open device. It, its streams and its events may be used from any
// goroutine, and from several at once unless the device is Shared, whose
// streams each serve one goroutine at a time.
type Device interface {
	Info() Info
	// Alloc reserves device memory, aligned to 256 bytes and not cleared.
	Alloc(bytes int) (Buffer, error)
	// AllocHost reserves page-aligned host memory, the only kind that Upload and
	// Download accept. Until Close, those of the back end's other devices accept it too.
	AllocHost(bytes int) ([]byte, error)
	// NewStream makes a queue of work. On a Shared device its products use that
	// many threads.
	NewStream(threads int) (Stream, error)
	NewEvent() (Event, error)
	// Close waits for all streams, then frees everything the device handed out.
	Close() error
}

// Reusable is a Device that is slow to start, and can serve one run after another.
type Reusable interface {
	Device
	// Clear is Close, except that the device stays open, with the kernels that it has built.
	Clear() error
}

// QuickBytes reports whether bytes multiply so much faster than floats that they pay as estimates of those.
func (i Info) QuickBytes() bool { return i.Rates[matrix.Int8] >= 2*i.Rates[matrix.Float32] }

// Thrifty is a Device that also has lean streams, which take less memory and are a little slower.
type Thrifty interface {
	NewLeanStream(threads int) (Stream, error)
}

// NewLeanStream makes a lean stream if d has such, and otherwise a usual one.
func NewLeanStream(d Device, threads int) (Stream, error) {
	if thrifty, ok := d.(Thrifty); ok {
		return thrifty.NewLeanStream(threads)
	}
	return d.NewStream(threads)
}

// Buffer is an allocation of the device that made it.
type Buffer interface {
	Len() int
}

// Stream runs work in the order it was queued. Calls may return before the work
// is done, and only events order work across streams.
type Stream interface {
	// Upload and Download copy between layouts that differ only in stride.
	Upload(dst Tile, src matrix.View) error
	Download(dst matrix.View, src Tile) error
	Gemm(g Gemm) error
	// Launch needs an Info.KernelRate.
	Launch(l Launch) error
	// Record points e at the work queued on this stream so far.
	Record(e Event) error
	// Wait holds back later work on this stream until the work that e points at
	// now is done. An event never recorded points at nothing.
	Wait(e Event) error
}

// Event marks a point in a stream.
type Event interface {
	// Sync blocks until the work that the event points at is done.
	Sync() error
}

// Packer is a Device that multiplies faster by a constant operand that it has
// rearranged once.
type Packer interface {
	// Pack rearranges one operand of g into room. The result may go in that
	// operand's Packed field in any later product that differs from g only in C,
	// in the other operand's data, and in the dimension (M or N) that this operand
	// lacks. It is nil if room is too small or nothing would be gained.
	Pack(g Gemm, side Side, room []byte) []byte
}
