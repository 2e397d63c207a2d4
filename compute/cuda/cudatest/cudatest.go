// Package cudatest simulates an NVIDIA GPU for tests. It builds a stand-in for
// the driver and cuBLAS with gcc, so the code that ships is the code that runs.
//
// The simulator is stricter than a GPU. Queued work runs only when the host
// waits for it, new memory is poisoned, and these are logged as faults: a
// missing Wait between operations that share memory, a change to an upload's
// source before it has run, memory that is out of bounds, not pinned or freed
// while in use, a thread without a context, and arguments that cuBLAS may
// refuse. A download's target holds poison until the download has run.
//
// A kernel runs from its real source, which gcc compiles, with a coroutine for each
// thread. It is a fault if it reaches outside its tiles, writes one that it should
// only read, or has threads that miss a barrier.
//
//	sim := cudatest.New(t, cudatest.Config{})
//	device, err := sim.Backend().Open(0) // in this process
//	cmd.Env = sim.Environ()              // or in another
//	...
//	err = sim.Report().Err() // faults and leaks
package cudatest

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda"
)

// Config describes the simulated machine. The zero value is one GPU like an
// H100, with 256 MiB.
type Config struct {
	GPUs          int
	Memory        int64 // of each
	Integrated    bool  // whether they say that their memory is the host's
	Capability    int   // 10×major + minor
	Processors    int
	MaxPitch      int // of a 2-D copy, in bytes
	DriverVersion int // 1000×major + 10×minor
	// NoCompiler leaves out the driver's compiler, so that no kernel loads.
	NoCompiler bool
	// BLASVersion is in the name of the cuBLAS library. It is 13 if zero, and
	// NoBLAS leaves the library out.
	BLASVersion int

	// Seed, unless zero, lets work also run unforced, in a random order.
	Seed int64
	// Latency delays each wait on the host that has work to force. Meanwhile
	// other goroutines run ahead as far as they can, as they would on a busy
	// GPU, which brings out overlap and missing waits.
	Latency time.Duration
	Fail    Failure
}

// NoBLAS is the BLASVersion of a machine with only the driver.
const NoBLAS = -1

// Failure makes one call go wrong.
type Failure struct {
	// Function is a name such as "cuMemAlloc" or "cublasGemmEx", or Kernel.
	Function string
	// Call counts from 1 in each process. Zero means the first.
	Call int
	// GPU, if set, is the only one whose calls count, and then only those that need its context.
	GPU *int
	// Signal, if set, is sent to the process instead, and the call succeeds.
	Signal syscall.Signal
}

// Kernel is the Function of a product or a kernel that is accepted and fails when it
// runs, after which every call for its GPU fails.
const Kernel = "kernel"

// Simulator is one simulated machine. It shares nothing with any other.
type Simulator struct {
	t   testing.TB
	dir string
}

// New sets up a simulator that lasts until the test ends. It needs Linux and gcc.
func New(t testing.TB, c Config) *Simulator {
	t.Helper()
	s := &Simulator{t: t, dir: t.TempDir()}
	flag := map[bool]int{true: 1}
	settings := fmt.Sprintln(cmp.Or(c.GPUs, 1), cmp.Or(c.Capability, 90), cmp.Or(c.Processors, 132),
		cmp.Or(c.DriverVersion, 13000), cmp.Or(c.MaxPitch, math.MaxInt32), cmp.Or(c.Memory, 256<<20),
		flag[c.Integrated], flag[c.NoCompiler], c.Seed, c.Latency.Microseconds(), max(c.Fail.Call, 1), int(c.Fail.Signal), *cmp.Or(c.Fail.GPU, new(-1)), cmp.Or(c.Fail.Function, "none"))
	// The loader gives each copy of a library its own state, and links share it.
	const driver = "libcuda.so.1"
	for name, data := range map[string][]byte{driver: library(t), "settings": []byte(settings), "log": nil} {
		s.must(os.WriteFile(filepath.Join(s.dir, name), data, 0o700))
	}
	if c.BLASVersion != NoBLAS {
		s.must(os.Symlink(driver, filepath.Join(s.dir, fmt.Sprint("libcublas.so.", cmp.Or(c.BLASVersion, 13)))))
	}
	return s
}

// Backend uses the simulator in this process.
func (s *Simulator) Backend() compute.Backend { return cuda.Backend{LibraryDir: s.dir} }

// Dir is the folder with the libraries.
func (s *Simulator) Dir() string { return s.dir }

// Environ is this process's environment, changed so that a child uses the simulator.
func (s *Simulator) Environ() []string { return append(os.Environ(), "LD_LIBRARY_PATH="+s.dir) }

func (s *Simulator) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
