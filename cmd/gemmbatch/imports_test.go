package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

const module = "github.com/gemmbatch/gemmbatch/"

// barred lists what the packages in a folder must not depend on, even indirectly.
// Go itself refuses cycles.
var barred = map[string][]string{
	"compute":       {"io", "jobs", "pipeline", "cmd", "bench"},
	"io":            {"compute/cpu", "compute/cuda", "compute/opencl", "jobs", "pipeline", "cmd", "bench"},
	"jobs":          {"compute/cpu", "compute/cuda", "compute/opencl", "io/npy", "io/arrow", "pipeline", "cmd"},
	"pipeline":      {"compute/cpu", "compute/cuda", "compute/opencl", "io/npy", "io/arrow", "cmd"},
	"pipeline/plan": {"pipeline/state", "pipeline/runner", "io/shards"},
	"cmd":           {"bench", "compute/computetest", "compute/testkit"},
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func TestImportsRunOneWay(t *testing.T) {
	need.Sources(t)
	listed := succeed(t, repository, "go", "list", "-buildvcs=false", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	seen := map[string]bool{}
	for line := range strings.Lines(listed) {
		var ours []string
		for path := range strings.FieldsSeq(line) {
			if path, ok := strings.CutPrefix(path, module); ok {
				ours = append(ours, path)
			}
		}
		for folder, others := range barred {
			if !within(ours[0], folder) {
				continue
			}
			seen[folder] = true
			for _, dependency := range ours[1:] {
				if slices.ContainsFunc(others, func(other string) bool { return within(dependency, other) }) {
					t.Errorf("%s depends on %s", ours[0], dependency)
				}
			}
		}
	}
	if len(seen) != len(barred) {
		t.Errorf("found packages only in %v", seen)
	}
}
