package main

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/bench/report"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

func bench(t *testing.T, args ...string) (string, error) {
	t.Helper()
	need.Sources(t)
	var out strings.Builder
	err := run(t.Context(), args, &out, io.Discard)
	return out.String(), err
}

func TestTableAtTinyScale(t *testing.T) {
	dir := t.TempDir()
	saved, chart := filepath.Join(dir, "results.json"), filepath.Join(dir, "chart.svg")
	table, err := bench(t, "table", "-python", need.Python(t, "numpy"), "-dir", dir, "-json", saved,
		"-scale", "0.005", "-jitter", "0.1", "-runs", "1", "-peers", "blocked,mmap")
	if err != nil || !strings.Contains(table, "Geometric mean of the first 10") {
		t.Fatalf("%v\n%s", err, table)
	}
	results, err := report.Load(saved)
	if err != nil {
		t.Fatal(err)
	}
	rows := results.Table("table").Rows
	if len(rows) != 11 {
		t.Errorf("saved %d rows, want 11", len(rows))
	}
	for _, row := range rows {
		if row.Ratio() <= 0 || row.Ours.PeakBytes < 1<<20 || row.Limit.OpsPerSecond <= 0 {
			t.Errorf("incomplete row: %+v", row)
		}
	}

	again, err := bench(t, "-from", saved, "-chart", chart)
	if err != nil || again != table {
		t.Errorf("the saved results show as (%v)\n%s\nwant\n%s", err, again, table)
	}
	svg, err := os.ReadFile(chart)
	if err != nil {
		t.Fatal(err)
	}
	var drawing struct {
		Rects []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal(svg, &drawing); err != nil || len(drawing.Rects) != 1+len(rows) {
		t.Errorf("want a background and a bar for each row (%v):\n%s", err, svg)
	}
}

func TestWholeJobsAgreeWithTheirPeers(t *testing.T) {
	python := need.Python(t, "numpy", "pyarrow")
	table, err := bench(t, "jobs", "-python", python, "-dir", t.TempDir(), "-scale", "0.01", "-runs", "1", "-peers", "threads,pyarrow",
		"-only", "pca,nearest,pairs,relationship,least-squares,kernel-sums,network")
	if err != nil || !strings.Contains(table, "Geometric mean of the first 7") {
		t.Fatalf("%v\n%s", err, table)
	}
}

func TestWrongResultFailsTheRow(t *testing.T) {
	python, dir := need.Python(t, "numpy"), t.TempDir()
	impostor := filepath.Join(dir, "impostor")
	script := "#!/bin/sh\ncp ../../bench-inputs/A-256x256-float64.npy result.npy\n"
	if err := os.WriteFile(impostor, []byte(script), 0o777); err != nil {
		t.Fatal(err)
	}
	table, err := bench(t, "-python", python, "-dir", dir, "-binary", impostor, "-only", "small", "table")
	if err == nil || !strings.Contains(table, "results differ") || strings.Contains(table, "| small") {
		t.Errorf("got error %v and\n%s", err, table)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"":                  "name a suite",
		"tabel":             "the suites are table,",
		"table -only grm":   `-only: "grm" is not one of`,
		"table -peers cupy": `-peers: "cupy" is not one of`,
		"-runs 0 table":     "-runs",
		"-jitter 10 table":  "-jitter is a fraction",
	} {
		if _, err := bench(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
