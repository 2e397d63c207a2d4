package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/shards"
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

func TestAThousandInputsUnderFewDescriptors(t *testing.T) {
	t.Parallel()
	const count = 1000
	dir := t.TempDir()
	var inputs, steps strings.Builder
	for i := range count {
		check(t, save(filepath.Join(dir, fmt.Sprintf("%d.npy", i)), matrixTarget(matrix.Float64, 1, 1), doubles(1, []float64{float64(i)})))
		fmt.Fprintf(&inputs, "  X%d: %[1]d.npy\n", i)
		if i%50 == 0 {
			fmt.Fprintf(&steps, "\n  S%d: S%d", i/50+1, i/50)
		}
		fmt.Fprintf(&steps, " + X%d", i)
	}
	writeFile(t, filepath.Join(dir, "job.yaml"), fmt.Sprintf("inputs:\n%ssteps:\n  S0: X0%s\noutputs: {S%d: s.npy}\n", &inputs, &steps, count/50))
	succeed(t, dir, "sh", "-c", "ulimit -n 256 && exec gemmbatch run job.yaml")
	if got := load(t, filepath.Join(dir, "s.npy")).At(0, 0); got != count*(count-1)/2 {
		t.Errorf("the sum is %v", got)
	}
}

// A store may number a file anew once the kernel has forgotten it, as a second mount does.
func TestShardsMayBeRenumberedDuringARun(t *testing.T) {
	t.Parallel()
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "store")
	check(t, save(filepath.Join(dir, "a.npy"), matrixTarget(matrix.Float64, 1, 1), doubles(1, []float64{7})))
	check(t, os.Symlink(storeCopy(t, dir), link))
	source, err := shards.Open([]string{link + "/a.npy", link + "/a.npy"}, matio.Selection{}, formats)
	check(t, err)
	defer source.Close()
	check(t, errors.Join(os.Remove(link), os.Symlink(storeCopy(t, dir), link)))
	got := doubles(2, make([]float64, 2))
	if check(t, source.NewReader().Read(got, 0, 0)); got.At(1, 0) != 7 {
		t.Errorf("got %v", got.At(1, 0))
	}
}
