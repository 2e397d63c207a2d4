package asm

import (
	"fmt"
	"slices"
	"strings"
)

// Bank lists the registers of one kind that a function may use.
type Bank struct{ Names []string }

// Numbered is a bank of n registers that are named by their numbers.
func Numbered(n int) *Bank {
	var b Bank
	for i := range n {
		b.Names = append(b.Names, fmt.Sprint(i))
	}
	return &b
}

// Reg stands for a register that is yet to be chosen. The first instruction to mention it
// must write it, and may be given for it a register that the same instruction reads last.
type Reg struct {
	bank   *Bank
	number int
	alias  *Reg              // see Function.Redirect
	load   func(*Reg) string // see Function.Constant
}

// New is a register of the bank.
func (b *Bank) New() *Reg { return &Reg{bank: b} }

// Has reports whether r is of the bank.
func (b *Bank) Has(r *Reg) bool { return r.bank == b }

func (r *Reg) actual() *Reg {
	if r.alias != nil {
		return r.alias
	}
	return r
}

// Number is the place in its bank of the register that was chosen.
func (r *Reg) Number() int { return r.actual().number }

func (r *Reg) String() string { return r.bank.Names[r.Number()] }

// lastUses is, for each register, the last instruction that needs it. One that is set
// before a loop and mentioned within is needed until the loop ends.
func lastUses(code []instruction) map[*Reg]int {
	first, last, labels := map[*Reg]int{}, map[*Reg]int{}, map[string]int{}
	for i, in := range code {
		for _, r := range in.regs {
			if _, seen := first[r.actual()]; !seen {
				first[r.actual()] = i
			}
			last[r.actual()] = i
		}
		if in.label != "" {
			labels[in.label] = i
		}
		if start, backwards := labels[in.target]; backwards {
			for r := range last {
				if first[r] < start && last[r] > start {
					last[r] = i
				}
			}
		}
	}
	return last
}

// withLoads is the code with instructions that load its constants: those that are kept at
// the start, and the others wherever the instruction before did not use them too. Each
// of those loads begins a new life for its register, which ends at the index returned.
func (f *Function) withLoads(kept []*Reg) (code []instruction, ends map[int][]*Reg) {
	load := func(r *Reg) {
		code = append(code, instruction{text: func() string { return r.load(r) }, regs: []*Reg{r}})
	}
	for _, r := range kept {
		load(r)
	}
	passing := func(r *Reg) bool { return r.load != nil && !slices.Contains(kept, r) }
	ends = map[int][]*Reg{}
	var loaded []*Reg
	for i, in := range f.code {
		for _, r := range in.regs {
			if passing(r) && !slices.Contains(loaded, r) {
				load(r)
				loaded = append(loaded, r)
			}
		}
		loaded = slices.DeleteFunc(loaded, func(r *Reg) bool {
			if i+1 < len(f.code) && slices.Contains(f.code[i+1].regs, r) {
				return false
			}
			ends[len(code)] = append(ends[len(code)], r)
			return true
		})
		code = append(code, in)
	}
	for r, i := range lastUses(code) {
		if !passing(r) {
			ends[i] = append(ends[i], r)
		}
	}
	return code, ends
}

// allocate prints the code, choosing each register where it is first mentioned. It
// reports whether there were enough.
func (f *Function) allocate(kept []*Reg) (string, bool) {
	code, ends := f.withLoads(kept)
	var text strings.Builder
	live := map[*Reg]bool{}
	for i, in := range code {
		if in.label != "" {
			fmt.Fprintf(&text, "\n%s:\n", in.label)
			continue
		}
		for _, r := range in.regs {
			if r = r.actual(); !live[r] {
				if r.number = spare(r.bank, live, in.regs, ends[i]); r.number < 0 {
					return "", false
				}
				live[r] = true
			}
		}
		if line := in.text(); line != "" {
			fmt.Fprintf(&text, "\t%s\n", line)
		}
		for _, r := range ends[i] {
			delete(live, r)
		}
	}
	return text.String(), true
}

// spare is the number of a free register, or -1. It prefers that of an operand which is
// ending, since a copy of a register to itself costs nothing.
func spare(bank *Bank, live map[*Reg]bool, operands, ending []*Reg) int {
	for _, r := range operands {
		if r = r.actual(); bank.Has(r) && live[r] && slices.Contains(ending, r) {
			return r.number
		}
	}
	taken := make([]bool, len(bank.Names))
	for r := range live {
		if bank.Has(r) {
			taken[r.number] = true
		}
	}
	return slices.Index(taken, false)
}
