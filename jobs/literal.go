package jobs

import (
	"os"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
)

// A literal value is one that nobody typed: part of a file's name, or a date. Wherever
// it is put, it stays text, and is never read as a wildcard, a ~ or an expression.

// span is where the literal value of a variable lies in a text.
type span struct {
	name     string
	from, to int
}

func literal(name, value string) text {
	return text{value: value, literal: []span{{name, 0, len(value)}}}
}

// typed is the text with its literal values blanked out.
func (t text) typed() string {
	b := []byte(t.value)
	for _, s := range t.literal {
		clear(b[s.from:s.to])
	}
	return string(b)
}

// path is wordText for a path, which no literal value may lead into another folder.
func (l *loader) path(n *yaml.Node, what string) (text, error) {
	t, err := l.wordText(n, what)
	if err != nil || t.literal == nil {
		return t, err
	}
	for _, s := range t.literal {
		start := strings.LastIndexByte(t.value[:s.from], '/') + 1
		if name, _, _ := strings.Cut(t.value[start:], "/"); s.to > s.from && s.to <= start+len(name) && (name == "." || name == "..") {
			at, _ := t.at(s.from)
			return t, at.fault("rename the file", "%s is %q, which cannot be the name of a file or a folder", s.name, t.value[s.from:s.to])
		}
	}
	if first := t.literal[0]; first.from == 0 && (first.to == 0 || t.value[0] == '~') {
		t.value = "./" + t.value
		for i, s := range t.literal {
			t.literal[i] = span{s.name, s.from + len("./"), s.to + len("./")}
		}
	}
	return t, nil
}

// escaped is the text as a pattern in which only what was typed has wildcards.
func (t text) escaped() string {
	if t.literal == nil || !strings.ContainsAny(t.value, "*?[") {
		return t.value
	}
	var b strings.Builder
	done := 0
	for _, s := range t.literal {
		b.WriteString(t.value[done:s.from] + shards.Escape(t.value[s.from:s.to]))
		done = s.to
	}
	return b.String() + t.value[done:]
}

// glob is escaped for an input's path. One that exists is never read as a pattern, and so needs no escapes.
func (t text) glob(dir string) string {
	escaped := t.escaped()
	if path, err := expandHome(t.value); err == nil && escaped != t.value && !strings.ContainsAny(t.typed(), "*?[") {
		if _, err := os.Stat(resolve(dir, path)); err == nil {
			return t.value
		}
	}
	return escaped
}

var plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+(\.\d+)?([eE][-+]?\d+)?$`) })

// checkExpression lets a literal value be a number, or lie within quotes.
func (t text) checkExpression() error {
	var quote byte
	done := 0
	for _, s := range t.literal {
		for _, c := range []byte(t.value[done:s.from]) {
			if c == quote {
				quote = 0
			} else if quote == 0 && (c == '"' || c == '\'') {
				quote = c
			}
		}
		value := t.value[s.from:s.to]
		switch at, _ := t.at(s.from); {
		case quote == 0 && !plainNumber().MatchString(value):
			return at.fault(`to write it in a table's column, use {text: "${`+s.name+`}"}`, "%s is %q, which is text and not a number", s.name, expr.Shorten(value))
		case quote != 0 && strings.IndexByte(value, quote) >= 0:
			return at.fault("use the other kind of quotes", "%s is %q, which would end these quotes", s.name, expr.Shorten(value))
		}
		done = s.to
	}
	return nil
}
