package gpu

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/ebitengine/purego"
)

// options are for every GPU that CUDA 12 runs on, with arithmetic exactly as written.
var options = []string{"--gpu-architecture=compute_50", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"}

// compile turns a kernel into PTX. It takes NVRTC 12.0, because a driver loads no PTX from
// a later compiler than its own, and 12.0 is the oldest driver that gemmbatch accepts.
func compile(text string) (string, error) {
	toolkit := os.Getenv("GEMMBATCH_NVCC")
	if toolkit == "" {
		return "", errors.New(`GEMMBATCH_NVCC does not name a folder with NVIDIA's compiler: run eval "$(.ci/install)"`)
	}
	library, err := purego.Dlopen(filepath.Join(toolkit, "lib", "libnvrtc.so.12"), purego.RTLD_NOW)
	if err != nil {
		return "", err
	}
	var (
		create  func(program *uintptr, text, name string, headers int32, _, _ uintptr) int32
		build   func(program uintptr, count int32, options []*byte) int32
		program uintptr
	)
	purego.RegisterLibFunc(&create, library, "nvrtcCreateProgram")
	purego.RegisterLibFunc(&build, library, "nvrtcCompileProgram")
	if status := create(&program, text, "kernel.cu", 0, 0, 0); status != 0 {
		return "", fmt.Errorf("nvrtcCreateProgram: status %d", status)
	}
	output := func(getter string) string {
		var (
			measure func(program uintptr, size *int)
			get     func(program uintptr, text []byte)
			size    int
		)
		purego.RegisterLibFunc(&measure, library, getter+"Size")
		purego.RegisterLibFunc(&get, library, getter)
		measure(program, &size)
		text := make([]byte, size)
		get(program, text)
		return string(bytes.TrimRight(text, "\x00"))
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	var list []*byte
	for _, option := range options {
		list = append(list, &[]byte(option + "\x00")[0])
		pinner.Pin(list[len(list)-1])
	}
	if status := build(program, int32(len(list)), list); status != 0 {
		return "", fmt.Errorf("nvrtcCompileProgram: status %d\n%s", status, output("nvrtcGetProgramLog"))
	}
	return output("nvrtcGetPTX"), nil
}
