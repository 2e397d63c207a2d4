package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// How several users get along in one folder, root among them.

// isCommon reports whether users other than this one may write to a folder.
func (a access) isCommon() bool { return a.mode&0o022 != 0 || a.owner != os.Geteuid() }

// sharesFiles reports whether other users may come to need our locks and tickets.
// Root's folder is often given to another user after a trial.
func (f *folder) sharesFiles() bool { return f.access.isCommon() || os.Geteuid() == 0 }

// sticky reports whether users may not touch each other's files here.
func (f *folder) sticky() bool { return f.access.mode&fs.ModeSticky != 0 }

func openFolder(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
}

// handOver makes a folder that root has just made like the one that it is in, so
// that those who could have made it can write to it. Whatever fails, root still can.
func handOver(path string) {
	parent, err := accessOf(filepath.Dir(path))
	if err != nil || !parent.isCommon() || parent.mode&fs.ModeSticky != 0 {
		return
	}
	dir, err := openFolder(path)
	if err != nil {
		return
	}
	defer dir.Close()
	if _, err := dir.Readdirnames(1); errors.Is(err, io.EOF) { // or it is not the one just made
		_ = parent.give(dir)
	}
}

// displaceRoot moves aside a FolderName of root's that shuts this user out, and
// reports whether it did. Each run by root admits all who may write to the folder
// at the time, so one that is still going began before this user might. It then
// fails, and publishes nothing.
func (f *folder) displaceRoot() bool {
	info, err := lstat(f.shared())
	if err != nil || !info.IsDir() || ownerOf(info) != 0 || mayWrite(f.shared()) {
		return errors.Is(err, fs.ErrNotExist) && mayWrite(f.path) // another run has just moved it
	}
	if unix.Rmdir(f.shared()) == nil {
		return true
	}
	// The name is the same for any run that races with this one, so only one succeeds.
	err = unix.Rename(f.shared(), fmt.Sprint(f.shared(), "-root-", info.Sys().(*syscall.Stat_t).Ino))
	return !errors.Is(err, fs.ErrPermission)
}

func mayWrite(dir string) bool { return unix.Access(dir, unix.R_OK|unix.W_OK|unix.X_OK) == nil }

// remedy is what to add to a refusal to write here, if another user is the cause.
func (f *folder) remedy() string {
	if info, err := os.Stat(f.path); err == nil && !ours(info) && !mayWrite(f.path) {
		return fmt.Sprintf("; the folder belongs to user %d, who can let user %d write to it with chown, chmod or setfacl", ownerOf(info), os.Geteuid())
	}
	if info, err := os.Stat(f.shared()); err == nil && !ours(info) && !mayWrite(f.shared()) {
		return fmt.Sprintf("; %s belongs to user %d: have it renamed or deleted while no run of theirs is going, which costs only recomputation",
			f.shared(), ownerOf(info))
	}
	return ""
}

// bequest is the access that a new file gets in the folder. It is nil if that is
// what one gets in the private folder, which has the default ACL and the group that
// the folder had when it was made.
func (f *folder) bequest(key string) (*access, error) {
	here, err := accessOf(f.path)
	if err != nil {
		return nil, err
	}
	if private, err := accessOf(f.private()); err != nil || here.bequeathsAs(private) {
		return nil, err
	}
	// The rules differ by file system, so the only sure way is to make a file.
	path := f.shared() + "-" + key
	_ = os.Remove(path) // a killed run's
	probe, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, newFileMode)
	if err != nil {
		return nil, err
	}
	probe.Close()
	defer os.Remove(path)
	made, err := accessOf(path)
	return &made, err
}
