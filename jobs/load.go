package jobs

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/io/keys"
)

// The keys of the mappings in a job file.
var (
	jobKeys    = []string{"vars", "each", "inputs", "steps", "checks", "outputs", "options"}
	inputKeys  = slices.Concat([]string{"path", "columns", "exclude", "key", "dtype", "missing"}, keys.Names())
	outputKeys = []string{"path", "dtype", "order", "layout", "columns", "where", "formulas", "distances"}
	columnKeys = []string{"value", "dtype", "text"}
)

func optionKeys() []string {
	var keys []string
	for _, o := range AllOptions() {
		keys = append(keys, o.Name)
	}
	return keys
}

// loader builds a Job.
type loader struct {
	job       *Job
	template  *Template
	doc       *document
	overrides Overrides
	vars      map[string]*variable
}

func (t *Template) newLoader(overrides Overrides) *loader {
	l := &loader{job: &Job{File: t.File(), Dir: t.dir}, template: t, doc: new(*t.doc), overrides: overrides, vars: map[string]*variable{}}
	for _, e := range t.declared {
		l.vars[e.key.Value] = &variable{node: e.value}
	}
	return l
}

// Load reads a job file, and gives its job for those overrides. Every error is an *Error.
func Load(path string, overrides Overrides) (*Job, error) {
	t, err := Read(path)
	if err != nil {
		return nil, err
	}
	return t.Load(overrides)
}

func (l *loader) load() (*Job, error) {
	sections := l.template.sections
	if err := l.readNamed(sections["inputs"], "inputs", l.readInput); err != nil {
		return nil, err
	}
	if err := l.readSteps(sections["steps"]); err != nil {
		return nil, err
	}
	if err := l.readNamed(sections["outputs"], "outputs", l.readOutput); err != nil {
		return nil, err
	}
	if err := l.readChecks(sections["checks"]); err != nil {
		return nil, err
	}
	if len(l.job.Outputs) == 0 {
		return nil, l.doc.at(l.template.root).fault("under outputs:, give a step a path, as in C: out/c.npy", "the job has no outputs")
	}
	options, err := l.doc.fields(sections["options"], "options", optionKeys())
	if err != nil {
		return nil, err
	}
	return l.finish(options)
}

func (l *loader) readNamed(section *yaml.Node, what string, read func(entry) error) error {
	all, err := l.doc.named(section, what)
	for i := 0; err == nil && i < len(all); i++ {
		err = read(all[i])
	}
	return err
}

// finish makes the checks that need the whole job.
func (l *loader) finish(options fields) (*Job, error) {
	j := l.job
	slices.SortFunc(j.Inputs, func(a, b Input) int { return strings.Compare(a.Name, b.Name) })
	var err error
	if j.Options, err = l.options(options); err != nil {
		return nil, err
	}
	for _, check := range []func() error{l.checkOverriddenVars, l.link, j.checkPaths, l.checkOutputsAgainstEach} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return j, nil
}
