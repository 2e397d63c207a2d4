// Package expr parses NumPy-style matrix expressions into syntax trees.
package expr

import (
	"fmt"
	"iter"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/op"
)

// The limits of one expression.
const (
	MaxNesting = 200
	MaxFactors = 1000
)

// Kind is a form of expression.
type Kind uint8

// The forms.
const (
	Name      Kind = iota + 1 // Node.Name
	Number                    // Node.Value
	Operator                  // Node.Map of Args
	Product                   // Args[0] @ Args[1]
	Transpose                 // Args[0].T
	Call                      // Node.Name, with one of Args for each parameter; nil if not given
	Subscript                 // Args[0][Args[1], ...], with a Range, a NewAxis or a value for each index
	Range                     // Args[0]:Args[1]:Args[2]; any may be nil
	NewAxis                   // None, as an index
	Column                    // the column Node.Label of the input Node.Name
	List                      // [Args[0], ...]
	Text                      // Node.Label in quotes, as an item of a List
	Names                     // Args[0].columns
)

// Node is an expression.
type Node struct {
	Kind  Kind
	Name  string
	Label string
	Value float64
	Map   *op.Map
	Args  []*Node
	// Text is the expression as written, and Offset the byte of the whole text
	// that a message should point at.
	Text   string
	Offset int

	factors int // in the chain of @ that the node ends
}

// Names yields the names and the columns that n reads, from left to right.
func (n *Node) Names() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.names(yield) }
}

func (n *Node) names(yield func(*Node) bool) bool {
	if n.Kind == Name || n.Kind == Column {
		return yield(n)
	}
	for _, arg := range n.Args {
		if arg != nil && !arg.names(yield) {
			return false
		}
	}
	return true
}

// String is the node's text on one line, shortened for a message.
func (n *Node) String() string { return Shorten(n.Text) }

// Operand is String, in parentheses if .T could not follow it.
func (n *Node) Operand() string {
	if n.Kind == Operator || n.Kind == Product {
		return "(" + n.String() + ")"
	}
	return n.String()
}

// Shorten puts text on one line and drops the middle of it if it is long.
func Shorten(text string) string {
	const keep = 20
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= 2*keep {
		return string(runes)
	}
	return string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
}

// Error is a fault at a place in an expression.
type Error struct {
	Offset  int // in bytes
	Message string
	Fix     string // a likely remedy, or empty
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an error that points at n.
func (n *Node) Errorf(format string, args ...any) *Error { return errorAt(n.Offset, format, args...) }

// Suggest sets the error's fix.
func (e *Error) Suggest(format string, args ...any) *Error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

func errorAt(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Message: fmt.Sprintf(format, args...)}
}
