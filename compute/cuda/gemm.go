package cuda

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// dataTypes has the cudaDataType of each element type.
var dataTypes = [...]uintptr{
	matrix.Float32: 0, matrix.Float64: 1, matrix.Float16: 2, matrix.Int8: 3, matrix.Int32: 10, matrix.BFloat16: 14,
}

// sumTypes has, for each type of C, its cublasComputeType_t and the bits of 1.
var sumTypes = [...]struct {
	computeType uintptr
	one         uint64
}{
	matrix.Float32: {68, 0x3f800000},
	matrix.Float64: {70, 0x3ff00000_00000000},
	matrix.Int32:   {72, 1},
}

// zero is 0 in every type.
var zero uint64

// defaultAlgorithm is CUBLAS_GEMM_DEFAULT, the C int -1.
const defaultAlgorithm = math.MaxUint32

// maxEdge keeps the dimensions of one cuBLAS call far inside its 32 bits and
// its kernels' grids.
const maxEdge = 1 << 20

func (s *stream) Gemm(g compute.Gemm) error {
	return s.do(func() error {
		if err := s.device.checkGemm(g); err != nil {
			return err
		}
		if g.Distance {
			return s.queue().Direct(g)
		}
		if err := s.startBLAS(); err != nil {
			return err
		}
		edge, depth, multiply := maxEdge, compute.MaxBlock, s.multiplyFloats
		switch g.A.DType {
		case matrix.Int8:
			edge, depth, multiply = int8Edge, int8Depth, s.multiplyInt8
		case matrix.Float64:
			depth = maxEdge
		default:
		}
		for part := range g.Parts(edge, depth) {
			if err := multiply(part); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *device) checkGemm(g compute.Gemm) error {
	m, n, k := g.Dims()
	switch t := g.A.DType; {
	case d.info.Rates[t] == 0 || g.B.DType != t || g.C.DType != compute.SumType(t) || g.Distance && t != g.C.DType:
		return fmt.Errorf("cannot multiply %v by %v into %v", t, g.B.DType, g.C.DType)
	case g.A.Rows != m || g.B.Rows != k || g.B.Cols != n || min(m, n, k) < 1 || g.C.Order != matrix.ColMajor:
		return fmt.Errorf("cannot multiply %+v by %+v into %+v", g.A.Layout, g.B.Layout, g.C.Layout)
	case max(g.A.Stride, g.B.Stride, g.C.Stride) > math.MaxInt32:
		return fmt.Errorf("cuBLAS takes strides of up to %d elements", math.MaxInt32)
	}
	return cmp.Or(d.checkTile(g.A.Tile), d.checkTile(g.B.Tile), d.checkTile(g.C))
}

// startBLAS gives the stream a cuBLAS handle of its own, and so its own workspace.
func (s *stream) startBLAS() error {
	if s.blas != 0 {
		return nil
	}
	b := s.device.blas
	handle, err := result[uintptr](b.create)
	if err != nil {
		return err
	}
	s.device.own(func() error { return b.destroy.call(handle) })
	if err := cmp.Or(b.setStream.call(handle, uintptr(s.handle)), b.setMathMode.call(handle, mathMode)); err != nil {
		return err
	}
	s.blas = handle
	return nil
}

func (s *stream) multiplyFloats(g compute.Gemm) error {
	// syrk computes only one triangle, and takes only float32 and float64. cuBLAS gives each
	// of the GPU's processors a block of C at a time, so skipping half of the blocks saves
	// time only if the rest are still enough to keep them all busy, twice over.
	const kernelBlock = 128
	blocks := round.DivUp(g.C.Rows, kernelBlock)
	if g.Triangle != compute.Full && g.A.DType == g.C.DType && blocks*(blocks+1)/2 >= 2*s.device.chip.processors {
		return s.syrk(g)
	}
	return s.gemmEx(g)
}

func (s *stream) gemmEx(g compute.Gemm) error {
	m, n, k := g.Dims()
	alpha, beta := factors(g)
	return s.device.blas.gemmEx.call(s.blas, operation(g.A), operation(g.B), uintptr(m), uintptr(n), uintptr(k), alpha,
		uintptr(address(g.A.Tile)), dataTypes[g.A.DType], uintptr(g.A.Stride),
		uintptr(address(g.B.Tile)), dataTypes[g.B.DType], uintptr(g.B.Stride), beta,
		uintptr(address(g.C)), dataTypes[g.C.DType], uintptr(g.C.Stride),
		sumTypes[g.C.DType].computeType, defaultAlgorithm)
}

func (s *stream) syrk(g compute.Gemm) error {
	syrk := s.device.blas.ssyrk
	if g.C.DType == matrix.Float64 {
		syrk = s.device.blas.dsyrk
	}
	fillMode := [...]uintptr{compute.Lower: 0, compute.Upper: 1}[g.Triangle]
	_, n, k := g.Dims()
	alpha, beta := factors(g)
	return syrk.call(s.blas, fillMode, operation(g.A), uintptr(n), uintptr(k),
		alpha, uintptr(address(g.A.Tile)), uintptr(g.A.Stride), beta, uintptr(address(g.C)), uintptr(g.C.Stride))
}

// factors points at α and β of C = α·A·B + β·C.
func factors(g compute.Gemm) (alpha, beta uintptr) {
	one := uintptr(unsafe.Pointer(&sumTypes[g.C.DType].one))
	if g.Accumulate {
		return one, one
	}
	return one, uintptr(unsafe.Pointer(&zero))
}

// operation is CUBLAS_OP_T or CUBLAS_OP_N.
func operation(o compute.Operand) uintptr {
	if o.Trans() {
		return 1
	}
	return 0
}
