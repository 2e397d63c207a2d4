// Package need lets a test depend on an outside program. The test is skipped
// when the program is absent, unless GEMMBATCH_REQUIRE names it.
package need

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// That ends the test if err says why the named thing is unavailable: with a
// failure if GEMMBATCH_REQUIRE, a comma-separated list, names it, else a skip.
func That(t testing.TB, name string, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if slices.Contains(strings.Split(os.Getenv("GEMMBATCH_REQUIRE"), ","), name) {
		t.Fatalf("%s is required: %v", name, err)
	}
	t.Skipf("needs %s: %v", name, err)
}

// Program returns the path of a program that belongs to the named thing.
func Program(t testing.TB, name, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	That(t, name, err)
	return path
}

// Python returns GEMMBATCH_PYTHON, or else python3, if it has the modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	return interpreter(t, "python", modules)
}

// Converters is Python for GEMMBATCH_CONVERTERS, which has the libraries of formats that few tests need.
func Converters(t testing.TB, modules ...string) string {
	t.Helper()
	return interpreter(t, "converters", modules)
}

func interpreter(t testing.TB, name string, modules []string) string {
	t.Helper()
	Sources(t) // the scripts
	// The idle threads of NumPy's BLAS spin, which takes the cores from other tests.
	os.Setenv("OPENBLAS_NUM_THREADS", "1")
	python := Program(t, name, cmp.Or(os.Getenv("GEMMBATCH_"+strings.ToUpper(name)), "python3"))
	// Importing them would take as long as most scripts do.
	const find = "import importlib.util, sys; sys.exit(', '.join(m for m in sys.argv[1:] if not importlib.util.find_spec(m)) or 0)"
	if missing, err := exec.CommandContext(t.Context(), python, append([]string{"-c", find}, modules...)...).CombinedOutput(); err != nil {
		That(t, name, fmt.Errorf("%s lacks %s", python, missing))
	}
	return python
}

// Sources ties the test's cached result to every file in the project. The go command
// sees only what the test imports or opens, and not what a program that it runs or
// builds is made of.
func Sources(t testing.TB) {
	t.Helper()
	if err := listProject(); err != nil {
		t.Fatal(err)
	}
}

// listProject opens each folder, which records the size and time of its entries.
var listProject = sync.OnceValue(func() error {
	_, here, _, _ := runtime.Caller(0)
	return filepath.WalkDir(filepath.Join(here, "../../../.."), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
})
