package jobs

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/io/spell"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
)

func (d *document) checkScalar(n *yaml.Node, what string) error {
	first, _ := utf8.DecodeRuneInString(n.Value)
	last, _ := utf8.DecodeLastRuneInString(n.Value)
	switch {
	case n.Kind != yaml.ScalarNode:
		return d.at(n).fault("if it is text, "+quoteFix, "%s must be a single value, not a list or a mapping", what)
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool"}, n.Tag):
		return d.at(n).fault("write ~ for not; if it is text, "+quoteFix, "the YAML tag %s means nothing in a job", n.Tag)
	case n.Style&yaml.TaggedStyle == 0 && d.file != "" && d.startsWith(n, "!"): // the parser drops a tag with no name
		return d.at(n).fault("write ~ for not, or else "+quoteFix, "YAML takes this ! for a tag, and drops it")
	case d.file != "" && strings.ContainsRune(n.Value, unicode.ReplacementChar):
		at := d.within(n, strings.IndexRune(n.Value, unicode.ReplacementChar))
		return at.fault("save the job file as UTF-8", "this character is not valid UTF-8")
	case n.Style == 0 && isCurlyQuote(first) && isCurlyQuote(last):
		return d.at(n).fault(`retype them as plain " marks`, "YAML does not take curly quotes for quotes")
	}
	return nil
}

// startsWith reports whether a value is written with that prefix, after any anchor.
func (d *document) startsWith(n *yaml.Node, prefix string) bool {
	_, rest := d.at(n).split()
	return strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(rest, "&"+n.Anchor), " \t"), prefix)
}

func isCurlyQuote(r rune) bool { return strings.ContainsRune("“”„‘’‚«»", r) }

// word is an expanded scalar that may not be empty.
func (l *loader) word(n *yaml.Node, what string) (string, error) {
	t, err := l.wordText(n, what)
	return t.value, err
}

func (l *loader) wordText(n *yaml.Node, what string) (text, error) {
	t, err := l.expand(n, what)
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		end := len(strings.TrimRight(t.value, "\n"))
		for _, s := range t.literal {
			end = max(end, s.to)
		}
		t.value = t.value[:end]
	}
	if err == nil && t.value == "" {
		err = l.doc.at(n).Errorf("%s is empty", what)
	}
	return t, err
}

// choose reads one of the choices by name. If n is nil it is the zero value.
func choose[T any](l *loader, n *yaml.Node, what string, choices ...T) (T, error) {
	var none T
	if n == nil {
		return none, nil
	}
	word, err := l.word(n, what)
	if err != nil {
		return none, err
	}
	choice, ok := named(word, choices)
	if !ok {
		err = l.doc.at(n).fault(listed(choices), "%s cannot be %q", what, expr.Shorten(word))
	}
	return choice, err
}

func named[T any](word string, choices []T) (none T, _ bool) {
	for _, choice := range choices {
		if strings.EqualFold(word, fmt.Sprint(choice)) {
			return choice, true
		}
	}
	return none, false
}

func listed[T any](choices []T) string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = fmt.Sprint(choice)
	}
	return spell.List(names)
}
