package npy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/npy"
)

type output struct{ *os.File }

func (output) WriteBack(int64, int64) {}

// save writes v, whose shape s is, as a run that is interrupted and resumed would.
func save(t *testing.T, path string, s matio.Shape, v matrix.View) []byte {
	t.Helper()
	f, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for _, half := range []matrix.Rect{{Rows: s.Rows, Col: s.Cols / 2, Cols: s.Cols - s.Cols/2}, {Rows: s.Rows, Cols: s.Cols / 2}} {
		sink, err := npy.NPY{}.Create(output{f}, matio.Target{Shape: s})
		if err == nil {
			err = sink.Write(v.Sub(half), half.Row, half.Col)
		}
		if err != nil {
			t.Fatal(err)
		}
		sink.Settle(half)
	}
	data, err := os.ReadFile(path)
	footprint, layoutErr := npy.NPY{}.Layout(matio.Target{Shape: s})
	if err = errors.Join(err, layoutErr); err != nil || footprint.Bytes != int64(len(data)) {
		t.Fatalf("%+v: %d bytes, %+v foreseen: %v", s, len(data), footprint, err)
	}
	return data
}

func TestSamplesAreWrittenAgainByteForByte(t *testing.T) {
	for _, name := range []string{"fortran", "bfloat16", "uint16", "bool", "float16-subnormals"} {
		want, err := os.ReadFile("../testdata/" + name + ".npy")
		if err != nil {
			t.Fatal(err)
		}
		h, values, err := load(npy.NPY{}, want, matio.Selection{BFloat16: name == "bfloat16"})
		if err != nil {
			t.Fatal(err)
		}
		v := matrix.View{Layout: matrix.Dense(matrix.Float64, h.Rows, h.Cols, matrix.RowMajor), Data: matrix.Bytes(values)}
		if got := save(t, filepath.Join(t.TempDir(), name), h.Shape, v); !bytes.Equal(got, want) {
			t.Errorf("%s is written as %q", name, got)
		}
	}
}

// twins opens each of our files, and saves the same array in NumPy's ways.
const twins = `
import glob, ml_dtypes, numpy as np, zipfile
zipfile.ZIP64_LIMIT = 1
for name in glob.glob("*.npy"):
    ours = np.load(name)
    dtype, order, _ = name.split("-", 2)
    a = np.array(np.arange(ours.size).reshape(ours.shape) % 2 * (1 + np.arange(ours.size).reshape(ours.shape) % 99), order=order).astype(dtype)
    assert ours.tobytes() == a.tobytes(), name
    np.save(open(name + ".save", "wb"), a)
    np.save(open(name + ".big", "wb"), a if dtype == "bfloat16" else a.astype(a.dtype.newbyteorder(">")))
    np.savez(open(name + ".savez", "wb"), other=np.ones(3), a=a)
    np.savez_compressed(open(name + ".compressed", "wb"), a=a)
`

func TestNumPyAgrees(t *testing.T) {
	python, dir := need.Python(t, "numpy", "ml_dtypes"), t.TempDir()
	written := map[string]matio.Shape{}
	for dtype := matrix.Bool; dtype <= matrix.Float64; dtype++ {
		for i, size := range [][3]int{{1, 1, 0}, {1, 9, 1}, {1, 0, 1}, {7, 5, 2}, {1, 4, 2}, {120, 1, 2}, {0, 1e12, 2}} {
			for _, order := range []matrix.Order{matrix.RowMajor, matrix.ColMajor} {
				s := matio.Shape{Rows: size[0], Cols: size[1], Rank: size[2], DType: dtype, Order: order}
				counting, v := matrix.New(matrix.Uint8, s.Rows, s.Cols, matrix.RowMajor), matrix.New(dtype, s.Rows, s.Cols, matrix.RowMajor)
				for j := range counting.Data {
					counting.Data[j] = byte(j % 2 * (1 + j%99))
				}
				matrix.Copy(v, counting)
				path := filepath.Join(dir, fmt.Sprintf("%s-%s-%d.npy", dtype, order, i))
				save(t, path, s, v)
				written[path] = s
			}
		}
	}
	cmd := exec.CommandContext(t.Context(), python, "-c", twins)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for path, s := range written {
		sel := matio.Selection{Key: "a", BFloat16: s.DType == matrix.BFloat16}
		ours, _ := os.ReadFile(path)
		wantHeader, want, _ := load(npy.NPY{}, ours, sel)
		for ending, format := range map[string]matio.Format{".save": npy.NPY{}, ".big": npy.NPY{}, ".savez": npy.NPZ{}, ".compressed": npy.NPZ{}} {
			theirs, _ := os.ReadFile(path + ending)
			if ending == ".save" && !bytes.Equal(ours, theirs) {
				t.Errorf("%+v:\nours  %q\nNumPy %q", s, ours, theirs)
			}
			if h, got, err := load(format, theirs, sel); err != nil || h.Shape != wantHeader.Shape || !slices.Equal(got, want) {
				t.Errorf("%+v%s reads as %+v, %v: %v", s, ending, h.Shape, got, err)
			}
		}
	}
}

// spellings prints each way that NumPy takes to name a type of ours, with the type,
// and the number 1 in it.
const spellings = `
import json, numpy as np, string
words = [*np.sctypeDict, *string.ascii_letters, "?"] + [kind + pad + size for kind in "biuf" for pad in ("", "0", "+", " ") for size in "1248"]
found = []
for descr in [before + word for before in ("", "<", ">", "=", "|", "()", ">()", "()>") for word in words]:
    try:
        t = np.dtype(descr)
    except (TypeError, ValueError):
        continue
    if t.kind in "biuf" and t.itemsize <= 8:
        found.append({"Descr": descr, "Name": t.name, "One": list(np.ones(1, t).tobytes())})
print(json.dumps(found))
`

func TestEverySpellingThatNumPyTakes(t *testing.T) {
	printed, err := exec.CommandContext(t.Context(), need.Python(t, "numpy"), "-c", spellings).Output()
	var found []struct {
		Descr, Name string
		One         []uint8
	}
	if err = errors.Join(err, json.Unmarshal(printed, &found)); err != nil || len(found) < 500 {
		t.Fatalf("%d spellings: %v", len(found), err)
	}
	for _, c := range found {
		h, got, err := load(npy.NPY{}, file(1, header(c.Descr, "(1,)"), c.One), matio.Selection{})
		if err != nil || h.DType.String() != c.Name || got[0] != 1 {
			t.Errorf("%q is %s, and reads as %v %v: %v", c.Descr, c.Name, h.DType, got, err)
		}
	}
}

// The folder holds test files of NumPy and of the Rust crate ndarray-npy.
func TestOtherProjectsFiles(t *testing.T) {
	dir := os.Getenv("GEMMBATCH_PUBLIC_DATA")
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "*.npy"))
	if dir == "" || len(paths) == 0 {
		need.That(t, "public", errors.New("GEMMBATCH_PUBLIC_DATA names no folder of test files"))
	}
	values := map[string][]float64{"array.npy": {0, 1, 2, 3, 4, 5}, "python3.npy": {1, 1}, "win64python2.npy": {1, 1}}
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		_, got, err := load(npy.NPY{}, data, matio.Selection{})
		switch name := filepath.Base(path); {
		case strings.Contains(name, "objarr"):
			wantError(t, err, "object")
		case strings.Contains(name, "c64"):
			wantError(t, err, "complex")
		case strings.HasPrefix(name, "example"):
			wantError(t, err, "3 dimensions")
		case err != nil || !slices.Equal(got, values[name]):
			t.Errorf("%s reads as %v: %v", name, got, err)
		}
	}
}
