package batch

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// place is where a file or a folder is, or will be, whatever links and mounts lead
// there: the nearest folder that exists, and the path below that. A file's own inode
// would not do, since an output is replaced and other hard links keep the old one.
type place struct {
	device, inode uint64
	below         string
}

// places remembers the place of each folder, since shards are many and share a few.
type places map[string]place

func (known places) ofFile(path string) place {
	if isLink(path) {
		path = followLinks(path)
	}
	return known.ofResolved(path)
}

// ofResolved is ofFile for a path that is not itself a link.
func (known places) ofResolved(path string) place {
	p := known.ofFolder(filepath.Dir(path))
	p.below = filepath.Join(p.below, filepath.Base(path))
	return p
}

func (known places) ofFolder(path string) place {
	p, ok := known[path]
	if ok {
		return p
	}
	var stat unix.Stat_t
	for folder := followLinks(path); unix.Stat(folder, &stat) != nil && folder != "/"; folder = filepath.Dir(folder) {
		p.below = filepath.Join(filepath.Base(folder), p.below)
	}
	p.device, p.inode = uint64(stat.Dev), stat.Ino //nolint:unconvert // narrower on macOS
	known[path] = p
	return p
}

// followLinks leaves a path that cannot be followed as it is, for its job to refuse.
func followLinks(path string) string {
	if resolved, err := state.Resolve(path); err == nil {
		return resolved
	}
	return path
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
