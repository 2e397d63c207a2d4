package state

import (
	"fmt"
	"io"
	"os"
	"sync"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// Temporary is a pipeline.Journal for work that has no output to resume. Its
// scratch files have no names, so they end with the process.
type Temporary struct {
	Folder string

	mu      sync.Mutex
	scratch map[string]region
	last    *unnamed
}

// unnamed is a file that cannot be opened again. When descriptors are short, it
// takes further scratch files, and its space is freed with the last of them.
type unnamed struct {
	*os.File
	counted bool // among the descriptors that are kept
	size    int64
	regions int
}

// region is a scratch file's part of an unnamed file.
type region struct {
	io.ReaderAt
	io.WriterAt
	home *unnamed
}

func (region) Truncate(int64) error { return nil } // it is made at its full size
func (region) WriteBack(_, _ int64) {}

// Scratch creates a scratch file, or returns the one that has this name.
func (t *Temporary) Scratch(name string, bytes int64) (matio.File, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r, ok := t.scratch[name]; ok {
		return r, nil
	}
	r, err := t.allot(bytes)
	if err != nil {
		return nil, fmt.Errorf("%w; --scratch names another folder", failed("making a scratch file in", t.Folder, err))
	}
	if t.scratch == nil {
		t.scratch = map[string]region{}
	}
	t.scratch[name] = r
	return r, nil
}

func (t *Temporary) allot(bytes int64) (r region, err error) {
	home := t.last
	if counted := takeDescriptor(); counted || home == nil || home.regions == 0 {
		home = &unnamed{counted: counted}
		home.File, err = unnamedFile(t.Folder)
	}
	home.regions++
	if err == nil {
		err = reserve(home.File, home.size+bytes)
	}
	if err == nil {
		err = home.Truncate(home.size + bytes)
	}
	if err != nil {
		home.leave()
		return r, err
	}
	r = region{io.NewSectionReader(home, home.size, bytes), io.NewOffsetWriter(home, home.size), home}
	home.size, t.last = home.size+bytes, home
	return r, nil
}

func (u *unnamed) leave() {
	if u.regions--; u.regions > 0 {
		return
	}
	if u.Close(); u.counted {
		giveDescriptor()
	}
}

func unnamedFile(dir string) (*os.File, error) {
	if err := new(folder).makeAll(dir); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, FolderName+"-scratch")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}

// Discard frees a scratch file.
func (t *Temporary) Discard(name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r, ok := t.scratch[name]; ok {
		r.home.leave()
		delete(t.scratch, name)
	}
	return nil
}

// Commit keeps nothing.
func (*Temporary) Commit(...[]byte) error { return nil }

// Restore finds nothing.
func (*Temporary) Restore() (io.ReadCloser, error) { return nil, nil }

// Close frees the remaining scratch files.
func (t *Temporary) Close() {
	for _, r := range t.scratch {
		r.home.leave()
	}
	t.scratch = nil
}

// Unnamed is a file that grows as it is written, and ends when it is closed.
type Unnamed struct {
	file  *os.File
	label string
}

// NewUnnamed makes one in that folder.
func NewUnnamed(dir string) (*Unnamed, error) {
	label := "a scratch file in " + dir
	f, err := unnamedFile(dir)
	return &Unnamed{f, label}, failed("making", label, err)
}

// ReadAt implements io.ReaderAt.
func (u *Unnamed) ReadAt(p []byte, offset int64) (int, error) {
	n, err := u.file.ReadAt(p, offset)
	return n, failed("reading", u.label, err)
}

// WriteAt implements io.WriterAt.
func (u *Unnamed) WriteAt(p []byte, offset int64) (int, error) {
	n, err := u.file.WriteAt(p, offset)
	return n, failed("writing", u.label, err)
}

// Close implements io.Closer.
func (u *Unnamed) Close() error { return u.file.Close() }
