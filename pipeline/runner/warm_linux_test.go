package runner_test

import (
	"os"
	"slices"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/io/pagecache"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// slowStarter is a back end that does something while it starts.
type slowStarter struct {
	*fakeBackend
	meanwhile func()
}

func (b slowStarter) Open(index int) (compute.Device, error) {
	b.meanwhile()
	return b.fakeBackend.Open(index)
}

func TestInputsAreReadWhileAGPUStarts(t *testing.T) {
	r := newRig(t, 100_000, 32)
	file, err := os.Open(r.path("x-2.npy"))
	r.must(err)
	defer file.Close()
	const size = 50_000 * 32 * 4
	mapping, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	r.must(err)
	defer func() { r.must(unix.Munmap(mapping)) }()
	cached := func() bool {
		pages := make([]byte, size/os.Getpagesize()+1)
		_, _, failure := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapping[0])), size, uintptr(unsafe.Pointer(&pages[0])))
		return failure == 0 && !slices.Contains(pages, 0)
	}
	r.must(file.Sync())
	if pagecache.Drop(file, 0, 0); cached() {
		t.Skip("the file system keeps its files in memory")
	}
	warmed := false
	r.Backends = append(r.Backends, slowStarter{&fakeBackend{name: "cuda"}, func() {
		for end := time.Now().Add(20 * time.Second); !warmed && time.Now().Before(end); time.Sleep(time.Millisecond) {
			warmed = cached()
		}
	}})
	r.Flags["device"] = "cuda"
	if r.want(runner.Done); !warmed {
		t.Error("the last shard had not been read when the device was ready")
	}
}
