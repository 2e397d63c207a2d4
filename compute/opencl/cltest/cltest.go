// Package cltest makes a lenient OpenCL driver, such as PoCL, as strict as any other.
package cltest

import (
	_ "embed"
	"os/exec"
	"strings"
)

//go:embed strict/strict.c
var strict string

// BuildStrict is the command that writes a shared library to path. Loaded ahead of
// the OpenCL library, it refuses each rectangle copy that a driver might, and each
// program whose roots a driver might approximate. The command needs gcc and the OpenCL headers.
func BuildStrict(path string) *exec.Cmd {
	gcc := exec.Command("gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", path, "-x", "c", "-", "-ldl")
	gcc.Stdin = strings.NewReader(strict)
	return gcc
}
