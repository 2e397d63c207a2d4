package cuda

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ebitengine/purego"
)

// blas is cuBLAS, loaded at run time.
type blas struct {
	create, destroy, setStream, setMathMode, gemmEx, ssyrk, dsyrk function
}

// mathMode is CUBLAS_DEFAULT_MATH, which has no TF32 and no emulation, with
// CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION. The pedantic mode would also
// give up the matrix units that keep full precision.
const mathMode = 16

// unsetPrecisionOverrides removes the environment variables that beat the math mode.
func unsetPrecisionOverrides() error {
	return cmp.Or(os.Unsetenv("NVIDIA_TF32_OVERRIDE"),
		os.Unsetenv("CUBLAS_EMULATE_SINGLE_PRECISION"), os.Unsetenv("CUBLAS_EMULATE_DOUBLE_PRECISION"))
}

// toolkitDir is where NVIDIA's installer puts cuBLAS, not always telling the loader.
const toolkitDir = "/usr/local/cuda/lib64"

func loadBLAS(dir string, driverVersion, capability int) (*blas, error) {
	l, err := openBLAS(dir, driverVersion, capability)
	if err != nil {
		return nil, err
	}
	b := &blas{
		create:      l.find("cublasCreate_v2"),
		destroy:     l.find("cublasDestroy_v2"),
		setStream:   l.find("cublasSetStream_v2"),
		setMathMode: l.find("cublasSetMathMode"),
		gemmEx:      l.find("cublasGemmEx"),
		ssyrk:       l.find("cublasSsyrk_v2"),
		dsyrk:       l.find("cublasDsyrk_v2"),
	}
	getName, getMeaning := l.find("cublasGetStatusName"), l.find("cublasGetStatusString")
	if l.missing != nil {
		return nil, l.missing
	}
	var name, meaning func(status int32) *byte
	purego.RegisterFunc(&name, getName.address)
	purego.RegisterFunc(&meaning, getMeaning.address)
	l.explain = func(status int32) (*byte, *byte) { return name(status), meaning(status) }
	return b, nil
}

// openBLAS opens the newest cuBLAS that the driver and the GPU can run.
func openBLAS(dir string, driverVersion, capability int) (*library, error) {
	names := []string{"libcublas.so.12"}
	if driverVersion >= 13000 && capability >= 75 {
		names = []string{"libcublas.so.13", "libcublas.so.12"}
	}
	var reason error
	for _, folder := range []string{dir, cmp.Or(dir, toolkitDir)} {
		for _, name := range names {
			l, err := openLibrary(filepath.Join(folder, name))
			if err == nil {
				return l, nil
			}
			// Report a library that was found but would not load, rather than one that is absent.
			if reason == nil || !strings.HasPrefix(err.Error(), filepath.Join(folder, name)+": cannot open") {
				reason = err
			}
		}
	}
	return nil, fmt.Errorf("cannot load cuBLAS: install %s and add its folder to LD_LIBRARY_PATH (%w)",
		strings.Join(names, " or "), reason)
}
