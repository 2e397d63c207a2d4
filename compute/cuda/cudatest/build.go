package cudatest

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gemmbatch/gemmbatch/compute/kernels/source"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

//go:embed sim
var sources embed.FS

var compileOnce = sync.OnceValues(func() ([]byte, error) {
	return cached("simulator.so", func() ([]byte, error) { return compile() })
})

// library is the contents of the shared library that is both driver and cuBLAS.
func library(t testing.TB) []byte {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the CUDA simulator needs Linux")
	}
	need.Program(t, "gcc", "gcc")
	data, err := compileOnce()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var (
	commonFlags  = []string{"-march=native", "-fwrapv", "-Wall", "-fPIC"}
	kernelFlags  = []string{"-c", "-O2", "-ffp-contract=off", "-fno-strict-aliasing", "-include", "dialect.h"}
	libraryFlags = []string{
		"-O2", "-shared", "-pthread", "-s", "-Wl,-Bsymbolic,--build-id=none", "-o", "simulator.so",
		"control.c", "device.c", "memory.c", "queue.c", "blas.c", "kernel.c", "threads.c", "kernels.o", "-ldl", "-lm",
	}
)

func gcc(dir string, arguments ...string) (string, error) {
	cmd := exec.Command("gcc", slices.Concat(commonFlags, arguments)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("gcc: %w\n%s", err, output)
	}
	return string(output), nil
}

func compile(flags ...string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "cudatest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, sources); err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, "sim")
	kernels, err := cached("kernels.o", func() ([]byte, error) { return compileKernels(dir) })
	if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, "kernels.o"), kernels, 0o600)); err != nil {
		return nil, err
	}
	if _, err := gcc(dir, slices.Concat(flags, libraryFlags)...); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "simulator.so"))
}

// compileKernels gives one object file with them all.
func compileKernels(dir string) ([]byte, error) {
	joining := []string{"-r", "-o", "joined.o"}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, kernel := range source.Kernels {
		joining = append(joining, kernel+".o")
		group.Go(func() error {
			text, err := source.Text(kernel)
			if err = cmp.Or(err, os.WriteFile(filepath.Join(dir, kernel+".c"), []byte(text+"#include \"entry.h\"\n"), 0o600)); err == nil {
				_, err = gcc(dir, slices.Concat(kernelFlags, []string{kernel + ".c"})...)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if _, err := gcc(dir, joining...); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "joined.o"))
}

// GorgoniaEnviron is the environment in which go builds with the gorgonia tag.
func GorgoniaEnviron(t testing.TB) []string {
	t.Helper()
	library(t) // what is built cannot start without it
	root := toolkit(t)
	return append(os.Environ(), "CGO_ENABLED=1",
		"CGO_CFLAGS=-I"+filepath.Join(root, "include"), "CGO_LDFLAGS=-L"+filepath.Join(root, "lib", "stubs"))
}

// toolkit returns the folder that GEMMBATCH_CUDA_HEADERS names, or its part for
// this machine: NVIDIA's headers are in include, and libraries that only serve
// for linking in lib/stubs. The test is skipped without them.
func toolkit(t testing.TB) string {
	t.Helper()
	root := os.Getenv("GEMMBATCH_CUDA_HEADERS")
	headers, err := filepath.Glob(filepath.Join(root, "targets", "*", "include", "cublas_v2.h"))
	if err == nil && (root == "" || len(headers) == 0) {
		err = errors.New("GEMMBATCH_CUDA_HEADERS does not name a CUDA 12 toolkit with cuBLAS")
	}
	need.That(t, "cuda-headers", err)
	return filepath.Dir(filepath.Dir(headers[0]))
}
