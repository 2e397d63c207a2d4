package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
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
	sticky  bool     // users may not touch each other's files here
	common  bool     // users other than this one may write here
}

func (f *folder) shared() string { return filepath.Join(f.path, FolderName) }

func (f *folder) private() string {
	return filepath.Join(f.shared(), version+"-"+strconv.Itoa(os.Geteuid()))
}

// prepare makes the folder and its FolderName.
func (f *folder) prepare() error {
	if err := f.makeAll(f.path); err != nil {
		return err
	}
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	mode := 0o700 | info.Mode()&(fs.ModeSetgid|fs.ModeSticky)
	if info.Mode()&0o020 != 0 {
		mode |= 0o070
	}
	if info.Mode()&0o002 != 0 {
		mode |= 0o077
	}
	f.sticky = mode&fs.ModeSticky != 0
	f.common = mode&0o077 != 0 || !ours(info)

	if err := os.Mkdir(f.shared(), mode.Perm()); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := os.OpenFile(f.shared(), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return fmt.Errorf("%s: %w", FolderName, cause(err))
	}
	defer dir.Close()
	if info, err = dir.Stat(); err == nil && f.common && ours(info) {
		// Only root can give the folder away, and some file systems have neither
		// owners nor modes. Whatever fails here, this user can still work.
		_ = dir.Chown(-1, int(owner.Gid))
		_ = dir.Chmod(mode)
		_ = dir.Chown(int(owner.Uid), -1)
	}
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
	if err == nil {
		f.created = append(f.created, path)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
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
	case f.sticky && !ours(info):
		return fmt.Errorf("%s belongs to another user", f.private())
	case info.Mode().Perm() != 0o700:
		_ = os.Chmod(f.private(), 0o700|info.Mode()&fs.ModeSetgid) // not every file system has modes
	}
	return nil
}

// inPrivate calls create, making the private folder if that is what it lacks.
// Another run may prune the folder for as long as it is empty.
func (f *folder) inPrivate(create func() error) error {
	err := create()
	for try := 0; errors.Is(err, fs.ErrNotExist) && try < maxRaces; try++ {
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
	f.created = nil
}

func ours(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
