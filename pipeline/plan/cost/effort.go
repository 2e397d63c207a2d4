package cost

import (
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// cachedFile is the size up to which a file is taken to stay in the page cache.
const cachedFile = 1 << 30

// In the time of a Look, a fold ranks keptPerLook of the elements that it gives, and fold.Best sortedPerLook.
const keptPerLook, sortedPerLook = 4, 20

// Effort is what a program takes over its whole frame, products aside.
type Effort struct {
	// Moved is the bytes that pass through registers on the host, and Stored those that go to files.
	Moved, Stored float64

	whole, eachPiece Work
	// Lines of a file that are cut take a request for each piece, and are scattered if
	// they are cut at all. These go by the order of the lines.
	eachCut, anyCut [2]Work
	// takes has those that may sort their indices.
	takes []*program.Instruction
}

// Effort measures a program.
func (m Machine) Effort(p *program.Program) *Effort {
	e := new(Effort)
	for i := range p.Instructions {
		in := &p.Instructions[i]
		if in.Space == program.Device {
			e.onDevice(in, m)
			continue
		}
		g := in.Dst
		switch in.Opcode {
		case program.Load, program.Store:
			if g == nil {
				g = in.A()
			}
			e.transfer(in, g, m.Shares)
		case program.Append:
			if e.append(in, m); g == nil {
				g = in.Sources[len(in.Sources)-1]
			}
		case program.Screen:
			e.whole.Add(1, new(m.Searching(in.Search, in.Resident.Program.Rows, g.Rows, in.A().Cols)))
		case program.Take, program.Diagonal:
			if in.Access.Value != nil {
				e.transfer(in, g, m.Shares)
			}
			if len(in.Sources) > 2 {
				e.takes = append(e.takes, in)
			}
		case program.Generate:
			switch in.Term.Generator.(type) {
			case element.Normal, element.Uniform:
				e.whole[Random] += g.Bytes()
			}
		case program.Map:
			e.whole[Cache] += g.Bytes() * (max(1, in.Term.Map.Cost) - 1)
		case program.FoldDown, program.FoldAcross:
			g = in.A()
			if _, skims := in.Term.Fold.(fold.Top); skims {
				e.whole[Look] += in.Term.Ref().Elements() / keptPerLook
			} else {
				e.whole[Cache] += g.Bytes()
			}
		case program.Best:
			e.whole[Look] += g.Elements() / sortedPerLook
			g = in.A()
		case program.PanelR, program.PanelQ:
			g = in.A()
			e.whole[Factor] += Factoring(g.Elements(), g.Cols)
		case program.Absorb:
			g = in.A()
			e.whole[Factor] += Absorbing(g.Rows, g.Cols, in.Total.Cols)
		case program.AddRows:
			g = in.Sources[1]
			e.whole[Cache] += 2 * g.Bytes()
		case program.Cross, program.CheckWhole, program.Insert:
			g = in.A()
		case program.Convert, program.Resolve, program.AddUp, program.Project, program.FoldResult, program.Upload, program.Download, program.Rank:
		}
		e.Moved += g.Bytes()
	}
	e.whole[Cache] += e.Moved
	return e
}

func (e *Effort) append(in *program.Instruction, m Machine) {
	e.whole.Add(1, new(m.Appending(in.Table)))
	e.Stored += float64(in.Access.Value.Span())
}

func (e *Effort) transfer(in *program.Instruction, g *program.Register, shares int) {
	v := in.Access.Value
	if !v.Place.InFile() {
		return
	}
	// All shares use one file server, and its cache is not theirs.
	bytes, request, scatter := g.Elements()*float64(v.DType.Size()), ReadRequest, 0.0
	switch {
	case in.Opcode == program.Store:
		e.whole[Write] += bytes * float64(shares)
		e.Stored, request, scatter = e.Stored+bytes, WriteRequest, bytes
	case shares == 1 && v.Span() <= cachedFile:
		e.whole[Copy] += bytes
	default:
		e.whole[Read] += bytes * float64(shares)
	}
	if order := in.Access.Order().Turned(in.Flip); g.Rows > 1 && g.Cols > 1 && !g.Windowed() {
		e.eachCut[order][request] += float64(matrix.Dense(g.DType, g.Rows, g.Cols, order).Lines())
		e.anyCut[order][Scatter] += scatter
	}
}

// Sorts reports whether the program takes rows from a file, which is the quicker the more it takes at once.
func (e *Effort) Sorts() bool { return len(e.takes) > 0 }

// Cut is the work when the frame is cut into that many pieces down and across.
func (e *Effort) Cut(down, across int) Work {
	w := e.whole
	for order, pieces := range [...]int{matrix.RowMajor: across, matrix.ColMajor: down} {
		if pieces > 1 {
			w.Add(float64(pieces), &e.eachCut[order])
			w.Add(1, &e.anyCut[order])
		}
	}
	for _, in := range e.takes { // each piece reads its rows one by one, or else the whole table
		pieces := down
		if in.Flip {
			pieces = across
		}
		w[Copy] += min(in.A().Elements()*program.RequestBytes, float64(pieces)*in.Term.A().Bytes())
	}
	return w
}

// Appending is the work of encoding and writing a table's values.
func (m Machine) Appending(t *program.Table) Work {
	bytes, numbers := float64(t.Graph.FileBytes(t.Table)), float64(t.Rows)*float64(t.RowBytes())
	return Work{Write: bytes * float64(m.Shares), Copy: 2 * bytes, Decode: max(0, bytes-numbers)}
}

// Chunking is what it adds to cut a table into chunks from windows of that many rows, in that many lanes.
func Chunking(t *program.Table, window, lanes int) Work {
	const columnsInChunk = 16 // that many cost as much as the chunk itself
	chunks := round.DivUp(t.Rows, min(window, t.ChunkRows(window)))
	return Work{Chunk: float64(chunks) * (1 + float64(t.Columns())/columnsInChunk), Touch: float64(lanes * t.Heap(window) / 4)}
}
