package gemm

import (
	"bytes"
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
)

// arm assembles for NEON. R0 holds the argument and R1 is scratch.
type arm struct {
	target
	*asm.Function // the current one
	out           bytes.Buffer
	used          int // general registers of the current function
}

func newArm(t target) assembler {
	a := &arm{target: t}
	a.out.WriteString("#include \"textflag.h\"\n#include \"go_asm.h\"\n")
	return a
}

func (a *arm) text() ([]byte, error) { return a.out.Bytes(), nil }

func (a *arm) function(name, parameter string, body func()) {
	a.Function = asm.NewFunction(name, 8)
	a.Emit("MOVD %s+0(FP), R0", parameter)
	a.used = 2
	body()
	a.Emit("RET")
	a.out.WriteString(a.Text())
}

func (a *arm) register() string {
	const platform, last = 18, 25
	if a.used == platform {
		a.used++
	}
	if a.used > last {
		panic("out of general registers")
	}
	a.used++
	return fmt.Sprint("R", a.used-1)
}

func (a *arm) copyOf(source string) string {
	r := a.register()
	a.Emit("MOVD %s, %s", source, r)
	return r
}

func (a *arm) get(field string) string { return a.copyOf(field + "(R0)") }

func (a *arm) advance(pointer, field string) {
	a.Emit("MOVD %s(R0), R1", field)
	a.Emit("ADD R1, %s", pointer)
}

// offsets gives the index operands that reach n lines, a field apart, from a pointer.
func (a *arm) offsets(field string, n int) []string {
	indexes := []string{""}
	a.Emit("MOVD %s(R0), R1", field)
	for previous := "ZR"; len(indexes) < n; {
		r := a.register()
		a.Emit("ADD R1, %s, %s", previous, r)
		indexes, previous = append(indexes, "("+r+")"), r
	}
	return indexes
}

// repeat runs body, if at all, until taking step from the counter has used it up.
func (a *arm) repeat(label, counter string, step int, body func()) {
	a.Emit("CBZ %s, %sEnd", counter, label)
	a.Label(label)
	body()
	a.Emit("SUBS $%d, %s", step, counter)
	a.Emit("BGT %s", label)
	a.Label(label + "End")
}

func (a *arm) ifAccumulating(label string, body func()) {
	a.Emit("MOVBU Args_Accumulate(R0), R1")
	a.Emit("CBZ R1, %s", label)
	body()
	a.Label(label)
}

func (a *arm) zero(v int) { a.Emit("VEOR V%d.B16, V%[1]d.B16, V%[1]d.B16", v) }

// scalar is the suffix of the instructions for one element.
func scalar(e element) string { return map[int]string{4: "S", 8: "D"}[e.word] }

func (a *arm) spin(name string, e element) {
	a.function(name, "rounds", func() {
		for v := range spinVectors + 1 {
			a.zero(v)
		}
		a.repeat("round", "R0", 1, func() {
			for v := range spinVectors {
				a.Word(asm.FMLA, e.word, asm.V(v), asm.V(spinVectors), asm.V(spinVectors))
			}
		})
	})
}

func (a *arm) deal(name string, e element) {
	a.function(name, "args", func() {
		dstLine, srcLine, width := a.get("Move_Dst"), a.get("Move_Src"), a.get("Move_DstStep")
		a.repeat("line", a.get("Move_Lines"), 1, func() {
			panel, src, filled, left := a.copyOf(dstLine), a.copyOf(srcLine), a.copyOf("ZR"), a.get("Move_Len")
			a.Emit("AND $-%d, %s", a.vector, left)
			a.repeat("vector", left, a.vector, func() {
				a.Emit("FMOVQ.P %d(%s), F0", a.vector, src)
				a.Emit("ADD %s, %s, R1", filled, panel)
				a.Emit("FMOVQ F0, (R1)")
				a.Emit("ADD $%d, %s", a.vector, filled)
				a.Emit("CMP %s, %s", width, filled)
				a.Emit("BLT dealt")
				a.Emit("MOVD ZR, %s", filled)
				a.advance(panel, "Move_PanelStep")
				a.Label("dealt")
			})
			a.Emit("MOVD Move_Len(R0), %s", left)
			a.Emit("AND $%d, %s", a.vector-1, left)
			a.Emit("CBZ %s, wordEnd", left)
			a.Emit("ADD %s, %s", filled, panel)
			a.Emit("STP (ZR, ZR), (%s)", panel)
			a.repeat("word", left, e.word, func() {
				a.Emit("FMOV%s.P %d(%s), F0", scalar(e), e.word, src)
				a.Emit("FMOV%s.P F0, %d(%s)", scalar(e), e.word, panel)
			})
			a.Emit("ADD %s, %s", width, dstLine)
			a.advance(srcLine, "Move_SrcStep")
		})
	})
}

// transpose interleaves the first half of the lines with the second, once for each
// halving of the lanes.
func (a *arm) transpose(name string, e element) {
	lanes := a.vector / e.word
	shape := fmt.Sprint(scalar(e), lanes)
	a.function(name, "args", func() {
		dst, dstStep, block, srcStep := a.get("Move_Dst"), a.get("Move_DstStep"), a.get("Move_Src"), a.get("Move_SrcStep")
		a.repeat("block", a.get("Move_Len"), a.vector, func() {
			src, first := a.copyOf(block), 0
			for i := range lanes {
				a.Emit("VLD1.P (%s)(%s), [V%d.B16]", src, srcStep, i)
			}
			for width := 1; width < lanes; width, first = 2*width, first+lanes {
				for i := range lanes {
					a.Emit("VZIP%d V%d.%s, V%d.%[3]s, V%[5]d.%[3]s", 1+i%2, first+i/2+lanes/2, shape, first+i/2, first+lanes+i)
				}
			}
			for i := range lanes {
				a.Emit("VST1.P [V%d.B16], (%s)(%s)", first+i, dst, dstStep)
			}
			a.Emit("ADD $%d, %s", a.vector, block)
		})
	})
}
