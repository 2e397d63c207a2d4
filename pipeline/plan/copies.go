package plan

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// copier is a method that a GPU can run.
type copier interface{ Traffic() program.Traffic }

// countCopies works out what crosses the links in the pass, and adds what it takes to bring
// values to the GPUs. Held has those that are there, and read the elements read from each input.
func (p *Pass) countCopies(b *budget.Budget, held map[*program.Value]bool, inputs []string, read []float64) {
	var t program.Traffic
	if m, ok := p.Method.(copier); ok {
		t = m.Traffic()
	}
	for code := range p.Method.Programs() {
		for _, in := range code.Instructions {
			if v := in.Access.Value; in.Opcode == program.Load && in.Space == program.Device && v.Place != program.OnDevice && !slices.Contains(p.Brings, v) {
				p.Brings = append(p.Brings, v)
			}
		}
	}
	for _, v := range p.Brings {
		var name string
		if v.Place == program.InInput {
			name = inputs[v.ID]
		} else {
			name = v.Term.Ref().Plainly().String()
		}
		if p.OnDevice = append(p.OnDevice, name); held[v] {
			continue
		}
		held[v] = true
		t.Up += float64(b.Devices * v.Span())
		if p.Seconds += cost.Of(b).Bringing(v); v.Place.InFile() {
			p.BytesRead += int64(v.Span())
		}
		if v.Place == program.InInput {
			read[v.ID] += float64(v.Rows * v.Cols)
		}
	}
	p.BytesUploaded, p.BytesDownloaded = bounded(t.Up), bounded(t.Down)
}
