package compile

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// A program is written as if there were one memory. On a GPU each instruction is then given
// to the host or to the device, so that their work and the copies between them take least
// time. That is a minimum cut of the graph of instructions.

// place ends a program. Its result, if it has one, is made in place where the products work.
func (c *compiler) place(result *register) {
	p := c.program
	if c.store.budget.Site.Space() == program.Device {
		c.chooseSpaces(result)
		result = c.insertCopies(result)
	} else {
		fuseMaps(p, result)
	}
	if result != nil {
		p.External, result.Use = result, program.Borrowed
	}
	p.ShareMemory()
}

// insertCopies copies each register that is wanted in the other space. It returns the one
// that has the result on the device.
func (c *compiler) insertCopies(result *register) *register {
	p := c.program
	var placed []instruction
	twins := map[*register]*register{}
	bring := func(g *register, space program.Space) *register {
		if g.Space == space {
			return g
		}
		if twins[g] == nil {
			c.position = g.Position
			twins[g] = c.register(g.DType, g.Rows, g.Cols, g.Order)
			twins[g].Space = space
			opcode := [...]program.Opcode{program.Host: program.Download, program.Device: program.Upload}[space]
			placed = append(placed, instruction{Opcode: opcode, Space: program.Device, Dst: twins[g], Sources: []*register{g}})
		}
		return twins[g]
	}
	for _, in := range p.Instructions {
		aligns := in.Space == program.Device && (in.Opcode == program.Project || in.Opcode == program.Cross)
		for i, g := range in.Sources {
			if in.Sources[i] = bring(g, in.Space); aligns {
				in.Sources[i].Aligned = true
			}
		}
		if in.Dst != nil {
			in.Dst.Space, in.Dst.Aligned = in.Space, aligns
		}
		placed = append(placed, in)
	}
	for _, in := range placed {
		// A piece of a value on the device may start anywhere, so products take a copy of it.
		if in.Opcode == program.Load && in.Space == program.Device {
			if in.Dst.Use = program.Borrowed; in.Dst.Aligned {
				in.Dst.Use = program.Passing
			}
		}
	}
	if result != nil {
		result = bring(result, program.Device)
	}
	p.Instructions = placed
	return result
}

// chooseSpaces sets the Space of each instruction, and of each total.
func (c *compiler) chooseSpaces(result *register) {
	p, machine := c.program, cost.Of(c.store.budget)
	// The nodes are the instructions, and then two for each register.
	net := newNetwork(len(p.Instructions) + 2*len(p.Registers))
	// A register crosses once, however many of those that touch it are on the other side.
	touch := func(node int, g *register) {
		entry := len(p.Instructions) + 2*g.ID
		net.join(node, entry, math.Inf(1))
		net.join(entry+1, node, math.Inf(1))
	}
	for _, g := range p.Registers {
		entry := len(p.Instructions) + 2*g.ID
		net.join(entry, entry+1, machine.Crossing(g))
	}
	writers := map[*register]int{}
	for i := range p.Instructions {
		in := &p.Instructions[i]
		// What is cut off from the device pays the host's price, and the other way round.
		for space, can := range c.spaces(in) {
			seconds := math.Inf(1)
			if can {
				seconds = machine.Running(*in, program.Space(space))
			}
			if program.Space(space) == program.Host {
				net.join(net.source, i, seconds)
			} else {
				net.join(i, net.sink, seconds)
			}
		}
		for _, g := range in.Sources {
			touch(i, g)
		}
		if in.Dst == nil {
			continue
		}
		if other, again := writers[in.Dst]; again { // a register that is built up has one space
			net.join(i, other, math.Inf(1))
			net.join(other, i, math.Inf(1))
		}
		touch(i, in.Dst)
		writers[in.Dst] = i
	}
	if g := p.External; g != nil {
		touch([...]int{program.Host: net.sink, program.Device: net.source}[g.Space], g)
	}
	if result != nil {
		touch(net.source, result)
	}
	for i, onDevice := range net.cut()[:len(p.Instructions)] {
		in := &p.Instructions[i]
		if onDevice {
			in.Space = program.Device
		}
		if onDevice && in.Total != nil && in.Opcode != program.Append && c.totalsOnDevice(in.Total) {
			in.Total.Space = program.Device
		} else if in.Opcode == program.Cross {
			c.position = in.Dst.Position
			in.Total.Landing = c.register(in.Dst.DType, in.Dst.Rows, in.Dst.Cols, in.Dst.Order)
			in.Total.Landing.Use = program.Lasting
		}
	}
}

// totalsOnDevice reports whether the device can build a total up, and has room to.
func (c *compiler) totalsOnDevice(t *program.Total) bool {
	b, cols := c.store.budget, t.Cols
	if c.program.External != nil { // tiles are as narrow as they must be
		cols = 1
	}
	return b.Kernels() && cols*t.Form.ColumnBytes() <= int(b.Arenas[program.Device])/8
}

// spaces says where an instruction may run.
func (c *compiler) spaces(in *instruction) [program.Spaces]bool {
	can, must := false, false
	switch v := in.Access.Value; in.Opcode {
	case program.Project, program.Cross:
		must = true
	case program.Load:
		can, must = v.Copy.DType == in.Dst.DType && in.Dst.Block == 0, v.Place == program.OnDevice
	case program.Store:
		must = v.Place == program.OnDevice
	case program.Map:
		// A map that is not stored is computed wherever it is used, and must have the same bits each time.
		can = kernels.HasMap(in.Term.Map)
		must = can && in.Term.Map.Inexact && c.store.budget.Kernels()
	case program.Generate:
		can = in.Term.Kind == term.Fill || kernels.HasGenerator(in.Term.Generator)
	case program.FoldDown:
		can = kernels.HasFold(in.Term.Fold) && c.totalsOnDevice(in.Total)
	case program.FoldAcross, program.FoldResult:
		can = kernels.HasFold(in.Term.Fold)
	case program.AddRows:
		can = c.totalsOnDevice(in.Total)
	case program.Append:
		can = in.Table.Matches()
	case program.Convert, program.Insert, program.AddUp:
		can = true
	default:
	}
	return [...]bool{program.Host: !must, program.Device: must || can && c.store.budget.Kernels()}
}
