package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func TestAThousandOutputsUnderFewDescriptors(t *testing.T) {
	t.Parallel()
	const count = 1000
	var steps, outputs strings.Builder
	for i := range count {
		fmt.Fprintf(&steps, "  Y%d: W * 0 + %[1]d\n", i)
		fmt.Fprintf(&outputs, "  Y%d: out/%d/%[1]d.npy\n", i, i%300)
	}
	dir := spreadFolder(t, "job", fmt.Sprintf("inputs: {W: w.npy}\nsteps:\n%soutputs:\n%s", &steps, &outputs))
	for _, status := range []string{"done", "fresh"} {
		wantStatus(t, succeed(t, dir, "sh", "-c", "ulimit -n 256 && exec gemmbatch run job.yaml --verify --report -"), status)
	}
	for i := range count {
		if got := matrix.Elements[float64](load(t, filepath.Join(dir, fmt.Sprintf("out/%d/%d.npy", i%300, i))).Data); got[len(got)-1] != float64(i) {
			t.Fatalf("output %d holds %v", i, got[len(got)-1])
		}
	}
}
