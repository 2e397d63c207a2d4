package jobs

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/number"
)

var inputTypes = []matrix.DType{matrix.Float32, matrix.Float64, matrix.BFloat16}

func newInput(name string, at Position) Input { return Input{Name: name, At: at} }

func (in *Input) addPattern(typed string, at Position) error {
	path, err := expandHome(typed)
	if err != nil {
		return homeError(at, err)
	}
	in.Patterns = append(in.Patterns, Pattern{Text: path, At: at})
	return nil
}

func (l *loader) readInput(e entry) error {
	f, err := l.doc.pathOrFields(e, "input", inputKeys)
	if err != nil {
		return err
	}
	in := newInput(e.key.Value, l.doc.at(f["path"]))
	if err := l.readPatterns(f["path"], &in); err != nil {
		return err
	}
	if in.Selection.Columns, err = l.columnWords(f["columns"], "columns"); err != nil {
		return err
	}
	if in.Selection.Exclude, err = l.columnWords(f["exclude"], "exclude"); err != nil {
		return err
	}
	if err := l.readKeys(f, &in.Selection); err != nil {
		return err
	}
	if n := f["key"]; n != nil {
		if in.Selection.Key, err = l.word(n, "key"); err != nil {
			return err
		}
	}
	if n := f["dtype"]; n != nil {
		if in.dtype, err = choose(l, n, "an input's dtype", inputTypes...); err != nil {
			return err
		}
		in.dtypeAt, in.Selection.BFloat16 = l.doc.at(n), in.dtype == matrix.BFloat16
		in.Selection.Rules.Round = !in.Selection.BFloat16
	}
	if n := f["missing"]; n != nil {
		if in.Selection.Rules.Missing, err = l.marker(n); err != nil {
			return err
		}
		in.missingAt = l.doc.at(n)
	}
	l.job.Inputs = append(l.job.Inputs, in)
	return nil
}

// readPatterns reads a list of paths, or a single one.
func (l *loader) readPatterns(n *yaml.Node, in *Input) error {
	what := "the path of " + in.Name
	items, err := l.doc.items(n, what)
	for i := 0; err == nil && i < len(items); i++ {
		var t text
		if t, err = l.path(items[i], what); err == nil {
			err = in.addPattern(t.glob(l.job.Dir), l.doc.at(items[i]))
		}
	}
	return err
}

// columnWords reads a list of names and patterns, or a single one. n may be nil.
func (l *loader) columnWords(n *yaml.Node, what string) ([]string, error) {
	if n == nil {
		return nil, nil
	}
	items, err := l.doc.items(n, what)
	words := make([]string, len(items))
	for i := 0; err == nil && i < len(items); i++ {
		// A column may have no name, as the first of a table that R saved does.
		if nameless := items[i].Value == "" && items[i].Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0; !nameless {
			var t text
			t, err = l.wordText(items[i], what)
			words[i] = t.escaped()
		}
	}
	return words, err
}

func (l *loader) marker(n *yaml.Node) (*number.Marker, error) {
	word, err := l.word(n, "missing")
	if err != nil {
		return nil, err
	}
	marker, err := number.ParseMarker(strings.NewReplacer(".inf", "inf", ".nan", "nan").Replace(strings.ToLower(word)))
	if err != nil {
		return nil, l.doc.at(n).fault("write it as -1, 255 or -9999.9", "missing must be a number, but is %q", word)
	}
	return marker, nil
}
