package shards

import (
	"errors"
	"hash/maphash"
	"io"
	"os"

	"golang.org/x/sys/unix"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/pagecache"
)

// file is a matio.Input.
type file struct {
	*os.File
	version version
	trail   *pagecache.Trail // set if the input is larger than memory
}

func (f *file) ReadAt(b []byte, offset int64) (int, error) {
	if f.trail != nil {
		defer f.trail.Passed(f, offset, int64(len(b)))
	}
	return f.File.ReadAt(b, offset)
}

// startReading tells the system that elements come next, of an input of that size.
func (f *file) startReading(inputBytes int64) {
	pagecache.Sequential(f)
	if !pagecache.Holds(inputBytes) {
		f.trail = new(pagecache.Trail)
	}
}

// version changes whenever a file is written to or replaced.
type version struct {
	inode    uint64
	size     int64
	modified unix.Timespec
	changed  unix.Timespec
}

// digest is a version in few enough bytes to keep for a million files.
func (v version) digest(seed maphash.Seed) uint64 { return maphash.Comparable(seed, v) }

func (f *file) Size() int64 { return f.version.size }

func openFile(path string) (*file, error) {
	// Opening a pipe would otherwise wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(f.Fd()), &stat)
	switch kind := stat.Mode & unix.S_IFMT; {
	case err != nil:
	case kind == unix.S_IFDIR:
		err = errors.New("it is a folder: name the files in it with a pattern such as *.npy or *.arrow")
	case kind != unix.S_IFREG:
		err = errors.New("it is a pipe or a device, and an input is read in many places at once: save it to a file first")
	default:
		return &file{File: f, version: version{inode: stat.Ino, size: stat.Size, modified: stat.Mtim, changed: stat.Ctim}}, nil
	}
	return nil, errors.Join(matio.InFile(path, err), f.Close())
}

// format is the one that recognises the file's first bytes.
func (f *file) format(formats []matio.Format) (matio.Format, error) {
	start := make([]byte, 64)
	n, err := f.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, format := range formats {
		if n > 0 && format.Recognises(f.Name(), start[:n]) {
			return format, nil
		}
	}
	return nil, matio.InFile(f.Name(), errors.New(foreign(start[:n])))
}

// decode opens the file in its format.
func (f *file) decode(sel matio.Selection, formats []matio.Format) (matio.Source, error) {
	format, err := f.format(formats)
	if err != nil {
		return nil, err
	}
	return format.Open(f, sel)
}
