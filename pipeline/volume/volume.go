// Package volume evens out the ways in which file systems report a file's state
// late, or not at all: caches of what other machines change, inode numbers that
// are made up for each mount, and writes through memory maps.
package volume

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Traits is a set of ways in which a file system differs from a plain local one.
type Traits uint8

const (
	// Remote means that other machines change it, and that this one remembers for a
	// while which names were absent and how files looked.
	Remote Traits = 1 << iota
	// Renumbered means that a file's inode number may differ from mount to mount.
	Renumbered
	// InMemory means that no write through a memory map moves a file's times.
	InMemory
	// layered means that a memory map is of a file in another file system, below.
	layered
	// indirect means that nothing short of a sync is known to write its pages back.
	indirect
)

// Has reports whether the set holds a trait.
func (t Traits) Has(trait Traits) bool { return t&trait != 0 }

// Refresh makes this machine forget what it remembers about a path, so that the
// next look sees what other machines have done. It reports whether the path is
// on a file system where that matters.
func Refresh(path string) bool {
	dir := filepath.Dir(path)
	switch traits, err := traitsOf(dir); {
	case err == nil && !traits.Has(Remote):
		return false
	case err != nil && (dir == path || !Refresh(dir)):
		return false
	}
	refreshFolder(dir)
	refreshName(path)
	refreshAttributes(path)
	return true
}

// refreshFolder has NFS check whether a folder changed, and if so drop its names.
func refreshFolder(dir string) {
	if fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
		unix.Close(fd)
	}
}

// refreshName has FUSE look a name up anew, which it does only when asked to
// create it. No folder can be linked to, so nothing is ever created.
func refreshName(path string) { _ = unix.Link("/", path) }

// Survey is one look at any number of files. It asks about each file system once.
type Survey struct {
	byDevice map[uint64]Traits
	folder   string // the last one refreshed
}

// Stat describes a file as it is now, whichever machine changed it last.
func (s *Survey) Stat(path string, st *unix.Stat_t) (Traits, error) {
	err := stat(path, st)
	if err != nil && Refresh(path) {
		err = stat(path, st)
	}
	if err != nil {
		return 0, err
	}
	device := uint64(st.Dev) //nolint:unconvert // it is narrower on macOS
	traits, known := s.byDevice[device]
	if !known {
		if s.byDevice == nil {
			s.byDevice = map[uint64]Traits{}
		}
		traits, _ = traitsOf(path) // one that will not say is taken for plain
		s.byDevice[device] = traits
	}
	if !traits.Has(Remote) {
		return traits, nil
	}
	if dir := filepath.Dir(path); dir != s.folder {
		s.folder = dir
		refreshFolder(dir)
	}
	refreshAttributes(path)
	return traits, stat(path, st)
}

func stat(path string, st *unix.Stat_t) error {
	for {
		if err := unix.Stat(path, st); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
