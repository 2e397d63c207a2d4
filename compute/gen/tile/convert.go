package tile

import (
	"fmt"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

const copyParams = "dst, src simd.Lines, rows, cols int"

// conversions copy rows×cols elements between row-major operands, as matrix.Copy does.
var conversions = family{
	name: "convert", keys: "to, from matrix.DType", params: copyParams,
	kernels: func(add adder, _ simd.Level) {
		convert := func(to, from matrix.DType, body func(*kernel)) {
			add(title(from.String())+"To"+title(to.String()), body, typeKey(to), typeKey(from))
		}
		pair := func(to, from, through matrix.DType) {
			convert(to, from, func(k *kernel) {
				dst, src := k.lines("dst"), k.lines("src")
				k.coverLines(k.lanes(max(to.Size(), from.Size())), func(p piece) {
					k.store(k.narrow(to, through, k.loadAs(through, from, p.in(src.data, from.Size()), p.n)), p, dst.data)
				}, dst, src)
			})
		}
		for _, float := range floats {
			for _, other := range []matrix.DType{matrix.Bool, matrix.Int8, matrix.Uint8, matrix.Int16, matrix.Uint16, matrix.Int32, matrix.Float16, matrix.BFloat16} {
				pair(float, other, float)
				pair(other, float, float)
			}
		}
		for _, other := range []matrix.DType{f32, matrix.Int64} {
			pair(f64, other, f64)
			pair(other, f64, f64)
		}
		convert(matrix.Uint8, matrix.Uint8, func(k *kernel) { k.mapBytes(func(v lane.Value) lane.Value { return v }) })
		convert(matrix.Uint8, matrix.Bool, func(k *kernel) { k.mapBytes(boolBytes) })
	},
}

// boolBytes makes 1 of each byte that is not 0. Adding 127 to its low bits carries into its top one.
func boolBytes(v lane.Value) lane.Value {
	low := v.Bits(0x7f7f7f7f)
	return v.And(low).IntAdd(low).Or(v).ShiftRight(7).And(v.Bits(0x01010101))
}

// mapBytes copies lines whose cols counts bytes, and changes each vector on the way.
func (k *kernel) mapBytes(change func(lane.Value) lane.Value) {
	dst, src := k.lines("dst"), k.lines("src")
	k.coverLines(k.Bytes(), func(p piece) { k.Store(change(k.Load(4, p.in(src.data, 1), p.n)), p.in(dst.data, 1), p.n) }, dst, src)
}

// loadAs reads n elements as float32 or float64, which is at least as wide as they are.
func (k *kernel) loadAs(to, from matrix.DType, at isa.Address, n int) lane.Value {
	var v lane.Value
	switch {
	case from == to:
		return k.Load(to.Size(), at, n*to.Size())
	case from == matrix.Int64:
		return fromInt64(k.Load(8, at, 8*n))
	case from == matrix.Int32 || from == f32 || from == matrix.Float16 && to == f32:
		return k.Widen(to, from, at, n)
	case from == matrix.Float16:
		v = k.Widen(f32, from, at, n)
	case from == matrix.BFloat16:
		if v = k.Widen(matrix.Int32, matrix.Uint16, at, n).ShiftLeft(16); to == f32 {
			return v
		}
	case from == matrix.Bool:
		v = k.Widen(map[matrix.DType]matrix.DType{f32: matrix.Int32, f64: matrix.Int64}[to], matrix.Uint8, at, n)
		return k.IntLess(v.Bits(0), v).Truth()
	default:
		return k.Convert(to, matrix.Int32, k.Widen(matrix.Int32, from, at, n))
	}
	return k.Convert(f64, f32, v)
}

// fromInt64 makes each half of the integer the low bits of a float, whose exponent gives
// them their worth. Only the last addition rounds.
func fromInt64(v lane.Value) lane.Value {
	high := v.ShiftRight(32).Xor(v.Constant(0x1p84 + 0x1p63)) // which also makes it unsigned
	low := v.And(v.Bits(math.MaxUint32)).Or(v.Constant(0x1p52))
	return high.Sub(v.Constant(0x1p84 + 0x1p63 + 0x1p52)).Add(low)
}

// narrow turns float32 or float64 into elements of a type that is no wider, at the start of a vector.
func (k *kernel) narrow(to, from matrix.DType, v lane.Value) lane.Value {
	switch {
	case to == from:
		return v
	case to == matrix.Bool:
		return k.Truncate(v.NonZero().Keep(v.Bits(1)), 1)
	case !to.IsFloat():
		return k.toInteger(to, v.NotNaN().Keep(v))
	case from == f64 && to == f32:
		return k.Convert(f32, f64, v)
	case from == f64: // as matrix.roundToOdd
		const dropped uint64 = 1<<40 - 1
		v = k.Convert(f32, f64, v.And(v.Bits(dropped)).IntAdd(v.Bits(dropped)).Or(v).And(v.Bits(^dropped)))
	}
	if to == matrix.Float16 {
		return k.Convert(to, f32, v)
	}
	// As matrix.toBFloat16.
	rounded := v.ShiftRight(16).And(v.Bits(1)).IntAdd(v.Bits(0x7fff)).IntAdd(v)
	return k.Truncate(v.IsNaN().Select(v.Or(v.Bits(1<<22)), rounded).ShiftRight(16), 2)
}

// toInteger is the nearest value of the type to v, which is not NaN.
func (k *kernel) toInteger(to matrix.DType, v lane.Value) lane.Value {
	beyond, low := math.Ldexp(1, 8*to.Size()), 0.0
	if to != matrix.Uint8 && to != matrix.Uint16 {
		beyond, low = beyond/2, -beyond/2
	}
	shifter := v.Constant(v.Shifter())
	if to.Size() < v.Size {
		return k.Truncate(v.Clamp(low, beyond-1).Add(shifter), to.Size())
	}
	// A float cannot hold the largest integer of its own size.
	tooLarge, largest := v.Constant(beyond).LessEqual(v), v.Bits(1<<(8*v.Size-1)-1)
	if v = v.Max(v.Constant(low)); to == matrix.Int32 {
		return tooLarge.Select(largest, k.Convert(to, f32, v))
	}
	high := shifter.PlusProduct(v, v.Constant(0x1p-32))
	rest := v.MinusProduct(high.Sub(shifter), v.Constant(0x1p32)).Add(shifter).IntSub(shifter)
	return tooLarge.Select(largest, high.ShiftLeft(32).IntAdd(rest))
}

// swaps reverse the bytes of each element. Their cols counts bytes.
var swaps = family{
	name: "swap", keys: "size int", params: copyParams, narrow: true,
	kernels: func(add adder, _ simd.Level) {
		for _, size := range []int{2, 4, 8} {
			var order [16]byte
			for i := range order {
				order[i] = byte(i ^ (size - 1))
			}
			add(fmt.Sprint(size), func(k *kernel) {
				k.mapBytes(func(v lane.Value) lane.Value { return k.Shuffle(v, order) })
			}, fmt.Sprint(size))
		}
	},
}
