package shards

import (
	"container/list"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/pagecache"
	"github.com/gemmbatch/gemmbatch/io/raw"
	"github.com/gemmbatch/gemmbatch/io/volume"
)

var errChanged = errors.New("the file changed while the job was running")

// file is a matio.Input. Between reads it may lose its descriptor to another file.
type file struct {
	path    string
	version version

	// Set by startReading.
	sequential bool
	trail      *pagecache.Trail // if the input is larger than memory

	mu     sync.RWMutex // held for reading while handle is in use
	handle *os.File     // nil without a descriptor
	closed bool
	held   *list.Element // guarded by the ration's lock
}

// version changes whenever a file is written to or replaced.
type version struct {
	inode    uint64 // 0 where it may change by itself
	size     int64
	modified unix.Timespec
	changed  unix.Timespec
}

// digest is a version in few enough bytes to keep for a million files.
func (v version) digest(seed maphash.Seed) uint64 { return maphash.Comparable(seed, v) }

func openFile(path string) (*file, error) {
	handle, found, err := openHandle(path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, version: found, handle: handle}
	descriptors.hold(f)
	return f, nil
}

// reopenFile opens a file whose version must have that digest.
func reopenFile(path string, digest uint64, seed maphash.Seed) (*file, error) {
	f, err := openFile(path)
	if err == nil && f.version.digest(seed) != digest {
		return nil, errors.Join(matio.InFile(path, errChanged), f.Close())
	}
	return f, err
}

// openHandle takes the right to a descriptor, and keeps it unless it fails.
func openHandle(path string) (_ *os.File, _ version, err error) {
	descriptors.take()
	defer func() {
		if err != nil {
			descriptors.give()
		}
	}()
	// Opening a pipe would otherwise wait for a writer.
	handle, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, version{}, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(handle.Fd()), &stat)
	switch kind := stat.Mode & unix.S_IFMT; {
	case err != nil:
	case kind == unix.S_IFDIR:
		err = errors.New("it is a folder, where a file was")
	case kind != unix.S_IFREG:
		err = errors.New("it is a pipe or a device, and an input is read in many places at once: save it to a file first")
	default:
		return handle, version{inode: volume.LastingInode(path, &stat), size: stat.Size, modified: stat.Mtim, changed: stat.Ctim}, nil
	}
	return nil, version{}, errors.Join(matio.InFile(path, err), handle.Close())
}

func (f *file) Name() string { return f.path }
func (f *file) Size() int64  { return f.version.size }

func (f *file) ReadAt(b []byte, offset int64) (n int, err error) {
	if f.trail != nil {
		defer f.trail.Passed(f, offset, int64(len(b)))
	}
	err = f.use(func(handle *os.File) (err error) {
		n, err = handle.ReadAt(b, offset)
		return err
	})
	return n, err
}

// Fstat lets a format tell whether it has seen the file before.
func (f *file) Fstat(stat *unix.Stat_t) error {
	return f.use(func(handle *os.File) error { return unix.Fstat(int(handle.Fd()), stat) })
}

// use keeps a descriptor for as long as do takes.
func (f *file) use(do func(*os.File) error) error {
	f.mu.RLock()
	if f.handle != nil {
		defer f.mu.RUnlock()
		return do(f.handle)
	}
	f.mu.RUnlock()
	f.mu.Lock() // until do is done, so that every reader gets on
	defer f.mu.Unlock()
	if err := f.regain(); err != nil {
		return err
	}
	return do(f.handle)
}

// regain gives the file a descriptor, if it still lacks one.
func (f *file) regain() error {
	if f.closed {
		return fs.ErrClosed
	}
	if f.handle != nil {
		return nil
	}
	handle, found, err := openHandle(f.path)
	if err != nil {
		return err
	}
	if found != f.version {
		defer descriptors.give()
		return errors.Join(errChanged, handle.Close())
	}
	if f.handle = handle; f.sequential {
		pagecache.Sequential(handle)
	}
	descriptors.hold(f)
	return nil
}

// surrender closes the descriptor once the reads in progress are done.
func (f *file) surrender() {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.closeHandle() // it was only read
}

func (f *file) closeHandle() error {
	handle := f.handle
	if f.handle = nil; handle == nil {
		return nil
	}
	return handle.Close()
}

func (f *file) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer descriptors.release(f)
	f.closed = true
	return f.closeHandle()
}

// Fd is only fit for advice, which does no harm if the descriptor is gone by then.
func (f *file) Fd() uintptr {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.handle.Fd()
}

// startReading tells the system that elements come next, of an input of that size.
func (f *file) startReading(inputBytes int64) {
	pagecache.Sequential(f)
	if f.sequential = true; !pagecache.Holds(inputBytes) {
		f.trail = new(pagecache.Trail)
	}
}

// format is the one that recognises the file.
func (f *file) format(sel matio.Selection, formats []matio.Format) (matio.Format, error) {
	if sel.Raw.DType != 0 {
		return raw.Format{}, nil
	}
	start := make([]byte, 64)
	n, err := f.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, matio.InFile(f.Name(), err)
	}
	for _, format := range formats {
		if n > 0 && format.Recognises(f.Name(), start[:n]) {
			return format, nil
		}
	}
	return nil, matio.InFile(f.Name(), errors.New(foreign(f.Name(), start[:n])))
}

// decode opens the file in its format.
func (f *file) decode(sel matio.Selection, formats []matio.Format) (matio.Source, error) {
	format, err := f.format(sel, formats)
	if err != nil {
		return nil, err
	}
	source, err := format.Open(f, sel)
	if err != nil {
		return nil, err
	}
	if sel.AbsentRows != nil {
		source = lengthen(source, sel.AbsentRows(f.Name()))
	}
	return reshape(source, sel.Shape, f.Name())
}
