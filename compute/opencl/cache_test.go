package opencl

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// tiny stands in for gemm.cl, which takes seconds to build.
var tiny = []byte("__kernel void tiny(__global int *p) { *p = VALUE; }")

func buildTiny(t *testing.T, r rig, options string) {
	t.Helper()
	program, err := r.device.program(tiny, options)
	expect.NoError(t, err)
	kernel, err := program.NewKernel("tiny")
	expect.NoError(t, err)
	expect.NoError(t, kernel.Release())
	expect.NoError(t, program.Release())
}

func TestCache(t *testing.T) {
	r := openRig(t, pocl(t))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	folder, err := os.UserCacheDir()
	expect.NoError(t, err)
	entries := func() []string {
		paths, err := filepath.Glob(filepath.Join(folder, "gemmbatch", "opencl", "*"))
		expect.NoError(t, err)
		return paths
	}
	buildTiny(t, r, "-DVALUE=1")
	if len(entries()) != 1 {
		t.Fatalf("the cache has %v", entries())
	}
	path := entries()[0]
	stat := func(path string) os.FileInfo {
		info, err := os.Stat(path)
		expect.NoError(t, err)
		return info
	}
	rebuilds := func() bool {
		before := stat(path)
		buildTiny(t, r, "-DVALUE=1")
		return !os.SameFile(before, stat(path))
	}
	if file, parent := stat(path).Mode().Perm(), stat(filepath.Dir(path)).Mode().Perm(); file != 0o600 || parent != 0o700 {
		t.Errorf("the modes are %v and %v", file, parent)
	}
	if rebuilds() {
		t.Error("a good entry was not used")
	}

	good, err := os.ReadFile(path)
	expect.NoError(t, err)
	flipped := bytes.Clone(good)
	flipped[len(good)/2] ^= 1
	foreign := bytes.Repeat([]byte("another driver's "), 9)
	sum := sha256.Sum256(foreign)
	for name, content := range map[string][]byte{"empty": nil, "cut": good[:len(good)/2], "flipped": flipped, "foreign": append(sum[:], foreign...)} {
		expect.NoError(t, os.WriteFile(path, content, 0o600))
		if !rebuilds() {
			t.Errorf("the %s entry was not replaced", name)
		}
	}
	expect.NoError(t, os.Chmod(path, 0o666))
	if !rebuilds() {
		t.Error("an entry that others can write was trusted")
	}
	buildTiny(t, r, "-DVALUE=2")
	if len(entries()) != 2 {
		t.Errorf("other options left the cache with %v", entries())
	}
}

func TestCacheIsOptional(t *testing.T) {
	r := openRig(t, pocl(t))
	file := filepath.Join(t.TempDir(), "file") // unlike a read-only folder, this stops root too
	expect.NoError(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("XDG_CACHE_HOME", "")
	for _, home := range []string{"", file} {
		t.Setenv("HOME", home)
		buildTiny(t, r, "-DVALUE=1")
	}
}
