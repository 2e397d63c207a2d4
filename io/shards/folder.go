package shards

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gemmbatch/gemmbatch/io/shell"
)

// A data set is a folder that stands for the Parquet files under it.

// IsParquetName reports whether a file of that name is part of a data set, whatever it holds.
func IsParquetName(name string) bool {
	return slices.Contains([]string{".parquet", ".parq", ".pq"}, strings.ToLower(filepath.Ext(name)))
}

// isDataSet reports whether a folder that a pattern's last part finds is one. A wildcard
// finds only those that are named as Spark names them, since data/* means the files in data.
func isDataSet(part, name string) bool {
	return part == name || !hasWildcard(part) || IsParquetName(name) || strings.Contains(name, "=")
}

// isPrivate reports whether a name within a data set is its writer's own, as _SUCCESS and _temporary are.
func isPrivate(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// wouldJoin reports whether a new Parquet file, by those names below a data set's folder, would be part of it.
func wouldJoin(names []string) bool {
	return IsParquetName(names[len(names)-1]) && !slices.ContainsFunc(names, isPrivate)
}

// eachInDataSet finds a data set's files. Hive gives them no extension, so other names go by their content.
func eachInDataSet(root string, found func(path string) error) error {
	if err := checkUnmanaged(root); err != nil {
		return err
	}
	return walkDataSet(root, nil, func(path string, isFolder bool) error {
		if isFolder || !IsParquetName(path) && !mayBeParquet(path) {
			return nil
		}
		return found(path)
	})
}

// walkDataSet visits a folder and all that is not private under it. It follows links, except back to those above.
func walkDataSet(dir string, above []fs.FileInfo, visit func(path string, isFolder bool) error) error {
	here, err := os.Stat(dir)
	if err != nil || slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(here, other) }) {
		return err
	}
	if err := visit(dir, true); err != nil {
		return err
	}
	return eachEntry(dir, func(entry fs.DirEntry) error {
		switch path := filepath.Join(dir, entry.Name()); {
		case isPrivate(entry.Name()):
			return nil
		case isFolder(path, entry.Type()):
			return walkDataSet(path, append(above, here), visit)
		default:
			return visit(path, false)
		}
	})
}

// mayBeParquet is also true of what cannot be opened, to be refused by name: a shard must not go missing unnoticed.
func mayBeParquet(path string) bool {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return filepath.Ext(path) == ""
	}
	defer f.Close()
	var start [4]byte
	_, _ = f.ReadAt(start[:], 0) // a shorter file is none
	return string(start[:]) == "PAR1"
}

// checkUnmanaged refuses a table whose folder also keeps the files of its earlier versions.
func checkUnmanaged(root string) error {
	for _, sign := range [...]struct{ folder, name, kind string }{
		{".", "_delta_log", "a Delta Lake"}, {".", ".hoodie", "a Hudi"}, {"metadata", "*.metadata.json", "an Iceberg"},
	} {
		if errors.Is(each(filepath.Join(root, sign.folder), sign.name, func(string, fs.FileMode) error { return fs.SkipAll }), fs.SkipAll) {
			return fmt.Errorf("%s is %s table, whose files may include rows that were deleted: export it as plain Parquet, or list its current files", root, sign.kind)
		}
	}
	return nil
}

// errNoDataSet is the error for a folder without Parquet files.
func errNoDataSet(root string) error {
	if slices.ContainsFunc([]string{"zarr.json", ".zarray", ".zgroup"}, func(name string) bool { return exists(filepath.Join(root, name)) }) {
		return fmt.Errorf("%s: it is a Zarr store, which cannot be read. Save each of its arrays beside it with:%s", root, shell.Python("numpy, zarr", zarrScript, root))
	}
	return absence(root + ": a folder stands for the Parquet files under it, and this has none: name other files with a pattern such as " + filepath.Join(root, "*.npy"))
}
