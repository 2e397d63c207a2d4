package shards

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// bookkeeping is the folder of a run's own files, which no wildcard matches.
const bookkeeping = ".gemmbatch"

// Expand is ExpandIn from the working folder.
func Expand(pattern string) ([]string, error) { return ExpandIn("", pattern) }

// ExpandIn lists the files that a path or a pattern names, in natural order. A
// relative one starts at base, which is never read as a pattern; nor is any name
// that exists as written. Patterns have *, ?, [a-z], [!a-z] and, for any depth
// of folders, **. Hidden names match only if the dot is spelt out. A folder stands
// for the Parquet files under it. Finding nothing is an error that wraps fs.ErrNotExist.
func ExpandIn(base, pattern string) ([]string, error) { return ExpandWithin(base, pattern, 0) }

// ExpandWithin is ExpandIn, and returns a *matio.MemoryError if the files are too
// many for an input with that Selection.Memory.
func ExpandWithin(base, pattern string, memory int64) ([]string, error) {
	root, parts := split(base, pattern)
	whole := filepath.Join(root, filepath.Join(parts...))
	info, err := os.Stat(whole)
	literal := err == nil
	if literal && !info.IsDir() {
		return []string{whole}, nil
	}
	if !literal && !slices.ContainsFunc(parts, hasWildcard) {
		return nil, errAbsent(whole, errors.Unwrap(err))
	}
	var paths []string
	files, bytes, allowance := 0, int64(0), matio.Selection{Memory: memory}
	add := func(path string) error {
		// Once there are too many they are only counted, to say how much memory would do.
		if files, bytes = files+1, bytes+pathBytes(path); allowance.Allows(bytes) {
			paths = append(paths, path)
		}
		if files > MaxShards {
			return fmt.Errorf("%s matches too many files: %w", whole, errTooMany)
		}
		return nil
	}
	err = walk(root, parts, func(dir string, parts []string) error {
		if len(parts) > 1 {
			return nil
		}
		return each(dir, parts[0], func(path string, kind fs.FileMode) error {
			switch {
			case !isFolder(path, kind): // a broken link stays, to be refused by name: a shard must not go missing unnoticed
				return add(path)
			case isDataSet(parts[0], filepath.Base(path)):
				return eachInDataSet(path, add)
			}
			return nil
		})
	})
	switch err := cmp.Or(err, allowance.Afford(namesOf(files), bytes)); {
	case err != nil:
		return nil, err
	case files == 0 && literal:
		return nil, errNoDataSet(whole)
	case files == 0:
		return nil, absence("no file matches " + whole)
	}
	slices.SortFunc(paths, compareNatural)
	return slices.Compact(paths), nil
}

// matchBelow reports whether the parts match a new file's names, or those of a new data set that it is in.
func matchBelow(parts, names []string) bool {
	for n := 1; n < len(names); n++ {
		if matchAll(parts, names[:n]) && isDataSet(parts[len(parts)-1], names[n-1]) && wouldJoin(names[n:]) {
			return true
		}
	}
	return matchAll(parts, names)
}

// split gives the folder where a pattern starts and its parts, one for each name.
func split(base, pattern string) (root string, parts []string) {
	root, pattern = cmp.Or(base, "."), filepath.Clean(pattern)
	if filepath.IsAbs(pattern) {
		root, pattern = "/", pattern[1:]
	}
	parts = slices.CompactFunc(strings.Split(pattern, "/"), func(a, b string) bool { return a == "**" && b == "**" })
	if parts[len(parts)-1] == "**" {
		parts = append(parts, "*")
	}
	return root, parts
}

// walk visits every folder that the pattern leads to, with the parts still to match.
func walk(dir string, parts []string, visit func(dir string, parts []string) error) error {
	if err := visit(dir, parts); err != nil || len(parts) == 1 {
		return err
	}
	anyDepth := parts[0] == "**"
	if anyDepth {
		if err := walk(dir, parts[1:], visit); err != nil {
			return err
		}
	}
	return each(dir, parts[0], func(path string, kind fs.FileMode) error {
		switch {
		case anyDepth && kind.IsDir(): // not through links, which may loop
			return walk(path, parts, visit)
		case !anyDepth && isFolder(path, kind):
			return walk(path, parts[1:], visit)
		}
		return nil
	})
}

// each calls found for the entries of dir that one part of a pattern matches.
func each(dir, part string, found func(path string, kind fs.FileMode) error) error {
	literal := filepath.Join(dir, part)
	info, err := os.Lstat(literal)
	if err == nil {
		return found(literal, info.Mode().Type())
	}
	if !hasWildcard(part) {
		return unlessAbsent(err)
	}
	return eachEntry(dir, func(entry fs.DirEntry) error {
		if !match(part, entry.Name()) {
			return nil
		}
		return found(filepath.Join(dir, entry.Name()), entry.Type())
	})
}

// eachEntry lists a folder of any size in little memory.
func eachEntry(dir string, visit func(fs.DirEntry) error) error {
	folder, err := os.Open(dir)
	if err != nil {
		return unlessAbsent(err)
	}
	defer folder.Close()
	for {
		entries, err := folder.ReadDir(1024)
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
		if err != nil {
			return unlessAbsent(err)
		}
	}
}

// unlessAbsent keeps the errors that could hide a shard, such as a forbidden folder.
func unlessAbsent(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string, kind fs.FileMode) bool {
	if kind&fs.ModeSymlink == 0 {
		return kind.IsDir()
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func hasWildcard(part string) bool { return strings.ContainsAny(part, "*?[") }

// match compares one name. A malformed pattern matches only itself.
func match(part, name string) bool {
	if part == name {
		return true
	}
	if !isVisible(part, name) {
		return false
	}
	ok, _ := filepath.Match(strings.ReplaceAll(part, "[!", "[^"), name)
	return ok
}

// isVisible reports whether a wildcard may find the name, in a part that starts like this.
func isVisible(part, name string) bool {
	return name != bookkeeping && (!strings.HasPrefix(name, ".") || strings.HasPrefix(part, "."))
}

func matchAll(parts, names []string) bool {
	switch {
	case len(parts) == 0 || len(names) == 0:
		return len(parts) == len(names)
	case parts[0] == "**":
		return matchAll(parts[1:], names) || match("*", names[0]) && matchAll(parts, names[1:])
	default:
		return match(parts[0], names[0]) && matchAll(parts[1:], names[1:])
	}
}
