package volume

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// FlushMaps makes the next write through anyone's memory map move the times of
// these files, whose file systems have those traits between them. Linux notices
// only the first write to a page, until that page has been written back.
//
// Writing back waits for the disk, so it is skipped for a file that nobody can have
// mapped. FlushMaps reports whether there was any other. It fails silently, since
// whatever is wrong with a file shows when it is read.
func FlushMaps(paths []string, traits Traits) (flushed bool) {
	// A lease overlooks a map in the layer below, once its descriptor is closed.
	leasesTell := !traits.Has(layered) || !anyFileMayBeMapped()
	var some atomic.Bool
	inShares(paths, func(share []string) {
		for _, path := range share {
			fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
			if err != nil {
				continue
			}
			if !leasesTell || mayHaveWriter(fd) {
				writeBack(fd, traits)
				some.Store(true)
			}
			unix.Close(fd)
		}
	})
	return some.Load()
}

// mayHaveWriter asks for a lease, which ends when the file is closed. Linux grants
// it to the file's owner if nobody has the file open, or mapped, for writing.
func mayHaveWriter(fd int) bool {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return err != nil
}

// writeBack avoids a sync where it can: that empties the disk's own cache even for
// a file with nothing to write.
func writeBack(fd int, traits Traits) {
	if traits.Has(indirect) || unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT) != nil {
		_ = unix.Fdatasync(fd)
	}
}

// anyFileMayBeMapped looks through the processes, of which a container has few, for
// a writable map of a file that has a name.
func anyFileMayBeMapped() bool {
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	return len(processes) == 0 || slices.ContainsFunc(processes, func(process string) bool {
		maps, err := os.ReadFile(process + "/maps")
		return mapsAFile(maps) || err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH)
	})
}

func mapsAFile(maps []byte) bool {
	for line := range bytes.Lines(maps) {
		_, path, named := bytes.Cut(line, []byte(" /"))
		if named && bytes.Contains(line, []byte(" rw-s ")) && !bytes.HasPrefix(path, []byte("dev/")) && !bytes.HasSuffix(path, []byte(" (deleted)\n")) {
			return true
		}
	}
	return false
}
