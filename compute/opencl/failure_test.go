package opencl

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// provoke makes a device fail in each way that needs no broken hardware.
func provoke(t *testing.T, r rig) {
	_, err := r.device.Alloc(int(r.device.info.MaxAlloc) + 1)
	expect.Error(t, err, "opencl:0", "out of device memory")

	g := r.product(matrix.Float32, 8, 8, 8, matrix.ColMajor, matrix.ColMajor)
	expect.Error(t, r.stream.Upload(g.C, r.host(g.C.Layout.T())), "differ in more than stride")
	astray := g
	astray.C.Offset += 16
	expect.Error(t, r.stream.Gemm(astray), "outside its 256 bytes")
	expect.Error(t, r.stream.Download(r.host(g.C.Layout), astray.C), "downloading", "clEnqueueReadBuffer: CL_INVALID_VALUE")
	astray.C.Cols = maxEdge + 1
	expect.Error(t, r.stream.Gemm(astray), "too long")
	integers := r.product(matrix.Int8, 1, 1, 1, matrix.ColMajor, matrix.ColMajor)
	expect.Error(t, r.stream.Gemm(integers), "cannot compute in int8")

	k, err := r.device.kernels[variant{dtype: matrix.Float32}]()
	expect.NoError(t, err)
	k.groupM++
	expect.Error(t, r.stream.Gemm(g), "multiplying", "clEnqueueNDRangeKernel: CL_INVALID_WORK_GROUP_SIZE")
	k.groupM--
	expect.NoError(t, r.stream.Gemm(g))

	_, err = r.device.context.Compile([]byte("#error unfinished"), "")
	expect.Error(t, err, "CL_BUILD_PROGRAM_FAILURE", "unfinished")
}

// Each of PoCL's objects holds a reference to its context, so one left over is a leak.
func TestFailuresAreNamedAndLeakNothing(t *testing.T) {
	r := openRig(t, pocl(t))
	_, err := Backend{}.Open(99)
	expect.Error(t, err, "no device opencl:99")
	provoke(t, r)
	event, err := r.device.NewEvent()
	expect.NoError(t, err)
	for range 3 {
		expect.NoError(t, r.stream.Record(event))
		expect.NoError(t, r.stream.Wait(event))
		expect.NoError(t, event.Sync())
	}

	const queueContext, contextReferenceCount = 0x1090, 0x1080
	var queueInfo, contextInfo func(object uintptr, name uint32, size uintptr, answer *uintptr, needed *uintptr) int32
	var retain, release func(context uintptr) int32
	purego.RegisterLibFunc(&queueInfo, purego.RTLD_DEFAULT, "clGetCommandQueueInfo")
	purego.RegisterLibFunc(&contextInfo, purego.RTLD_DEFAULT, "clGetContextInfo")
	purego.RegisterLibFunc(&retain, purego.RTLD_DEFAULT, "clRetainContext")
	purego.RegisterLibFunc(&release, purego.RTLD_DEFAULT, "clReleaseContext")
	var context, references uintptr
	queueInfo(uintptr(r.stream.queue), queueContext, unsafe.Sizeof(context), &context, nil)
	retain(context)
	defer release(context)

	expect.NoError(t, r.device.Close())
	// PoCL's threads may drop their own references after a queue has finished.
	for range 5000 {
		if contextInfo(context, contextReferenceCount, 4, &references, nil); references == 1 {
			return
		}
		time.Sleep(time.Millisecond)
	}
	t.Errorf("the context has %d references, want only the test's", references)
}

func TestAKernelThatIsNotBuiltLeavesProductsWorking(t *testing.T) {
	if !inChild() {
		pocl(t)
		runChild(t, []string{"XDG_CACHE_HOME=" + t.TempDir(), "POCL_EXTRA_BUILD_FLAGS=-Dbuffer0=0"}) // spoils all but gemm.cl
		return
	}
	r := openRig(t, pocl(t))
	g := r.product(matrix.Float32, 8, 8, 8, matrix.ColMajor, matrix.ColMajor)
	err := kernels.Queue{Stream: r.stream}.Fill(g.C, 0)
	if expect.Error(t, err, "opencl:0", "generate", "CL_BUILD_PROGRAM_FAILURE"); !errors.Is(err, compute.ErrNotBuilt) {
		t.Errorf("got %v", err)
	}
	expect.NoError(t, r.stream.Gemm(g))
}

func TestLargeHostMemoryNeedsNoBuffer(t *testing.T) {
	h := pocl(t)
	h.MaxAlloc = 4096
	r := openRig(t, h)
	tile := r.random(matrix.Float32, 32, 32, matrix.ColMajor)
	back := r.host(tile.Layout)
	matrix.Fill(back, 99)
	expect.NoError(t, r.stream.Download(back, tile))
	r.finish()
	if got := back.At(31, 31); got < -4 || got > 4 {
		t.Errorf("got %v", got)
	}
}

// TestSignalHandlersSurvive needs a new process, as drivers take handlers only once.
func TestSignalHandlersSurvive(t *testing.T) {
	if !inChild() {
		pocl(t)
		runChild(t, nil)
		return
	}
	var sigaction func(signal int32, action, old *[32]uintptr) int32
	purego.RegisterLibFunc(&sigaction, purego.RTLD_DEFAULT, "sigaction")
	handlers := func() (addresses [32]uintptr) {
		for number := range addresses {
			var action [32]uintptr
			sigaction(int32(number), nil, &action)
			addresses[number] = action[0]
		}
		return addresses
	}
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2}
	received := make(chan os.Signal, 1)
	signal.Notify(received, signals...)
	before := handlers()

	provoke(t, openRig(t, pocl(t)))
	if after := handlers(); after != before {
		t.Fatalf("the handlers were\n%x\nand are now\n%x", before, after)
	}
	for _, sent := range signals {
		expect.NoError(t, syscall.Kill(os.Getpid(), sent.(syscall.Signal)))
		if got := <-received; got != sent {
			t.Errorf("got %v, want %v", got, sent)
		}
	}
}
