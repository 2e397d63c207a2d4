package plan

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

const mostCounted = 1 << 62

// bounded is a count that may be past what an int64 holds.
func bounded(count float64) int64 { return int64(min(count, mostCounted)) }

// addUp works out the exact work and traffic of each pass, and the plan's totals.
func (p *Plan) addUp(j job, b *budget.Budget) {
	read := make([]float64, len(j.inputs))
	copies := copyCounter{plan: p, budget: b, inputs: j.graph.Inputs, read: read, held: map[*program.Value]bool{}}
	for number, pass := range p.Passes {
		if pass.count(read); b.Site.Space() == program.Device {
			copies.count(Visit{Pass: pass, Number: number})
		}
		if pass.after = p.Seconds; pass.Loop != nil && number > pass.Loop.First {
			pass.after = p.Passes[number-1].after + p.Passes[number-1].Seconds
		}
		rounds := int64(pass.Rounds)
		sum := func(a, b int64) int64 { return a + rounds*min(b, (mostCounted-a)/rounds) }
		p.Flops, p.ElementOps, p.Seconds = sum(p.Flops, pass.Flops), sum(p.ElementOps, pass.ElementOps), p.Seconds+float64(rounds)*pass.Seconds
		p.BytesRead, p.BytesWritten = sum(p.BytesRead, pass.BytesRead), sum(p.BytesWritten, pass.BytesWritten)
		p.BytesUploaded, p.BytesDownloaded = sum(p.BytesUploaded, pass.BytesUploaded), sum(p.BytesDownloaded, pass.BytesDownloaded)
	}
	p.ScratchBytes = p.mostScratch()
	for i, h := range j.inputs {
		isCarried := func(c graph.Carried) bool { return c.Name == j.graph.Inputs[i] }
		if h.DType == 0 || j.graph.Inputs[i] == "" || read[i] == 0 && slices.ContainsFunc(j.graph.Carried, isCarried) { // it is not used as a matrix
			continue
		}
		passes := read[i] / max(1, float64(h.Rows)*float64(h.Cols))
		p.Inputs = append(p.Inputs, InputUse{Name: j.graph.Inputs[i], Passes: math.Round(passes*100) / 100})
	}
	p.Direct, p.HeapBytes, p.MemoryBytes = b.Direct, b.HeapBytes(), b.MemoryBytes()
	p.ArenaBytes, p.DeviceBytes = int(b.Peak.Arenas[program.Host]), int(b.Peak.Arenas[program.Device])
	p.Staging, p.Stagers, p.Threads, p.Lean = b.Staging, b.Lanes, b.Threads, b.Lean()
	p.Busy = p.busy()
	p.cutStages(b.Limits.Shares)
}

// count also adds the elements that the pass reads from each input to read.
func (p *Pass) count(read []float64) {
	var elementOps, bytesRead, bytesWritten float64
	for code, times := range p.Method.Programs() {
		for _, in := range code.Instructions {
			times := times
			if in.Dst != nil && in.Dst.AllCols {
				times *= code.Bands
			}
			switch v := in.Access.Value; {
			case in.Opcode == program.Map:
				elementOps += times * in.Dst.Elements()
			case in.Opcode == program.FoldDown || in.Opcode == program.FoldAcross || in.Opcode == program.Best:
				elementOps += times * in.A().Elements()
			case v != nil && v.Place.InFile() && in.Space == program.Host && in.Opcode != program.Store && in.Opcode != program.Append:
				if bytesRead += times * in.Dst.Elements() * float64(v.DType.Size()); v.Place == program.InInput {
					read[v.ID] += float64(p.Rounds) * times * in.Dst.Elements()
				}
			}
		}
	}
	for _, v := range p.Makes {
		if v.Place.InFile() {
			bytesWritten += float64(v.Span())
		}
	}
	p.ElementOps, p.BytesRead, p.BytesWritten = bounded(elementOps), bounded(bytesRead), bounded(bytesWritten)
	p.describeStores()
}

// mostScratch counts twice what varies in a loop: the last checkpoint may hold an earlier round's.
func (p *Plan) mostScratch() (most int64) {
	var all, varying, mostVarying int64
	add := func(sign int64, values []*program.Value) {
		for _, v := range values {
			if v.Place != program.InScratch {
				continue
			}
			if all += sign * int64(v.Span()); v.Term.Varies() != nil {
				varying += sign * int64(v.Span())
			}
		}
	}
	var mostInLoop int64
	for number, pass := range p.Passes {
		if add(1, pass.Makes); pass.Loop == nil || number == pass.Loop.First {
			mostInLoop, mostVarying = 0, 0
		}
		if mostInLoop = max(mostInLoop, all+pass.Scratch); pass.Rounds > 1 {
			mostVarying = max(mostVarying, varying)
		}
		most = max(most, mostInLoop+mostVarying)
		add(-1, p.frees(number))
	}
	return most
}
