package asm

import "fmt"

// Encoding is a NEON instruction that Go's assembler lacks, and that is written as a machine word.
type Encoding struct {
	name string
	bits int
}

// The encodings for lanes of 4 bytes. Bit 22 makes them 8. Where lanes change size, those are the wider ones.
var (
	FADD       = Encoding{"fadd", 0x4e20d400}
	FADDP      = Encoding{"faddp", 0x6e20d400}
	FSUB       = Encoding{"fsub", 0x4ea0d400}
	FMUL       = Encoding{"fmul", 0x6e20dc00}
	FDIV       = Encoding{"fdiv", 0x6e20fc00}
	FMLA       = Encoding{"fmla", 0x4e20cc00}
	FMLAByLane = Encoding{"fmla by lane 0", 0x4f801000}
	FMLS       = Encoding{"fmls", 0x4ea0cc00}
	FSQRT      = Encoding{"fsqrt", 0x6ea1f800}
	FRINTM     = Encoding{"frintm", 0x4e219800}
	FRINTP     = Encoding{"frintp", 0x4ea18800}
	FRINTN     = Encoding{"frintn", 0x4e218800}
	FCMEQ      = Encoding{"fcmeq", 0x4e20e400}
	FCMGE      = Encoding{"fcmge", 0x6e20e400}
	FCMGT      = Encoding{"fcmgt", 0x6ea0e400}
	FCVTL      = Encoding{"fcvtl", 0x0e217800}
	FCVTN      = Encoding{"fcvtn", 0x0e216800}
	FCVTNS     = Encoding{"fcvtns", 0x4e21a800}
	SCVTF      = Encoding{"scvtf", 0x4e21d800}
	CMGT       = Encoding{"cmgt", 0x4ea03400}

	// These have no form for 8 bytes.
	UMULL  = Encoding{"umull", 0x2ea0c000}
	UMULL2 = Encoding{"umull2", 0x6ea0c000}
	NOT    = Encoding{"not", 0x6e205800}
)

// Extend doubles the size of the integers in the low half of a register. Its own size is given to Word as 4.
func Extend(size int, signed bool) Encoding {
	if signed {
		return Encoding{"sxtl", 0x0f00a400 | size<<19}
	}
	return Encoding{"uxtl", 0x2f00a400 | size<<19}
}

// V is the vector register of that number.
func V(number int) *Reg { return &Reg{number: number} }

// Word adds an instruction on vector registers: the result, and then its one or two operands.
func (f *Function) Word(e Encoding, size int, regs ...*Reg) {
	var unchosen []*Reg
	for _, r := range regs {
		if r.bank != nil {
			unchosen = append(unchosen, r)
		}
	}
	f.Choose(func() string {
		word, comment := e.bits|size/8<<22, e.name+":"
		for i, r := range regs {
			word |= r.Number() << []int{0, 5, 16}[i]
			comment += fmt.Sprintf(" v%d,", r.Number())
		}
		return fmt.Sprintf("WORD $%#x // %s", word, comment[:len(comment)-1])
	}, unchosen...)
}
