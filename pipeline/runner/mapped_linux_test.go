package runner_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// mapped is a writable map of a file, whose descriptor is closed as a C program's is.
type mapped []byte

func (r *rig) mapFile(name string) mapped {
	f, err := os.OpenFile(r.path(name), os.O_RDWR, 0)
	r.must(err)
	defer f.Close()
	info, err := f.Stat()
	r.must(err)
	m, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	r.must(err)
	r.Cleanup(func() { r.must(unix.Munmap(m)) })
	return m
}

// change alters the last float32. It reads before it writes, which hides even the
// first write from tmpfs.
//
//go:noinline
func (m mapped) change() {
	if m[len(m)-2] == 0x11 {
		m[len(m)-2] = 0x22
	} else {
		m[len(m)-2] = 0x11
	}
}

// moveTo puts a copy of the rig's folder on a new file system of that kind.
func (r *rig) moveTo(kind string) {
	dir, layers := r.TempDir(), r.TempDir()
	var options string
	if kind == "overlay" {
		r.must(errors.Join(os.Mkdir(layers+"/upper", 0o755), os.Mkdir(layers+"/work", 0o755)))
		options = fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", r.TempDir(), layers)
	}
	need.That(r.T, "namespaces", syscall.Mount(kind, dir, kind, 0, options))
	r.Cleanup(func() { r.must(syscall.Unmount(dir, syscall.MNT_DETACH)) })
	r.must(os.CopyFS(dir, os.DirFS(r.dir)))
	r.dir = dir
}

func TestWritesThroughMemoryMapsAreNoticed(t *testing.T) {
	if !mayMount(t) {
		return
	}
	for _, kind := range []string{"disk", "tmpfs", "overlay"} {
		setUp := func(t *testing.T) *rig {
			r := newRig(t, 70_000, 32) // a shard is checksummed in two parts
			if kind != "disk" {
				r.moveTo(kind)
			}
			return r
		}
		t.Run(kind+" input", func(t *testing.T) {
			r := setUp(t)
			m := r.mapFile("x-2.npy")
			for range 3 {
				m.change()
				if report := r.want(runner.Done); !strings.Contains(report.Reason, "input X changed") && !strings.Contains(report.Reason, "not exist") {
					t.Fatalf("ran because %s", report.Reason)
				}
				r.want(runner.Fresh)
			}
			r.Force = true
			r.atStart(m.change)
			_ = r.fail("during the run")
		})
		t.Run(kind+" checkpoint", func(t *testing.T) {
			r := setUp(t)
			m := r.mapFile("x-1.npy")
			m.change()
			if !r.interrupt(1) {
				t.Fatal("the job is too short")
			}
			m.change()
			if r.want(runner.Done).Resumed {
				t.Fatal("resumed with the sums of the old values")
			}
		})
		t.Run(kind+" output", func(t *testing.T) {
			r := setUp(t)
			r.want(runner.Done)
			want := r.outputs()
			r.mapFile("out/g.npy").change()
			if report := r.want(runner.Done); !strings.Contains(report.Reason, "g.npy changed") {
				t.Fatalf("ran because %s", report.Reason)
			}
			r.wantOutputs(want)
		})
	}
}
