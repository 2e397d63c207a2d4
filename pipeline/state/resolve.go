package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const maxLinks = 40

// Resolve is the absolute path, free of symbolic links, that writing to path
// would create or replace. Neither the file nor its folders need exist.
func Resolve(path string) (string, error) {
	absolute := path
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		absolute = dir + "/" + path // filepath.Join would cancel ".." against a link
	}
	resolved, rest := "/", strings.Split(absolute, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, unix.EINVAL), errors.Is(err, fs.ErrNotExist):
			resolved = next
			continue
		case err != nil:
			return "", fmt.Errorf("%s: %w", path, cause(err))
		case links == maxLinks:
			return "", fmt.Errorf("%s: %w", path, unix.ELOOP)
		case filepath.IsAbs(target):
			resolved = "/"
		}
		links++
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, nil
}

// Existing describes the file that an output at a resolved path would replace,
// or is nil if there is none. Only a regular file may be replaced.
func Existing(path string) (fs.FileInfo, error) {
	info, err := lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, cause(err))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s exists and is not a regular file", path)
	}
	return info, nil
}
