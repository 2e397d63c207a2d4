package state

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// reserve allocates a file's blocks, so that a full disk shows before any work
// and writes need not allocate.
func reserve(f *os.File, size int64) error {
	return diskFailure(unix.Fallocate(int(f.Fd()), 0, 0, size))
}

func startWriting(f *os.File, s span) error {
	return diskFailure(unix.SyncFileRange(int(f.Fd()), s.offset, s.length, unix.SYNC_FILE_RANGE_WRITE))
}

// evict waits for a span to be written and drops it from the page cache.
func evict(f *os.File, s span) error {
	err := unix.SyncFileRange(int(f.Fd()), s.offset, s.length, unix.SYNC_FILE_RANGE_WAIT_BEFORE)
	if err == nil {
		err = unix.Fadvise(int(f.Fd()), s.offset, s.length, unix.FADV_DONTNEED)
	}
	return diskFailure(err)
}

// diskFailure drops the errors that only mean a hint was not taken.
func diskFailure(err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EINTR) {
		return nil
	}
	return err
}

func freeBytes(st *unix.Statfs_t) uint64 { return st.Bavail * uint64(st.Frsize) }

// pin keeps a file open after its descriptor is closed, by mapping a page of it
// that is never touched.
func pin(f *os.File) (unpin func(), err error) {
	page, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_NONE, unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	return func() { _ = unix.Munmap(page) }, nil
}
