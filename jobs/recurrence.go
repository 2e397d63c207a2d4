package jobs

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/jobs/infer"
)

var recurrenceKeys = []string{"start", "next", "repeat"}

// mostInLoop bounds the recurrences that depend on each other, since settling their types takes quadratic time.
const mostInLoop = 100

// recurrence is what a step has, besides its start, if it is repeated.
type recurrence struct{ next, repeat step }

// loop is recurrences that depend on each other, and the steps on the way from their values in one
// round to those in the next. Each of those comes again after the loop, for the last values.
type loop struct{ recurrences, body []step }

// readRecurrence reads a step that is a mapping.
func (l *loader) readRecurrence(e entry) error {
	name := e.key.Value
	f, err := l.doc.fields(e.value, "step "+name, recurrenceKeys)
	if err != nil {
		return err
	}
	var parts [3]step
	for i, key := range recurrenceKeys {
		if f[key] == nil {
			return l.doc.at(e.key).fault("a step is an expression, or a mapping of start, next and repeat", "the recurrence %s has no %s", name, key)
		}
		part := &yaml.Node{Value: name + "'s " + key, Line: e.key.Line, Column: e.key.Column}
		if parts[i], err = l.readExpression(entry{part, f[key]}, 1); err != nil {
			return err
		}
		parts[i].name = name
	}
	parts[0].recurrence = &recurrence{next: parts[1], repeat: parts[2]}
	l.job.steps = append(l.job.steps, parts[0])
	return nil
}

// looping finds the loops among steps that are sorted by all but what their next values read.
// Those are the strongly connected components, which Tarjan's search yields in order.
type looping struct {
	steps map[string]step
	place map[string]int // in the order given
	// reached numbers the steps from 1 as they are met. Those on the stack have yet to be placed.
	reached map[string]int
	placed  map[string]bool
	stack   []step
	sorted  []step
}

// gatherLoops sorts the steps by all that they read, with one step for each loop.
func (k *linker) gatherLoops() (_ []step, err error) {
	if !slices.ContainsFunc(k.sorted, func(s step) bool { return s.recurrence != nil }) {
		return k.sorted, nil
	}
	g := looping{steps: k.steps, place: map[string]int{}, reached: map[string]int{}, placed: map[string]bool{}}
	for i, s := range k.sorted {
		g.place[s.name] = i
	}
	for i := 0; i < len(k.sorted) && err == nil; i++ {
		_, err = g.visit(k.sorted[i])
	}
	return g.sorted, err
}

// visit returns the earliest number that s leads to among the steps on the stack.
func (g *looping) visit(s step) (earliest int, err error) {
	if number := g.reached[s.name]; number > 0 {
		return number, nil
	}
	bottom := len(g.stack)
	earliest = len(g.reached) + 1
	g.reached[s.name], g.stack = earliest, append(g.stack, s)
	for _, use := range s.uses() {
		if used, isStep := g.steps[use.Name]; isStep && !g.placed[used.name] {
			number, err := g.visit(used)
			if err != nil {
				return 0, err
			}
			earliest = min(earliest, number)
		}
	}
	if earliest == g.reached[s.name] {
		err = g.add(g.stack[bottom:])
		g.stack = g.stack[:bottom]
	}
	return earliest, err
}

// add places steps that all lead to each other.
func (g *looping) add(component []step) error {
	slices.SortFunc(component, func(a, b step) int { return g.place[a.name] - g.place[b.name] })
	l := new(loop)
	for _, s := range component {
		if s.recurrence == nil {
			l.body = append(l.body, s)
		} else if l.recurrences = append(l.recurrences, s); len(l.recurrences) > mostInLoop {
			return s.at.Errorf("at most %d recurrences may depend on each other", mostInLoop)
		}
	}
	for _, s := range l.recurrences {
		for _, part := range [...]step{s, s.recurrence.repeat} {
			for use := range part.expr.Names() {
				if used, isStep := g.steps[use.Name]; isStep && !g.placed[used.name] {
					return part.text.locate(use.Errorf("the steps form a cycle: outside next, %s is known only after the last round of %s", use.Name, s.name).
						Suggest("make what they start from a step of its own, and use that here"))
				}
			}
		}
	}
	for _, s := range component {
		g.placed[s.name] = true
	}
	if l.recurrences != nil {
		whole := step{loop: l}
		whole.name = strings.Join(whole.names(), ", ")
		g.sorted = append(g.sorted, whole)
	}
	g.sorted = append(g.sorted, l.body...)
	return nil
}

func (l *loop) define(name string, scope *infer.Scope) error {
	defined := scope.NewLoop(name)
	for _, s := range l.recurrences {
		if err := defined.Start(s.name, s.expr); err != nil {
			return s.text.locate(err)
		}
		if err := defined.Repeat(s.recurrence.repeat.expr); err != nil {
			return s.recurrence.repeat.text.locate(err)
		}
	}
	for defined.Again() {
		for _, s := range l.body {
			if err := s.define(scope); err != nil {
				return err
			}
		}
		for i, s := range l.recurrences {
			if err := defined.Next(i, s.recurrence.next.expr); err != nil {
				return s.recurrence.next.text.locate(err)
			}
		}
	}
	defined.Close()
	return nil
}

// digest adds those of the last values to named.
func (l *loop) digest(named map[string]digest) {
	var whole []byte
	for i, s := range l.recurrences {
		named[s.name] = sha256.Sum256(fmt.Append(nil, "state", i))
	}
	for _, s := range l.body {
		s.digest(named)
	}
	for _, s := range l.recurrences {
		whole = fmt.Append(whole, digestOf(s.expr, named), digestOf(s.recurrence.next.expr, named), digestOf(s.recurrence.repeat.expr, named))
	}
	for i, s := range l.recurrences {
		named[s.name] = sha256.Sum256(fmt.Append(whole, "last", i))
	}
}
