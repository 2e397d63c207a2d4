package state

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/io/volume"
)

// A job may have more outputs and scratch files than the process has descriptors.
// They get a quarter of those to keep, and take turns with a few more.
var (
	keepable = sync.OnceValue(func() *atomic.Int64 {
		var limit unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // zero is a safe answer
		left := new(atomic.Int64)
		left.Store(int64(limit.Cur / 4))
		return left
	})
	turns = make(chan struct{}, maxParallel)
)

// takeDescriptor reports whether one may be kept, until giveDescriptor.
func takeDescriptor() bool {
	if keepable().Add(-1) >= 0 {
		return true
	}
	giveDescriptor()
	return false
}

func giveDescriptor() { keepable().Add(1) }

// handle is an open file that may be parked: left without a descriptor, and opened
// again for each use. The file stays open in the kernel all the same, so it keeps
// its lock, its inode number and any error of writing back.
type handle struct {
	name string
	flag int // for opening it again

	file    *os.File    // nil if parked
	info    fs.FileInfo // set if ever parked
	release func()      // gives up the descriptor's place, or the pin
	closed  bool
}

// keep takes over a file, and parks it if descriptors are short.
func keep(f *os.File, flag int) *handle {
	h := &handle{name: f.Name(), flag: flag, file: f}
	if takeDescriptor() {
		h.release = giveDescriptor
	} else {
		h.park()
	}
	return h
}

// park gives up the descriptor of a file that has not been written to, if the
// system allows.
func (h *handle) park() {
	info, err := h.file.Stat()
	if err != nil {
		return
	}
	if h.release, err = pin(h.file); err == nil {
		h.file.Close()
		h.file, h.info = nil, info
	}
}

// unpark gives the file a descriptor for good. Nothing may be using it.
func (h *handle) unpark() (f *os.File, err error) {
	if h.file == nil {
		h.file, err = h.reopen()
	}
	return h.file, err
}

func (h *handle) reopen() (*os.File, error) {
	f, err := os.OpenFile(h.name, h.flag|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !os.SameFile(info, h.info) {
		err = errors.New("replaced during the run")
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// use lends do a descriptor. It must not use another handle meanwhile.
func (h *handle) use(do func(*os.File) error) error {
	if h.file != nil {
		return do(h.file)
	}
	turns <- struct{}{}
	defer func() { <-turns }()
	f, err := h.reopen()
	if err != nil {
		return err
	}
	err = do(f)
	if closing := f.Close(); err == nil {
		return closing
	}
	return err
}

// ReadAt implements io.ReaderAt.
func (h *handle) ReadAt(p []byte, offset int64) (n int, err error) {
	err = h.use(func(f *os.File) (err error) {
		n, err = f.ReadAt(p, offset)
		return err
	})
	return n, err
}

// WriteAt implements io.WriterAt.
func (h *handle) WriteAt(p []byte, offset int64) (n int, err error) {
	err = h.use(func(f *os.File) (err error) {
		n, err = f.WriteAt(p, offset)
		return err
	})
	return n, err
}

// Truncate sets the file's size.
func (h *handle) Truncate(size int64) error {
	return h.use(func(f *os.File) error { return f.Truncate(size) })
}

// inPlace reports whether the file still has its name.
func (h *handle) inPlace() bool {
	named, err := lstat(h.name)
	open := h.info
	if err == nil && h.file != nil {
		open, err = h.file.Stat()
	}
	return err == nil && os.SameFile(open, named)
}

// close may be called again, and on a nil handle.
func (h *handle) close() (err error) {
	if h == nil || h.closed {
		return nil
	}
	if h.closed = true; h.file != nil {
		err = h.file.Close()
	}
	if h.release != nil {
		h.release()
	}
	return err
}

// openRegular opens a file of ours without following a link or waiting on a pipe.
func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	volume.Refresh(path)
	f, err := os.OpenFile(path, flag|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errDamaged
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// openHandle is openRegular for a file that stays open.
func openHandle(path string, flag int) (*handle, fs.FileInfo, error) {
	f, info, err := openRegular(path, flag)
	if err != nil {
		return nil, nil, err
	}
	return keep(f, flag), info, nil
}

// lstat is os.Lstat that sees what other machines have done.
func lstat(path string) (fs.FileInfo, error) {
	volume.Refresh(path)
	return os.Lstat(path)
}
