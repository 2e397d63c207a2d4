package simd_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// TestNEON runs the tests of the tile routines in an emulator, but for the slow ones that reach no other kernel.
func TestNEON(t *testing.T) {
	emulate := func(args ...string) string {
		return need.NEON(t, "..", append([]string{"-run", "/neon", "-skip", "IsStandardNormal|WhereTheyPay|Condition|TheirDescriptions"}, args...)...)
	}
	emulate("./screen", "-trials=4")
	output := emulate("./element", "./fold", "./matrix", "./op", "./qr", "./solve/vector")
	if !strings.Contains(output, "--- PASS: TestMapsBroadcastInAnyOrder/neon") {
		t.Errorf("the NEON kernels did not run:\n%s", output)
	}
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	folder, files := t.TempDir(), 0
	// The GPU's kernels are generated from their sources, and compiled only if those have changed.
	if err := os.CopyFS(filepath.Join(folder, "kernels", "source"), os.DirFS("../kernels/source")); err != nil {
		t.Fatal(err)
	}
	need.Go(t, "..", nil, "run", "-C", "gen", "-tags", "purego", ".", folder)
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files++
		fresh, err := os.ReadFile(filepath.Join(folder, path))
		if kept, _ := os.ReadFile(filepath.Join("..", path)); !bytes.Equal(kept, fresh) {
			t.Errorf("%s is out of date: run go generate ./compute/...", path)
		}
		return err
	})
	if err != nil || files == 0 {
		t.Fatalf("%d files were generated: %v", files, err)
	}
}
