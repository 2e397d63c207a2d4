package npy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// maxRank is NumPy's own limit on dimensions.
const maxRank = 64

// dict is the Python dictionary in a header.
type dict struct {
	descr   string
	fortran bool
	shape   matio.Dimensions
}

// parseDict reads the dictionary however it is spaced, quoted, ordered and padded.
func parseDict(text string) (dict, error) {
	var (
		d       dict
		s       = scanner{rest: text}
		missing = []string{"descr", "fortran_order", "shape"}
	)
	s.expect("{")
	for s.err == nil && !s.accept("}") {
		key := s.quoted()
		s.expect(":")
		at := slices.Index(missing, key)
		switch {
		case s.err != nil:
			return d, s.err
		case at < 0:
			return d, fmt.Errorf("the NPY header is damaged: the key %.40q is unknown or repeated", key)
		case key == "descr" && (s.accept("[") || s.accept("(")):
			return d, errors.New("it is a structured array: save plain numbers, as numpy.lib.recfunctions.structured_to_unstructured gives")
		case key == "descr":
			d.descr = s.quoted()
		case key == "fortran_order":
			d.fortran = s.boolean()
		default:
			d.shape = s.shape()
		}
		missing = slices.Delete(missing, at, at+1)
		if !s.accept(",") {
			s.expect("}")
			break
		}
	}
	if strings.TrimLeft(s.rest, spaces+"\x00") != "" {
		s.fail("padding")
	}
	if s.err == nil && len(missing) > 0 {
		return d, fmt.Errorf("the NPY header is damaged: it has no %q", missing[0])
	}
	return d, s.err
}

const spaces = " \t\r\n\f"

// scanner reads Python literals and keeps its first error.
type scanner struct {
	rest string
	err  error
}

func (s *scanner) fail(want string) {
	if s.err == nil {
		s.err = fmt.Errorf("the NPY header is damaged: expected %s at %.20q", want, strings.Trim(s.rest, spaces))
	}
}

// accept passes over the first of the tokens that comes next, if one does.
func (s *scanner) accept(tokens ...string) bool {
	s.rest = strings.TrimLeft(s.rest, spaces)
	for _, token := range tokens {
		if rest, ok := strings.CutPrefix(s.rest, token); ok {
			s.rest = rest
			return true
		}
	}
	return false
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.fail(strconv.Quote(token))
	}
}

func (s *scanner) quoted() string {
	s.accept("u", "b") // Python 2's and 3's string prefixes
	for _, quote := range []string{`'`, `"`} {
		if s.accept(quote) {
			text, rest, closed := strings.Cut(s.rest, quote)
			if !closed {
				break
			}
			s.rest = rest
			return text
		}
	}
	s.fail("a quoted string")
	return ""
}

func (s *scanner) boolean() bool {
	if s.accept("True", "true", "1") {
		return true
	}
	if !s.accept("False", "false", "0") {
		s.fail("True or False")
	}
	return false
}

func (s *scanner) shape() []int {
	end := "]"
	if !s.accept("[") {
		s.expect("(")
		end = ")"
	}
	var shape []int
	for s.err == nil && !s.accept(end) {
		if shape = append(shape, s.dimension()); len(shape) > maxRank || !s.accept(",") {
			s.expect(end)
			break
		}
	}
	return shape
}

func (s *scanner) dimension() int {
	wrapped := s.accept("np.int64(") // what printing a NumPy integer gives
	rest := strings.TrimLeft(s.rest, "0123456789")
	n, err := strconv.Atoi(s.rest[:len(s.rest)-len(rest)])
	if err != nil {
		s.fail("a dimension from 0 to 2^63")
		return 0
	}
	s.rest = rest
	s.accept("L", "l")
	if wrapped {
		s.expect(")")
	}
	return n
}
