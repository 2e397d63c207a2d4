package shards

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/gemmbatch/gemmbatch/io/spell"
)

// absence is the error for a pattern or a folder that gave no file.
type absence string

func (e absence) Error() string { return string(e) }
func (absence) Unwrap() error   { return fs.ErrNotExist }

// errAbsent is the error for a path that leads nowhere.
func errAbsent(path string, cause error) error {
	if meant := lookalike(path); meant != "" {
		return fmt.Errorf("%s: %w: %s", path, cause, spell.List([]string{meant}))
	}
	return fmt.Errorf("%s: %w", path, cause)
}

// lookalike names a matrix file beside path that differs from it in letter case,
// extension or a slip of the fingers. Other digits mean another day or shard.
func lookalike(path string) string {
	const mostNames = 10_000
	folder, err := os.Open(filepath.Dir(path) + "/")
	if err != nil {
		return ""
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(mostNames)
	slices.Sort(names)
	typed := filepath.Base(path)
	typedStem, _ := matrixStem(typed)
	var stems, candidates []string
	for _, name := range names {
		if stem, isMatrix := matrixStem(name); isMatrix && name != typed && digits(stem) == digits(typedStem) {
			stems, candidates = append(stems, stem), append(candidates, name)
		}
	}
	if best := spell.Nearest(typedStem, stems); best != "" {
		return candidates[slices.Index(stems, best)]
	}
	return ""
}

func digits(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) }), "")
}

// matrixStem takes off an extension that is usual for matrix files.
func matrixStem(name string) (stem string, found bool) {
	if ext := filepath.Ext(name); slices.Contains([]string{".npy", ".npz", ".arrow", ".feather", ".parquet", ".safetensors", ".bed", ".fbin", ".fvecs"}, strings.ToLower(ext)) {
		return strings.TrimSuffix(name, ext), true
	}
	return name, false
}
