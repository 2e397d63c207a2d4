package jobs

import (
	"maps"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/io/spell"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/infer"
)

// linker follows the names in a job.
type linker struct {
	*loader
	inputs  map[string]*Input
	steps   map[string]step
	visited map[string]bool // true once finished
	path    []string        // the steps being visited
	sorted  []step
}

// link checks names and cycles, sorts the steps, and marks the inputs needed.
func (l *loader) link() (err error) {
	j := l.job
	k := linker{loader: l, inputs: map[string]*Input{}, steps: map[string]step{}, visited: map[string]bool{}}
	for i, in := range j.Inputs {
		k.inputs[in.Name] = &j.Inputs[i]
	}
	for _, s := range j.steps {
		for _, name := range s.names() {
			if k.inputs[name] != nil {
				return s.at.fault("give the step a new name", "%s is both an input and a step", name)
			} else if k.defines(name) {
				return s.at.fault("give one of them a new name", "%s is defined twice: it is also on line %d", name, k.steps[name].at.Line)
			}
			k.steps[name] = s
		}
	}
	for _, out := range j.Outputs {
		if out.columns == nil && !k.defines(out.Name) {
			return out.nameAt.fault(k.fix(out.Name), "the output %s is not the name of a step or an input", out.Name)
		}
	}
	// Steps mostly read those above them, so this order keeps the recursion shallow.
	for _, s := range j.steps {
		if err := k.visit(s); err != nil {
			return err
		}
	}
	if k.sorted, err = k.gatherLoops(); err != nil {
		return err
	}
	k.markUses()
	j.steps = k.sorted
	return nil
}

// markUses notes which inputs the outputs and checks need, and which columns the steps name.
func (k *linker) markUses() {
	j, needed, whole := k.job, map[string]bool{}, map[string]bool{}
	for _, out := range j.Outputs {
		for _, name := range out.steps() {
			needed[name], whole[name] = true, true
		}
	}
	for _, c := range j.Checks {
		needed[c.step.name] = true
	}
	for _, s := range slices.Backward(k.sorted) {
		wanted := slices.ContainsFunc(s.names(), func(name string) bool { return needed[name] })
		for _, use := range s.uses() {
			needed[use.Name], whole[use.Name] = needed[use.Name] || wanted, whole[use.Name] || use.Kind == expr.Name
		}
	}
	for name, in := range k.inputs {
		in.Needed = needed[name]
	}
	named := map[Column]bool{}
	for _, s := range k.sorted {
		for part, use := range s.uses() {
			input, _ := slices.BinarySearchFunc(j.Inputs, use.Name, func(in Input, name string) int { return strings.Compare(in.Name, name) })
			if c := (Column{Input: input, Name: use.Label}); use.Kind == expr.Column && !named[c] {
				named[c], j.Inputs[input].OnlyColumns = true, !whole[use.Name]
				c.At, _ = part.text.at(use.Offset)
				j.Columns = append(j.Columns, c)
			}
		}
	}
}

func (k *linker) defines(name string) bool {
	return k.inputs[name] != nil || k.steps[name].expr != nil
}

func (k *linker) visit(s step) error {
	name := s.name
	if k.visited[name] {
		return nil
	}
	k.visited[name], k.path = false, append(k.path, name)
	for part, use := range s.uses() {
		if use.Kind == expr.Column && k.inputs[use.Name] == nil && (k.defines(use.Name) || infer.IsBuiltIn(use.Name)) {
			return part.text.locate(use.Errorf("only an input has named columns, and %s is none", use.Name).Suggest("take a column by number, as in %s[:, 0]", use.Name))
		}
		if !k.defines(use.Name) && infer.IsBuiltIn(use.Name) {
			continue
		} else if !k.defines(use.Name) {
			return part.text.locate(use.Errorf("unknown name %s", expr.Shorten(use.Name)).Suggest("%s", k.fix(use.Name)))
		}
		used, isStep := k.steps[use.Name]
		if !isStep || s.recurrence != nil && part.expr == s.recurrence.next.expr { // that reads the last round's values
			continue
		}
		if finished, started := k.visited[used.name]; started && !finished {
			cycle := strings.Join(k.path[slices.Index(k.path, used.name):], " → ") + " → " + used.name
			return part.text.locate(use.Errorf("the steps form a cycle: %s", expr.Shorten(cycle)).Suggest("only the next of a recurrence may lead back to its own step"))
		}
		if err := k.visit(used); err != nil {
			return err
		}
	}
	k.visited[name], k.path = true, k.path[:len(k.path)-1]
	k.sorted = append(k.sorted, s)
	return nil
}

// fix suggests what an unknown name stands for.
func (k *linker) fix(name string) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(k.inputs)), maps.Keys(k.steps))
	names = slices.DeleteFunc(names, func(other string) bool {
		return !expr.IsName(other) || len(k.path) > 0 && other == k.path[len(k.path)-1] && k.steps[other].recurrence == nil
	})
	slices.Sort(names)
	base, transposed := strings.CutSuffix(name, "T")
	switch {
	case transposed && k.defines(base):
		return "did you mean " + base + ".T?"
	case name == "true" || name == "false":
		return "write True or False"
	case slices.ContainsFunc(k.job.Outputs, func(out Output) bool { return k.defines(out.Name + "." + name) }):
		return `a table's column is no step: define it under steps, or write X["` + name + `"] for a column of an input`
	case k.job.File == "":
		return "add the argument " + name + "=FILE"
	case k.vars[name] != nil || k.template.matches(name):
		return "to use the variable, write ${" + name + "}"
	}
	return spell.Fix(name, names)
}
