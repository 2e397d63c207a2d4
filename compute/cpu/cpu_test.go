package cpu_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/computetest"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// eachKernel runs a subtest for each instruction set that this processor has.
func eachKernel(t *testing.T, test func(*testing.T, kernel.Set)) {
	for _, set := range kernel.Available() {
		t.Run(set.Name, func(t *testing.T) {
			t.Setenv(cpu.KernelVariable, set.Name)
			test(t, set)
		})
	}
}

func TestConformance(t *testing.T) {
	eachKernel(t, func(t *testing.T, _ kernel.Set) {
		computetest.Run(t, func(t *testing.T) compute.Device { return newRig(t).device })
	})
}

func TestUnknownKernelAndIndex(t *testing.T) {
	if _, err := (cpu.Backend{}).Open(1); err == nil || !strings.Contains(err.Error(), "cpu:1") {
		t.Errorf("opening cpu:1: %v", err)
	}
	t.Setenv(cpu.KernelVariable, "sse")
	_, err := cpu.Backend{}.Devices()
	if err == nil || !strings.Contains(err.Error(), cpu.KernelVariable) || !strings.Contains(err.Error(), "portable") {
		t.Errorf("the error should name the variable and the choices: %v", err)
	}
}

func TestRefusesWhatKernelsWouldOverrun(t *testing.T) {
	r := newRig(t)
	stream, f := r.stream(1), form{dtype: f32, m: 9, n: 7, k: 5, orders: "FFF"}
	for want, spoil := range map[string]func(*compute.Gemm){
		"9×5 by 4×7":                 func(g *compute.Gemm) { g.B.Rows-- },
		"into 9×7":                   func(g *compute.Gemm) { g.Triangle = compute.Lower },
		"float32 by float64":         func(g *compute.Gemm) { g.B.DType = f64 },
		"offset 4 does not fit":      func(g *compute.Gemm) { g.C.Offset = 4 },
		"stride 8":                   func(g *compute.Gemm) { g.A.Stride-- },
		"packed for another product": func(g *compute.Gemm) { g.A.Packed = make([]byte, 8) },
	} {
		a, b, c := r.operands(f, r.alloc, false)
		g := r.gemm(f, a, b, c)
		spoil(&g)
		if err := stream.Gemm(g); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestProductsDoNotAllocate(t *testing.T) {
	r := newRig(t)
	stream := r.stream(2)
	for _, f := range []form{{m: 300, n: 200, k: 200}, {m: 30, n: 20, k: 20_000}, {m: 500, n: 1, k: 500}, {m: 5, n: 300, k: 300}} {
		f.dtype, f.orders = f64, "CCC"
		a, b, c := r.operands(f, r.alloc, true)
		g := r.gemm(f, a, b, c)
		if count := testing.AllocsPerRun(3, func() { r.must(stream.Gemm(g)) }); count > 0 {
			t.Errorf("%v allocates %v times", f, count)
		}
	}
}

func TestCopies(t *testing.T) {
	r := newRig(t)
	src, via, dst := r.operands(form{dtype: f64, m: 5, n: 5, k: 5, orders: "CCC"}, r.alloc, true)
	stream := r.stream(1)
	r.must(stream.Upload(compute.HostTile(via), src))
	r.must(stream.Download(dst, compute.HostTile(via)))
	if !bytes.Equal(dst.Data, src.Data) {
		t.Error("the matrix changed on its way")
	}
}

func TestPeak(t *testing.T) {
	eachKernel(t, func(t *testing.T, _ kernel.Set) {
		if peak, err := cpu.Peak(f32, 2, true); err != nil || !(peak > 0) {
			t.Errorf("the peak of float32 is %v: %v", peak, err)
		}
	})
	if _, err := cpu.Peak(matrix.Int64, 1, false); err == nil {
		t.Error("int64 has a peak but no kernel")
	}
}
