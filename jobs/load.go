package jobs

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/io/keys"
)

// The keys of the mappings in a job file.
var (
	jobKeys    = []string{"vars", "inputs", "steps", "checks", "outputs", "options"}
	inputKeys  = slices.Concat([]string{"path", "columns", "exclude", "key", "dtype", "missing"}, keys.Names())
	outputKeys = []string{"path", "dtype", "order", "layout", "columns", "where", "formulas"}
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
	doc       *document
	overrides Overrides
	vars      map[string]*variable
}

func newLoader(doc *document, dir string, overrides Overrides) *loader {
	return &loader{job: &Job{File: doc.file, Dir: dir}, doc: doc, overrides: overrides, vars: map[string]*variable{}}
}

// Load reads a job file. It refuses two outputs with one path, and an output that
// an input's pattern would match; it does not follow an output that is a link.
// Every error is an *Error.
func Load(path string, overrides Overrides) (*Job, error) {
	doc, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	folder, _ := filepath.Split(path)
	dir, err := realDir(folder)
	if err != nil {
		return nil, err
	}
	return newLoader(doc, dir, overrides).load()
}

func (l *loader) load() (*Job, error) {
	root, err := l.doc.parse()
	if err != nil {
		return nil, err
	}
	sections, err := l.doc.fields(root, "the job", jobKeys)
	if err != nil {
		return nil, err
	}
	if err := l.readVars(sections["vars"]); err != nil {
		return nil, err
	}
	if err := l.readEach(sections["inputs"], "inputs", l.readInput); err != nil {
		return nil, err
	}
	if err := l.readSteps(sections["steps"]); err != nil {
		return nil, err
	}
	if err := l.readEach(sections["outputs"], "outputs", l.readOutput); err != nil {
		return nil, err
	}
	if err := l.readChecks(sections["checks"]); err != nil {
		return nil, err
	}
	if len(l.job.Outputs) == 0 {
		return nil, l.doc.at(root).fault("under outputs:, give a step a path, as in C: out/c.npy", "the job has no outputs")
	}
	options, err := l.doc.fields(sections["options"], "options", optionKeys())
	if err != nil {
		return nil, err
	}
	return l.finish(options)
}

func (l *loader) readEach(section *yaml.Node, what string, read func(entry) error) error {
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
	j.vars = l.listVars()
	var err error
	if j.Options, err = l.options(options); err != nil {
		return nil, err
	}
	for _, check := range []func() error{l.checkOverriddenVars, l.link, j.checkPaths} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return j, nil
}
