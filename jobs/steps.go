package jobs

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/infer"
)

// unnamed stands for one of several results that is not wanted.
const unnamed = "_"

// step is a named expression, a recurrence or, once they are linked, a loop of those.
type step struct {
	name string
	// results has a name, or "", for each result of a step that has several. Its own name then lists them.
	results []string
	at      Position // of the name
	text    text
	// expr is the start of a recurrence, and nil for a loop.
	expr       *expr.Node
	recurrence *recurrence
	loop       *loop
	isCheck    bool
}

// names are those that the step defines.
func (s step) names() (names []string) {
	if s.loop != nil {
		for _, r := range s.loop.recurrences {
			names = append(names, r.name)
		}
		return names
	} else if s.results == nil {
		return []string{s.name}
	}
	return slices.DeleteFunc(slices.Clone(s.results), func(name string) bool { return name == "" })
}

// parts lists the steps, each with one expression, that the step is made of.
func (s step) parts() (parts []step) {
	switch {
	case s.recurrence != nil:
		return []step{s, s.recurrence.repeat, s.recurrence.next}
	case s.loop == nil:
		return []step{s}
	}
	for _, r := range s.loop.recurrences {
		parts = append(parts, r.parts()...)
	}
	return append(parts, s.loop.body...)
}

// uses yields the names and the columns that the step reads, each with the part that it is in.
func (s step) uses() iter.Seq2[step, *expr.Node] {
	return func(yield func(step, *expr.Node) bool) {
		for _, part := range s.parts() {
			for use := range part.expr.Names() {
				if !yield(part, use) {
					return
				}
			}
		}
	}
}

func (s step) define(scope *infer.Scope) error {
	if s.loop != nil {
		return s.loop.define(s.name, scope)
	} else if s.results != nil {
		return s.text.locate(scope.DefineEach(s.name, s.results, s.expr))
	}
	return s.text.locate(scope.Define(s.name, s.expr))
}

// readSteps reads the section of that name.
func (l *loader) readSteps(section *yaml.Node) error {
	all, err := l.doc.entries(section, "steps")
	for i := 0; err == nil && i < len(all); i++ {
		e, read := all[i], l.readStep
		if e.value.Kind == yaml.MappingNode {
			read = l.readRecurrence
		}
		if strings.Contains(e.key.Value, ",") {
			err = l.readResults(e)
		} else if err = l.doc.checkName(section, e); err == nil {
			err = read(e)
		}
	}
	return err
}

// readStep reads an expression with one result.
func (l *loader) readStep(e entry) error {
	s, err := l.readExpression(e, 1)
	l.job.steps = append(l.job.steps, s)
	return err
}

// readResults reads a step whose key is a list of names.
func (l *loader) readResults(e entry) error {
	list := e.key.Value
	if e.value.Kind == yaml.MappingNode {
		return l.doc.at(e.key).fault("write one for each name: those that depend on each other advance together", "a recurrence has one name")
	}
	if strings.HasPrefix(list, "(") && strings.HasSuffix(list, ")") {
		list = list[1 : len(list)-1]
	}
	names := strings.Split(list, ",")
	for i, name := range names {
		if names[i] = strings.TrimSpace(name); !expr.IsName(names[i]) {
			return l.doc.at(e.key).fault(nameFix, "%q is not a name", expr.Shorten(names[i]))
		}
	}
	s, err := l.readExpression(e, len(names))
	s.name, s.results = strings.Join(names, ", "), names
	for i, name := range names {
		if name == unnamed {
			names[i] = ""
		}
	}
	l.job.steps = append(l.job.steps, s)
	return err
}

func (l *loader) readExpression(e entry, results int) (s step, err error) {
	s = step{name: e.key.Value, at: l.doc.at(e.key)}
	if s.text, err = l.expand(e.value, "step "+s.name); err != nil {
		return s, err
	}
	if err := s.text.checkExpression(); err != nil {
		return s, err
	}
	if l.job.Tokens += expr.CountTokens(s.text.value); l.job.Tokens > maxTokens {
		return s, l.doc.at(e.value).Errorf("a job's expressions may have at most %d names, numbers and symbols", maxTokens)
	}
	if s.expr, err = expr.Parse(s.text.value, infer.Functions()); err == nil {
		err = infer.CheckResults(s.expr, results)
	}
	return s, s.text.locate(err)
}
