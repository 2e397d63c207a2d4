package kernel

import (
	"runtime"
	"unsafe"
)

type float interface{ float32 | float64 }

// The portable tile is 4×2, which fits the registers of every 64-bit processor.
const portableLanes = 4

func portable[T float]() *Family {
	return &Family{
		Word: sizeOf[T](), Summands: 1, Lanes: portableLanes,
		Tiles: [][]func(*Args){{
			func(t *Args) { portableTile(t, 1, outerProducts[T]) },
			func(t *Args) { portableTile(t, 2, outerProducts[T]) },
		}},
		Distances: [][]func(*Args){{
			func(t *Args) { portableTile(t, 1, outerDistances[T]) },
			func(t *Args) { portableTile(t, 2, outerDistances[T]) },
		}},
		Dots: [2][]func(*Args){
			{func(t *Args) { portableDot[T](t, 1) }},
			{func(t *Args) { portableDot[T](t, DotRows) }},
		},
		Deal:      portableDeal[T],
		Transpose: portableTranspose[T],
		Spin:      portableSpin[T],
		Blocks:    Blocks{Vectors: 1, Depth: 256, Cache: 128 << 10, Rate: 4e9},
	}
}

func sizeOf[T float]() int { return int(unsafe.Sizeof(T(0))) }

func at[T any](p unsafe.Pointer, offset int) *T { return (*T)(unsafe.Add(p, offset)) }

func put[T float](c *T, sum T, accumulate bool) {
	if accumulate {
		sum += *c
	}
	*c = sum
}

func portableTile[T float](t *Args, cols int, sum func(t *Args, a, left, right unsafe.Pointer) [2][portableLanes]T) {
	size := sizeOf[T]()
	for tile := range t.Count {
		a, b := unsafe.Add(t.A, tile*t.ANext), unsafe.Add(t.B, tile*t.BNext)
		sums := sum(t, a, b, unsafe.Add(b, (cols-1)*t.BCol))
		for j := range cols {
			for i := range t.Last / size {
				put(at[T](t.C, tile*t.CNext+j*t.CCol+i*size), sums[j][i], t.Accumulate)
			}
		}
	}
}

func outerProducts[T float](t *Args, a, left, right unsafe.Pointer) [2][portableLanes]T {
	var l0, l1, l2, l3, r0, r1, r2, r3 T
	aStep, bStep := t.AStep, t.BStep
	for step := range t.Steps {
		v := at[[portableLanes]T](a, step*aStep)
		l, r := *at[T](left, step*bStep), *at[T](right, step*bStep)
		l0, r0 = l0+v[0]*l, r0+v[0]*r
		l1, r1 = l1+v[1]*l, r1+v[1]*r
		l2, r2 = l2+v[2]*l, r2+v[2]*r
		l3, r3 = l3+v[3]*l, r3+v[3]*r
	}
	return [2][portableLanes]T{{l0, l1, l2, l3}, {r0, r1, r2, r3}}
}

func outerDistances[T float](t *Args, a, left, right unsafe.Pointer) (sums [2][portableLanes]T) {
	for step := range t.Steps {
		l, r := *at[T](left, step*t.BStep), *at[T](right, step*t.BStep)
		for i, x := range at[[portableLanes]T](a, step*t.AStep) {
			sums[0][i], sums[1][i] = sums[0][i]+(x-l)*(x-l), sums[1][i]+(x-r)*(x-r)
		}
	}
	return sums
}

func portableDot[T float](t *Args, rows int) {
	summands := t.Steps*portableLanes + t.Last/sizeOf[T]()
	for tile := range t.Count {
		b := unsafe.Slice(at[T](t.B, tile*t.BNext), summands)
		for i := range rows {
			a := unsafe.Slice(at[T](t.A, tile*t.ANext+i*t.AStep), summands)
			put(at[T](t.C, tile*t.CNext+i*t.CRow), dot(a, b), t.Accumulate)
		}
	}
}

func dot[T float](a, b []T) T {
	var s0, s1, s2, s3 T
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for i, x := range a {
		s0 += x * b[i]
	}
	return (s0 + s1) + (s2 + s3)
}

func portableDeal[T float](m *Move) {
	size := sizeOf[T]()
	width := m.DstStep / size
	for line := range m.Lines {
		src := unsafe.Slice(at[T](m.Src, line*m.SrcStep), m.Len/size)
		for offset := line * m.DstStep; len(src) > 0; offset += m.PanelStep {
			dst := unsafe.Slice(at[T](m.Dst, offset), width)
			n := copy(dst, src)
			clear(dst[n:])
			src = src[n:]
		}
	}
}

func portableTranspose[T float](m *Move) {
	size := sizeOf[T]()
	for i := range m.Len / size {
		src := unsafe.Add(m.Src, i*size)
		dst := at[[portableLanes]T](m.Dst, i*m.DstStep)
		dst[0], dst[1], dst[2], dst[3] = *at[T](src, 0), *at[T](src, m.SrcStep), *at[T](src, 2*m.SrcStep), *at[T](src, 3*m.SrcStep)
	}
}

func portableSpin[T float](rounds int) {
	var zeros [portableLanes]T
	p := unsafe.Pointer(&zeros)
	runtime.KeepAlive(outerProducts[T](&Args{Steps: rounds * SpinVectors / 2}, p, p, p))
}
