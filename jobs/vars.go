package jobs

import (
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/io/spell"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
)

// variable is an entry of vars. It is expanded when first used.
type variable struct {
	node              *yaml.Node
	value             text
	started, finished bool
}

// checkOverriddenVars catches a misspelt --set, which would run the default job.
func (l *loader) checkOverriddenVars() error {
	for _, name := range slices.Sorted(maps.Keys(l.overrides.Vars)) {
		if !l.overrides.SharedVars && !slices.Contains(l.template.Vars(), name) {
			return l.template.unknown("--set", name)
		}
	}
	return nil
}

// expand replaces each ${name} and ${env:NAME} in a scalar. $${ stands for ${.
func (l *loader) expand(n *yaml.Node, what string) (text, error) {
	t := text{doc: l.doc, node: n}
	if err := l.doc.checkScalar(n, what); err != nil {
		return t, err
	}
	var b strings.Builder
	for done := 0; ; {
		plain, rest, found := strings.Cut(n.Value[done:], "${")
		if err := l.checkBraces(plain, n, done); err != nil {
			return t, err
		}
		if !found {
			t.value = b.String() + plain
			return t, nil
		}
		r, value := replacement{from: done + len(plain)}, text{value: "${"}
		if unescaped, escaped := strings.CutSuffix(plain, "$"); escaped {
			plain, r.from, r.to = unescaped, r.from-1, r.from+len("${")
		} else {
			name, _, closed := strings.Cut(rest, "}")
			if !closed {
				return t, l.doc.within(n, r.from).fault("add a }", "this ${ is never closed")
			}
			var err error
			if value, err = l.lookup(name, n, r.from); err != nil {
				return t, err
			}
			r.to = r.from + len("${}") + len(name)
		}
		r.length = len(value.value)
		if err := l.doc.grow(n, r.length-(r.to-r.from)); err != nil {
			return t, err
		}
		b.WriteString(plain)
		for _, s := range value.literal {
			t.literal = append(t.literal, span{s.name, b.Len() + s.from, b.Len() + s.to})
		}
		if err := l.doc.grow(n, len(value.literal)); err != nil { // they may be empty
			return t, err
		}
		b.WriteString(value.value)
		t.replaced, done = append(t.replaced, r), r.to
	}
}

// checkBraces refuses a shell's $name in the plain text at that offset of n, where
// it can only be meant as a variable: it would end up in a file's name.
func (l *loader) checkBraces(plain string, n *yaml.Node, offset int) error {
	for at := 0; ; {
		before, rest, found := strings.Cut(plain[at:], "$")
		if !found {
			return nil
		}
		at += len(before) + 1
		name := expr.LeadingWord(rest)
		_, meant := l.overrides.Vars[name]
		meant = meant || l.vars[name] != nil || l.template.matches(name) || name == today || name == yesterday
		written := name
		if !meant && offset+at == 1 && strings.HasPrefix(rest[len(name):], "/") {
			_, meant = os.LookupEnv(name)
			written = "env:" + name
		}
		if meant {
			return l.doc.within(n, offset+at-1).fault("write ${"+written+"}", "$%s needs braces to be a variable", name)
		}
	}
}

// lookup is the value of a variable that is used at that offset of n.
func (l *loader) lookup(name string, n *yaml.Node, offset int) (text, error) {
	if outside, ok := strings.CutPrefix(name, "env:"); ok {
		value, set := os.LookupEnv(outside)
		if !set {
			return text{}, l.doc.within(n, offset).Errorf("the environment variable %q is not set", expr.Shorten(outside))
		}
		return text{value: value}, nil
	}
	t, err := l.variable(name, n, offset)
	if l.job.Vars == nil {
		l.job.Vars = map[string]string{}
	}
	l.job.Vars[name] = t.value
	return t, err
}

func (l *loader) variable(name string, n *yaml.Node, offset int) (_ text, err error) {
	given, isGiven := l.overrides.Vars[name]
	v := l.vars[name]
	switch {
	case isGiven && l.template.matches(name):
		return literal(name, given), nil
	case isGiven:
		return text{value: given}, nil
	case l.template.matches(name):
		return text{}, l.doc.within(n, offset).fault("a pattern under each may use only the names above it", "the variable %s has no value here", name)
	case v == nil && (name == today || name == yesterday):
		return literal(name, l.overrides.date(name)), nil
	case v == nil:
		fix := spell.Fix(name, append(slices.Sorted(maps.Keys(l.vars)), l.template.matchedNames()...))
		if _, set := os.LookupEnv(name); set {
			fix = "to read the environment, write ${env:" + name + "}"
		} else if fix == "" {
			fix = "define it under vars, or with --set"
		}
		return text{}, l.doc.within(n, offset).fault(fix, "the variable %q is not defined", expr.Shorten(name))
	case v.finished:
		return v.value, nil
	case v.started:
		return text{}, l.doc.within(n, offset).Errorf("the variable %s is defined in terms of itself", name)
	}
	v.started = true
	v.value, err = l.expand(v.node, name)
	v.finished = true
	return v.value, err
}
