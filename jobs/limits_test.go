package jobs_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// lines formats a line for each i from 1 to n, from i and i-1.
func lines(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i+1, i)
	}
	return b.String()
}

func withSteps(steps string) string {
	return "inputs: {A: a.npy}\noutputs: {R: r.npy}\nsteps:\n" + steps
}

type oversize struct{ name, text, want string }

func oversizeJobs() []oversize {
	const tooLarge = "at most 4 MiB"
	sum := "A" + strings.Repeat("+A", 999)
	return []oversize{
		{"file", simple + "#" + strings.Repeat("x", 4<<20), tooLarge},
		{"alias bomb", "vars:\n  a0: &a0 [x, x]\n" + lines(80, "  a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]") + simple, tooLarge},
		{"merge bomb", "vars:\n  a0: &a0 {x: y}\n" + lines(80, "  a%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d]}") + simple, tooLarge},
		{"aliases of long text", "vars:\n  a: &a " + strings.Repeat("x", 1<<20) + "\n" + lines(1000, "  b%d_%d: *a") + simple, tooLarge},
		{"variable bomb", withSteps("  R: ${a80}\nvars:\n  a0: x\n" + lines(80, "  a%[1]d: ${a%[2]d}${a%[2]d}")), tooLarge},
		{"entries", "vars: [" + strings.Repeat("a,", 2_000_000) + "]", "at most 100000 keys and items"},
		{"YAML nesting", "vars: " + strings.Repeat("[", 50_000), "at most 32 deep"},
		{"nesting", withSteps("  R: " + strings.Repeat("(", 50_000) + "A" + strings.Repeat(")", 50_000)), "at most 200 deep"},
		{"factors", withSteps("  R: A" + strings.Repeat(" @ A", 50_000)), "at most 1000 factors"},
		{"one long expression", withSteps("  R: A" + strings.Repeat("+A", 2_000_000)), "at most 200000 names"},
		{"many expressions", withSteps(lines(2000, "  s%d_%d: "+sum)), "at most 200000 names"},
	}
}

func TestJobsPastALimitAreRefusedInLittleMemory(t *testing.T) {
	f := newFolder(t)
	for _, c := range oversizeJobs() {
		t.Run(c.name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			refusal(t, f.bind(t, c.text), c.want)
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 150<<20 {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
		})
	}
}

var largeJobs = map[string]string{
	"1000 steps":   withSteps("  R: s999\n  s0: A\n" + lines(999, "  s%d: s%d @ A.T + 1")),
	"1000 factors": withSteps("  R: A" + strings.Repeat(" @ A", 999)),
	// Written out, it has 2^999 terms.
	"1000 doublings": withSteps("  R: s999\n  s0: A\n" + lines(999, "  s%[1]d: s%[2]d + s%[2]d")),
	"4 MiB":          simple + "#" + strings.Repeat("x", 4<<20-len(simple)-1),
}

func TestLargeJobsWithinTheLimitsBind(t *testing.T) {
	f := newFolder(t)
	for name, text := range largeJobs {
		j := f.load(t, text)
		g, _, err := j.Bind(headersOf(j))
		expect.NoError(t, err)
		equal(t, name+": outputs", len(g.Outputs), 1)
		equal(t, name+": length of the meaning", len(j.Meaning()), 64)
	}
}

func BenchmarkLargeJobs(b *testing.B) {
	f := newFolder(b)
	for name, text := range largeJobs {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				expect.NoError(b, f.bind(b, text))
			}
		})
	}
}

func BenchmarkRefusal(b *testing.B) {
	f := newFolder(b)
	for _, c := range oversizeJobs() {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				refusal(b, f.bind(b, c.text), c.want)
			}
		})
	}
}
