package term

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// deepest is how many levels of an expression are spelt out.
const deepest = 5

// String is r's name in the job, or else its formula.
func (r Ref) String() string { return r.text(deepest, false) }

// Formula is how r is computed, written as in a job.
func (r Ref) Formula() string { return r.formula(deepest, false) }

// Name is r's name in the job, or "".
func (r Ref) Name() string {
	if t := r.Term; t.name != "" && r.Flip != t.nameFlip {
		return t.name + ".T"
	}
	return r.Term.name
}

// Plainly is r or its transpose, whichever reads better.
func (r Ref) Plainly() Ref { return r.Turned(len(r.T().String()) < len(r.String())) }

// Element names one of r's elements.
func (r Ref) Element(row, col int) string {
	if r.Rows() == 1 {
		return fmt.Sprintf("%s, element %d", r, col)
	}
	return fmt.Sprintf("%s, row %d, column %d", r, row, col)
}

// plain reports whether r's leading operand appears without a transpose, so that
// r reads better than its own transpose would.
func (r Ref) plain() bool {
	for depth := 0; depth < deepest && r.Term.name == "" && r.Term.Kind.Pointwise(); depth++ {
		r = slices.MaxFunc(r.Operands(), func(a, b Ref) int { return cmp.Compare(a.Elements(), b.Elements()) })
	}
	return r.Flip == r.Term.nameFlip
}

func (r Ref) text(depth int, nested bool) string {
	if name := r.Name(); name != "" {
		return name
	}
	if r.Term.Kind.Pointwise() && !r.plain() && r.T().plain() {
		return r.T().formula(depth, true) + ".T"
	}
	return r.formula(depth, nested)
}

func (r Ref) formula(depth int, nested bool) string {
	if depth == 0 {
		return "…"
	}
	t, operands := r.Term, r.Operands()
	if t.Step == graph.PartialName && t.Kind != Fill {
		return graph.PartialName
	}
	switch t.Kind {
	case Fill:
		return strconv.FormatFloat(t.Value(), 'g', 10, 64)
	case Product:
		if t.Distance {
			return callText("cdist", []Ref{operands[0], operands[1].T()}, depth, `"sqeuclidean"`)
		}
		return operatorText("@", operands, depth, nested)
	case Map:
		if t.Map.Symbol != "" {
			return operatorText(t.Map.Symbol, operands, depth, nested)
		} else if !t.Map.Hidden {
			return callText(t.Map.Name, operands, depth)
		}
		return operands[0].text(depth, nested)
	case Cast, Widen, Unpack, State, End, Last, Output, Append:
		return operands[0].text(depth, nested)
	case Window:
		if t.Ref().Elements() == t.A().Elements() {
			return operands[0].text(depth, nested)
		}
		return r.turned(t.A().text(depth-1, true) + sliceText(matrix.Rect{Row: t.Row, Col: t.Col, Rows: t.Rows, Cols: t.Cols}, t.A().Rows(), t.A().Cols()))
	case Reduce:
		return r.reductionText(depth)
	case Stack:
		return map[bool]string{false: "vstack([", true: "hstack(["}[r.Flip] + listText(operands, depth) + "])"
	case Take:
		return operands[0].text(depth-1, true) + map[bool]string{false: "[", true: "[:, "}[r.Flip] + shorter(operands[1].text(depth-1, false), operands[1].T().text(depth-1, false)) + "]"
	case Diagonal:
		return r.turned(callText("diag", t.Operands, depth))
	case GroupSum:
		onehot := callText("onehot", t.Operands[:1], depth, strconv.Itoa(t.Rows))
		return r.turned("(" + onehot + ".T @ " + t.Operands[1].text(depth-1, true) + ")")
	case Input:
		return r.turned("input")
	case Generate:
		return r.turned(t.Generator.Text(t.Rows, t.Cols))
	case PanelR, Triangle:
		return r.turned("the R of " + listText(factored(t.Ref()), depth))
	case Solve:
		if graph.Solvers[t.Problem.Kind].Results != nil && t.name == "" {
			return r.turned(fmt.Sprintf("%s[%d]", t.call(depth), t.Index))
		}
		return r.turned(t.call(depth))
	case PanelQ:
		top := t
		for top.Kind == PanelQ && len(top.Operands) > 1 {
			top = top.Operands[1].Term
		}
		if top.Kind == Solve { // it takes the vectors of an R to those of the matrix
			return r.turned(top.Ref().formula(depth, nested))
		}
		return r.turned(callText("orth", factored(t.A()), depth))
	}
	panic("term: unknown kind")
}

// Call is how a Solve term's problem is written.
func (t *Term) Call() string { return t.call(deepest) }

func (t *Term) call(depth int) string {
	operands, name := append(factored(t.A()), t.Operands[1:]...), graph.Solvers[t.Problem.Kind].Name
	if a := t.A().Term; a.Kind == Window && a.A().Term.Kind == Triangle { // all its operands are parts of that
		operands = factored(a.A())
		if len(operands) > 1 && operands[1].Term.Kind == Fill && a.A().Rows() > t.Problem.Cols {
			operands = slices.Delete(operands, 1, 2) // the ones that a centred partial has added
		}
	}
	text := listText(operands, depth)
	if text == graph.PartialName { // an error is likelier to be the fault of the new rows than of those
		text = "the old and new rows"
	}
	if t.Problem.K > 0 {
		text += ", k=" + strconv.Itoa(t.Problem.K)
	}
	return name + "(" + text + ")"
}

// factored is the matrices that r is the R of, at however many removes, or else r.
func factored(r Ref) []Ref {
	switch t := r.Term; {
	case t.Kind == PanelR:
		return []Ref{factored(t.A())[0].Turned(r.Flip)}
	case t.Kind == Triangle && t.Step != graph.PartialName:
		return slices.Clone(t.Operands)
	}
	return []Ref{r}
}

// Helps reports whether the term is only a means to others, which a person need not know of: an inner level
// of a TSQR, or the upkeep of partial results.
func (t *Term) Helps() bool {
	return (t.Kind == PanelR || t.Kind == PanelQ) && t.A().Term.Kind == PanelR || t.Step == graph.PartialName && (t.name == "" || t.Kind == Output)
}

// turned is r's text, given that of its term.
func (r Ref) turned(text string) string {
	if r.Flip {
		return text + ".T"
	}
	return text
}

func operatorText(symbol string, operands []Ref, depth int, nested bool) string {
	text := operands[0].text(depth-1, true)
	if len(operands) == 1 {
		return symbol + text
	}
	if text += " " + symbol + " " + operands[1].text(depth-1, true); nested {
		return "(" + text + ")"
	}
	return text
}

func shorter(a, b string) string {
	if len(b) < len(a) {
		return b
	}
	return a
}

func callText(name string, operands []Ref, depth int, more ...string) string {
	return name + "(" + strings.Join(append([]string{listText(operands, depth)}, more...), ", ") + ")"
}

func listText(operands []Ref, depth int) string {
	words := make([]string, len(operands))
	for i, r := range operands {
		words[i] = r.text(depth-1, false)
	}
	return strings.Join(words, ", ")
}

func (r Ref) reductionText(depth int) string {
	name := r.Term.Reduction.Name
	switch ranks := r.Term.Reduction.Ranks; {
	case ranks && r.Flip:
		return callText(name, r.Operands(), depth, strconv.Itoa(r.Term.Rows))
	case ranks:
		return r.T().reductionText(depth) + ".T"
	case r.Flip:
		return callText(name, r.Operands(), depth, "axis=1")
	}
	return callText(name, r.Operands(), depth, "axis=0")
}

// sliceText writes the rectangle r of a rows×cols matrix as a subscript.
func sliceText(r matrix.Rect, rows, cols int) string {
	span := func(start, length, all int) string {
		if length == all {
			return ":"
		}
		return fmt.Sprintf("%d:%d", start, start+length)
	}
	if r.Cols == cols {
		return "[" + span(r.Row, r.Rows, rows) + "]"
	}
	return "[" + span(r.Row, r.Rows, rows) + ", " + span(r.Col, r.Cols, cols) + "]"
}
