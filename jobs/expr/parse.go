package expr

import (
	"errors"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Parse reads an expression and checks its calls against the functions. Every error is an *Error.
func Parse(text string, functions Functions) (*Node, error) {
	p := parser{text: text, tupleAt: -1, functions: functions, next: scan(text, 0)}
	if p.next.text == "" {
		return nil, errorAt(0, "the expression is empty")
	}
	n, err := p.expression()
	if err == nil && p.next.text != "" {
		err = p.unexpected("an operator")
	}
	if err != nil {
		return nil, err
	}
	return n, nil
}

// parser descends through Python's levels of precedence.
type parser struct {
	text      string
	functions Functions
	next      token
	end       int // of the last token taken
	depth     int
	// tupleAt is the offset at which a list may have parentheses. Elsewhere (0,5) is a slip.
	tupleAt int
}

func (p *parser) take() token {
	t := p.next
	p.end = t.offset + len(t.text)
	p.next = scan(p.text, p.end)
	return t
}

func (p *parser) accept(text string) bool {
	if p.next.text != text {
		return false
	}
	p.take()
	return true
}

// at reports whether the next token is one of these one-byte symbols.
func (p *parser) at(symbols string) bool {
	return len(p.next.text) == 1 && strings.Contains(symbols, p.next.text)
}

// finish gives n the text from start to the last token taken.
func (p *parser) finish(start int, n *Node) *Node {
	n.Text = p.text[start:p.end]
	return n
}

func (p *parser) unexpected(wanted string) *Error {
	t := p.next
	if t.text == "" {
		return errorAt(t.offset, "the expression ends where %s should follow", wanted)
	}
	err := errorAt(t.offset, "expected %s but found %q", wanted, Shorten(t.text))
	err.Fix = symbolFix(t.text)
	if err.Fix == "" && (IsName(t.text) || isNumber(t.text) || t.text == "(") {
		err.Fix = "is an operator (@ + - * /) missing before it?"
	}
	return err
}

func (p *parser) close(open token, closer string) *Error {
	switch {
	case p.accept(closer):
		return nil
	case p.next.text == "":
		return errorAt(open.offset, "this %s is never closed", open.text).Suggest("add a %s; inside YAML's { }, quote an expression that has a comma", closer)
	}
	return p.unexpected(closer)
}

func (p *parser) expression() (*Node, *Error) { return p.chain(op.Comparison) }

// operator is the map that the next token stands for at that level, or nil.
func (p *parser) operator(level op.Level) *op.Map {
	for _, m := range op.Maps {
		if m.Level == level && m.Symbol == p.next.text {
			return m
		}
	}
	return nil
}

// chain reads operands that are joined by the operators of one level.
func (p *parser) chain(level op.Level) (*Node, *Error) {
	if level == op.Prefix {
		return p.unary()
	}
	start := p.next.offset
	left, err := p.chain(level + 1)
	for count := 0; err == nil && (p.operator(level) != nil || level == op.Multiplicative && p.at("@")); count++ {
		if level == op.Comparison && count > 0 {
			return nil, errorAt(p.next.offset, "comparisons cannot be chained, and & and | bind more tightly than they do").
				Suggest("put each in parentheses, as in (0 < A) & (A < 1)")
		}
		n := &Node{Kind: Operator, Map: p.operator(level)}
		symbol := p.take()
		var right *Node
		if right, err = p.chain(level + 1); err != nil {
			break
		}
		n.Name, n.Args, n.Offset = symbol.text, []*Node{left, right}, symbol.offset
		if n.Map == nil {
			n.Kind, n.factors = Product, max(left.factors, 1)+max(right.factors, 1)
		}
		if n.factors > MaxFactors {
			err = n.Errorf("a chain of @ may have at most %d factors", MaxFactors)
		}
		left = p.finish(start, n)
	}
	return left, err
}

// unary is on every path by which the parser recurses, so it holds the limit.
func (p *parser) unary() (*Node, *Error) {
	if err := p.checkNesting(p.depth); err != nil {
		return nil, err
	}
	p.depth++
	defer func() { p.depth-- }()
	m := p.operator(op.Prefix)
	if m == nil && !p.at("+") {
		return p.power()
	}
	sign := p.take()
	n, err := p.unary()
	if err != nil || m == nil {
		return n, err
	}
	return p.finish(sign.offset, &Node{Kind: Operator, Map: m, Name: sign.text, Args: []*Node{n}, Offset: sign.offset, factors: n.factors}), nil
}

// power binds more tightly than a sign on its left, and groups from the right.
func (p *parser) power() (*Node, *Error) {
	start := p.next.offset
	base, err := p.postfix()
	m := p.operator(op.Exponent)
	if err != nil || m == nil {
		return base, err
	}
	symbol := p.take()
	exponent, err := p.unary()
	if err != nil {
		return nil, err
	}
	return p.finish(start, &Node{Kind: Operator, Map: m, Name: symbol.text, Args: []*Node{base, exponent}, Offset: symbol.offset}), nil
}

func (p *parser) checkNesting(depth int) *Error {
	if depth > MaxNesting {
		return errorAt(p.next.offset, "an expression may be nested at most %d deep", MaxNesting).Suggest("split it into steps")
	}
	return nil
}

func (p *parser) postfix() (*Node, *Error) {
	start := p.next.offset
	n, err := p.atom()
	for suffixes := 1; err == nil && p.at(".["); suffixes++ {
		if err = p.checkNesting(suffixes); err != nil {
			break
		}
		if t := p.take(); t.text == "." {
			n, err = p.attribute(n)
		} else {
			n, err = p.subscript(n, t)
		}
		if err == nil {
			p.finish(start, n)
		}
	}
	return n, err
}

func (p *parser) atom() (*Node, *Error) {
	t := p.next
	switch {
	case p.accept("("):
		n, err := p.expression()
		if err != nil {
			return nil, err
		}
		if p.at(",") && t.offset == p.tupleAt {
			return p.list(t, ")", n)
		}
		return n, p.close(t, ")")
	case p.accept("["):
		return p.list(t, "]")
	case isNumber(t.text):
		value, err := strconv.ParseFloat(p.take().text, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return nil, errorAt(t.offset, "%s is not a number", Shorten(t.text)).
				Suggest("write numbers as 2, 0.5 or 1e-3, and products as 2 * A")
		}
		return &Node{Kind: Number, Value: value, Text: t.text, Offset: t.offset}, nil
	case IsName(t.text):
		if p.take(); p.at("(") {
			return p.call(t)
		}
		return &Node{Kind: Name, Name: t.text, Text: t.text, Offset: t.offset}, nil
	}
	return nil, p.unexpected("a name, a number or (")
}

func (p *parser) attribute(of *Node) (*Node, *Error) {
	if !IsName(p.next.text) {
		return nil, p.unexpected("T")
	}
	t := p.take()
	switch {
	case t.text == "T" && p.at("("):
		return nil, errorAt(p.next.offset, ".T is not a function").Suggest("write %s.T", of.Operand())
	case t.text == "T":
		return &Node{Kind: Transpose, Args: []*Node{of}, Offset: t.offset, factors: of.factors}, nil
	case t.text == "columns":
		return &Node{Kind: Names, Args: []*Node{of}, Offset: t.offset}, nil
	case of.Kind == Name && (of.Name == "np" || of.Name == "numpy" || of.Name == "torch"):
		for p.accept(".") && IsName(p.next.text) {
			t = p.take()
		}
		if !p.at("(") {
			return nil, of.Errorf("%s is not known here", p.text[of.Offset:p.end]).Suggest("write pi, inf and nan with nothing in front, and newaxis as None")
		}
		return nil, of.Errorf("functions are called without %s. in front", of.Name).Suggest("%s", p.functions.fix(t.text, "A"))
	}
	fix := p.functions.fix(t.text, of.Operand())
	if of.Kind == Name && !p.at("(") && !strings.HasPrefix(fix, "write") {
		fix = "for a column, write " + of.Name + `["` + Shorten(t.text) + `"]`
	}
	return nil, errorAt(t.offset, "unknown attribute .%s: there are only .T and .columns", Shorten(t.text)).Suggest("%s", fix)
}

// quoted reads text in quotes. It is taken as it stands, with no escapes.
func (p *parser) quoted() (*Node, *Error) {
	quote := p.next
	label, _, closed := strings.Cut(p.text[quote.offset+1:], quote.text)
	if !closed {
		return nil, errorAt(quote.offset, "this quote is never closed").Suggest("add a %s", quote.text)
	}
	p.next.text += label + quote.text
	return &Node{Kind: Text, Label: label, Text: p.take().text, Offset: quote.offset}, nil
}

// column reads the rest of X["name"].
func (p *parser) column(of *Node, open token) (*Node, *Error) {
	name, err := p.quoted()
	if err != nil {
		return nil, err
	} else if of.Kind != Name {
		return nil, name.Errorf("only an input has named columns").Suggest(`take the column first, as in X["id"][:10]`)
	}
	return &Node{Kind: Column, Name: of.Name, Label: name.Label, Offset: of.Offset}, p.close(open, "]")
}

func (p *parser) subscript(of *Node, open token) (*Node, *Error) {
	if p.at(`"'`) {
		return p.column(of, open)
	}
	n := &Node{Kind: Subscript, Args: []*Node{of}, Offset: open.offset}
	for {
		index, err := p.index()
		if err != nil {
			return nil, err
		}
		n.Args = append(n.Args, index)
		if !p.accept(",") || p.at("]") {
			return n, p.close(open, "]")
		}
		if len(n.Args) > 2 {
			return nil, errorAt(p.next.offset, "too many indices: nothing has more than two dimensions")
		}
	}
}

func (p *parser) index() (*Node, *Error) {
	start := p.next.offset
	var parts []*Node
	for len(parts) == 0 || len(parts) < 3 && p.accept(":") {
		var part *Node
		if len(parts) == 0 && p.at(",]") {
			return nil, p.unexpected("an index, or a range such as 10:20")
		}
		if !p.accept("None") && !p.at(":,]") && p.next.text != "" {
			var err *Error
			if part, err = p.expression(); err != nil {
				return nil, err
			}
		}
		parts = append(parts, part)
	}
	switch {
	case len(parts) > 1:
		return p.finish(start, &Node{Kind: Range, Args: append(parts, nil)[:3], Offset: start}), nil
	case parts[0] == nil:
		return &Node{Kind: NewAxis, Offset: start}, nil
	}
	return parts[0], nil
}

// list reads the rest of a list, which has those items so far.
func (p *parser) list(open token, closer string, items ...*Node) (*Node, *Error) {
	for len(items) == 0 || p.accept(",") {
		if p.at(closer) {
			break
		}
		read := p.expression
		if p.at(`"'`) {
			read = p.quoted
		}
		item, err := read()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if err := p.close(open, closer); err != nil {
		return nil, err
	}
	return p.finish(open.offset, &Node{Kind: List, Args: items, Offset: open.offset}), nil
}
