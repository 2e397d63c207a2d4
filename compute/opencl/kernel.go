package opencl

import (
	_ "embed"
	"fmt"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cl"
)

//go:embed gemm.cl
var gemmSource []byte

// variant is what gemm.cl is built for.
type variant struct {
	dtype    matrix.DType
	distance bool
}

// kernel is gemm.cl built for one variant.
type kernel struct {
	shape
	mutex sync.Mutex // from setting the arguments to the launch
	id    cl.Kernel
}

// arguments has the layout of the struct of that name in gemm.cl.
type arguments struct {
	a, b, c              placement
	m, n, k              int32
	aAlongK, bAlongK     int32
	accumulate           int32
	skipUpper, skipLower int32
}

// placement counts elements.
type placement struct{ offset, stride int64 }

// newKernel builds the first shape whose work group the device can run, which
// is known only once the compiler has assigned registers.
func (d *device) newKernel(v variant) (*kernel, error) {
	for _, s := range d.shapes(v.dtype) {
		options := s.options(v.dtype)
		if v.distance {
			options += " -DDISTANCE"
		}
		id, err := d.build(gemmSource, options, "gemm")
		if err != nil {
			return nil, fmt.Errorf("building the %s kernel: %w", v.dtype, err)
		}
		limit, err := id.MaxGroupSize(d.id)
		if err != nil {
			return nil, err
		}
		if s.items() <= limit {
			return &kernel{shape: s, id: id}, nil
		}
	}
	return nil, fmt.Errorf("the device is too small for the %s kernel", v.dtype)
}

// build returns the function of that name in a source.
func (d *device) build(source []byte, options, name string) (cl.Kernel, error) {
	program, err := d.program(source, options)
	if err != nil {
		return 0, err
	}
	d.keep(program.Release)
	id, err := program.NewKernel(name)
	if err == nil {
		d.keep(id.Release)
	}
	return id, err
}

// launch queues the kernel once for each block of summands. That bounds the
// rounding error, and keeps a launch short of a display driver's watchdog.
func (k *kernel) launch(queue cl.Queue, g compute.Gemm) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for i, t := range [...]compute.Tile{g.A.Tile, g.B.Tile, g.C} {
		if err := cl.SetArg(k.id, i, &t.Buffer.(*buffer).id); err != nil {
			return err
		}
	}
	m, n, _ := g.Dims()
	groups := ((m-1)/k.tileM() + 1) * ((n-1)/k.tileN() + 1)
	args := arguments{
		c: place(g.C), m: int32(m), n: int32(n),
		aAlongK: flag(g.A.Trans()), bAlongK: flag(!g.B.Trans()),
		skipUpper: flag(g.Triangle == compute.Lower), skipLower: flag(g.Triangle == compute.Upper),
	}
	for part := range g.Parts(maxEdge, compute.MaxBlock) {
		args.a, args.b = place(part.A.Tile), place(part.B.Tile)
		args.k, args.accumulate = int32(part.A.Cols), flag(part.Accumulate)
		if err := cl.SetArg(k.id, 3, &args); err != nil {
			return err
		}
		if err := queue.Launch(k.id, groups, [2]int{k.groupM, k.groupN}); err != nil {
			return err
		}
	}
	return nil
}

func place(t compute.Tile) placement {
	return placement{offset: int64(t.Offset / t.DType.Size()), stride: int64(t.Stride)}
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
