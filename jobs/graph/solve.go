package graph

import "github.com/gemmbatch/gemmbatch/compute/solve"

// Solver is how jobs write a kind of problem.
type Solver struct {
	Name     string
	Operands []string
	// Results has their usual names, if there are several.
	Results []string
}

// Solvers is by solve.Kind.
var Solvers = [...]Solver{
	solve.Solve:    {"solve", []string{"A", "B"}, nil},
	solve.Inv:      {"inv", []string{"A"}, nil},
	solve.Cholesky: {"cholesky", []string{"A"}, nil},
	solve.Lstsq:    {"lstsq", []string{"X", "Y"}, nil},
	solve.Eigh:     {"eigh", []string{"A"}, []string{"w", "V"}},
	solve.SVD:      {"svd", []string{"A"}, []string{"U", "s", "Vt"}},
}

// Solution is one call of a solver.
type Solution struct {
	solve.Problem
	// Results are Solve nodes, in the problem's order. They have the same arguments.
	Results []*Node
}
