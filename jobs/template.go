package jobs

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/io/spell"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
)

// Template is a job file that has been parsed. It gives a Job for any values of its variables.
type Template struct {
	doc      *document
	dir      string
	root     *yaml.Node
	sections fields
	// declared has the entries of vars, and patterns those of each.
	declared, patterns []entry

	// These are found when first needed.
	names      []string
	workingDir string
}

// Read parses a job file. Every error is an *Error.
func Read(path string) (_ *Template, err error) {
	t := new(Template)
	if t.doc, err = readDocument(path); err != nil {
		return nil, err
	}
	folder, _ := filepath.Split(path)
	if t.dir, err = realDir(folder); err != nil {
		return nil, err
	}
	if t.root, err = t.doc.parse(); err != nil {
		return nil, err
	}
	if t.sections, err = t.doc.fields(t.root, "the job", jobKeys); err != nil {
		return nil, err
	}
	if t.declared, err = t.readScalars("vars", "the variable "); err != nil {
		return nil, err
	}
	if err := t.readPatterns(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Template) readScalars(section, what string) ([]entry, error) {
	all, err := t.doc.named(t.sections[section], section)
	for i := 0; err == nil && i < len(all); i++ {
		err = t.doc.checkScalar(all[i].value, what+all[i].key.Value)
	}
	return all, err
}

// File is the job file as it was named.
func (t *Template) File() string { return t.doc.file }

// Dir is the absolute folder at which relative paths start.
func (t *Template) Dir() string { return t.dir }

// Relocate makes a copy stand for the file that it was made from.
func (t *Template) Relocate(file, dir string) { t.doc.file, t.dir = file, dir }

// Load gives the job. The overrides must have a value for each name under each. It refuses two
// outputs with one path, and an output that an input's pattern would match; it does not follow
// an output that is a link. Every error is an *Error.
func (t *Template) Load(overrides Overrides) (*Job, error) { return t.newLoader(overrides).load() }

// Vars lists the variables that the job declares or uses, sorted. It looks at the text, to
// include those in options that a flag overrides.
func (t *Template) Vars() []string {
	if t.names != nil {
		return t.names
	}
	names := []string{}
	for _, e := range slices.Concat(t.declared, t.patterns) {
		names = append(names, e.key.Value)
	}
	derived := !slices.Contains(names, yesterday)
	for _, rest, found := strings.Cut(t.doc.text, "${"); found; _, rest, found = strings.Cut(rest, "${") {
		if name := expr.LeadingWord(rest); strings.HasPrefix(rest[len(name):], "}") {
			names = append(names, name)
		}
	}
	if derived && slices.Contains(names, yesterday) {
		names = append(names, today)
	}
	slices.Sort(names)
	t.names = slices.Compact(names)
	return t.names
}

func (t *Template) unknown(flag, name string) error {
	return Position{File: t.File()}.fault(spell.Fix(name, t.Vars()), "%s names %q, but the job has no such variable", flag, name)
}

func (t *Template) working() (_ string, err error) {
	if t.workingDir == "" {
		t.workingDir, err = workingDir()
	}
	return t.workingDir, err
}
