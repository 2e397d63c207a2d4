// Package volume evens out the ways in which file systems report a file's state
// late, or not at all: caches of what other machines change, inode numbers that
// are made up for each mount, and writes through memory maps.
package volume

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Traits is a set of ways in which a file system differs from a plain local one.
type Traits uint8

const (
	// Remote means that other machines change it, and that this one remembers for a
	// while which names were absent and how files looked.
	Remote Traits = 1 << iota
	// Renumbered means that a file's inode number may differ from mount to mount, or once
	// the kernel has forgotten the file.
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

// renumbered remembers, by device number, whether each file system is Renumbered.
var renumbered sync.Map

// LastingInode is the inode number of the file at path, or 0 if its file system may change that.
func LastingInode(path string, st *unix.Stat_t) uint64 {
	known, ok := renumbered.Load(st.Dev)
	if !ok {
		traits, _ := traitsOf(path) // one that will not say is taken for plain
		known, _ = renumbered.LoadOrStore(st.Dev, traits.Has(Renumbered))
	}
	if known.(bool) {
		return 0
	}
	return st.Ino
}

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

// IsGone reports whether an error means that a file does not exist, or that another
// machine removed it while this one had it open or remembered it.
func IsGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESTALE) }

// Survey is one look at any number of files. It asks about each file system once.
type Survey struct {
	// Paths, if set, are all the files. Knowing them lets it ask a server about
	// several at once.
	Paths []string

	byDevice  map[uint64]Traits
	refreshed bool // Paths have been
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
	switch {
	case !traits.Has(Remote) || s.refreshed:
		return traits, nil
	case s.Paths == nil:
		refreshFiles([]string{path})
	default:
		inShares(s.Paths, refreshFiles)
		s.refreshed = true
	}
	return traits, stat(path, st)
}

func refreshFiles(paths []string) {
	var last string
	for _, path := range paths {
		if dir := filepath.Dir(path); dir != last {
			refreshFolder(dir)
			last = dir
		}
		refreshAttributes(path)
	}
}

// Many files are shared out among goroutines, which wait for a disk or a server together.
const mostShares, leastShare = 16, 64

func inShares(paths []string, do func(share []string)) {
	if len(paths) <= leastShare {
		do(paths)
		return
	}
	var all sync.WaitGroup
	for share := range slices.Chunk(paths, max(leastShare, len(paths)/mostShares+1)) {
		all.Go(func() { do(share) })
	}
	all.Wait()
}

func stat(path string, st *unix.Stat_t) error {
	for {
		if err := unix.Stat(path, st); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
