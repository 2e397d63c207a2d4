package state

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// maxExtent is the longest write that has one checksum. It is still in the cache
// when the kernel copies it.
const maxExtent = 512 << 10

// file is a pending output or a scratch matrix: a matio.File that remembers a
// checksum of everything written to it.
type file struct {
	ledger *ledger
	kind   string
	label  string // what messages call it
	// size is only a guess for a file that grows, until it is truncated.
	size  int64
	grows bool
	fault Fault

	data   *handle
	sums   sumLog
	behind writeBehind
	bypass bypass
}

// fileState is what a checkpoint holds about a file.
type fileState struct {
	Kind string  `json:"kind"`
	Size int64   `json:"size"`
	Sums logMark `json:"sums"`
}

// newFileMode leaves it to the umask and default ACLs.
const newFileMode = 0o666

// create makes the file and reserves its space. A pending output is made as any
// new file is; its folder keeps it private.
func (f *file) create() error {
	perm := fs.FileMode(0o600)
	if f.kind == kindPending {
		perm = newFileMode
	}
	data, err := f.ledger.create(f.kind, perm)
	if err != nil {
		return failed("creating", f.label, err)
	}
	f.data = keep(data, os.O_RDWR)
	if !f.grows {
		err = f.data.use(func(data *os.File) error { return reserve(data, f.size) })
	}
	if err == nil {
		err = f.data.Truncate(f.size)
	}
	return failed("making room for", f.label, err)
}

// reopen opens the file as a checkpoint describes it. It does not check the data.
func (f *file) reopen(was fileState) error {
	data, info, err := openHandle(f.ledger.path(f.kind), os.O_RDWR)
	if err != nil {
		return err
	}
	f.data = data
	if !f.grows && (info.Size() != f.size || was.Size != f.size) || info.Sys().(*syscall.Stat_t).Nlink != 1 {
		return errDamaged
	}
	return f.reopenSums(was.Sums)
}

// ReadAt implements io.ReaderAt.
func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	if err = cmp.Or(f.fault.at(OpRead, f.data.name), f.bypass.flush()); err == nil {
		n, err = f.data.ReadAt(p, offset)
	}
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, failed("reading", f.label, err)
}

// WriteAt implements io.WriterAt.
func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	for piece := range slices.Chunk(p, maxExtent) {
		e := extent{offset: offset + int64(n), length: uint32(len(piece)), sum: crc32.ChecksumIEEE(piece)}
		if err = f.writeTo(f.data, piece, e.offset); err == nil {
			err = f.logExtent(e)
		}
		if err != nil {
			return n, failed("writing", f.label, err)
		}
		n += len(piece)
	}
	return n, nil
}

func (f *file) writeTo(to *handle, p []byte, offset int64) error {
	if err := f.fault.at(OpWrite, to.name); err != nil {
		return err
	}
	var w io.WriterAt = to
	if to == f.data && f.bypass.writer != nil {
		w = f.bypass.writer
	}
	_, err := w.WriteAt(p, offset)
	return err
}

// Truncate sets the file's size.
func (f *file) Truncate(size int64) error {
	if err := f.bypass.flush(); err != nil {
		return failed("writing", f.label, err)
	}
	if f.grows {
		f.size = size
	}
	return failed("making room for", f.label, f.data.Truncate(size))
}

// sync makes the data durable.
func (f *file) sync() error {
	err := f.bypass.flush()
	if err == nil {
		err = f.data.use(f.fault.sync)
	}
	return failed("syncing", f.label, cmp.Or(err, f.behind.failure()))
}

// save starts making durable all that has been written so far, and describes it.
func (f *file) save(syncs *errgroup.Group) (fileState, error) {
	mark, log, err := f.flushSums()
	if err != nil {
		return fileState{}, failed("writing", f.label, err)
	}
	syncs.Go(f.sync)
	if log != nil {
		syncs.Go(func() error { return failed("syncing", f.label, log.use(f.fault.sync)) })
	}
	return fileState{Kind: f.kind, Size: f.size, Sums: mark}, nil
}

// close fails only on file systems that put off some of the writing until then.
func (f *file) close() error {
	f.behind.stop()
	f.bypass.close()
	_ = f.sums.file.close() // what matters of it has been synced
	return failed("closing", f.label, f.data.close())
}

func (f *file) remove() {
	_ = f.close()
	if f.ledger.locked() {
		_ = os.Remove(f.ledger.path(f.kind)) // what stays is removed when the run ends
		_ = os.Remove(f.ledger.path(f.kind + sumsSuffix))
	}
}
