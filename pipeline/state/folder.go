package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/io/volume"
)

// FolderName is the folder, beside the outputs, that holds the books.
const FolderName = ".gemmbatch"

// version names the format of the private files.
const version = "v1"

// folder is a folder that holds outputs or scratch files. Its FolderName admits
// whoever may write to it and holds the locks; within that, each user has a
// private folder for everything else.
type folder struct {
	path    string
	created []string // folders made on the way to path, outermost first
	access  access   // of path itself

	prepared bool
}

func (f *folder) shared() string { return filepath.Join(f.path, FolderName) }

func (f *folder) private() string {
	return filepath.Join(f.shared(), version+"-"+strconv.Itoa(os.Geteuid()))
}

// records holds what outlives a run. Every run lists the private folder, which must
// not grow with the number of outputs.
func (f *folder) records() string { return filepath.Join(f.private(), "records") }

// makeRecords replaces any rubbish in that folder's place. What fails shows when it is used.
func (f *folder) makeRecords() {
	switch info, err := lstat(f.records()); {
	case err != nil || !info.IsDir():
		_ = unix.Unlink(f.records())
		_ = os.Mkdir(f.records(), 0o700)
	case info.Mode().Perm() != 0o700:
		_ = os.Chmod(f.records(), 0o700|info.Mode()&fs.ModeSetgid)
	}
}

// prepare makes the folder and its FolderName.
func (f *folder) prepare() (err error) {
	if f.prepared {
		return nil
	}
	if err := f.makeAll(f.path); err != nil {
		return err
	}
	if f.access, err = accessOf(f.path); err != nil {
		return err
	}
	writers := f.access.forWriters()
	if err := os.Mkdir(f.shared(), writers.mode.Perm()); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := openFolder(f.shared())
	if err != nil {
		return fmt.Errorf("%s: %w", FolderName, cause(err))
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err == nil && f.access.isCommon() && ours(info) {
		// Some file systems have neither owners nor modes. Whatever fails here, this
		// user can still work.
		_ = writers.give(dir)
	}
	f.prepared = err == nil
	return err
}

// makeAll is os.MkdirAll that remembers what it made.
func (f *folder) makeAll(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.makeAll(filepath.Dir(path)); err != nil {
		return err
	}
	err := os.Mkdir(path, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	if f.created = append(f.created, path); os.Geteuid() == 0 {
		handOver(path)
	}
	return nil
}

// checkPrivate removes rubbish that stands in the private folder's place, and
// refuses one that another user has planted.
func (f *folder) checkPrivate() error {
	info, err := lstat(f.private())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return os.Remove(f.private())
	}
	if err = f.checkOwner(info); err == nil && info.Mode().Perm() != 0o700 {
		_ = os.Chmod(f.private(), 0o700|info.Mode()&fs.ModeSetgid) // not every file system has modes
	}
	return err
}

func (f *folder) checkOwner(private fs.FileInfo) error {
	if f.sticky() && !ours(private) {
		return fmt.Errorf("%s belongs to another user", f.private())
	}
	return nil
}

// inPrivate calls create, making the private folder if that is what it lacks.
// Another run may prune the folder for as long as it is empty.
func (f *folder) inPrivate(create func() error) error {
	err := create()
	for try := 0; volume.IsGone(err) && try < maxRaces; try++ {
		if err = os.Mkdir(f.private(), 0o700); err == nil || errors.Is(err, fs.ErrExist) {
			err = create()
		}
	}
	return err
}

// prune removes the folders that we are responsible for, if they are empty.
func (f *folder) prune() {
	for _, dir := range slices.Backward(append(f.created, f.shared(), f.private())) {
		_ = unix.Rmdir(dir)
	}
	f.created, f.prepared = nil, false
}
