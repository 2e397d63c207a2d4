package infer

import (
	"slices"
	"sync"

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
func takes(name string, required []string, more ...expr.Parameter) expr.Signature {
	s := expr.Signature{Name: name, Positional: len(required) + len(more)}
	for _, parameter := range required {
		s.Parameters = append(s.Parameters, expr.Parameter{Name: parameter})
	}
	s.Parameters = append(s.Parameters, more...)
	return s
}

func optional(name, example string) expr.Parameter {
	return expr.Parameter{Name: name, Example: example}
}

func nullable(name, example string) expr.Parameter {
	return expr.Parameter{Name: name, Example: example, Form: expr.Nullable}
}

// listing lets the first argument be a tuple.
func listing(s expr.Signature) expr.Signature {
	s.Parameters[0].Form = expr.Listing
	return s
}

// functions has the entries of package op, and those that are a matter of shapes or are built from others.
var functions func() []function

func init() {
	functions = sync.OnceValue(func() []function {
		a, m := []string{"A"}, []string{"m"}
		n, seed, k := optional("n", "n"), optional("seed", "0"), optional("k", "0")
		all := []function{
			{takes("rows", a), 1, (*Scope).rows},
			{takes("cols", a), 1, (*Scope).cols},
			{takes("randn", m, n, seed), 0, random(normal)},
			{takes("rand", m, n, seed), 0, random(uniform)},
			{listing(takes("ones", m, n)), 0, filled(1)},
			{listing(takes("zeros", m, n)), 0, filled(0)},
			{takes("eye", []string{"n"}, optional("m", "n"), k), 0, (*Scope).eye},
			{takes("arange", []string{"start"}, optional("stop", "stop"), optional("step", "1")), 0, (*Scope).arange},
			{takes("onehot", []string{"labels", "k"}), 1, (*Scope).onehot},
			{takes("diag", a, k), 1, (*Scope).diag},
			{takes("triu", a, k), 1, (*Scope).triangle},
			{takes("tril", a, k), 1, (*Scope).triangle},
			{takes("fill_diagonal", []string{"A", "value"}), 2, (*Scope).fillDiagonal},
			{listing(takes("hstack", []string{"[A, B]"})), 0, (*Scope).stackFunction},
			{listing(takes("vstack", []string{"[A, B]"})), 0, (*Scope).stackFunction},
			{takes("round", a, optional("decimals", "0")), 1, (*Scope).round},
			{takes("clip", a, nullable("min", "0"), nullable("max", "1")), 1, (*Scope).clip},
			{alongAxis("any"), 1, (*Scope).quantify},
			{alongAxis("all"), 1, (*Scope).quantify},
			{takes("orth", a), 1, (*Scope).orth},
			{takes("cdist", []string{"A", "B"}, metric), 2, (*Scope).cdist},
		}
		all = append(all, solverFunctions()...)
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
	c, f, err := s.prepare(e)
	if err != nil {
		return Value{}, err
	}
	return f.apply(s, c)
}

// prepare finds the function of a call, and evaluates its matrices.
func (s *Scope) prepare(e *expr.Node) (call, function, *expr.Error) {
	f := functions()[slices.IndexFunc(functions(), func(f function) bool { return f.Name == e.Name })]
	evaluate := s.numbers
	if f.Name == "rows" || f.Name == "cols" { // text has a shape too
		evaluate = s.evaluate
	}
	values, err := evaluateAll(e.Args[:f.matrices], evaluate)
	return call{e, f.Signature, values}, f, err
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
