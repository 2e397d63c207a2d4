package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// relationshipJob standardises each variant, and takes a missing call for its mean.
const relationshipJob = `inputs:
  G: {path: chr*.bed, axis: 1}
steps:
  p: nanmean(G, axis=0) / 2
  Z: nan_to_num((G - 2 * p) / sqrt(2 * p * (1 - p)))
  K: Z @ Z.T / cols(G)
outputs:
  K: k.npy
`

func TestTheRelationshipMatrixIsPlinks(t *testing.T) {
	t.Parallel()
	const samples = 203
	dir, plink := t.TempDir(), need.Program(t, "plink2", "plink2")
	run := func(words string) {
		succeed(t, dir, plink, strings.Fields("--threads 1 --memory 640 --seed 1 "+words)...)
	}
	run("--dummy 203 3000 0.05 --make-bed --out all")
	run("--bfile all --to snp999 --make-bed --out chr1")
	run("--bfile all --from snp1000 --make-bed --out chr2")
	run("--bfile all --make-rel meanimpute square bin --out all")
	writeFile(t, filepath.Join(dir, "job.yaml"), relationshipJob)
	wantStatus(t, succeed(t, dir, "gemmbatch", "run", "job.yaml", "--verify", "--report", "-"), "done")
	want, err := os.ReadFile(filepath.Join(dir, "all.rel.bin"))
	check(t, err)
	got := load(t, filepath.Join(dir, "k.npy"))
	if got.Rows != samples || len(got.Data) != len(want) {
		t.Fatalf("the matrix is %d×%d", got.Rows, got.Cols)
	}
	for i, x := range matrix.Elements[float64](want) {
		if !(math.Abs(got.At(i/samples, i%samples)-x) < 1e-12) {
			t.Fatalf("element %d is %v, want %v", i, got.At(i/samples, i%samples), x)
		}
	}
}

func TestSafetensorsAsItsLibraryWritesThem(t *testing.T) {
	t.Parallel()
	dir, python := t.TempDir(), need.Converters(t, "ml_dtypes", "numpy", "safetensors")
	succeed(t, dir, python, "-c", `import ml_dtypes, numpy, safetensors.numpy
x = numpy.arange(6).reshape(2, 3)
tensors = {"w": x.astype(ml_dtypes.bfloat16), "ids": x, "conv": x.reshape(1, 2, 3).astype("f2"), "none": x[:0]}
safetensors.numpy.save_file(tensors, "m.safetensors", metadata={"format": "pt"})`)
	got := succeed(t, dir, "gemmbatch", "eval", "W + I + C", "W={path: m.safetensors, key: w}", "I={path: m.safetensors, key: ids}", "C={path: m.safetensors, key: conv, shape: [-1, 3]}")
	if want := "[[ 0.  3.  6.]\n [ 9. 12. 15.]]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAdviceForWhatIsRefusedWorksWhenPasted(t *testing.T) {
	for _, c := range []struct{ modules, save, made string }{
		{"pandas", `pandas.DataFrame(x, columns=list("abc")).to_feather(path, version=1)`, ".arrow"},
		{"pandas", `pandas.DataFrame(x).to_pickle(path)`, ".npy"},
		{"h5py", `f = h5py.File(path, "w"); f["title"] = "text"; f.create_dataset("set/train", data=x, compression="gzip"); f.close()`, ".set.train.npy"},
		{"zarr", `zarr.create_array(path, data=x, chunks=(1, 2))`, ".npy"},
		{"zarr", `zarr.save_group(path, a=x, zarr_format=2)`, ".a.npy"},
		{"scipy.sparse", `scipy.sparse.save_npz(open(path, "wb"), scipy.sparse.csc_matrix(x))`, ".npy"},
		{"scipy.io", `scipy.io.mmwrite(open(path, "wb"), scipy.sparse.coo_array(x))`, ".npy"},
	} {
		t.Run(c.modules, func(t *testing.T) {
			t.Parallel()
			const name = `it's $(a) "file"`
			dir, find := t.TempDir(), need.Converters
			if c.modules == "pandas" {
				find = need.Python
			}
			python := find(t, "numpy", c.modules)
			succeed(t, dir, python, "-c", "import sys, numpy, "+c.modules+"; path = sys.argv[1]; x = numpy.arange(6.0).reshape(2, 3); "+c.save, name)
			refusal := invoke(t, dir, "gemmbatch", "info", name)
			_, command, found := strings.Cut(refusal.stderr, "with:\n")
			if refusal.code != exitRefused || !found {
				t.Fatalf("exit %d: %s", refusal.code, refusal.stderr)
			}
			succeed(t, dir, "sh", "-c", `PATH=$0:$PATH;`+command, filepath.Dir(python))
			if got := load(t, filepath.Join(dir, name+c.made)); got.Rows != 2 || got.Cols != 3 || got.At(1, 1) != 4 {
				t.Errorf("the converted file holds %v", matrix.Elements[float64](got.Data))
			}
		})
	}
}
