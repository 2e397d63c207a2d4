package cost

import (
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Running is the time that an instruction would take over its whole frame in that space, products aside.
// A slow device is taken for a usual one, so that it too leaves the host free to read and write.
func (m Machine) Running(in program.Instruction, space program.Space) float64 {
	in.Space = space
	w, info := m.Effort(&program.Program{Instructions: []program.Instruction{in}}).whole, &m.budget.Limits.Device
	w[Kernel] *= min(1, info.KernelRate/(usualLinks*info.LinkRate))
	return m.Seconds(w, m.Full())
}

// Crossing is the time to copy all of a register to a GPU, or from it.
func (m Machine) Crossing(g *program.Register) float64 {
	return m.Seconds(Work{Link: g.Bytes()}, m.Full())
}

// onDevice takes in an instruction that a GPU runs.
func (e *Effort) onDevice(in *program.Instruction, m Machine) {
	e.eachPiece[Launch]++
	bytes := 0.0
	for _, g := range in.Sources {
		bytes += g.Bytes()
	}
	switch in.Opcode {
	case program.Upload, program.Download:
		e.whole[Link] += bytes
		e.eachPiece[Trip]++
		return
	case program.Project, program.Cross:
		return
	case program.Append: // it counts the matches in the mask, and then lists them
		e.append(in, m)
		bytes = 2 * in.Sources[len(in.Sources)-1].Bytes()
		e.eachPiece[Trip] += 2
	case program.Generate:
		if _, costly := in.Term.Generator.(element.Normal); costly {
			bytes += 8 * in.Dst.Bytes()
		}
	case program.FoldDown, program.FoldAcross:
		if _, ranks := in.Term.Fold.(fold.Top); ranks && (in.A().Order == matrix.RowMajor) == (in.Opcode == program.FoldDown) {
			bytes *= 4 // it reads across the lines
		}
	default:
	}
	if in.Dst != nil {
		bytes += in.Dst.Bytes()
	}
	e.whole[Kernel] += bytes
}

// Pieces is what a GPU adds to the work for running the program that many times.
func (e *Effort) Pieces(count float64) (w Work) {
	w.Add(count, &e.eachPiece)
	return w
}

// Bringing is the time to upload all of a value to each GPU.
func (m Machine) Bringing(v *program.Value) float64 {
	load := program.Instruction{Opcode: program.Load, Access: program.Access{Value: v}, Dst: &program.Register{Layout: v.Copy.Layout}}
	w, pace := m.Effort(&program.Program{Instructions: []program.Instruction{load}}).whole, m.Full()
	w[Link], w[Trip] = float64(m.budget.Devices*v.Copy.Span()), 1
	pace.Turns = min(float64(m.budget.Lanes), 1+float64(m.budget.Lanes*v.Copy.Span()/m.budget.Staging))
	return m.Seconds(w, pace)
}

// ByElement is the least time that the host's maps and reductions take in a program.
func (m Machine) ByElement(p *program.Program) float64 {
	var w Work
	for i := range p.Instructions {
		switch in := &p.Instructions[i]; in.Opcode {
		case program.Map:
			w[Cache] += in.Dst.Bytes() * max(1, in.Term.Map.Cost)
		case program.FoldDown, program.FoldAcross:
			w[Cache] += in.A().Bytes()
		default:
		}
	}
	return m.Seconds(w, m.Full())
}

// Fetching is the work of downloading the totals that are on a GPU, and of storing their results.
func Fetching(totals program.Totals) (w Work) {
	for _, t := range totals {
		if t.Space != program.Device {
			continue
		}
		bytes := float64(t.Cols) * float64(t.Form.ColumnBytes())
		w.Add(1, &Work{Link: bytes, Memory: bytes})
		for _, result := range t.Results {
			if result.Access.Value.Place.InFile() {
				w[Write] += result.Term.Ref().Bytes()
			}
		}
	}
	return w
}
