package cpu_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Each benchmark reports medians. A triangle counts half the operations of a full
// product. A shared machine's speed drifts, so cpu.Peak is measured again as often
// as peakAge.
const peakAge = 50 * time.Millisecond

var floatOrders = []string{"CCC", "CFC", "FCC", "FFC"}

// BenchmarkSquare multiplies 4096³ on all threads.
func BenchmarkSquare(b *testing.B) {
	for _, dtype := range []matrix.DType{f32, f64} {
		for _, orders := range floatOrders {
			measure(b, form{dtype: dtype, m: 4096, n: 4096, k: 4096, orders: orders}, false)
		}
	}
}

// BenchmarkTile adds to a resident tile on all threads.
func BenchmarkTile(b *testing.B) {
	for _, dtype := range []matrix.DType{f32, f64} {
		for _, shape := range [][3]int{{256, 256, 256}, {1000, 1000, 256}, {1500, 2000, 512}, {3000, 3000, 256}, {2048, 2048, 1024}} {
			for _, orders := range floatOrders {
				measure(b, form{dtype: dtype, m: shape[0], n: shape[1], k: shape[2], orders: orders, accumulate: true}, false)
			}
		}
	}
}

// BenchmarkGram adds to one triangle on all threads.
func BenchmarkGram(b *testing.B) {
	for _, f := range []form{
		{dtype: f32, m: 512, k: 8192}, {dtype: f32, m: 3000, k: 1024}, {dtype: f64, m: 3000, k: 1024},
		{dtype: i8, m: 4096, k: 8192}, {dtype: u8, m: 4000, k: 8000},
	} {
		for _, f.orders = range []string{"CFC", "FCC"} {
			f.n, f.triangle, f.accumulate = f.m, compute.Lower, true
			measure(b, f, false)
		}
	}
}

// BenchmarkPanel multiplies, on one thread, an A that has just been copied in.
func BenchmarkPanel(b *testing.B) {
	for _, f := range []form{
		{m: 256, n: 64, k: 512, packed: "B"}, {m: 256, n: 16, k: 512, packed: "B"}, {m: 128, n: 128, k: 1024, packed: "B"},
		{m: 256, n: 4096, k: 256, packed: "B"}, {m: 250, n: 70, k: 500, packed: "B"}, {m: 250, n: 5, k: 500, packed: "B"},
		{m: 512, n: 512, k: 256, accumulate: true, triangle: compute.Lower},
		{m: 500, n: 500, k: 250, accumulate: true, triangle: compute.Upper},
		{m: 512, n: 16, k: 256, accumulate: true}, {m: 500, n: 19, k: 250, accumulate: true},
		{m: 256, n: 1, k: 512}, {m: 512, n: 1, k: 256, accumulate: true}, {m: 1, n: 1, k: 32768},
		{m: 128, n: 1024, k: 1}, {m: 128, n: 1024, k: 8}, {m: 128, n: 1024, k: 64}, {m: 8192, n: 8, k: 8}, {m: 30000, n: 3, k: 3},
	} {
		for _, f.dtype = range []matrix.DType{f32, f64} {
			for _, f.orders = range []string{"CCC", "FCC", "CCF", "FCF"} {
				measure(b, f, true)
			}
		}
	}
}

func measure(b *testing.B, f form, panel bool) {
	b.Run(f.String(), func(b *testing.B) {
		r, threads := newRig(b), runtime.GOMAXPROCS(0)
		if panel {
			threads = 1
		}
		if r.device.Info().Rates[f.dtype] == 0 {
			b.Skip("no kernel")
		}
		left, right, c := r.operands(f, r.alloc, true)
		g, stream, source := r.gemm(f, left, right, c), r.stream(threads), slices.Clone(left.Data)
		r.must(stream.Gemm(g))
		operations := float64(2 * f.m * f.n * f.k)
		if f.triangle != compute.Full {
			operations /= 2
		}
		var (
			seconds, shares []float64
			peak            float64
			measured        time.Time
		)
		for b.Loop() {
			if time.Since(measured) > peakAge {
				var err error
				peak, err = cpu.Peak(f.dtype, threads, false)
				r.must(err)
				measured = time.Now()
			}
			if panel {
				copy(left.Data, source)
			}
			start := time.Now()
			r.must(stream.Gemm(g))
			took := time.Since(start).Seconds()
			seconds, shares = append(seconds, took), append(shares, operations/took/peak)
		}
		took := median(seconds)
		b.ReportMetric(took*1e9, "ns/op")
		b.ReportMetric(100*median(shares), "%peak")
		b.ReportMetric(operations/took/1e9, "Gop/s")
		b.ReportMetric(float64(left.Span()+right.Span()+c.Span())/took/1e9, "GB/s")
	})
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
