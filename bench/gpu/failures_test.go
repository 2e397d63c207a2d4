package gpu

import (
	"bufio"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/cuda"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// longJob takes minutes on a processor, and has no input.
const longJob = `steps: {C: "sum(randn(400000, 4096) @ randn(4096, 40000, seed=1), axis=0)"}` + "\noutputs: {C: c.npy}\n"

// keepOutput gives the job an earlier c.npy. The result checks that it is intact.
func keepOutput(t *testing.T, dir string) (check func()) {
	path, earlier := filepath.Join(dir, "c.npy"), smallIntegers(matrix.Float32, 2, 3, matrix.RowMajor)
	save(t, path, earlier)
	return func() {
		t.Helper()
		wantClose(t, load(t, path), earlier, 0)
	}
}

// wantFailure runs a product on a broken machine, and then on a sound one.
func wantFailure(t *testing.T, broken, sound machine, code int, parts ...string) {
	t.Helper()
	dir, a, b := newProductJob(t, matrix.Float32, matrix.RowMajor, matrix.RowMajor)
	intact := keepOutput(t, dir)
	broken.runCramped(t, dir).want(t, code, parts...)
	intact()
	sound.runCramped(t, dir).want(t, 0)
	wantClose(t, load(t, filepath.Join(dir, "c.npy")), product(a, b), 0)
}

func TestCUDAFailures(t *testing.T) {
	failing := func(function string, call int, signal syscall.Signal) cudatest.Config {
		return cudatest.Config{Fail: cudatest.Failure{Function: function, Call: call, Signal: signal}}
	}
	for name, c := range map[string]struct {
		config cudatest.Config
		code   int
		parts  []string
	}{
		"device memory": {failing("cuMemAlloc", 1, 0), 1, []string{"cuda:0", "out of memory", "--device-memory"}},
		"pinned memory": {failing("cuMemHostAlloc", 1, 0), 1, []string{"cuda:0", "cannot pin", "--memory"}},
		"launch":        {failing("cublasGemmEx", 3, 0), 1, []string{"cuda:0", "cublasGemmEx", "failed to launch"}},
		"kernel":        {failing(cudatest.Kernel, 3, 0), 1, []string{"cuda:0", "fail"}},
		"wait":          {failing("cuEventSynchronize", 3, 0), 1, []string{"cuda:0", "cuEventSynchronize"}},
		"no cuBLAS":     {cudatest.Config{BLASVersion: cudatest.NoBLAS}, 2, []string{"libcublas.so.13", "LD_LIBRARY_PATH"}},
		"SIGINT":        {failing("cublasGemmEx", 3, syscall.SIGINT), 130, []string{"stopped by SIGINT"}},
		"SIGTERM":       {failing("cublasGemmEx", 3, syscall.SIGTERM), 143, []string{"stopped by SIGTERM"}},
	} {
		for binding, start := range bindings {
			t.Run(name+"/"+binding, func(t *testing.T) {
				if c.config.BLASVersion == cudatest.NoBLAS {
					skipOnAMachineWithCUDA(t)
				}
				wantFailure(t, start(t, c.config), start(t, cudatest.Config{}), c.code, c.parts...)
			})
		}
	}
	t.Run("no driver", func(t *testing.T) {
		skipOnAMachineWithCUDA(t)
		sound := simulated(t, cudatest.Config{})
		wantFailure(t, machine{program: sound.program, device: "cuda"}, sound, 2, "no NVIDIA driver", "libcuda.so.1")
	})
}

func skipOnAMachineWithCUDA(t *testing.T) {
	if _, err := (cuda.Backend{}).Devices(); err == nil {
		t.Skip("the installed libraries would be found")
	}
}

func TestOpenCLFailures(t *testing.T) {
	t.Run("device memory", func(t *testing.T) { wantFailure(t, faulty(t, "memory"), pocl(t), 1, "opencl:", "out of device memory") })
	t.Run("launch", func(t *testing.T) {
		wantFailure(t, faulty(t, "launch"), pocl(t), 1, "opencl:", "clEnqueueNDRangeKernel: CL_OUT_OF_RESOURCES")
	})
	t.Run("no driver", func(t *testing.T) {
		broken := pocl(t)
		broken.env = append(broken.env, "OCL_ICD_VENDORS="+t.TempDir(), "OCL_ICD_FILENAMES=")
		wantFailure(t, broken, pocl(t), 2, "no OpenCL driver is installed")
	})
	t.Run("no float64", func(t *testing.T) {
		m := faulty(t, "float64")
		dir, _, _ := newProductJob(t, matrix.Float32, matrix.RowMajor, matrix.RowMajor)
		for _, command := range []string{"plan", "run"} {
			m.run(t, dir, command, "job.yaml", "--precision", "high").want(t, 2, "opencl:", "float64")
			m.run(t, dir, command, "job.yaml").want(t, 0)
		}
	})
}

func TestOpenCLStopsOnASignal(t *testing.T) {
	dir := newJob(t, longJob)
	defer keepOutput(t, dir)()
	cmd := pocl(t).command(t, dir, "run", "job.yaml", "--verbose", "--device-memory", "16MiB")
	pipe, err := cmd.StderrPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	// Planning loads the driver. Wherever after that the signal lands, the result is the same.
	messages := bufio.NewReader(pipe)
	for line := ""; !strings.Contains(line, "planned"); {
		line, err = messages.ReadString('\n')
		expect.NoError(t, err)
	}
	time.Sleep(500 * time.Millisecond)
	expect.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	rest, err := io.ReadAll(messages)
	expect.NoError(t, err)
	_ = cmd.Wait() // the exit code says more
	outcome{code: cmd.ProcessState.ExitCode(), stderr: string(rest)}.want(t, 143, "stopped by SIGTERM")
}

// chosen is the device that auto takes for a folder's job.
func (m machine) chosen(t *testing.T, dir string, args ...string) string {
	t.Helper()
	m.device = "auto"
	o := m.run(t, dir, append(args, "job.yaml")...)
	o.want(t, 0)
	var answer struct{ Device string }
	expect.NoError(t, json.Unmarshal([]byte(o.stdout), &answer))
	return answer.Device
}

// Each context takes a real GPU a good part of a second, and memory.
func TestNamedGPUStartsOneContext(t *testing.T) {
	m := simulated(t, cudatest.Config{GPUs: 3})
	m.device = "cuda:1"
	dir, _, _ := newProductJob(t, matrix.Float32, matrix.RowMajor, matrix.RowMajor)
	m.run(t, dir, "run", "job.yaml").want(t, 0)
	if contexts := m.sim.Report().Calls["cuDevicePrimaryCtxRetain"]; contexts != 1 {
		t.Errorf("it started %d", contexts)
	}
}

func TestAuto(t *testing.T) {
	t.Run("a small job leaves the GPU alone", func(t *testing.T) {
		m := simulated(t, cudatest.Config{})
		dir, _, _ := newProductJob(t, matrix.Float32, matrix.RowMajor, matrix.RowMajor)
		if device, calls := m.chosen(t, dir, "run", "--report", "-"), m.sim.Report().Calls; device != "cpu" || len(calls) > 0 {
			t.Errorf("it ran on %s, after the calls %v", device, calls)
		}
	})
	t.Run("a long job takes the GPU", func(t *testing.T) {
		if device := simulated(t, cudatest.Config{Memory: 16 << 30}).chosen(t, newJob(t, longJob), "plan", "--json"); device != "cuda:0" {
			t.Errorf("got %s", device)
		}
	})
	t.Run("a processor is no GPU", func(t *testing.T) {
		m := pocl(t)
		// PoCL's rate, on all cores, may well beat one thread's.
		if device := m.chosen(t, newJob(t, longJob), "plan", "--json", "--threads", "1"); device == m.device {
			t.Errorf("got %s", device)
		}
	})
}
