package jobs_test

import (
	"fmt"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

var shapeInputs = []string{"X=x", "W=w", "v=v", "I=i"}

// shapes has NumPy's shape of each expression over headersOf, or "" for an error.
var shapes = []struct{ expression, want string }{
	{"X @ W.T", "[100 32]"},
	{"v @ X", "[64]"},
	{"X.T @ v", "[64]"},
	{"v @ v", "[]"},
	{"v.T @ v.T", "[]"},
	{"X @ v", ""},
	{"(v @ v) @ X", ""},
	{"v[:, None] @ v[None, :]", "[100 100]"},
	{"v[None]", "[1 100]"},
	{"X[None]", ""},
	{"X[:, :0] @ X[:10, :0].T", "[100 10]"},
	{"X.T - v", "[64 100]"},
	{"X - v", ""},
	{"X[:, :1] - v", ""},
	{"v / X[:, :1]", ""},
	{"X[:, :1] - v[None]", "[100 100]"},
	{"X[:, :1] - v[1:]", "[100 99]"},
	{"X[:1, :1] - v[:1]", "[1 1]"},
	{"X[:1] * X[:, :1]", "[100 64]"},
	{"X[:0] + X[:1]", "[0 64]"},
	{"X[:0] + X[:2]", ""},
	{"v[:1] / X", "[100 64]"},
	{"-v * (v @ v)", "[100]"},
	{"2 * 3", "[]"},
	{"X[10:-10, -4:]", "[80 4]"},
	{"X[-1000:1000]", "[100 64]"},
	{"X[5:2]", "[0 64]"},
	{"X[rows(W):, :cols(X) / 2]", "[68 32]"},
	{"v[-7:]", "[7]"},
	{"v[:, :]", ""},
	{"sum(X, axis=0)", "[1 64]"},
	{"mean(X, 1)", "[100 1]"},
	{"norm(X, axis=-1)", "[100 1]"},
	{"nanstd(X, axis=-2, ddof=1)", "[1 64]"},
	{"std(X)", "[1 1]"},
	{"nanmean(v, axis=0)", "[1]"},
	{"sum(v, axis=1)", ""},
	{"sum(X, axis=1, keepdims=False)", "[100]"},
	{"sum(X, axis=0, keepdims=False)", "[64]"},
	{"norm(X, keepdims=False)", "[]"},
	{"topk(X, 64)", "[100 64]"},
	{"argtopk(v, 3)", "[3]"},
	{"topk(X, 0)", ""},
	{"orth(X @ randn(cols(X), 8, seed=1))", "[100 8]"},
	{"orth(v)", ""},
	{"randn(-1, 2)", ""},
	{"randn(rows(v), 0)", "[100 0]"},
	{"cols(v)", ""},
	{"X[3]", "[64]"}, {"X[:, -1]", "[100]"}, {"X[3, 4]", "[]"}, {"v[99]", "[]"}, {"v[100]", ""}, {"X[None, 3]", "[1 64]"},
	{"X[::-1, ::3]", "[100 22]"}, {"X[10:2:-3]", "[3 64]"}, {"X[2:10:-1]", "[0 64]"}, {"X[::0]", ""},
	{"X[v]", "[100 64]"}, {"X[I[:, :1]]", "[64 64]"}, {"X[:, [0, 2]]", "[100 2]"}, {"X[I[0], 1]", "[64]"}, {"X[I]", ""}, {"X[v, v]", ""},
	{"v[I]", "[64 64]"}, {"v[I[:1]]", "[1 64]"}, {"v[I[:, :1]]", "[64 1]"}, {"v[I[0], None]", "[64 1]"}, {"X[v > 0]", ""}, {"X[:0][v]", ""},
	{"X[argmax(v, keepdims=False)]", "[64]"},
	{"hstack([X, ones(100, 1)])", "[100 65]"}, {"hstack([v, 1, v])", "[201]"}, {"hstack([X, v])", ""}, {"hstack([X, W])", ""}, {"hstack(X)", ""},
	{"vstack([X, W, W[0]])", "[133 64]"}, {"vstack([X, v])", ""}, {"[[1, 2], [3, 4], [5, 6]]", "[3 2]"}, {"[X, X]", ""}, {"[]", ""},
	{"diag(X)", "[64]"}, {"diag(X, -50)", "[50]"}, {"diag(v, 2)", "[102 102]"}, {"diag(sum(X, axis=1))", ""},
	{"triu(X, 1)", "[100 64]"}, {"tril(v)", ""}, {"fill_diagonal(X, X[0])", "[100 64]"}, {"fill_diagonal(X, v)", ""},
	{"eye(3)", "[3 3]"}, {"arange(5)", "[5]"}, {"arange(9, 0, -2)", "[5]"}, {"zeros((2, 3))", "[2 3]"}, {"ones(4)", "[4]"}, {"rand(2, 3)", "[2 3]"},
	{"onehot(v, 7)", "[100 7]"}, {"onehot(X, 7)", ""},
	{"argmax(X)", "[1 1]"}, {"min(X, axis=1)", "[100 1]"}, {"max(X[:0], axis=0)", ""}, {"max(X[:0], axis=1)", "[0 1]"}, {"any(X[:0])", "[1 1]"},
	{"where(X > 0, X[0], pi)", "[100 64]"}, {"where(X > 0, 1, v)", ""}, {"clip(X, None, X[0])", "[100 64]"}, {"clip(X, v, 1)", ""},
	{"cdist(X, W)", "[100 32]"}, {"cdist(X[:0], W, 'cosine')", "[0 32]"}, {`cdist(X[:, :0], W[:, :0], metric="cosine")`, "[100 32]"}, {"cdist(X, v)", ""},
	{"X & X", ""}, {"~(X > 0) | isnan(X)", "[100 64]"},
	{"sqrt(nan_to_num(I))", "[64 64]"},
}

func fromExpression(t *testing.T, expression string, inputs []string, flags map[string]string) *jobs.Job {
	t.Helper()
	j, err := jobs.FromExpression(expression, inputs, "", jobs.Overrides{Flags: flags})
	expect.NoError(t, err)
	return j
}

func TestShapesFollowNumPy(t *testing.T) {
	for _, c := range shapes {
		j, got := fromExpression(t, c.expression, shapeInputs, nil), ""
		if _, targets, err := j.Bind(headersOf(j)); err == nil {
			got = fmt.Sprint([]int{targets[0].Rows, targets[0].Cols}[2-targets[0].Rank:])
		}
		equal(t, c.expression, got, c.want)
	}
}

func square(t matrix.DType) matio.Header {
	return matio.Header{Shape: matio.Shape{Rows: 4, Cols: 4, Rank: 2, DType: t}}
}

func TestTypes(t *testing.T) {
	const f32, f64 = matrix.Float32, matrix.Float64
	for _, c := range []struct {
		expression string
		a, b, want matrix.DType
	}{
		{"A @ B", f32, f32, f32},
		{"A @ B", matrix.Float16, matrix.BFloat16, f32},
		{"A @ B", matrix.Float16, matrix.Uint16, f32},
		{"A + B", matrix.Bool, f32, f32},
		{"A @ B", f32, f64, f64},
		{"A @ B", matrix.Int32, matrix.Float16, f64},
		{"A * B", f32, matrix.Uint64, f64},
		{"A @ B", matrix.Int8, matrix.Int8, f64},
		{"A - B", matrix.Bool, matrix.Bool, f64},
		{"A", matrix.Float16, f64, f32},
		{"A.T", matrix.Int8, f32, f64},
		{"A", matrix.Bool, f32, f64},
		{"A[1:].T", matrix.Int64, f32, matrix.Int64},
		{"A", matrix.Uint64, f32, matrix.Uint64},
		{"A * 1e300 / sqrt(rows(B))", f32, f64, f32},
		{"(A - 0.5) @ B", matrix.Int8, f32, f32},
		{"mean(A, axis=0) @ B", matrix.Int8, f32, f64},
		{"std(A) + sum(A, 0)", matrix.Float16, f32, f32},
		{"A @ randn(4, 2)", matrix.Int8, f32, f32},
		{"orth(A)", matrix.BFloat16, f32, f32},
		{"topk(A, 2)", f32, f32, f32},
		{"argtopk(A, 2)[:2].T", f32, f32, matrix.Int64},
		{"A > B", f32, f64, matrix.Bool}, {"~A", matrix.Bool, f32, matrix.Bool}, {"all(A)", f32, f32, matrix.Bool}, {"rows(A) > 3", f32, f32, matrix.Bool},
		{"(A > 0) * B", f64, f32, f32}, {"sum(A > 0)", f32, f32, f64}, {"B / sum(onehot(A[0], 2))", f32, f32, f32}, {"where(A > 0, B, 0)", f64, f32, f32}, {"triu(A > 0)", f32, f32, matrix.Bool},
		{"A + 0.1 * eye(4)", f32, f32, f32}, {"eye(4)", f32, f32, f64}, {"hstack([A, ones(4, 1)])", f32, f32, f32}, {"A ** 2", f32, f32, f32},
		{"exp(A)", matrix.Int8, f32, f64}, {"abs(A) * B", matrix.Int8, f32, f32}, {"argmin(A)", f32, f32, matrix.Int64}, {"arange(3)", f32, f32, matrix.Int64},
		{"vstack([A, B])[::-1]", matrix.Int32, matrix.Int64, matrix.Int64}, {"A[0][argtopk(B, 2)]", matrix.Uint64, f32, matrix.Uint64},
		{"argtopk(A, 2) + 1", f32, f32, f64},
	} {
		for _, precision := range []string{"standard", "high"} {
			j := fromExpression(t, c.expression, []string{"A=a", "B=b"}, map[string]string{"precision": precision})
			_, targets, err := j.Bind([]matio.Header{square(c.a), square(c.b)})
			expect.NoError(t, err)
			if precision == "high" && c.want == f32 {
				c.want = f64
			}
			equal(t, fmt.Sprint(c.expression, " of ", c.a, c.b, " at ", precision), targets[0].DType, c.want)
		}
	}
}

func TestMissingIsRoundedToTheStoredTypeAndAppliedBeforeDType(t *testing.T) {
	j := newFolder(t).load(t, "inputs: {A: {path: a, missing: -9999.9, dtype: float64}}\noutputs: {A: b.npy}")
	g, _, err := j.Bind([]matio.Header{square(matrix.Float32)})
	expect.NoError(t, err)
	cast := g.Outputs[0].Node
	equal(t, "kind", cast.Kind, graph.Cast)
	equal(t, "map", cast.Args[0].Map.Name, "missing")
	equal(t, "marker", cast.Args[0].Args[1].Value, float64(float32(-9999.9)))
	equal(t, "type", g.Outputs[0].DType, matrix.Float64)
}

func TestColumnNamesFollowTheColumns(t *testing.T) {
	named := square(matrix.Float32)
	named.ColumnNames = []string{"a", "b", "c", "d"}
	for expression, want := range map[string][]string{
		"(A - mean(A, axis=0)) / 2": named.ColumnNames,
		"A.T @ A":                   named.ColumnNames,
		"A[:, 1:3]":                 {"b", "c"},
		"A @ B":                     nil,
		"A.T":                       nil,
		"A[:, :2] + A[:, 2:]":       nil,
		"topk(A, 4)":                nil,
	} {
		_, targets, err := fromExpression(t, expression, []string{"A=a", "B=b"}, nil).Bind([]matio.Header{named, square(matrix.Float32)})
		expect.NoError(t, err)
		equal(t, expression, targets[0].ColumnNames, want)
	}
}
