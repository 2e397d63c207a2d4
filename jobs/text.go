package jobs

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/jobs/expr"
)

// text is a scalar with its variables expanded, which can still say where each
// of its bytes was written.
type text struct {
	value    string
	doc      *document
	node     *yaml.Node
	replaced []replacement // from left to right
	literal  []span        // likewise
}

// replacement says that node.Value[from:to] became that many bytes.
type replacement struct{ from, to, length int }

// at is the position of a byte of the value. All of a variable's text is at its $.
func (t text) at(offset int) (_ Position, variable *replacement) {
	for _, r := range t.replaced {
		if offset < r.from {
			break
		}
		if offset < r.from+r.length {
			return t.doc.within(t.node, r.from), &r
		}
		offset += r.to - r.from - r.length
	}
	return t.doc.within(t.node, offset), nil
}

// varies reports whether a variable gave any of those bytes of the value.
func (t text) varies(from, to int) bool {
	shift := 0
	for _, r := range t.replaced {
		if start := r.from + shift; start < to && from < start+r.length {
			return true
		}
		shift += r.length - (r.to - r.from)
	}
	return false
}

// locate gives an error in an expression its place in the job.
func (t text) locate(err error) error {
	failed, ok := errors.AsType[*expr.Error](err)
	if !ok {
		return err
	}
	at, variable := t.at(failed.Offset)
	if variable != nil {
		return at.fault(failed.Fix, "%w (the expression expands to %s)", err, expr.Shorten(t.value))
	}
	return at.fault(failed.Fix, "%w", err)
}

// within is the position of a byte of a scalar's value, or of its end. Quoting
// and folding change the spaces, so it counts the other characters.
func (d *document) within(n *yaml.Node, offset int) Position {
	skip := 0
	for _, r := range n.Value[:offset] {
		if !unicode.IsSpace(r) {
			skip++
		}
	}
	atEnd := strings.TrimSpace(n.Value[offset:]) == ""
	c := d.startOf(n)
	for c.line <= len(d.lines) && (skip > 0 || !atEnd) {
		r, length := c.peek(n.Style)
		if !unicode.IsSpace(r) {
			if skip == 0 {
				break
			}
			skip--
		}
		c.advance(length)
	}
	return d.position(c.line, c.column)
}

// cursor steps through the characters of a document.
type cursor struct {
	doc          *document
	line, column int
	rest         []rune // of the line
}

// startOf is a cursor past a scalar's anchor, tag, and opening quote or header.
func (d *document) startOf(n *yaml.Node) *cursor {
	_, rest := d.at(n).split()
	c := &cursor{doc: d, line: n.Line, column: n.Column, rest: []rune(rest)}
	hasProperties := n.Anchor != "" || n.Style&yaml.TaggedStyle != 0
	for inWord := false; hasProperties && c.line <= len(d.lines); {
		r, length := c.peek(0)
		if r == '#' && !inWord {
			length = len(c.rest)
		} else if inWord = !unicode.IsSpace(r) && (inWord || r == '&' || r == '!'); !inWord && !unicode.IsSpace(r) {
			break
		}
		c.advance(length)
	}
	switch {
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && n.Value != "":
		c.advance(len(c.rest) + 1)
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		c.advance(1)
	}
	return c
}

func (c *cursor) advance(length int) {
	if length <= len(c.rest) {
		c.column, c.rest = c.column+length, c.rest[length:]
		return
	}
	c.line, c.column = c.line+1, 1
	c.rest = []rune(c.doc.position(c.line, 1).Source)
}

// peek is the next character of a scalar of that style, and how many characters
// spell it. Of an escape it tells only whether it is a space.
func (c *cursor) peek(style yaml.Style) (r rune, length int) {
	switch {
	case len(c.rest) == 0:
		return '\n', 1
	case style&yaml.SingleQuotedStyle != 0 && c.rest[0] == '\'':
		return '\'', 2
	case style&yaml.DoubleQuotedStyle == 0 || c.rest[0] != '\\':
		return c.rest[0], 1
	case len(c.rest) == 1 || strings.ContainsRune(" \ttnrvfN_LP", c.rest[1]):
		return ' ', 2
	}
	digits := min(map[rune]int{'x': 2, 'u': 4, 'U': 8}[c.rest[1]], len(c.rest)-2)
	code, _ := strconv.ParseInt(string(c.rest[2:2+digits]), 16, 32)
	return rune(code), 2 + digits
}
