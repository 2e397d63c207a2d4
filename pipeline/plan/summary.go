package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Summary describes a pass to people.
type Summary struct {
	Name string `json:"name"`
	method.Outline
	// Computes has the formulas that are fused in the pass, and Shapes their rows and columns.
	Computes []string `json:"computes"`
	Shapes   [][2]int `json:"shapes"`
	Resident []string `json:"resident"`
	Stores   []Stored `json:"stores"`
	// OnDevice has the values that it reads from a copy that stays on the GPU.
	OnDevice []string `json:"on_device,omitempty"`
	// helps is set if it computes nothing that the job names or writes down.
	helps bool
}

// Stored says where a result goes.
type Stored struct {
	Name  string        `json:"name"`
	Place program.Place `json:"place"`
	Bytes int           `json:"bytes"`
}

func (p *Pass) summarise(d *draft.Draft) {
	p.Summary = Summary{Outline: p.Method.Outline(), Computes: []string{}, Shapes: [][2]int{}, Resident: []string{}}
	var steps []string
	var shown []*term.Term
	for _, m := range d.Members {
		t := m.Ref.Term
		if shown = append(shown, t); t.Step != "" && t.Kind != term.Input {
			steps = append(steps, strings.Split(t.Step, ", ")...) // a step may have several names
		}
		for _, column := range t.Uses {
			if t.Kind == term.Append && column.Kind.Local() {
				shown = append(shown, column)
			}
		}
	}
	// A map that is never stored can still be most of the work, if it is larger than its operands.
	for code := range p.Method.Programs() {
		for _, in := range code.Instructions {
			if in.Opcode == program.Map && !slices.ContainsFunc(in.Sources, func(g *program.Register) bool { return g.Elements() == in.Dst.Elements() }) {
				shown = append(shown, in.Term)
			}
		}
	}
	slices.SortStableFunc(shown, func(a, b *term.Term) int { return a.ID - b.ID })
	shown = slices.DeleteFunc(shown, (*term.Term).Helps)
	p.helps = len(shown) == 0
	for _, t := range shown {
		if r := t.Ref().Plainly(); definition(r) != "" && !slices.Contains(p.Computes, definition(r)) {
			p.Computes, p.Shapes = append(p.Computes, definition(r)), append(p.Shapes, [2]int{r.Rows(), r.Cols()})
		}
	}
	for _, r := range p.Residents {
		p.Resident = append(p.Resident, r.Plainly().String())
	}
	p.Name = cmp.Or(listSteps(steps), d.Seed().Ref.Plainly().String())
}

// listSteps names each once, or the first and the last of many. Partial results count only if there is nothing else.
func listSteps(all []string) string {
	var steps []string
	seen := map[string]bool{graph.PartialName: true, "…": true, "_": true}
	for _, name := range all {
		if !seen[name] {
			steps, seen[name] = append(steps, name), true
		}
	}
	switch {
	case len(steps) == 0 && len(all) > 0:
		return graph.PartialName
	case len(steps) > 3 || slices.Contains(all, "…") && len(steps) > 1:
		steps = []string{steps[0], "…", steps[len(steps)-1]}
	}
	return strings.Join(steps, ", ")
}

func (p *Pass) describeStores() {
	p.Stores = []Stored{}
	for _, v := range p.Makes {
		p.Stores = append(p.Stores, Stored{Name: v.Term.Ref().Plainly().String(), Place: v.Place, Bytes: v.Span()})
	}
}

// definition is what a pass computes for r, or "" if it only writes another's result.
func definition(r term.Ref) string {
	switch t := r.Term; {
	case t.Kind == term.Unpack:
		return "decompress " + r.String()
	case t.Kind == term.Input:
		return "load " + r.String()
	case t.Kind == term.State:
		return r.Name() + " starts as " + r.Formula()
	case t.Kind == term.Append, t.Kind == term.Output && !t.A().Term.Kind.Local():
		return ""
	case t.Kind == term.Output:
		return r.Name() + " = " + t.A().Formula()
	case r.Name() != "":
		return r.Name() + " = " + r.Formula()
	}
	return r.Formula()
}
