package cuda

import (
	_ "embed"
	"math/bits"
	"runtime"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// The only int8 product that cuBLAS promises on every GPU has a row-major A, a
// column-major B, and M and K in multiples of int8Multiple. Any other is put in
// that form on the device, a block at a time, by the kernel in gather.ptx.
const (
	int8Multiple = 4
	int8Edge     = 4096
	int8Depth    = 2048
)

//go:embed gather.ptx
var gatherPTX string

// int8Packer is a stream's means to rearrange int8 products.
type int8Packer struct {
	kernel    uintptr // CUfunction
	a, b, c   *buffer
	arguments [gatherArguments]uint64
	pointers  [gatherArguments]*uint64 // to the arguments, as cuLaunchKernel takes them
}

const gatherArguments = 9

func (s *stream) multiplyInt8(g compute.Gemm) error {
	m, n, k := g.Dims()
	if ragged := m % int8Multiple; ragged > 0 && m > ragged {
		// Only the last few rows need to pass through a padded C.
		if err := s.multiplyInt8(g.Part(matrix.Rect{Rows: m - ragged, Cols: n}, 0, k)); err != nil {
			return err
		}
		return s.multiplyInt8(g.Part(matrix.Rect{Row: m - ragged, Rows: ragged, Cols: n}, 0, k))
	}
	paddedM, paddedK := round.Up(m, int8Multiple), round.Up(k, int8Multiple)
	c, p := g.C, &s.packer
	var err error
	if g.A.Tile, err = s.pack(&p.a, g.A.Tile, matrix.Dense(matrix.Int8, paddedM, paddedK, matrix.RowMajor)); err != nil {
		return err
	}
	if g.B.Tile, err = s.pack(&p.b, g.B.Tile, matrix.Dense(matrix.Int8, paddedK, n, matrix.ColMajor)); err != nil {
		return err
	}
	if g.C, err = s.pack(&p.c, c, matrix.Dense(matrix.Int32, paddedM, n, matrix.ColMajor)); err != nil {
		return err
	}
	if err := s.gemmEx(g); err != nil || m == paddedM {
		return err
	}
	return s.gather(c, g.C)
}

// pack returns t in the order and size of want, padded with zeros. Unless t is
// so already it is copied to the scratch buffer, which grows as needed.
func (s *stream) pack(scratch **buffer, t compute.Tile, want matrix.Layout) (compute.Tile, error) {
	if t.Order == want.Order && t.Rows == want.Rows && t.Cols == want.Cols {
		return t, nil
	}
	want.Stride = round.Up(want.Stride, compute.TileAlign/want.DType.Size())
	if *scratch == nil || (*scratch).bytes < want.Span() {
		// Queued work may still use the old one, which stays until Close.
		larger, err := s.device.alloc(1 << bits.Len(uint(want.Span()-1)))
		if err != nil {
			return t, err
		}
		*scratch = larger
	}
	packed := compute.Tile{Layout: want, Buffer: *scratch}
	return packed, s.gather(packed, t)
}

// gather fills dst from the top left corner of src, with zeros where src ends.
// Their orders may differ only if the elements are bytes.
func (s *stream) gather(dst, src compute.Tile) error {
	if err := s.loadGather(); err != nil {
		return err
	}
	size := dst.DType.Size()
	srcWidth, srcLines, step, srcPitch := src.LineLen()*size, src.Lines(), 1, pitch(src.Layout)
	if src.Order != dst.Order {
		srcWidth, srcLines, step, srcPitch = srcLines, srcWidth, srcPitch, step
	}
	width, lines := dst.LineLen()*size, dst.Lines()
	p := &s.packer
	p.arguments = [...]uint64{
		uint64(address(dst)), uint64(pitch(dst.Layout)), uint64(width), uint64(lines),
		uint64(address(src)), uint64(srcPitch), uint64(srcWidth), uint64(srcLines), uint64(step),
	}
	const blockWidth, blockLines = 32, 8
	return s.device.driver.direct().cuLaunchKernel.call(p.kernel,
		uintptr(round.DivUp(width, blockWidth)), uintptr(round.DivUp(lines, blockLines)), 1,
		blockWidth, blockLines, 1, 0, uintptr(s.handle), uintptr(unsafe.Pointer(&p.pointers)), 0)
}

// loadGather has the driver compile the kernel, once.
func (s *stream) loadGather() error {
	p, direct := &s.packer, s.device.driver.direct()
	if p.kernel != 0 {
		return nil
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	cString := func(text string) uintptr {
		terminated := append([]byte(text), 0)
		pinner.Pin(&terminated[0])
		return hostAddress(terminated)
	}
	module, err := result[uintptr](direct.cuModuleLoadData, cString(gatherPTX))
	if err != nil {
		return err
	}
	s.device.own(func() error { return direct.cuModuleUnload.call(module) })
	kernel, err := result[uintptr](direct.cuModuleGetFunction, module, cString("gather"))
	if err != nil {
		return err
	}
	p.kernel = kernel
	for i := range p.pointers {
		p.pointers[i] = &p.arguments[i]
	}
	return nil
}
