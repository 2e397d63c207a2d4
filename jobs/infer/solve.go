package infer

import (
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// solverFunctions lists the functions that solve and decompose.
func solverFunctions() (all []function) {
	for kind, solver := range graph.Solvers {
		f := function{takes(solver.Name, solver.Operands), len(solver.Operands), func(s *Scope, c call) (Value, *expr.Error) {
			if solver.Results != nil {
				return Value{}, c.Errorf("%s has %d results, where one value is needed", c.Name, len(solver.Results)).Suggest("%s", stepFor(c.Node))
			}
			results, err := s.solve(c, solve.Kind(kind))
			if err != nil {
				return Value{}, err
			}
			return results[0], nil
		}}
		if solver.Results != nil {
			f.Parameters = append(f.Parameters, nullable("k", "10"))
		}
		all = append(all, f)
	}
	return all
}

// decomposition is the kind of a call that has several results.
func decomposition(e *expr.Node) (_ solve.Kind, ok bool) {
	for kind, solver := range graph.Solvers {
		if e.Kind == expr.Call && solver.Name == e.Name && solver.Results != nil {
			return solve.Kind(kind), true
		}
	}
	return 0, false
}

// stepFor says how to write a call that has several results.
func stepFor(e *expr.Node) string {
	kind, _ := decomposition(e)
	return "name them in a step, as in " + strings.Join(graph.Solvers[kind].Results, ", ") + ": " + e.String() + ", or pick one, as in " + e.String() + "[0]"
}

// CheckResults fails unless e has that many results. It needs no shapes.
func CheckResults(e *expr.Node, names int) error {
	kind, several := decomposition(e)
	switch results := len(graph.Solvers[kind].Results); {
	case several && names != results:
		return e.Errorf("%s has %d results, and the step must name each", e.Name, results).Suggest("%s", stepFor(e))
	case !several && names > 1:
		return e.Errorf("the step has %d names, but %s has one result", names, e).Suggest("only a call of eigh or svd has several")
	}
	return nil
}

// DefineEach is Define for a step that has passed CheckResults with several names. An empty one drops its result.
func (s *Scope) DefineEach(step string, names []string, e *expr.Node) error {
	s.step = step
	results, err := s.decompose(e)
	if err != nil {
		return err
	}
	for i, name := range names {
		if name != "" {
			results[i].node.Name, s.Values[name] = name, results[i]
		}
	}
	return nil
}

func (s *Scope) decompose(e *expr.Node) ([]Value, *expr.Error) {
	kind, _ := decomposition(e)
	c, _, err := s.prepare(e)
	if err != nil {
		return nil, err
	}
	return s.solve(c, kind)
}

// oneResult is a subscript of a call that has several results.
func (s *Scope) oneResult(e *expr.Node) (Value, *expr.Error) {
	results, err := s.decompose(e.Args[0])
	if err != nil {
		return Value{}, err
	}
	if index := e.Args[1]; len(e.Args) > 2 || index.Kind == expr.Range || index.Kind == expr.NewAxis {
		return Value{}, e.Errorf("%s has %d results, of which one number picks one", e.Args[0].Name, len(results)).Suggest("%s", stepFor(e.Args[0]))
	}
	i, err := s.whole(e.Args[1], "the number of a result", -len(results), len(results)-1, 0)
	return results[(i+len(results))%len(results)], err
}

// checkFirstOfFit refuses lstsq(X, Y)[0], which is all the coefficients in NumPy, and would be the first here.
func checkFirstOfFit(e *expr.Node) *expr.Error {
	if fit := e.Args[0]; fit.Kind == expr.Call && fit.Name == graph.Solvers[solve.Lstsq].Name && len(e.Args) == 2 && e.Args[1].String() == "0" {
		return e.Errorf("%s gives the coefficients alone, unlike NumPy's, so [0] would be only the first of them", fit.Name).
			Suggest("leave out [0], or write [:1] for the first")
	}
	return nil
}

func (s *Scope) solve(c call, kind solve.Kind) ([]Value, *expr.Error) {
	a, operands := c.values[0], c.values
	if a.rank < 2 {
		err := c.needsMatrix()
		if kind == solve.Lstsq && a.rank == 1 {
			err.Fix = "make it one column, as in " + c.Args[0].Operand() + "[:, None]"
		}
		return nil, err
	}
	p := &solve.Problem{Kind: kind, Rows: a.node.Rows, Cols: a.node.Cols}
	if p.Rows != p.Cols && kind != solve.Lstsq && kind != solve.SVD {
		err := c.Errorf("%s needs a square matrix, but %s is %s", c.Name, c.Args[0], a.shape())
		return nil, err.Suggest("%s", map[solve.Kind]string{solve.Solve: "lstsq takes any shape", solve.Eigh: "svd takes any shape"}[kind])
	}
	if len(operands) > 1 {
		b, err := s.rightSide(c)
		if err != nil {
			return nil, err
		}
		operands, p.Sides = []Value{a, b}, b.node.Cols
	}
	count := min(p.Rows, p.Cols)
	if k := c.argument("k"); k != nil {
		var err *expr.Error
		if p.K, err = s.whole(k, "k", 1, maxWhole, 0); err != nil {
			return nil, err
		} else if p.K > count {
			return nil, k.Errorf("k is %d, but %s is %s, and so has only %d values", p.K, c.Args[0], a.shape(), count)
		}
		count = p.K
	}

	class, solution := common(operands...).under(op.Fractional), &graph.Solution{Problem: *p}
	result := func(rank, rows, cols int, rowNames, colNames []string) Value {
		n := s.node(graph.Solve, s.dtype(class), rows, cols, operands...)
		n.Solution, solution.Results = solution, append(solution.Results, n)
		return Value{node: n, rank: rank, class: class, rowNames: rowNames, colNames: colNames}
	}
	switch {
	case kind == solve.Eigh:
		return []Value{result(1, 1, count, nil, nil), result(2, p.Rows, count, a.rowNames, nil)}, nil
	case kind == solve.SVD:
		return []Value{result(2, p.Rows, count, a.rowNames, nil), result(1, 1, count, nil, nil), result(2, count, p.Cols, nil, a.colNames)}, nil
	case len(operands) == 1:
		return []Value{result(2, p.Rows, p.Cols, nil, nil)}, nil
	case c.values[1].rank == 1:
		return []Value{s.transpose(result(1, p.Cols, 1, nil, nil))}, nil
	}
	return []Value{result(2, p.Cols, p.Sides, a.colNames, operands[1].colNames)}, nil
}

// rightSide is a call's second matrix. A vector becomes a column.
func (s *Scope) rightSide(c call) (Value, *expr.Error) {
	a, b := c.values[0], c.values[1]
	if b.rank == 1 {
		b = s.transpose(b)
	}
	if b.rank > 0 && b.node.Rows == a.node.Rows {
		return b, nil
	}
	err := mismatch(c.Node, operand{c.Args[0], a}, operand{c.Args[1], c.values[1]}, c.Name+" needs a right side with a row or an element for each row")
	if b.rank == 2 && b.node.Cols == a.node.Rows {
		err.Fix = "did you mean " + turned(c.Args[1]) + "?"
	} else if b.rank > 0 && b.node.Rows == a.node.Cols {
		err.Fix = "did you mean " + turned(c.Args[0]) + "?"
	}
	return b, err
}
