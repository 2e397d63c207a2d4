package gpu

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/opencl"
	"github.com/gemmbatch/gemmbatch/compute/opencl/cltest"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

var kitFlag = flag.String("kit", "", "test this machine's own devices, with the folder that the build script made")

// scratch holds what the tests build.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "gpu-check"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var builds = map[string]func() error{}

// build runs the first command given for a file, and returns the file's path.
func build(t *testing.T, file string, command func(path string) *exec.Cmd) string {
	t.Helper()
	path := filepath.Join(scratch, file)
	if builds[file] == nil {
		need.Sources(t)
		cmd := command(path)
		builds[file] = sync.OnceValue(func() error {
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w\n%s", err, output)
			}
			return nil
		})
	}
	expect.NoError(t, builds[file]())
	return path
}

// kit is the folder that the build script makes.
func kit(t *testing.T) string {
	t.Helper()
	if *kitFlag != "" {
		return *kitFlag
	}
	return build(t, "kit", func(path string) *exec.Cmd { return exec.Command("./build", path) })
}

// machine is a built gemmbatch and a device for it.
type machine struct {
	program, device string
	env             []string
	sim             *cudatest.Simulator // nil unless simulated
	info            compute.Info        // unset if simulated
}

func simulated(t *testing.T, config cudatest.Config) machine {
	sim := cudatest.New(t, config)
	return machine{program: filepath.Join(kit(t), "gemmbatch"), device: "cuda", env: sim.Environ(), sim: sim}
}

func simulatedWithGorgonia(t *testing.T, config cudatest.Config) machine {
	m := simulated(t, config)
	m.program = build(t, "gorgonia", func(path string) *exec.Cmd {
		cmd := need.Building(path, need.Command)
		cmd.Env = append(cudatest.GorgoniaEnviron(t), "GOFLAGS="+os.Getenv("GOFLAGS")+" -tags=gorgonia")
		return cmd
	})
	return m
}

// bindings has the two ways to reach the simulator.
var bindings = map[string]func(*testing.T, cudatest.Config) machine{"direct": simulated, "gorgonia": simulatedWithGorgonia}

func installed(t *testing.T, info compute.Info) machine {
	device := fmt.Sprintf("%s:%d", info.Backend, info.Index)
	return machine{program: filepath.Join(kit(t), "gemmbatch"), device: device, env: os.Environ(), info: info}
}

// pocl is the first OpenCL device that is a processor, made to refuse each copy
// that another driver might.
func pocl(t *testing.T) machine {
	infos, err := opencl.Backend{}.Devices()
	need.That(t, "pocl", err)
	at := slices.IndexFunc(infos, func(info compute.Info) bool { return !info.GPU })
	if at < 0 {
		need.That(t, "pocl", errors.New("no OpenCL device is a processor"))
	}
	need.Program(t, "gcc", "gcc")
	_, err = os.Stat("/usr/include/CL/cl.h")
	need.That(t, "opencl-headers", err)
	m := installed(t, infos[at])
	m.env = append(m.env, "LD_PRELOAD="+build(t, "strict.so", cltest.BuildStrict))
	return m
}

// faulty is PoCL with one of the faults in testdata/faulty.c.
func faulty(t *testing.T, fault string) machine {
	m := pocl(t)
	library := build(t, "faulty.so", func(path string) *exec.Cmd {
		return exec.Command("gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", path, "testdata/faulty.c", "-ldl")
	})
	m.env = append(m.env, "LD_PRELOAD="+library+":"+build(t, "strict.so", cltest.BuildStrict), "FAULT="+fault)
	return m
}

// onEachMachine runs a test on the simulator and on PoCL, or with -kit on each installed
// device. The test calls start for each job.
func onEachMachine(t *testing.T, test func(t *testing.T, start func(*testing.T) machine)) {
	on := func(name string, start func(*testing.T) machine) {
		t.Run(name, func(t *testing.T) { test(t, start) })
	}
	if *kitFlag != "" {
		for _, backend := range []compute.Backend{cuda.Backend{}, opencl.Backend{}} {
			t.Run(backend.Name(), func(t *testing.T) {
				infos, _ := backend.Devices() // TestDevices says why there are none
				for _, info := range infos {
					t.Run(fmt.Sprint(info.Index), func(t *testing.T) {
						test(t, func(t *testing.T) machine { return installed(t, info) })
					})
				}
			})
		}
		return
	}
	on("direct", func(t *testing.T) machine { return simulated(t, cudatest.Config{}) })
	on("pocl", pocl)
}

// onEachBinding is onEachMachine, and also runs the test through gorgonia on a simulator that keeps
// no order. The bindings differ only in a few calls, which any job makes.
func onEachBinding(t *testing.T, test func(t *testing.T, start func(*testing.T) machine)) {
	onEachMachine(t, test)
	if *kitFlag == "" {
		t.Run("gorgonia", func(t *testing.T) {
			test(t, func(t *testing.T) machine { return simulatedWithGorgonia(t, cudatest.Config{Seed: 1, Processors: 1}) })
		})
	}
}

// outcome is how a run ended.
type outcome struct {
	code           int
	stdout, stderr string
}

func (m machine) command(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), m.program, append(args, "--device", m.device)...)
	cmd.Dir, cmd.Env = dir, m.env
	return cmd
}

// run runs gemmbatch in a folder. However that ends, the simulator must have
// seen no fault and no leak.
func (m machine) run(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := m.command(t, dir, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	if m.sim != nil {
		if err := m.sim.Report().Err(); err != nil {
			t.Error(err)
		}
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// want checks the exit code, and that the message has each part and no stack trace.
func (o outcome) want(t *testing.T, code int, parts ...string) {
	t.Helper()
	lacks := func(part string) bool { return !strings.Contains(o.stderr, part) }
	if o.code != code || slices.ContainsFunc(parts, lacks) || !lacks("goroutine ") {
		t.Fatalf("exit %d, want %d and a message with %q:\n%s", o.code, code, parts, o.stderr)
	}
}
