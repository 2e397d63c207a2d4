package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/pipeline/volume"
)

// ledger is the lock and the files that belong to one output, or to one job in a
// scratch folder. Each file is named key.kind.
type ledger struct {
	folder *folder
	key    string
	target string // the output's path, or the scratch folder's
	file   *os.File
}

// The kinds of file in the shared folder.
const (
	kindLock      = "lock"
	kindSubmitted = "submitted"
)

// The kinds of file in the private folder.
const (
	kindRecord     = "record"     // what the published outputs were made from
	kindIntent     = "intent"     // the same, for outputs about to be renamed
	kindPending    = "pending"    // the new output
	kindOld        = "old"        // a link to the output being replaced
	kindScratch    = "scratch"    // followed by a number
	kindCheckpoint = "checkpoint" // the last commit
	kindDraft      = "draft"      // the next one
	kindKeep       = "keep"       // says that books in another ledger need these files
	kindWorkspace  = "workspace"  // a submission's folder
	sumsSuffix     = "-sums"      // follows the name of a pending or scratch file
)

// maxRaces bounds the retries of a step that another run can undo.
const maxRaces = 100

const keyBytes = 12

// keyOf stands for a name of any length and spelling.
func keyOf(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:keyBytes])
}

func (l *ledger) path(kind string) string {
	if kind == kindLock || kind == kindSubmitted {
		return filepath.Join(l.folder.shared(), l.key+"."+kind)
	}
	return filepath.Join(l.folder.private(), l.key+"."+kind)
}

// create makes a new private file in place of whatever has that name.
func (l *ledger) create(kind string, perm fs.FileMode) (f *os.File, err error) {
	path := l.path(kind)
	err = l.folder.inPrivate(func() error {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		f, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
		return err
	})
	return f, err
}

// lstat is os.Lstat that sees what other machines have done.
func lstat(path string) (fs.FileInfo, error) {
	volume.Refresh(path)
	return os.Lstat(path)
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

// lock takes the ledger's lock without waiting.
func (l *ledger) lock() error {
	err := l.tryLock()
	// The last holder removes the lock file and any empty folders as it leaves.
	for try := 0; errors.Is(err, fs.ErrNotExist) && try < maxRaces; try++ {
		err = l.tryLock()
	}
	if err == nil {
		err = l.folder.checkPrivate()
	}
	switch {
	case errors.Is(err, unix.EWOULDBLOCK):
		return fmt.Errorf("%s is %w by another run", l.target, ErrBusy)
	case err != nil:
		return failed("cannot write to", l.folder.path, err)
	}
	return nil
}

func (l *ledger) tryLock() error {
	if err := l.folder.prepare(); err != nil {
		return err
	}
	f, err := l.openLock()
	if err != nil {
		return err
	}
	l.file = f
	if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil && !l.locked() {
		err = fs.ErrNotExist
	}
	if err != nil {
		f.Close()
		l.file = nil
	}
	return err
}

// openLock opens the lock file for writing, which NFS needs to lock it.
func (l *ledger) openLock() (*os.File, error) {
	path := l.path(kindLock)
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil && l.folder.common {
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
	default: // its owner has made it and is about to share it
		return nil, unix.EWOULDBLOCK
	}
	if err == nil {
		err = fs.ErrNotExist
	}
	return nil, err
}

// locked reports whether the file that we locked is still the ledger's lock file.
func (l *ledger) locked() bool { return l.file != nil && isAt(l.file, l.path(kindLock)) }

func (l *ledger) unlock() {
	if l.locked() {
		_ = os.Remove(l.path(kindLock)) // another user's may have to stay
	}
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}

// isAt reports whether path still names the open file.
func isAt(f *os.File, path string) bool {
	open, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Lstat(path)
	return err == nil && os.SameFile(open, named)
}
