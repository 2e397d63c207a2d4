package opencl

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/gemmbatch/gemmbatch/compute/opencl/cl"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cltest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// errLenient says why the tests run on the driver as it is, if they do.
var errLenient error

// TestMain puts the strict checks in front of the driver, for every test here.
func TestMain(m *testing.M) {
	errLenient = loadStrict()
	m.Run()
}

func loadStrict() error {
	dir, err := os.MkdirTemp("", "strict")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	library := filepath.Join(dir, "strict.so")
	if output, err := cltest.BuildStrict(library).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	_, err = purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	return err
}

// PoCL alone would accept this copy, and this program.
func TestTheDriverIsStrict(t *testing.T) {
	r := openRig(t, pocl(t))
	need.That(t, "opencl-headers", errLenient)
	memory, err := r.device.Alloc(24)
	expect.NoError(t, err)
	host, err := r.device.AllocHost(32)
	expect.NoError(t, err)
	padded := cl.Transfer{Buffer: memory.(*buffer).id, BufferBytes: 24, Host: host, Lines: 2, LineBytes: 8, BufferPitch: 16, HostPitch: 16}
	expect.NoError(t, r.stream.queue.Write(padded))
	padded.BufferBytes = 32 // untrue, so that the rectangle reaches the driver whole
	expect.Error(t, r.stream.queue.Write(padded), "clEnqueueWriteBufferRect: CL_INVALID_VALUE")
	expect.Error(t, r.stream.queue.Read(padded), "clEnqueueReadBufferRect: CL_INVALID_VALUE")
	_, err = r.device.context.Compile([]byte("__kernel void root(__global float *p) { *p = sqrt(*p); }"), "")
	expect.Error(t, err, "CL_INVALID_BUILD_OPTIONS")
}
