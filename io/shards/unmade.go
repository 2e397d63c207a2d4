package shards

import (
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Unmade is a set of files that need not exist yet, nor their folders. Its zero value is empty.
type Unmade struct {
	// under has them by the nearest folder that exists, and then by the next name in their path.
	under   map[folderID]map[string][]unmadeFile
	parquet bool
}

type folderID struct{ device, inode uint64 }

func identify(folder string) (folderID, bool) {
	var st unix.Stat_t
	err := unix.Stat(folder, &st)
	return folderID{uint64(st.Dev), st.Ino}, err == nil //nolint:unconvert // narrower on macOS
}

type unmadeFile struct{ path, below string }

// Add takes a clean path.
func (u *Unmade) Add(path string) {
	anchor := filepath.Dir(path)
	id, found := identify(anchor)
	for !found && anchor != filepath.Dir(anchor) {
		anchor = filepath.Dir(anchor)
		id, found = identify(anchor)
	}
	below := path
	if anchor != "." {
		below = strings.TrimPrefix(path[len(anchor):], "/")
	}
	if u.under == nil {
		u.under = map[folderID]map[string][]unmadeFile{}
	}
	if u.under[id] == nil {
		u.under[id] = map[string][]unmadeFile{}
	}
	first, _, _ := strings.Cut(below, "/")
	u.under[id][first], u.parquet = append(u.under[id][first], unmadeFile{path, below}), u.parquet || IsParquetName(path)
}

// Matching lists, in natural order, those that ExpandIn(base, pattern) would find by any route.
func (u *Unmade) Matching(base, pattern string) (paths []string) {
	if u.under == nil {
		return nil
	}
	root, parts := split(base, pattern)
	_ = walk(root, parts, func(dir string, parts []string) error { // whoever reads the files says what is wrong
		for file := range u.in(dir, parts[0]) {
			if matchBelow(parts, strings.Split(file.below, "/")) {
				paths = append(paths, file.path)
			}
		}
		if len(parts) > 1 || !u.parquet {
			return nil
		}
		return each(dir, parts[0], func(path string, kind fs.FileMode) error {
			if !isFolder(path, kind) || !isDataSet(parts[0], filepath.Base(path)) {
				return nil
			}
			return walkDataSet(path, nil, func(path string, isFolder bool) error {
				if isFolder {
					paths = append(paths, u.joining(path)...)
				}
				return nil
			})
		})
	})
	slices.SortFunc(paths, compareNatural)
	return slices.Compact(paths)
}

// in yields the files that lie under a folder, by a name that one part of a pattern may match.
func (u *Unmade) in(dir, part string) iter.Seq[unmadeFile] {
	id, _ := identify(dir)
	named := u.under[id]
	if named == nil || !hasWildcard(part) || exists(filepath.Join(dir, part)) {
		return slices.Values(named[part])
	}
	return func(yield func(unmadeFile) bool) {
		for name, files := range named {
			if match(part, name) && slices.ContainsFunc(files, func(file unmadeFile) bool { return !yield(file) }) {
				return
			}
		}
	}
}

// joining lists the files that would be part of a data set through one of its folders.
func (u *Unmade) joining(folder string) (paths []string) {
	id, _ := identify(folder)
	for files := range maps.Values(u.under[id]) {
		for _, file := range files {
			if wouldJoin(strings.Split(file.below, "/")) {
				paths = append(paths, file.path)
			}
		}
	}
	return paths
}

// Matches reports whether ExpandIn(base, pattern) would find the file at path,
// by any route, if that file and its folders existed.
func Matches(base, pattern, path string) bool {
	var u Unmade
	u.Add(filepath.Clean(path))
	return u.Matching(base, pattern) != nil
}
