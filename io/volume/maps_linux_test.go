package volume

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

func TestOnlyAFileWithAWriterIsWrittenBack(t *testing.T) {
	dir := t.TempDir()
	paths := make([]string, 3*leastShare+1)
	for i := range paths {
		paths[i] = filepath.Join(dir, fmt.Sprint(i))
		expect.NoError(t, os.WriteFile(paths[i], []byte("just written"), 0o644))
	}
	if FlushMaps(paths, 0) {
		t.Fatal("waited for the disk, though the files are closed")
	}
	for _, i := range []int{0, leastShare, len(paths) - 1} {
		f, err := os.OpenFile(paths[i], os.O_RDWR, 0)
		expect.NoError(t, err)
		if !FlushMaps(paths, 0) {
			t.Errorf("overlooked the writer of file %d", i)
		}
		f.Close()
	}
}

func TestOnlyASharedWritableMapOfAFileCounts(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "a file"))
	expect.NoError(t, err)
	defer f.Close()
	const both = unix.PROT_READ | unix.PROT_WRITE
	for _, c := range []struct {
		fd, protection, flags int
		want                  bool
	}{
		{int(f.Fd()), both, unix.MAP_SHARED, true},
		{int(f.Fd()), both, unix.MAP_PRIVATE, false},
		{int(f.Fd()), unix.PROT_READ, unix.MAP_SHARED, false},
		{-1, both, unix.MAP_SHARED | unix.MAP_ANON, false},
	} {
		page, err := unix.Mmap(c.fd, 0, 1, c.protection, c.flags)
		expect.NoError(t, err)
		maps, err := os.ReadFile("/proc/self/maps")
		expect.NoError(t, err, unix.Munmap(page))
		if mapsAFile(maps) != c.want {
			t.Errorf("%+v is misjudged", c)
		}
	}
}
