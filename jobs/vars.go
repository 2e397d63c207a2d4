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
	value             string
	started, finished bool
}

func (l *loader) readVars(n *yaml.Node) error {
	all, err := l.doc.named(n, "vars")
	for _, e := range all {
		if err := l.doc.checkScalar(e.value, "the variable "+e.key.Value); err != nil {
			return err
		}
		l.vars[e.key.Value] = &variable{node: e.value}
	}
	return err
}

// Vars lists the variables that the job declares or uses, sorted.
func (j *Job) Vars() []string { return j.vars }

// listVars looks at the text, to include variables in options that a flag overrides.
func (l *loader) listVars() []string {
	names := slices.Collect(maps.Keys(l.vars))
	for _, rest, found := strings.Cut(l.doc.text, "${"); found; _, rest, found = strings.Cut(rest, "${") {
		if name := expr.LeadingWord(rest); strings.HasPrefix(rest[len(name):], "}") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkOverriddenVars catches a misspelt --set, which would run the default job.
func (l *loader) checkOverriddenVars() error {
	for _, name := range slices.Sorted(maps.Keys(l.overrides.Vars)) {
		if !l.overrides.SharedVars && !slices.Contains(l.job.vars, name) {
			return Position{File: l.doc.file}.fault(spell.Fix(name, l.job.vars), "--set names %q, but the job has no such variable", name)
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
		r, value := replacement{from: done + len(plain)}, "${"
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
		r.length = len(value)
		if err := l.doc.grow(n, r.length-(r.to-r.from)); err != nil {
			return t, err
		}
		b.WriteString(plain)
		b.WriteString(value)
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
		meant = meant || l.vars[name] != nil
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
func (l *loader) lookup(name string, n *yaml.Node, offset int) (string, error) {
	if outside, ok := strings.CutPrefix(name, "env:"); ok {
		value, set := os.LookupEnv(outside)
		if !set {
			return "", l.doc.within(n, offset).Errorf("the environment variable %q is not set", expr.Shorten(outside))
		}
		return value, nil
	}
	if value, ok := l.overrides.Vars[name]; ok {
		return value, nil
	}
	v := l.vars[name]
	switch {
	case v == nil:
		fix := spell.Fix(name, slices.Sorted(maps.Keys(l.vars)))
		if _, set := os.LookupEnv(name); set {
			fix = "to read the environment, write ${env:" + name + "}"
		} else if fix == "" {
			fix = "define it under vars, or with --set"
		}
		return "", l.doc.within(n, offset).fault(fix, "the variable %q is not defined", expr.Shorten(name))
	case v.finished:
		return v.value, nil
	case v.started:
		return "", l.doc.within(n, offset).Errorf("the variable %s is defined in terms of itself", name)
	}
	v.started = true
	t, err := l.expand(v.node, name)
	v.value, v.finished = t.value, true
	return v.value, err
}
