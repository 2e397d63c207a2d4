package tile

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// kernel is a function being written. Its methods are the loops that kernels share.
type kernel struct {
	isa.Machine
	params parameters
	labels int
}

// lanes is the number of elements of that size in a vector.
func (k *kernel) lanes(size int) int { return k.Bytes() / size }

// param loads an integer or pointer parameter.
func (k *kernel) param(name string) isa.Int { return k.Argument(name, k.params.offsets[name]) }

// integer is a new register that starts as s.
func (k *kernel) integer(s isa.Source) isa.Int {
	r := k.NewInt()
	k.Change(r, isa.Move, s)
	return r
}

func (k *kernel) pointer(at isa.Address) isa.Int {
	r := k.NewInt()
	k.Locate(r, at)
	return r
}

func (k *kernel) label(name string) string {
	k.labels++
	return fmt.Sprint(name, k.labels)
}

// unless skips body if the condition holds.
func (k *kernel) unless(a isa.Int, c isa.Condition, b isa.Source, body func()) {
	skip := k.label("skip")
	k.JumpIf(a, c, b, skip)
	body()
	k.Label(skip)
}

// while runs body and adds step to i, as long as i+step <= end. Body may jump to done.
func (k *kernel) while(i, end isa.Int, step int, body func(done string)) {
	loop, done, last := k.label("loop"), k.label("done"), k.pointer(isa.At(end).Plus(-step))
	k.JumpIf(i, isa.Greater, isa.R(last), done)
	k.Label(loop)
	body(done)
	k.Change(i, isa.Add, isa.N(step))
	k.JumpIf(i, isa.LessEqual, isa.R(last), loop)
	k.Label(done)
}

// consume runs body and takes step from n, as long as n >= step.
func (k *kernel) consume(n isa.Int, step int, body func()) {
	k.unless(n, isa.Less, isa.N(step), func() {
		loop := k.label("loop")
		k.Label(loop)
		body()
		k.Change(n, isa.Sub, isa.N(step))
		k.JumpIf(n, isa.GreaterEqual, isa.N(step), loop)
	})
}

// lines is a simd.Lines parameter in registers.
type lines struct{ data, stride isa.Int }

func (k *kernel) lines(name string) lines {
	offset := k.params.offsets[name]
	return lines{k.Argument(name+"_Data", offset), k.Argument(name+"_Stride", offset+8)}
}

// advance moves l forward by 1, 2, 4 or 8 lines.
func (k *kernel) advance(l lines, n int) {
	k.Locate(l.data, isa.Address{Base: l.data, Index: l.stride, Scale: n})
}

// walker returns a function whose successive calls address successive lines,
// starting at first. An address is good until the next call.
func (k *kernel) walker(first isa.Address, stride isa.Int) func() isa.Address {
	l, calls := lines{k.pointer(first), stride}, 0
	return func() isa.Address {
		calls++
		if calls%2 == 0 {
			return isa.Address{Base: l.data, Index: stride, Scale: 1}
		}
		if calls > 1 {
			k.advance(l, 2)
		}
		return isa.At(l.data)
	}
}

// eachLine runs body for each of the parameter "rows" lines of the operands.
func (k *kernel) eachLine(body func(), operands ...lines) {
	k.consume(k.param("rows"), 1, func() {
		body()
		for _, l := range operands {
			k.advance(l, 1)
		}
	})
}

// piece is n elements of a line, starting at index+skip.
type piece struct {
	index   isa.Int
	skip, n int
}

func (p piece) in(line isa.Int, size int) isa.Address {
	return isa.Address{Base: line, Index: p.index, Scale: size, Offset: p.skip * size}
}

func (k *kernel) load(p piece, line isa.Int, size int) lane.Value {
	return k.Load(size, p.in(line, size), p.n*size)
}

func (k *kernel) store(v lane.Value, p piece, line isa.Int) {
	k.Store(v, p.in(line, v.Size), p.n*v.Size)
}

// cover calls body on pieces that make up a line of any length: unroll vectors at a time,
// then single ones, then halves, quarters and so on. It suits short bodies, and elements of any size.
func (k *kernel) cover(length isa.Int, lanes, unroll int, body func(piece)) {
	i := k.integer(isa.N(0))
	pieces := func(n int) {
		for skip := 0; skip < n; skip += lanes {
			body(piece{i, skip, min(n, lanes)})
		}
	}
	k.while(i, length, lanes*unroll, func(string) { pieces(lanes * unroll) })
	k.unless(i, isa.Equal, isa.R(length), func() {
		for n := lanes * unroll / 2; n > 0; n /= 2 {
			k.unless(length, isa.Disjoint, isa.N(n), func() {
				if pieces(n); n > 1 {
					k.Change(i, isa.Add, isa.N(n))
				}
			})
		}
	})
}

// coverLines covers the parameters "rows" lines of "cols" elements.
func (k *kernel) coverLines(lanes int, body func(piece), operands ...lines) {
	cols := k.param("cols")
	k.eachLine(func() { k.cover(cols, lanes, 2, body) }, operands...)
}

// reader loads a vector, or the tail that is left of a line.
type reader func(isa.Address) lane.Value

// ragged is a line of elements of 4 or 8 bytes, as whole vectors and a masked tail.
type ragged struct {
	*kernel
	size         int
	length, rest isa.Int // in elements: of the line, and of its tail
	tail         isa.Tail
}

func (k *kernel) ragged(size int, length isa.Int) ragged {
	rest := k.integer(isa.R(length))
	k.Change(rest, isa.And, isa.N(k.lanes(size)-1))
	return ragged{k, size, length, rest, k.Tail(size, rest)}
}

func (r ragged) readWhole(at isa.Address) lane.Value { return r.Load(r.size, at, r.Bytes()) }
func (r ragged) readTail(at isa.Address) lane.Value  { return r.LoadTail(r.size, at, r.tail) }

// finish calls body for each vector of the line from element i on, the tail included.
func (r ragged) finish(i isa.Int, body func(reader)) {
	r.while(i, r.length, r.lanes(r.size), func(string) { body(r.readWhole) })
	r.unless(r.rest, isa.Equal, isa.N(0), func() { body(r.readTail) })
}

// constant has x in each lane of that size.
func (k *kernel) constant(size int, x float64) lane.Value {
	return lane.Value{Renderer: k, Size: size}.Constant(x)
}

// zeros is n variables that start as 0.
func (k *kernel) zeros(size, n int) (variables []lane.Value) {
	for range n {
		variables = append(variables, k.Variable(k.constant(size, 0)))
	}
	return variables
}

// total combines all the lanes of v, halves first, and has the result in each.
func (k *kernel) total(v lane.Value, combine func(a, b lane.Value) lane.Value) lane.Value {
	for block := k.Bytes() / 2; block >= v.Size; block /= 2 {
		v = combine(k.Unzip(v, v, min(block, 16)))
	}
	return v
}

// report sets the int that the parameter "found" points to, to whether the mask has a lane set.
func (k *kernel) report(m lane.Mask) { k.StoreInt(k.Bits(m), isa.At(k.param("found")), 8) }
