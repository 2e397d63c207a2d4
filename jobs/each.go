package jobs

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/io/shards"
)

// Setting is a variable's value in one run.
type Setting struct{ Name, Value string }

// Settings tell one of a job's runs from the others. A job with no each, in its file or
// on the command line, has one run and no settings.
type Settings []Setting

// String is on one line, whatever the values hold.
func (s Settings) String() string {
	words := make([]string, len(s))
	for i, setting := range s {
		value := strconv.Quote(setting.Value)
		if value[1:len(value)-1] == setting.Value && setting.Value != "" && !strings.Contains(value, " ") {
			value = setting.Value
		}
		words[i] = setting.Name + "=" + value
	}
	return strings.Join(words, " ")
}

// With is the overrides of one run.
func (o Overrides) With(settings Settings) Overrides {
	if len(settings) > 0 {
		given := o.Vars
		o.Vars = make(map[string]string, len(given)+len(settings))
		maps.Copy(o.Vars, given)
	}
	for _, s := range settings {
		o.Vars[s.Name] = s.Value
	}
	return o
}

// Run is one run of a job or, if Err is set, stands for those that could not be listed.
type Run struct {
	Settings Settings
	Err      error
}

// Runs lists every combination of the values that --each gives the job's variables, and of
// the matches of its patterns. The first name changes slowest. The overrides may fix a
// name that has a pattern. Unless it is nil, coming gives the stems of files yet to be made.
func (t *Template) Runs(o Overrides, coming func(shards.Star) []string) ([]Run, error) {
	runs := []Run{{}}
	for _, s := range o.Each {
		if !slices.Contains(t.Vars(), s.Name) {
			if o.SharedVars {
				continue
			}
			return nil, t.unknown("--each", s.Name)
		}
		runs = branch(runs, s.Name, func(Settings) ([]string, error) { return s.Values, nil })
	}
	for _, e := range t.patterns {
		name := e.key.Value
		if _, fixed := o.Vars[name]; fixed || slices.ContainsFunc(o.Each, func(s Series) bool { return s.Name == name }) {
			continue
		}
		runs = branch(runs, name, func(settings Settings) ([]string, error) { return t.newLoader(o.With(settings)).stems(e, coming) })
		if len(runs) > MostRuns {
			return nil, t.doc.at(e.value).fault("narrow the pattern", "%w", errTooManyRuns)
		}
	}
	return runs, nil
}

// branch puts one run for each value in the place of each run. It stops once they are too many.
func branch(runs []Run, name string, values func(Settings) ([]string, error)) (branched []Run) {
	for i := 0; i < len(runs) && len(branched) <= MostRuns; i++ {
		run := runs[i]
		var found []string
		if run.Err == nil {
			found, run.Err = values(run.Settings)
		}
		if branched = slices.Grow(branched, len(found)); run.Err != nil {
			branched = append(branched, run)
		}
		for _, value := range found {
			branched = append(branched, Run{Settings: slices.Concat(run.Settings, Settings{{name, value}})})
		}
	}
	return branched
}

// HasPatterns reports whether the job's runs depend on which files there are.
func (t *Template) HasPatterns() bool { return len(t.patterns) > 0 }

func (t *Template) readPatterns() (err error) {
	if n := t.sections["each"]; n != nil && n.Kind == yaml.ScalarNode && n.Tag != "!!null" && !strings.Contains(n.Value, ":") {
		return t.doc.at(n).fault(`write it as {part: "data/*.npy"}`, "each needs a name for the text that the * matches")
	}
	if t.patterns, err = t.readScalars("each", "the pattern for "); err != nil {
		return err
	}
	for _, e := range t.declared {
		if t.matches(e.key.Value) {
			return t.doc.at(e.key).fault("remove it here; --set picks one value", "%s is under both vars and each", e.key.Value)
		}
	}
	return nil
}

// matches reports whether a variable has a pattern.
func (t *Template) matches(name string) bool {
	return slices.ContainsFunc(t.patterns, func(e entry) bool { return e.key.Value == name })
}

func (t *Template) matchedNames() (names []string) {
	for _, e := range t.patterns {
		names = append(names, e.key.Value)
	}
	return names
}

func (l *loader) star(e entry) (shards.Star, error) {
	t, err := l.path(e.value, "the pattern for "+e.key.Value)
	if err != nil {
		return shards.Star{}, err
	}
	typed := t.typed()
	at := strings.IndexByte(typed, '*')
	switch {
	case at < 0:
		return shards.Star{}, l.doc.at(e.value).fault("for a range or a list of values, use --each", "the pattern for %s has no *", e.key.Value)
	case strings.Count(typed, "*") > 1:
		return shards.Star{}, l.doc.at(e.value).fault(`give each its own name, as in {day: "data/*/", part: "data/${day}/*.npy"}`, "the pattern for %s has more than one *", e.key.Value)
	}
	before, err := expandHome(t.value[:at])
	if err != nil {
		return shards.Star{}, homeError(l.doc.at(e.value), err)
	}
	return shards.NewStar(l.job.Dir, before, t.value[at+1:]), nil
}

func (l *loader) stems(e entry, coming func(shards.Star) []string) ([]string, error) {
	star, err := l.star(e)
	if err != nil {
		return nil, err
	}
	var more []string
	if coming != nil {
		more = coming(star)
	}
	stems, err := star.Stems(MostRuns, more)
	if err == nil {
		return stems, nil
	}
	fix := ""
	if errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(e.value.Value, "?[") {
		fix = "the * is its only wildcard"
	}
	return nil, l.doc.at(e.value).fault(fix, "each %s: %w", e.key.Value, err)
}

// checkOutputsAgainstEach keeps the job from taking its own outputs for new files next time.
func (l *loader) checkOutputsAgainstEach() error {
	for _, e := range l.template.patterns {
		star, err := l.star(e)
		if err != nil {
			return err
		}
		for _, out := range l.job.Outputs {
			if stem, matches := star.StemOf(out.Path); matches && stem != l.overrides.Vars[e.key.Value] {
				return out.At.fault("write it under another name, or to another folder", "the output %s would itself match the pattern for %s (%s)", out.Name, e.key.Value, e.value.Value)
			}
		}
	}
	return nil
}
