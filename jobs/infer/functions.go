package infer

import (
	"slices"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// function is something that an expression can call.
type function struct {
	expr.Signature
	// matrices is how many of the first arguments are evaluated beforehand.
	matrices int
	apply    func(s *Scope, c call) (Value, *expr.Error)
}

// call is a function with its arguments.
type call struct {
	*expr.Node
	signature expr.Signature
	values    []Value
}

// argument is nil if the call leaves the parameter out, or the function has none of that name.
func (c call) argument(name string) *expr.Node { return c.signature.Argument(c.Node, name) }

// is reports whether a parameter that takes True or False is true.
func (c call) is(name string, fallback bool) bool {
	if e := c.argument(name); e != nil {
		return e.Value != 0
	}
	return fallback
}

// takes makes the signature of a function whose parameters need no names.
func takes(name string, required []string, optional ...expr.Parameter) expr.Signature {
	s := expr.Signature{Name: name, Positional: len(required) + len(optional)}
	for _, parameter := range required {
		s.Parameters = append(s.Parameters, expr.Parameter{Name: parameter})
	}
	s.Parameters = append(s.Parameters, optional...)
	return s
}

// functions has the entries of package op, and those that are a matter of shapes or are built from others.
var functions func() []function

func init() {
	functions = sync.OnceValue(func() []function {
		a, size, seed := []string{"A"}, []string{"m", "n"}, expr.Parameter{Name: "seed", Example: "0"}
		all := []function{
			{takes("rows", a), 1, (*Scope).rows},
			{takes("cols", a), 1, (*Scope).cols},
			{takes("randn", size, seed), 0, (*Scope).randn},
			{takes("orth", a), 1, (*Scope).orth},
		}
		for _, m := range op.Maps {
			if m.Symbol == "" && !m.Hidden {
				apply := func(s *Scope, c call) (Value, *expr.Error) { return s.checkedMap(c.Node, m, c.values...) }
				all = append(all, function{takes(m.Name, m.Operands), len(m.Operands), apply})
			}
		}
		for _, r := range op.Reductions {
			all = append(all, reductionFunction(r))
		}
		return all
	})
}

// Functions is what Define's expressions may call.
var Functions = sync.OnceValue(func() (signatures expr.Functions) {
	for _, f := range functions() {
		signatures = append(signatures, f.Signature)
	}
	return signatures
})

func (s *Scope) call(e *expr.Node) (Value, *expr.Error) {
	f := functions()[slices.IndexFunc(functions(), func(f function) bool { return f.Name == e.Name })]
	values, err := s.evaluateAll(e.Args[:f.matrices])
	if err != nil {
		return Value{}, err
	}
	return f.apply(s, call{e, f.Signature, values})
}

// rows is NumPy's shape[0].
func (*Scope) rows(c call) (Value, *expr.Error) {
	switch a := c.values[0]; a.rank {
	case 0:
		return a, c.needsMatrix()
	case 1:
		return constant(float64(a.node.Cols)), nil
	default:
		return constant(float64(a.node.Rows)), nil
	}
}

// cols is NumPy's shape[1].
func (*Scope) cols(c call) (Value, *expr.Error) {
	switch a := c.values[0]; a.rank {
	case 0:
		return a, c.needsMatrix()
	case 1:
		return a, c.needsMatrix().Suggest("a vector's length is rows(%s)", c.Args[0])
	default:
		return constant(float64(a.node.Cols)), nil
	}
}

func (c call) needsMatrix() *expr.Error {
	return c.Errorf("%s needs a matrix, but %s is %s", c.Name, c.Args[0], c.values[0].shape())
}

func (s *Scope) randn(c call) (Value, *expr.Error) {
	var args [3]int
	for i, what := range [...]string{"the number of rows", "the number of columns", "the seed"} {
		var err *expr.Error
		if args[i], err = s.whole(c.Args[i], what, 0, maxWhole, 0); err != nil {
			return Value{}, err
		}
	}
	if float64(args[0])*float64(args[1]) > maxWhole {
		return Value{}, c.Errorf("%d×%d is too many elements", args[0], args[1])
	}
	// Like a stored matrix, it has the same values at any precision.
	n := s.node(graph.Generate, matrix.Float32, args[0], args[1])
	n.Generator = element.Normal{Seed: uint64(args[2])}
	return Value{node: n, rank: 2, class: single}, nil
}

func (s *Scope) orth(c call) (Value, *expr.Error) {
	a := c.values[0]
	if a.rank < 2 {
		return a, c.needsMatrix()
	}
	if a.node.Rows < a.node.Cols {
		return a, c.Errorf("orth needs a tall or square matrix, but %s is %s", c.Args[0], a.shape()).
			Suggest("did you mean %s?", turned(c.Args[0]))
	}
	class := a.class.under(op.Fractional)
	return Value{node: s.node(graph.Orth, s.dtype(class), a.node.Rows, a.node.Cols, a), rank: 2, class: class}, nil
}
