package report

import (
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/bench/suite"
)

func TestMarkdown(t *testing.T) {
	table := Table{Libraries: "numpy 2", Rows: []Row{{
		Name: "good", Expr: "A @ B", Shapes: "A 2×3, B 3×4", Target: 2, Headline: true,
		Ours: Times{Seconds: []float64{9, 1, 0.5}, PeakBytes: 3 << 20},
		Peers: []Times{
			{Name: "lucky-once", Seconds: []float64{7}},
			{Name: "slower", Seconds: []float64{6, 9, 9}},
			{Name: "steady", Seconds: []float64{8, 8, 8}, PeakBytes: 70 << 20},
		},
		Limit: &Limit{Ops: 9e9, OpsPerSecond: 10e9, Bytes: 1e9, BytesPerSecond: 20e9},
	}, {
		Name: "bad", Expr: "v @ v", Shapes: "v 5", Budget: "1GiB", Target: 1, Headline: true,
		Ours:  Times{Seconds: []float64{0.1}},
		Peers: []Times{{Name: "stopped", Seconds: []float64{0.01}, Stopped: true}, {Name: "mmap", Seconds: []float64{0.05}}},
		Limit: &Limit{Ops: 1e6, OpsPerSecond: 10e9, Bytes: 1e9, BytesPerSecond: 20e9},
	}}}
	got := Markdown(suite.Suite{WorstFirst: true}, table, Method{})
	want := "| bad | `v @ v`, v 5 | 1GiB | 0.100 s | mmap 50.0 ms | 0.50× | 1×, missed | 50% (10 Gop/s, 20.0 GB/s) | 0 MiB | 0 MiB |\n" +
		"| good | `A @ B`, A 2×3, B 3×4 | default | 1.00 s | steady 8.00 s | 8.00× | 2× | 95% (10 Gop/s, 20.0 GB/s) | 3 MiB | 70 MiB |\n" +
		"\nGeometric mean of the first 2: **2.00×**."
	if !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant it to hold\n%s", got, want)
	}

	table.Rows[1].Failure = "results differ"
	if got := Markdown(suite.Suite{}, table, Method{}); strings.Contains(got, "Geometric") || !strings.Contains(got, "**bad failed**") {
		t.Errorf("a failed row must be named, and leave no mean:\n%s", got)
	}
}
