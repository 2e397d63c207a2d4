package jobs_test

import (
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// bindOrExplain wants a sound graph or an error that can be printed.
func bindOrExplain(t *testing.T, j *jobs.Job, err error) {
	t.Helper()
	var g graph.Graph
	if err == nil {
		j.Meaning()
		g, _, err = j.Bind(headersOf(j))
	}
	if err != nil && jobError(t, err).Error() == "" {
		t.Error("the error has no text")
	}
	seen := map[*graph.Node]bool{}
	for _, out := range g.Outputs {
		if out.Rank < 2 && out.Node.Rows != 1 || out.Rank == 0 && out.Node.Cols != 1 {
			t.Errorf("%s has rank %d and is %d×%d", out.Name, out.Rank, out.Node.Rows, out.Node.Cols)
		}
		checkNode(t, out.Node, seen)
	}
}

func checkNode(t *testing.T, n *graph.Node, seen map[*graph.Node]bool) {
	t.Helper()
	if seen[n] {
		return
	}
	seen[n] = true
	sound := n.Rows >= 0 && n.Cols >= 0 && n.DType != 0
	for _, arg := range n.Args {
		checkNode(t, arg, seen)
		switch n.Kind {
		case graph.Product:
			sound = sound && n.Args[0].Cols == n.Args[1].Rows && n.Rows == n.Args[0].Rows && n.Cols == n.Args[1].Cols
		case graph.Slice:
			sound = sound && min(n.Rect.Row, n.Rect.Col) >= 0 && n.Rect.Row+n.Rows <= arg.Rows && n.Rect.Col+n.Cols <= arg.Cols
		case graph.Map:
			sound = sound && (arg.Rows == n.Rows || arg.Rows == 1) && (arg.Cols == n.Cols || arg.Cols == 1)
		default:
		}
	}
	if !sound {
		t.Errorf("unsound node %+v", n)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(full)
	for _, c := range mistakes {
		text, _, _ := unmark(edit(f, simple, c.old, c.mistake))
		f.Add(text)
	}
	dir := newFolder(f)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "**") {
			t.Skip("such a glob may walk the whole disk")
		}
		j, err := jobs.Load(dir.save(t, text), jobs.Overrides{})
		bindOrExplain(t, j, err)
	})
}

func FuzzExpression(f *testing.F) {
	for _, c := range shapes {
		f.Add(c.expression)
	}
	f.Fuzz(func(t *testing.T, text string) {
		j, err := jobs.FromExpression(text, shapeInputs, "", jobs.Overrides{})
		bindOrExplain(t, j, err)
	})
}
