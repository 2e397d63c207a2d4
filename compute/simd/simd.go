// Package simd says which vector instructions the host's tile routines may use.
// Their assembly is written by compute/gen.
package simd

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../gen -tags purego . ..

// Level is an instruction set.
type Level uint8

// The levels.
const (
	Portable Level = iota
	NEON
	AVX2   // with FMA and F16C
	AVX512 // F, BW, DQ and VL, and all of AVX2
)

// MostBytes is the size of the largest vector.
const MostBytes = 64

// Bytes is the size of a vector.
func (l Level) Bytes() int { return [...]int{NEON: 16, AVX2: 32, AVX512: MostBytes}[l] }

func (l Level) String() string { return [...]string{"portable", "neon", "avx2", "avx512"}[l] }

// Best is the level in use. Only tests change it.
var Best = detect()

func detect() Level {
	switch x86 := &cpu.X86; {
	case !hasAssembly:
		return Portable
	case runtime.GOARCH == "arm64":
		return NEON
	case !x86.HasAVX2 || !x86.HasFMA: // no processor has these without F16C
		return Portable
	case x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL:
		return AVX512
	}
	return AVX2
}

// Lines is a kernel's operand: stretches of elements, Stride bytes apart.
type Lines struct {
	Data   *byte
	Stride int
}
