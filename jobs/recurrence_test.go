package jobs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

const recurring = `inputs: {X: x.npy, I: i.npy, v: v.npy, D: {path: d.npy, dtype: float64}}
steps:
  a: {start: "%s", next: "%s", repeat: 3}
  b: {start: "zeros(64, 64)", next: "%s", repeat: 3}
outputs: {a: a.npy}
`

func TestARecurrenceHasATypeThatHoldsAllItsValues(t *testing.T) {
	for _, c := range []struct {
		start, next, other string
		want               matrix.DType
	}{
		{"zeros(64, 64)", "a + X[:64]", "b", matrix.Float32},
		{"X[:64]", "a @ D", "b", matrix.Float64},
		{"D", "X[:64]", "b", matrix.Float64},
		{"X[:64]", "a + b", "a + 0 * b", matrix.Float32},
		{"X[:64]", "b", "a + D", matrix.Float64},
		{"I", "a + 1", "b", matrix.Float64},
		{"v > 0", "~a", "b", matrix.Bool},
		{"v > 0", "a + v", "b", matrix.Float32},
		{"zeros(100, 1)", "argmax(X - a, axis=1)", "b", matrix.Int64},
		{"arange(100)", "a[a]", "b", matrix.Int64},
		{"arange(100)", "a + 1", "b", matrix.Float64},
		{"0.5", "argmax(v * a, keepdims=False)", "b", matrix.Float64},
	} {
		j := newFolder(t).load(t, fmt.Sprintf(recurring, c.start, c.next, c.other))
		_, targets, err := j.Bind(headersOf(j))
		expect.NoError(t, err)
		equal(t, fmt.Sprint(c), targets[0].DType, c.want)
	}
}

func TestMeaningCoversAllOfARecurrence(t *testing.T) {
	f, text := newFolder(t), fmt.Sprintf(recurring, "X[:64]", "a + b", "a - b")
	meanings := map[string]bool{f.load(t, text).Meaning(): true}
	for _, e := range [][2]string{{"repeat: 3", "repeat: 4"}, {"a + b", "b + b"}, {"a - b", "b - a"}, {"zeros", "ones"}, {"{a: a.npy}", "{b: a.npy}"}} {
		meaning := f.load(t, edit(t, text, e[0], e[1])).Meaning()
		equal(t, fmt.Sprint(e, " is seen"), meanings[meaning], false)
		meanings[meaning] = true
	}
	renamed := strings.NewReplacer(" b", " c").Replace(text)
	equal(t, "meaning with another name", f.load(t, renamed).Meaning(), f.load(t, text).Meaning())
}

func TestInputsThatOnlyARoundReadsAreNeeded(t *testing.T) {
	for _, in := range newFolder(t).load(t, fmt.Sprintf(recurring, "X[:64]", "b", "a + D")).Inputs {
		equal(t, in.Name+" is needed", in.Needed, in.Name == "X" || in.Name == "D")
	}
}

func TestTooManyMutualRecurrencesAreRefused(t *testing.T) {
	var steps strings.Builder
	for i := range 101 {
		fmt.Fprintf(&steps, "  r%d: {start: 0, next: r%d, repeat: 1}\n", i, (i+1)%101)
	}
	refusal(t, newFolder(t).bind(t, "outputs: {r0: r.npy}\nsteps:\n"+steps.String()), "at most 100 recurrences")
}
