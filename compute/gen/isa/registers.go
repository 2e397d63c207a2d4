package isa

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// Pool is the constants of an assembly file, of 16 bytes each.
type Pool struct{ patterns [][16]byte }

func (p *Pool) offset(pattern [16]byte) int {
	if !slices.Contains(p.patterns, pattern) {
		p.patterns = append(p.patterns, pattern)
	}
	return 16 * slices.Index(p.patterns, pattern)
}

// Text defines the symbol constants<>.
func (p *Pool) Text() string {
	var text strings.Builder
	for i, pattern := range p.patterns {
		for half := 0; half < 16; half += 8 {
			fmt.Fprintf(&text, "DATA constants<>+%d(SB)/8, $%#016x\n", 16*i+half, binary.LittleEndian.Uint64(pattern[half:]))
		}
	}
	fmt.Fprintf(&text, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", max(16*len(p.patterns), 16))
	return text.String()
}

// registers is what every Machine has: the tie between lane's values and a function's registers.
type registers struct {
	*asm.Function
	render           func(op lane.Op, a, b, c lane.Value) lane.Value
	pool             *Pool
	bytes            int
	general, vectors *asm.Bank
	values           []*asm.Reg // by lane.Ref
	patterns         map[[16]byte]*asm.Reg
	loadPattern      string // takes the offset in the pool, and the register
	copyVector       string // takes the source and the destination
}

func (r *registers) Bytes() int                { return r.bytes }
func (r *registers) NewInt() Int               { return r.general.New() }
func (r *registers) reg(v lane.Value) *asm.Reg { return r.values[v.Ref] }

func (r *registers) value(size int, reg *asm.Reg) lane.Value {
	r.values = append(r.values, reg)
	return lane.Value{Renderer: r, Size: size, Ref: lane.Ref(len(r.values) - 1)}
}

// vector is a value in a new register.
func (r *registers) vector(size int) lane.Value { return r.value(size, r.vectors.New()) }

func (r *registers) Render(op lane.Op, size int, a, b, c lane.Ref) lane.Ref {
	value := func(ref lane.Ref) lane.Value { return lane.Value{Renderer: r, Size: size, Ref: ref} }
	return r.render(op, value(a), value(b), value(c)).Ref
}

func (r *registers) HasShortcuts() bool { return r.bytes == simd.AVX512.Bytes() }

func (r *registers) move(to, from lane.Value) lane.Value {
	r.Move(asm.Format(r.copyVector, r.reg(from), r.reg(to)), r.reg(from), r.reg(to))
	return to
}

func (r *registers) Variable(v lane.Value) lane.Value { return r.move(r.vector(v.Size), v) }

func (r *registers) Set(variable, v lane.Value) {
	if !r.Redirect(r.reg(v), r.reg(variable)) {
		r.move(variable, v)
	}
}

func (r *registers) Pattern(size int, bytes [16]byte) lane.Value {
	if r.patterns[bytes] == nil {
		offset := r.pool.offset(bytes)
		r.patterns[bytes] = r.Function.Constant(r.vectors, func(to *asm.Reg) string { return fmt.Sprintf(r.loadPattern, offset, to) })
	}
	return r.value(size, r.patterns[bytes])
}

func (r *registers) Constant(size int, bits uint64) lane.Ref {
	var pattern [16]byte
	for i := range pattern {
		pattern[i] = byte(bits >> (i % size * 8))
	}
	return r.Pattern(size, pattern).Ref
}

// Counting has the integer i in lane i.
func Counting(m Machine, size int) lane.Value {
	to := map[int]matrix.DType{4: matrix.Int32, 8: matrix.Int64}[size]
	return m.Convert(to, matrix.Uint8, m.Pattern(1, [16]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}))
}
