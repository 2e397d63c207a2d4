package jobs

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/io/spell"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
)

// entry is a key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// fields has the values of a mapping whose keys are fixed.
type fields map[string]*yaml.Node

// entries lists a mapping, with its merge keys applied. n may be nil or null.
func (d *document) entries(n *yaml.Node, what string) ([]entry, error) {
	if n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" {
		return nil, nil
	}
	var all []entry
	err := d.collect(n, what, map[string]bool{}, &all)
	return all, err
}

// collect appends the entries of n whose keys are not yet taken.
func (d *document) collect(n *yaml.Node, what string, taken map[string]bool, all *[]entry) error {
	if n.Kind != yaml.MappingNode {
		fix := "write one name: value on each line"
		if n.Kind == yaml.SequenceNode {
			fix += ", with no dash in front"
		} else if strings.Contains(n.Value, ":") {
			fix = spaceFix
		}
		return d.at(n).fault(fix, "%s must be a mapping", what)
	}
	var merged []*yaml.Node
	own := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch line, repeated := own[key.Value]; {
		case key.Kind == yaml.SequenceNode && what == "steps":
			return d.at(key).fault("name several results without brackets, as in w, V: eigh(A)", "a key must be plain text")
		case key.Kind != yaml.ScalarNode:
			return d.at(key).fault("a variable is written ${name}", "a key must be plain text")
		case repeated:
			return d.at(key).Errorf("the key %s is repeated: it is also on line %d", expr.Shorten(key.Value), line)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case key.Tag == "!!merge":
			merged = pair[1:]
		case !taken[key.Value]:
			taken[key.Value] = true
			*all = append(*all, entry{key, value})
		}
		own[key.Value] = key.Line
	}
	for _, m := range merged {
		if err := d.collect(m, "what << merges", taken, all); err != nil {
			return err
		}
	}
	return nil
}

// fields reads a mapping that may have only those keys.
func (d *document) fields(n *yaml.Node, what string, keys []string) (fields, error) {
	all, err := d.entries(n, what)
	found := fields{}
	for _, e := range all {
		name := e.key.Value
		if !slices.Contains(keys, name) {
			fix := spell.Fix(name, keys)
			switch {
			case strings.Contains(name, ":"):
				fix = spaceFix
			case n.Style&yaml.FlowStyle != 0 && isBlank(e.value):
				fix = "inside { } a comma ends a value: write a list as [a, b]"
			case slices.Contains(optionKeys(), name) && !slices.Contains(keys, optionKeys()[0]):
				fix = "indent it under options:"
			case slices.Equal(keys, jobKeys) && e.value.Kind == yaml.ScalarNode && !isBlank(e.value):
				fix = "indent it under its section: " + strings.Join(keys, ", ")
			}
			return nil, d.at(e.key).fault(fix, "unknown key %q in %s", expr.Shorten(name), what)
		}
		found[name] = e.value
	}
	return found, err
}

// named reads a mapping whose keys are names.
func (d *document) named(n *yaml.Node, what string) ([]entry, error) {
	all, err := d.entries(n, what)
	for _, e := range all {
		if err := d.checkName(n, e); err != nil {
			return nil, err
		}
	}
	return all, err
}

// checkName fails unless the key of an entry of the mapping n is a name.
func (d *document) checkName(n *yaml.Node, e entry) error {
	if expr.IsName(e.key.Value) {
		return nil
	}
	fix := nameFix
	if n.Style&yaml.FlowStyle != 0 && isBlank(e.value) {
		fix = "inside { } a comma ends a value, and a colon needs a space after it: " + quoteFix
	}
	return d.at(e.key).fault(fix, "%q is not a name", expr.Shorten(e.key.Value))
}

const nameFix = "a name has letters, digits and _, and does not start with a digit"

// pathOrFields reads an input or an output: a mapping with a path, or just the path.
func (d *document) pathOrFields(e entry, kind string, keys []string) (fields, error) {
	what := kind + " " + e.key.Value
	if isBlank(e.value) {
		return nil, d.at(e.key).fault("put a path after the colon, or indent path: further than the name", "%s has no path", what)
	}
	if e.value.Kind != yaml.MappingNode {
		return fields{"path": e.value}, nil
	}
	found, err := d.fields(e.value, what, keys)
	if err == nil && found["path"] == nil {
		err = d.at(e.key).fault("add path: to it", "%s has no path", what)
	}
	return found, err
}

// items lists a sequence, or a single value as if it were one.
func (d *document) items(n *yaml.Node, what string) ([]*yaml.Node, error) {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}, nil
	}
	if len(n.Content) == 0 {
		return nil, d.at(n).Errorf("%s is an empty list", what)
	}
	return n.Content, nil
}
