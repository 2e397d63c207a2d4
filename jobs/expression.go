package jobs

import (
	"os"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/jobs/expr"
)

// FromExpression makes the job of one expression, whose inputs are NAME=path
// arguments. An input's mapping, in braces, may stand for its path. The output
// path may be empty. Every error is an *Error.
func FromExpression(expression string, inputs []string, output string, overrides Overrides) (*Job, error) {
	dir, err := workingDir()
	if err != nil {
		return nil, err
	}
	l := (&Template{doc: newDocument("", expression), dir: dir}).newLoader(overrides)
	names := map[string]bool{}
	for i, argument := range inputs {
		if err := l.readArgument(argument); err != nil {
			return nil, err
		}
		in := l.job.Inputs[i]
		if names[in.Name] {
			return nil, in.At.fault("to stack several files, give one glob, in quotes", "%s is given twice", in.Name)
		}
		names[in.Name] = true
	}
	out := newOutput("result")
	for names[out.Name] || strings.Contains(expression, out.Name) {
		out.Name += "_"
	}
	if err := out.setType(overrides.DType); err != nil {
		return nil, err
	}
	if output != "" {
		if out.Path, err = outputPath(dir, output, Position{}); err != nil {
			return nil, err
		}
	}
	l.job.Outputs = []Output{out}
	if err := l.readStep(entry{&yaml.Node{Value: out.Name}, &yaml.Node{Kind: yaml.ScalarNode, Value: l.doc.text, Line: 1, Column: 1}}); err != nil {
		return nil, err
	}
	return l.finish(nil)
}

// readArgument adds the input of NAME=path or NAME={path: …}.
func (l *loader) readArgument(argument string) error {
	at := Position{Line: 1, Column: 1, Source: argument}
	name, path, found := strings.Cut(argument, "=")
	switch {
	case !found || path == "":
		return at.fault("put the expression in quotes, then name each file, as in A=a.npy", "expected NAME=path")
	case !expr.IsName(name):
		return at.fault(nameFix, "%q is not a name", name)
	}
	if _, err := os.Lstat(path); err != nil && path[0] == '{' && strings.Contains(path, ":") {
		inner := *l
		inner.doc = newDocument("", path)
		mapping, err := inner.doc.parse()
		if err != nil {
			return err
		}
		return inner.readInput(entry{&yaml.Node{Value: name}, mapping})
	}
	at.Column += utf8.RuneCountInString(name + "=")
	in := newInput(name, at)
	err := in.addPattern(path, at)
	l.job.Inputs = append(l.job.Inputs, in)
	return err
}

// setType takes the value of --dtype, which may be empty.
func (out *Output) setType(name string) error {
	var ok bool
	if out.DType, ok = named(name, outputTypes); !ok && name != "" {
		return Position{}.fault(listed(outputTypes), "--dtype cannot be %q", expr.Shorten(name))
	}
	return nil
}
