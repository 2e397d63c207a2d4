package expr

import (
	"slices"
	"strings"
)

func (p *parser) call(name token) (*Node, *Error) {
	n := &Node{Kind: Call, Name: name.text, Offset: name.offset}
	s, ok := p.functions.find(name.text)
	if !ok {
		return nil, n.Errorf("unknown function %s", Shorten(name.text)).Suggest("%s", p.functions.fix(name.text, "A"))
	}
	n.Args = make([]*Node, len(s.Parameters))
	given := make([]bool, len(s.Parameters))
	open := p.take()
	for count, named := 0, false; !p.at(")") && p.next.text != ""; count++ {
		t, place := p.next, count
		if IsName(t.text) && scan(p.text, t.offset+len(t.text)).text == "=" {
			p.take()
			p.take()
			place, named = s.place(t.text), true
		} else if named || count >= s.Positional {
			return nil, errorAt(t.offset, "%s takes no unnamed argument here", s.Name).Suggest("write %s", s.usage(""))
		}
		if place < 0 {
			return nil, errorAt(t.offset, "%s has no parameter %s", s.Name, Shorten(t.text)).Suggest("write %s", s.usage(""))
		}
		if given[place] {
			return nil, errorAt(t.offset, "%s is given twice", t.text)
		}
		given[place] = true
		var err *Error
		if n.Args[place], err = p.argument(s.Parameters[place]); err != nil {
			return nil, err
		}
		if !p.accept(",") {
			break
		}
	}
	if err := p.close(open, ")"); err != nil {
		return nil, err
	}
	for i, parameter := range s.Parameters {
		if !given[i] && parameter.Example == "" {
			return nil, n.Errorf("%s needs %s", s.Name, parameter.Name).Suggest("write %s", s.usage(""))
		}
	}
	return p.finish(name.offset, n), nil
}

func (p *parser) argument(parameter Parameter) (*Node, *Error) {
	if parameter.Form == Listing {
		p.tupleAt = p.next.offset
	}
	switch {
	case parameter.Form == Nullable && p.accept("None"):
		return nil, nil
	case parameter.Form == Choice:
		return p.choice(parameter)
	case parameter.Form != Truth:
		return p.expression()
	}
	t := p.take()
	truth := slices.Index([]string{"false", "true"}, strings.ToLower(t.text))
	if truth < 0 {
		return nil, errorAt(t.offset, "%s must be True or False", parameter.Name)
	}
	return &Node{Kind: Number, Value: float64(truth), Text: t.text, Offset: t.offset}, nil
}

func (p *parser) choice(parameter Parameter) (*Node, *Error) {
	t := p.next
	word, _, _ := strings.Cut(p.text[t.offset+len(t.text):], t.text)
	place := slices.Index(parameter.Choices, word)
	if t.text != `"` && t.text != "'" || place < 0 || !strings.HasPrefix(p.text[t.offset+1:], word+t.text) {
		return nil, errorAt(t.offset, `%s must be one of "%s"`, parameter.Name, strings.Join(parameter.Choices, `", "`))
	}
	p.next.text += word + t.text
	return &Node{Kind: Number, Value: float64(place), Text: p.take().text, Offset: t.offset}, nil
}
