package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/io/volume"
)

// lock takes the ledger's lock without waiting.
func (l *ledger) lock() error {
	err := l.tryLock()
	if errors.Is(err, fs.ErrPermission) && l.folder.displaceRoot() {
		err = fs.ErrNotExist
	}
	// The last holder removes the lock file and any empty folders as it leaves.
	for try := 0; volume.IsGone(err) && try < maxRaces; try++ {
		volume.Refresh(l.path(kindLock))
		l.folder.prepared = false
		err = l.tryLock()
	}
	if err == nil {
		err = l.folder.checkPrivate()
	}
	switch {
	case err == nil, errors.Is(err, ErrBusy):
		return err
	case errors.Is(err, unix.EWOULDBLOCK):
		return fmt.Errorf("%s is %w by another run", l.target, ErrBusy)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w%s", failed("cannot write to", l.folder.path, err), l.folder.remedy())
	}
	return failed("cannot write to", l.folder.path, err)
}

func (l *ledger) tryLock() error {
	if err := l.folder.prepare(); err != nil {
		return err
	}
	f, err := l.openLock()
	if err != nil {
		return err
	}
	h := &handle{name: f.Name(), file: f}
	if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil && !h.inPlace() {
		err = fs.ErrNotExist
	}
	if err != nil {
		f.Close()
		return err
	}
	l.lockFile = h
	return nil
}

// openLock opens the lock file for writing, which NFS needs to lock it.
func (l *ledger) openLock() (*os.File, error) {
	path := l.path(kindLock)
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil && l.folder.sharesFiles() {
		_ = f.Chmod(0o666) // not every file system has modes
	}
	if !errors.Is(err, fs.ErrExist) {
		return f, err
	}
	if f, _, err = openRegular(path, os.O_RDWR); err == nil {
		return f, nil
	}
	info, statErr := os.Lstat(path)
	switch {
	case statErr != nil:
		return nil, statErr
	case !info.Mode().IsRegular():
		err = os.RemoveAll(path)
	case !errors.Is(err, fs.ErrPermission):
		return nil, err
	case ours(info):
		err = os.Chmod(path, info.Mode()|0o600)
	default: // its owner is about to share it, or made it before others could write here
		return nil, fmt.Errorf("%s is %w by user %d; if no run of theirs is going, delete %s", l.target, ErrBusy, ownerOf(info), path)
	}
	if err == nil {
		err = fs.ErrNotExist
	}
	return nil, err
}

// locked reports whether the file that we locked is still the ledger's lock file.
func (l *ledger) locked() bool { return l.lockFile != nil && l.lockFile.inPlace() }

func (l *ledger) unlock() {
	if l.locked() {
		_ = os.Remove(l.path(kindLock)) // another user's may have to stay
	}
	_ = l.lockFile.close() // it was never written
	l.lockFile = nil
}
