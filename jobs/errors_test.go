package jobs_test

import (
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/jobs"
)

// Each mistake is an edit of the simple job, with ‸ where the error must point.
var mistakes = []struct{ old, mistake, message, fix string }{
	// Shapes and types.
	{"X @ W.T", "X ‸@ W", "X is 100×64 and W is 32×64", "did you mean W.T?"},
	{"X @ W.T", "X.T ‸@ W.T", "X.T is 64×100", "X without .T"},
	{"X @ W.T", "X ‸* W.T", "cannot broadcast", "did you mean @?"},
	{"X @ W.T", "X ‸- mean(X, axis=1, keepdims=False)", "a vector of 100", "[:, None]"},
	{"X @ W.T", "X ‸@ 2", "no scalars", "with *"},
	{"X @ W.T", "sum(X, axis=‸2)", "no axis 2", ""},
	{"X @ W.T", "topk(X, ‸65)", "k is 65", "X.T"},
	{"X @ W.T", "‸orth(W)", "tall", "W.T"},
	{"X @ W.T", "X[:rows(X) ‸/ 3]", "whole number", ""},
	{"X @ W.T", "X[:‸sum(X)]", "depends on", "rows()"},
	{"X @ W.T", "X @ W.T\n  unused: W ‸@ W", "cannot multiply", ""},
	{"X: x.npy", "X: {path: x.npy, dtype: ‸bfloat16}", "holds float32", "remove it"},
	{"X: x.npy", "X: x.npy\n  I: {path: i.npy, missing: ‸255}", "no element of I", ""},
	{"X @ W.T\noutputs:\n  H: ", "randn(1e12, 1) @ randn(1, 1e12)\noutputs:\n  H: ‸", "more than a file can hold", ""},

	// Distances.
	{"X @ W.T", "‸cdist(X, W.T)", "X is 100×64 and W.T is 64×32", "W without .T"},
	{"X @ W.T", "‸cdist(X[0], W)", "a row for each point", "X[0][None]"},
	{"X @ W.T", `cdist(X, W, metric=‸"manhattan")`, `one of "euclidean", "sqeuclidean", "cosine"`, ""},
	{"X @ W.T", `cdist(X, W, ‸"cosine)`, "one of", ""},
	{"X @ W.T", "‸pdist(X)", "unknown function", "cdist(A, B)"},

	// Solvers.
	{"X @ W.T", "‸inv(X)", "inv needs a square matrix, but X is 100×64", ""},
	{"X @ W.T", "‸solve(X, X)", "square", "lstsq takes any shape"},
	{"X @ W.T", "‸lstsq(X, X.T)", "X is 100×64 and X.T is 64×100", "X without .T"},
	{"X @ W.T", "‸lstsq(X, 2)", "2 is a scalar", ""},
	{"X @ W.T", "‸lstsq(X[0], X[0])", "needs a matrix", "X[0][:, None]"},
	{"X @ W.T", "lstsq(X, X)‸[0]", "the coefficients alone", "leave out [0]"},
	{"X @ W.T", "‸svd(X)", "svd has 3 results", "U, s, Vt: svd(X)"},
	{"X @ W.T", "2 * ‸svd(X)", "where one value is needed", "svd(X)[0]"},
	{"X @ W.T", "svd(X)[‸3]", "at most 2", ""},
	{"X @ W.T", "svd(X)‸[:2]", "one number picks one", ""},
	{"X @ W.T", "‸eigvalsh(X)", "unknown function", "w, V: eigh(A)"},
	{"H: X @ W.T", "H, s: ‸svd(X)", "svd has 3 results", "U, s, Vt"},
	{"H: X @ W.T", "H, s: X ‸@ W.T", "has one result", "eigh or svd"},
	{"H: X @ W.T", "_, H, _: svd(X, k=‸65)", "has only 64 values", ""},
	{"H: X @ W.T", "_, H, _: svd(X)\n  G: ‸_", "unknown name _", ""},
	{"H: X @ W.T", "‸H, s, H: svd(X)", "H is defined twice", ""},
	{"H: X @ W.T", "H: X\n  ‸(H, V): eigh(X.T @ X)", "also on line 5", ""},
	{"H: X @ W.T", "‸H, 2v: eigh(X)", `"2v" is not a name`, ""},
	{"H: X @ W.T", "‸[H, V]: eigh(X)", "plain text", "without brackets"},
	{"H: X @ W.T", "H, V: eigh(‸V)", "cycle", ""},

	// Recurrences.
	{"X @ W.T", "{start: X, next: H ‸@ W.T, repeat: 2}", "H @ W.T is 100×32 and X is 100×64", ""},
	{"X @ W.T", "{start: X, next: H.‸T, repeat: 2}", "shape of start", "H without .T"},
	{"X @ W.T", "{start: 0, next: H ‸+ X, repeat: 2}", "0 is a scalar", "zeros(m, n)"},
	{"X @ W.T", "{start: 0, next: H ‸+ sum(X), repeat: 2}", "is 1×1", "keepdims=False"},
	{"X @ W.T", "{start: X, next: ‸h, repeat: 2}", "unknown name h", "did you mean H?"},
	{"X @ W.T", "{start: ‸H, next: H, repeat: 2}", "cycle: H → H", "only the next"},
	{"X @ W.T", "{start: X, next: H, repeat: rows(‸H)}", "cycle", ""},
	{"X @ W.T", "{start: X, next: G, repeat: 2}\n  G: {start: ‸H, next: H, repeat: 2}", "H is known only after the last round of G", "a step of its own"},
	{"X @ W.T", "{start: X, next: G, repeat: 2}\n  G: {start: X, next: H, repeat: ‸3}", "repeat is 3 here and 2 for H", "the same repeat"},
	{"X @ W.T", "{start: X, next: A, repeat: 2}\n  A: B + H\n  B: ‸A", "cycle: A → B → A", ""},
	{"X @ W.T", "{start: X, next: H, repeat: ‸-1}", "at least 0", ""},
	{"X @ W.T", "{start: X, next: H, repeat: ‸2.5}", "whole number", ""},
	{"X @ W.T", "{start: X, next: H, repeat: ‸sum(X)}", "depends on a matrix's elements", ""},
	{"X @ W.T", "{start: 1, next: 'ones(‸H)[0]', repeat: 1}", "depends on", ""},
	{"X @ W.T", "{start: X, next: ‸svd(H), repeat: 1}", "svd has 3 results", ""},
	{"X @ W.T", "{start: X, next: H, ‸repeats: 2}", "unknown key", "did you mean repeat?"},
	{"H: X @ W.T", "‸H: {start: X, next: H}", "the recurrence H has no repeat", "start, next and repeat"},
	{"H: X @ W.T", "‸H, G: {start: X, next: H, repeat: 1}", "a recurrence has one name", ""},

	// Names.
	{"X @ W.T", "‸x @ W.T", "unknown name x", "did you mean X?"},
	{"X @ W.T", "X @ ‸WT", "unknown name WT", "did you mean W.T?"},
	{"X @ W.T", "‸nromm(X)", "unknown function", ""},
	{"X @ W.T", "‸sqr(X)", "unknown function", "did you mean sqrt?"},
	{"X @ W.T", "topk(X, ‸k)\nvars: {k: 1}", "unknown name k", "${k}"},
	{"X @ W.T", "A\n  A: B\n  B: 2 * ‸H", "cycle: H → A → B → H", ""},
	{"X @ W.T", "X\n  unused: ‸unused", "cycle", ""},
	{"  H: X", "  ‸W: X\n  H: X", "both an input and a step", "new name"},
	{"  H: h", "  ‸h: h", "not the name of a step", "did you mean H?"},
	{"  W: w", "  ‸my-w: w", "not a name", "letters, digits and _"},

	// The place inside every style of scalar.
	{"X @ W.T", "'X @ ‸Z'", "unknown name", ""},
	{"X @ W.T", `"X\t\x40\u0020‸Z"`, "unknown name", ""},
	{"X @ W.T", "X\n    @ W.T\n\n    @ ‸Z", "unknown name", ""},
	{"X @ W.T", ">- # comment\n    X @\n      ‸Z", "unknown name", ""},
	{"X @ W.T", "|\n    X @\n    ‸Z", "unknown name", ""},
	{"X @ W.T", "&a !!str X @ ‸Z", "unknown name", ""},
	{"H: X @ W.T", "H: X\n  größe: X @ ‸Z", "unknown name", ""},
	{"X @ W.T", "${long} @ ‸Z\nvars: {long: X + X + X}", "unknown name", ""},
	{"X @ W.T", "X @ ‸${w}\nvars: {w: Z}", "expands to X @ Z", ""},

	// Keys.
	{"outputs:", "‸ouputs:", `unknown key "ouputs"`, "did you mean outputs?"},
	{"x.npy", "{path: x.npy, ‸colums: [a]}", "unknown key", "did you mean columns?"},
	{"x.npy", "{path: x.npy, columns: a, ‸b}", "unknown key", "[a, b]"},
	{"h.npy", "h.npy\n‸memory: 2g", "unknown key", "under options:"},
	{"h.npy", "h.npy\noptions:\n  ‸device-memory: 2g", "unknown key", "device_memory"},
	{"  H: h", "‸H: h", "unknown key", "indent it"},
	{"  W: w", "  ‸X: w", "repeated: it is also on line 2", ""},
	{"outputs:", "‸steps:\noutputs:", "repeated", ""},
	{"x.npy", "{path: a, ‸path: b}", "repeated", ""},
	{"X: x.npy", "‸X: {key: a}", "has no path", "path:"},
	{"X: x.npy", "‸X:\n  path: x.npy", "has no path", "indent"},
	{"  H: X", "  ‸- H: X", "must be a mapping", "no dash"},
	{"H: X", "‸H = X", "must be a mapping", "name: value"},

	// Values.
	{"x.npy", "{path: x.npy, dtype: ‸int8}", `cannot be "int8"`, "float32, float64 or bfloat16"},
	{"x.npy", "{path: x.npy, missing: ‸NA}", "must be a number", ""},
	{"x.npy", "‸[]", "empty list", ""},
	{"x.npy", "‸!env x.npy", "tag !env", ""},
	{"x.npy", "‸“x.npy”", "curly quotes", `plain "`},
	{"x.npy", "caf‸\xe9.npy", "not valid UTF-8", "save the job file as UTF-8"},
	{"h.npy", "{path: h.npy, layout: ‸list}", "only for Arrow", ""},
	{"h.npy", "{path: h.arrow, order: ‸F}", "only for .npy", "layout: columns"},
	{"h.npy", "‸out/", "is a folder", "file name"},
	{"h.npy", "‸~bob/h.npy", "~bob", "in full"},
	{"h.npy", "h.npy\noptions: {device: ‸gpu}", "cuda:N", ""},
	{"h.npy", "h.npy\noptions: {memory: ‸lots}", "512MiB", ""},

	// Variables.
	{"h.npy", "out/‸${dya}.npy\nvars: {day: 1}", "not defined", "did you mean day?"},
	{"h.npy", "out/‸${day.npy", "never closed", "}"},
	{"h.npy", "out/‸$day.npy\nvars: {day: 1}", "needs braces", "${day}"},
	{"h.npy", "‸$PATH/h.npy", "needs braces", "${env:PATH}"},
	{"h.npy", "‸${PATH}/h.npy", "not defined", "${env:PATH}"},
	{"h.npy", "‸${env:NO_SUCH_VARIABLE}", "not set", ""},
	{"h.npy", "${a}\nvars:\n  a: ${b}\n  b: x‸${a}", "in terms of itself", ""},

	// Paths.
	{"h.npy", "‸./sub/../x.npy", "also part of the input X", "another name"},
	{"w.npy\nsteps:\n  H: X @ W.T\noutputs:\n  H: ", "'*.npy'\nsteps:\n  H: X\noutputs:\n  H: ‸", "also part of the input W", ""},
	{"h.npy", "h.npy\n  X: ‸./h.npy", "H and X have the same path", ""},

	// YAML.
	{"  W: w", "‸\tW: w", "tab", "indent with spaces"},
	{"  H: X", "‸\tH: X", "tab", "indent with spaces"},
	{"  W: w", " ‸W: w", "indentation", "line it up"},
	{"  W: w", "   ‸W: w", "indented too far", "line it up"},
	{"W: w", "‸W:w", "expected key: value", "space after the colon"},
	{"X: x", "‸X:x", "expected key: value", "a space"},
	{"steps:", "‸steps", "expected key: value", "colon"},
	{"x.npy", "{path: data/‸${day}.npy}", "needs quotes", `"data/${day}.npy"`},
	{"x.npy", "[‸${day}.npy]", "needs quotes", ""},
	{"x.npy", "‸*.npy", "alias", "quotes"},
	{"x.npy", `‸"x.npy`, "never closed", "closing quote"},
	{"x.npy", `"C:‸\data.npy"`, "backslash", "single quotes"},
	{"x.npy", "‸{path: x.npy", "not closed", "close it"},
	{"x.npy", "&a [‸*a]", "its own anchor", ""},
	{"X @ W.T", "X[1‸: 2]", "colon and a space", "quotes"},
	{"inputs:", "‸```yaml\ninputs:", "Markdown", "remove"},
	{"h.npy", "h.npy\n‸---\ninputs:", "second YAML document", "file of its own"},
}

func TestMistakesArePointedAt(t *testing.T) {
	f := newFolder(t)
	for _, c := range mistakes {
		t.Run(c.mistake, func(t *testing.T) {
			text, line, column := unmark(edit(t, simple, c.old, c.mistake))
			got := jobError(t, f.bind(t, text))
			refusal(t, got, c.message)
			if got.File != f.path("job.yaml") || got.Line != line || got.Column != column || !strings.Contains(got.Fix, c.fix) {
				t.Errorf("want %d:%d and the fix %q, got:\n%v", line, column, c.fix, got)
			}
		})
	}
}

func TestFilesThatAreNoJob(t *testing.T) {
	f := newFolder(t)
	for text, want := range map[string]string{
		"":                   "is empty",
		"# nothing\n---\n":   "is empty",
		"\x93NUMPY\x01\x00":  "not a text file",
		"- a\n- b\n":         "must be a mapping",
		"inputs: {A: a.npy}": "has no outputs",
	} {
		refusal(t, f.bind(t, text), want)
	}
	for path, want := range map[string]string{f.path("absent.yaml"): "no such file", string(f): "is a directory"} {
		_, err := jobs.Load(path, jobs.Overrides{})
		refusal(t, err, want)
		if got := jobError(t, err); got.File != path {
			t.Errorf("the error names %q, not %q", got.File, path)
		}
	}
}

func TestErrorShowsTheLineACaretAndTheFix(t *testing.T) {
	f := newFolder(t)
	got := f.bind(t, edit(t, simple, "H: X @ W.T", "H: X\n  行列: X @ W"))
	want := f.path("job.yaml") + `:6:9: cannot multiply: X is 100×64 and W is 32×64
      行列: X @ W
              ^
  did you mean W.T?`
	if got == nil || got.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", got, want)
	}
}

func TestALongLineIsCutAroundTheCaret(t *testing.T) {
	sum := strings.Repeat("X + ", 100)
	lines := strings.Split(jobError(t, newFolder(t).bind(t, edit(t, simple, "X @ W.T", sum+"Z + "+sum+"X"))).Error(), "\n")
	source, caret := []rune(lines[1]), strings.Index(lines[2], "^")
	if len(source) > 80 || source[caret] != 'Z' {
		t.Errorf("got:\n%s\n%s", lines[1], lines[2])
	}
}
