package opencl

import (
	"testing"

	"github.com/ebitengine/purego"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cl"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// BenchmarkGemm times resident 2048³ products on the first device, beside CLBlast.
func BenchmarkGemm(b *testing.B) {
	const size = 2048
	_, err := Backend{}.Devices()
	need.That(b, "pocl", err)
	for _, dtype := range []matrix.DType{matrix.Float32, matrix.Float64} {
		for _, orders := range [][2]matrix.Order{{matrix.ColMajor, matrix.ColMajor}, {matrix.ColMajor, matrix.RowMajor}, {matrix.RowMajor, matrix.ColMajor}} {
			for _, library := range []string{"gemmbatch", "clblast"} {
				b.Run(dtype.String()+"/"+orders[0].String()+orders[1].String()+"/"+library, func(b *testing.B) {
					d, err := Backend{}.Open(0)
					expect.NoError(b, err)
					r := newRig(b, d)
					g := r.product(dtype, size, size, size, orders[0], orders[1])
					multiply := func() { expect.NoError(b, r.stream.Gemm(g)) }
					if library == "clblast" {
						multiply = clblast(b, r.stream.queue, g)
					}
					multiply()
					r.finish()
					for b.Loop() {
						multiply()
						r.finish()
					}
					b.ReportMetric(2*size*size*size*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
				})
			}
		}
	}
}

func clblast(b *testing.B, queue cl.Queue, g compute.Gemm) func() {
	library, err := purego.Dlopen("libclblast.so.1", purego.RTLD_NOW)
	need.That(b, "clblast", err)
	if g.C.DType == matrix.Float32 {
		return clblastGemm[float32](b, library, "CLBlastSgemm", queue, g)
	}
	return clblastGemm[float64](b, library, "CLBlastDgemm", queue, g)
}

func clblastGemm[T float32 | float64](b *testing.B, library uintptr, name string, queue cl.Queue, g compute.Gemm) func() {
	const colMajor, noTranspose = 102, 111
	var gemm func(layout, transA, transB int32, m, n, k int, alpha T, a cl.Buffer, aOffset, aStride int,
		b cl.Buffer, bOffset, bStride int, beta T, c cl.Buffer, cOffset, cStride int, queue *cl.Queue, event *cl.Event) int32
	purego.RegisterLibFunc(&gemm, library, name)
	m, n, k := g.Dims()
	id := func(t compute.Tile) cl.Buffer { return t.Buffer.(*buffer).id }
	return func() {
		status := gemm(colMajor, noTranspose+flag(g.A.Trans()), noTranspose+flag(g.B.Trans()), m, n, k,
			1, id(g.A.Tile), 0, g.A.Stride, id(g.B.Tile), 0, g.B.Stride, 0, id(g.C), 0, g.C.Stride, &queue, nil)
		if status != 0 {
			b.Fatalf("%s returned %d", name, status)
		}
	}
}
