package tiles

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Relay has the product v stay in a room on the device, if t only stores it and next
// only takes it as a factor, as it is. It reports whether it did.
func (t *Tiled) Relay(v *program.Value, room program.Room, next *Tiled) bool {
	made, plain := onlyAccess(t.Epilogue, program.Store)
	if !plain || !t.Sums.Empty() || loadsFrom(next.Epilogue, v) || !t.cutsAligned() || !next.cutsAligned() {
		return false
	}
	var direct [2]*program.Access
	for side, p := range next.Factors {
		if !loadsFrom(p, v) {
			continue
		}
		if direct[side], plain = onlyAccess(p, program.Load); !plain {
			return false
		}
	}
	v.Place, v.Room, t.C.Direct = program.OnDevice, room, made
	next.Rooms[Left].Direct, next.Rooms[Right].Direct = direct[Left], direct[Right]
	return true
}

// onlyAccess returns the access of a program that does nothing but load or store a whole value.
func onlyAccess(p *program.Program, opcode program.Opcode) (_ *program.Access, ok bool) {
	in := &p.Instructions[0]
	return &in.Access, len(p.Instructions) == 1 && in.Opcode == opcode && in.Access.Row == 0 && in.Access.Col == 0
}

func loadsFrom(p *program.Program, v *program.Value) bool {
	return slices.ContainsFunc(p.Instructions, func(in program.Instruction) bool { return in.Opcode == program.Load && in.Access.Value == v })
}

// cutsAligned reports whether pieces cut from a whole matrix start where a GPU wants them to.
func (g *Grid) cutsAligned() bool {
	fits := func(size, all int) bool { return size == all || size%compute.TileAlign == 0 }
	return fits(g.Rows, g.M) && fits(g.Cols, g.N) && fits(g.Depth, g.K)
}
