package jobs

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/io/shards"
)

// realDir is a folder's absolute name with no links in it, so that a path
// starting with .. can be joined to it.
func realDir(dir string) (string, error) {
	var err error
	if !filepath.IsAbs(dir) {
		var working string
		working, err = os.Getwd()
		dir = working + string(filepath.Separator) + dir
	}
	dir, linkErr := filepath.EvalSymlinks(dir)
	if err = cmp.Or(err, linkErr); err != nil {
		return "", Position{}.Errorf("cannot find the folder at which paths start: %w", err)
	}
	return dir, nil
}

func workingDir() (string, error) { return realDir(".") }

func expandHome(path string) (string, error) {
	switch first, _, inFolder := strings.Cut(path, "/"); {
	case first != "~" && inFolder && strings.HasPrefix(first, "~"):
		return "", fmt.Errorf("only your own home folder has a short name, not %s", first)
	case first != "~":
		return path, nil
	}
	home, err := os.UserHomeDir()
	return home + path[1:], err
}

func homeError(at Position, err error) error {
	return at.fault("write the path in full", "cannot expand ~: %w", err)
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// checkPaths keeps an output from replacing another, or becoming an input.
func (j *Job) checkPaths() error {
	writers, byName := map[string]string{}, map[string][]Output{}
	var parquet []Output // which an input that is a folder would take in
	for _, out := range j.Outputs {
		if other, taken := writers[out.Path]; taken {
			return out.At.Errorf("the outputs %s and %s have the same path, %s", other, out.Name, out.Path)
		}
		name := filepath.Base(out.Path)
		writers[out.Path], byName[name] = out.Name, append(byName[name], out)
		if shards.IsParquetName(name) {
			parquet = append(parquet, out)
		}
	}
	for _, in := range j.Inputs {
		for _, pattern := range in.Patterns {
			// Matching reads folders, so it is kept for names that could be the same.
			name := filepath.Base(pattern.Text)
			suspects := byName[name]
			if strings.ContainsAny(name, "*?[") {
				suspects = j.Outputs
			} else if len(parquet) > 0 && !isFile(resolve(j.Dir, pattern.Text)) {
				suspects = slices.Concat(suspects, parquet)
			}
			for _, out := range suspects {
				if out.Path != "" && shards.Matches(j.Dir, pattern.Text, out.Path) {
					return out.At.fault("write it under another name, or to another folder",
						"the output %s is also part of the input %s (%s)", out.Name, in.Name, pattern.Text)
				}
			}
		}
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
