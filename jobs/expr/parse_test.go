package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/infer"
)

// bracketed writes a tree so that parsing it needs no rule of precedence.
func bracketed(n *expr.Node) string {
	if n == nil {
		return ""
	}
	args := make([]string, len(n.Args))
	for i, arg := range n.Args {
		args[i] = bracketed(arg)
	}
	switch n.Kind {
	case expr.Name:
		return n.Name
	case expr.Number:
		return fmt.Sprint(n.Value)
	case expr.Operator, expr.Product:
		if len(args) == 1 {
			return "(" + n.Name + args[0] + ")"
		}
		return "(" + args[0] + n.Name + args[1] + ")"
	case expr.Transpose:
		return args[0] + ".T"
	case expr.Call:
		return n.Name + "(" + strings.Join(args, ",") + ")"
	case expr.Subscript:
		return args[0] + "[" + strings.Join(args[1:], ",") + "]"
	case expr.Range:
		return strings.TrimSuffix(strings.Join(args, ":"), ":")
	case expr.List:
		return "[" + strings.Join(args, ",") + "]"
	case expr.Column:
		return n.Name + "<" + n.Label + ">"
	case expr.Text:
		return "<" + n.Label + ">"
	case expr.Names:
		return args[0] + ".columns"
	case expr.NewAxis:
	}
	return "None"
}

var trees = map[string]string{
	`["a, b", '"', X.T.columns[0]]`: `[<a, b>,<">,X.T.columns[0]]`,

	`X["a 'b'] \"][Y['"']]`:   `X<a 'b'] \>[Y<">]`,
	"A @ B @ C":               "((A@B)@C)",
	"A * B @ C / D":           "(((A*B)@C)/D)",
	"A + B @ C - D":           "((A+(B@C))-D)",
	"A @ (B + C).T":           "(A@(B+C).T)",
	"-A @ B":                  "((-A)@B)",
	"-A.T[1:]":                "(-A.T[1:])",
	"A - -+B":                 "(A-(-B))",
	"A\n\t@\u00a0B . T":       "(A@B.T)",
	"1e-3-.5+2.+1E+2":         "(((0.001-0.5)+2)+100)",
	"007 * 1_000":             "(7*1000)",
	"1e999":                   "+Inf",
	"größe @ 行列 @ _x1":        "((größe@行列)@_x1)",
	"A[:, :64]":               "A[:,:64]",
	"A[-3:rows(A) - 1,]":      "A[(-3):(rows(A)-1)]",
	"A[::1, None:2:]":         "A[::1,:2]",
	"v[:, None]":              "v[:,None]",
	"-A ** 2":                 "(-(A**2))",
	"2 ** -A ** B.T @ C":      "((2**(-(A**B.T)))@C)",
	"~A & B | C & D":          "(((~A)&B)|(C&D))",
	"A + 1 <= B | C":          "((A+1)<=(B|C))",
	"(A == B) != (A>=-1)":     "((A==B)!=(A>=(-1)))",
	"A[3, ::-1][idx]":         "A[3,::(-1)][idx]",
	"hstack((A, B[0],))":      "hstack([A,B[0]])",
	"vstack([A, [1, 2]])":     "vstack([A,[1,2]])",
	"mean @ sum":              "(mean@sum)",
	"sum(A, 1)":               "sum(A,1,)",
	"sum(A, axis=None)":       "sum(A,,)",
	"std(A, ddof=1, axis=0)":  "std(A,0,,1)",
	"norm(A, keepdims=False)": "norm(A,,0)",
	"topk(k=3, S=A,)":         "topk(A,3,)",
	"randn(2, 3, 4)":          "randn(2,3,4)",
}

func TestParseFollowsPython(t *testing.T) {
	for text, want := range trees {
		n, err := expr.Parse(text, infer.Functions())
		if err != nil || bracketed(n) != want {
			t.Errorf("%q: got %s, %v; want %s", text, bracketed(n), err, want)
		}
	}
}

// In text, ‸ stands before what the error must point at.
var mistakes = []struct{ text, message, fix string }{
	{"‸ ", "is empty", ""},
	{"A @‸", "ends where", ""},
	{"A ‸B", "expected an operator", "is an operator"},
	{"‸2A", "not a number", "2 * A"},
	{"A @ ‸(B + C", "never closed", "add a )"},
	{"A‸[1:2", "never closed", "add a ]"},
	{"A‸)", "expected an operator", ""},
	{"A ‸^ 2", `"^"`, "write **"},
	{"0 < A ‸< 1", "cannot be chained", "(0 < A) & (A < 1)"},
	{"A > 0 & B ‸> 0", "cannot be chained", "parentheses"},
	{"A‸' @ A", `"'"`, "A.T"},
	{"A ‸%*% B", `"%*%"`, "write @"},
	{"A ‸− B", `"−"`, "plain -"},
	{"A * 0‸,5", `","`, "decimal point"},
	{"C ‸= A @ B", `"="`, "right-hand side"},
	{"A.‸t", "unknown attribute", "write A.T"},
	{"A.T‸()", "not a function", "write A.T"},
	{"(A + B).‸dot(C)", "unknown attribute", "write (A + B) @ B"},
	{"X.‸mean(axis=0)", "unknown attribute", "write mean(X, axis=0)"},
	{"X.‸shape[0]", "unknown attribute", "rows(X)"},
	{"‸np.linalg.norm(A)", "without np.", "write norm(A, axis=0)"},
	{"A * ‸np.pi", "np.pi is not known", "nothing in front"},
	{"‸maen(A)", "unknown function maen", "did you mean mean?"},
	{"‸exponential(A)", "unknown function", "the functions are a"},
	{"‸slogdet(A)", "unknown function", "the functions are"},
	{"‸median(A)", "unknown function", "the functions are"},
	{"mean(A, ‸dim=0)", "no parameter dim", "mean(A, axis=0)"},
	{"mean(A, 0, ‸axis=0)", "given twice", ""},
	{"norm(A, ‸1)", "no unnamed argument", "norm(A, axis=0)"},
	{"sum(A, keepdims=‸2)", "True or False", ""},
	{"‸topk(A)", "needs k", "topk(S, k)"},
	{"A[:, :, ‸:]", "too many indices", ""},
	{"(0‸,5)", "expected )", "decimal point"},
	{"A ‸and B", "expected an operator", "(A) & (B)"},
	{"‸tan(A)", "unknown function", "sin(A) / cos(A)"},
	{"‸cosh(A)", "unknown function", "the functions are"},
	{"A[‸]", "a range", ""},
}

func TestMistakesArePointedAt(t *testing.T) {
	for _, c := range mistakes {
		_, err := expr.Parse(strings.Replace(c.text, "‸", "", 1), infer.Functions())
		got, ok := errors.AsType[*expr.Error](err)
		if !ok || got.Offset != strings.Index(c.text, "‸") || !strings.Contains(got.Message, c.message) || !strings.Contains(got.Fix, c.fix) {
			t.Errorf("%s: got %#v", c.text, err)
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	for name, c := range map[string]struct {
		limit int
		text  func(n int) string
	}{
		"parentheses": {200, func(n int) string { return strings.Repeat("(", n) + "A" + strings.Repeat(")", n) }},
		"calls":       {200, func(n int) string { return strings.Repeat("sqrt(", n) + "A" + strings.Repeat(")", n) }},
		"signs":       {200, func(n int) string { return strings.Repeat("-", n) + "A" }},
		"transposes":  {200, func(n int) string { return "A" + strings.Repeat(".T", n) }},
		"factors":     {1000, func(n int) string { return "A" + strings.Repeat(" @ A.T", n-1) }},
		"grouped factors": {1000, func(n int) string {
			return "-(A" + strings.Repeat("@A", 499) + ").T @ (A" + strings.Repeat("@A", n-501) + ")"
		}},
	} {
		if _, err := expr.Parse(c.text(c.limit), infer.Functions()); err != nil {
			t.Errorf("%d %s: %v", c.limit, name, err)
		}
		if _, err := expr.Parse(c.text(c.limit+1), infer.Functions()); err == nil || !strings.Contains(err.Error(), fmt.Sprint("at most ", c.limit)) {
			t.Errorf("%d %s: got %v", c.limit+1, name, err)
		}
	}
}

func TestNamesComeInOrder(t *testing.T) {
	n, err := expr.Parse("A[:rows(B)] @ sum(C, axis=0) - A", infer.Functions())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for use := range n.Names() {
		got = append(got, use.Name)
	}
	if want := []string{"A", "B", "C", "A"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func countNodes(n *expr.Node) int {
	if n == nil {
		return 0
	}
	count := 1
	for _, arg := range n.Args {
		count += countNodes(arg)
	}
	return count
}

func FuzzParse(f *testing.F) {
	for text := range trees {
		f.Add(text)
	}
	for _, c := range mistakes {
		f.Add(strings.Replace(c.text, "‸", "", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := expr.Parse(text, infer.Functions())
		if err != nil {
			if got, ok := errors.AsType[*expr.Error](err); !ok || got.Offset < 0 || got.Offset > len(text) {
				t.Fatalf("got %#v", err)
			}
			return
		}
		if nodes, tokens := countNodes(n), expr.CountTokens(text); nodes > tokens {
			t.Errorf("%d nodes from %d tokens", nodes, tokens)
		}
		if again, err := expr.Parse(n.Text, infer.Functions()); err != nil || bracketed(again) != bracketed(n) {
			t.Errorf("%s has the text %q, which gives %s, %v", bracketed(n), n.Text, bracketed(again), err)
		}
	})
}
