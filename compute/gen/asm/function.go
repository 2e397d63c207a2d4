// Package asm collects the instructions of an assembly function, and chooses their registers.
package asm

import (
	"fmt"
	"slices"
)

// File is a generated file, without its header.
type File struct {
	Path  string // under compute
	Build string // its build constraint
	Text  string
}

// Function is an assembly function being written. It has no frame and calls nothing.
type Function struct {
	header    string
	code      []instruction
	constants []*Reg
}

type instruction struct {
	text          func() string // called once its registers are chosen; may be empty
	regs          []*Reg
	label, target string // that it is, and that it jumps to
}

// NewFunction starts a function whose arguments take that many bytes.
func NewFunction(name string, arguments int) *Function {
	return &Function{header: fmt.Sprintf("\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, arguments)}
}

// Operand is text that names registers, and so is formatted only once they are chosen.
type Operand struct {
	format string
	args   []any
}

// Format is fmt.Sprintf for arguments that may be a *Reg or an Operand.
func Format(format string, args ...any) Operand { return Operand{format, args} }

func (o Operand) String() string { return fmt.Sprintf(o.format, o.args...) }

func (o Operand) regs() (regs []*Reg) {
	for _, arg := range o.args {
		switch arg := arg.(type) {
		case *Reg:
			regs = append(regs, arg)
		case Operand:
			regs = append(regs, arg.regs()...)
		}
	}
	return regs
}

// Emit adds an instruction, given as for Format.
func (f *Function) Emit(format string, args ...any) {
	o := Format(format, args...)
	f.Choose(o.String, o.regs()...)
}

// Choose adds an instruction whose form depends on which registers it gets.
func (f *Function) Choose(text func() string, regs ...*Reg) {
	f.code = append(f.code, instruction{text: text, regs: regs})
}

// Move adds an instruction that copies a register, and is left out if both get the same one.
func (f *Function) Move(text Operand, from, to *Reg) {
	f.Choose(func() string {
		if from.Number() == to.Number() {
			return ""
		}
		return text.String()
	}, from, to)
}

// Prologue adds an instruction before all others.
func (f *Function) Prologue(text string) { f.header += "\t" + text + "\n" }

// Label marks the next instruction.
func (f *Function) Label(name string) { f.code = append(f.code, instruction{label: name}) }

// Jump adds a branch. A loop must end with one, so that its registers are kept all the way round.
func (f *Function) Jump(mnemonic, label string) {
	f.Emit("%s %s", mnemonic, label)
	f.code[len(f.code)-1].target = label
}

// Len is the number of instructions so far.
func (f *Function) Len() int { return len(f.code) }

// Constant is a register that holds what load puts there. It is loaded once, at the start,
// if one can be spared throughout, and else before each use.
func (f *Function) Constant(bank *Bank, load func(*Reg) string) *Reg {
	r := &Reg{bank: bank, load: load}
	f.constants = append(f.constants, r)
	return r
}

// Redirect makes the instructions that have just computed result leave it in variable,
// if nothing has mentioned variable since they began. It reports whether it could.
func (f *Function) Redirect(result, variable *Reg) bool {
	first := slices.IndexFunc(f.code, func(in instruction) bool { return slices.Contains(in.regs, result) })
	if result.load != nil || result.alias != nil {
		return false
	}
	for _, in := range f.code[first+1:] {
		if in.label != "" || in.target != "" || slices.ContainsFunc(in.regs, func(r *Reg) bool { return r.actual() == variable }) {
			return false
		}
	}
	result.alias = variable
	return true
}

// Fits reports whether there are enough registers.
func (f *Function) Fits() bool {
	_, ok := f.allocate(nil)
	return ok
}

// Text is the assembly. It panics if there are too few registers.
func (f *Function) Text() string {
	for kept := len(f.constants); kept >= 0; kept-- {
		if text, ok := f.allocate(f.constants[:kept]); ok {
			return f.header + text
		}
	}
	panic("out of registers in" + f.header)
}
