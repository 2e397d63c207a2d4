package runner

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/io/appended"
	"github.com/gemmbatch/gemmbatch/jobs"
)

// File is a file that an input will have when its job runs.
type File struct {
	Path string
	// Producer, unless nil, is a job that will have written the file by then, as its
	// output with that number.
	Producer *Forecast
	Output   int
}

// Foresight lists the files of a pattern that earlier jobs would change. For any
// other it returns nil.
type Foresight func(jobs.Pattern) []File

// standIns are files with the headers of outputs that are not made yet, by their paths.
// Opened as inputs, they go through the same choice of columns and stacking of shards
// as the real files will.
type standIns map[string]standIn

// standIn has holes for its elements or, if it is a table, only its first row.
type standIn struct {
	realPath   string
	absentRows int
	// filtered is set if a where may leave it with fewer rows.
	filtered bool
}

func (s standIns) absentRows(paths []string) (rows int) {
	for i := 0; i < len(paths) && len(s) > 0; i++ {
		rows += s[paths[i]].absentRows
	}
	return rows
}

// foresee lists the files of each input, with stand-ins for those not made yet. If
// the outputs depend on one of those, the job would run, and reason says so.
func (t *Task) foresee(foresight Foresight, made standIns) (paths [][]string, reason string, err error) {
	paths = make([][]string, len(t.Job.Inputs))
	for i, in := range t.Job.Inputs {
		for _, pattern := range in.Patterns {
			files := foresight(pattern)
			if files == nil {
				found, err := expand(t.Job.Dir, jobs.Input{Name: in.Name, Patterns: []jobs.Pattern{pattern}}, t.openingRoom())
				if err != nil {
					return nil, "", err
				}
				paths[i] = append(paths[i], found...)
			}
			for _, file := range files {
				path := file.Path
				if file.Producer != nil {
					out := file.Producer.outputs[file.Output]
					if path, err = t.standIn(out); err != nil {
						return nil, "", fmt.Errorf("planning from %s, which is not made yet: %w", file.Path, err)
					}
					if made[path] = (standIn{realPath: file.Path}); out.table != nil {
						made[path] = standIn{file.Path, out.table.Rows - 1, out.table.Where != nil}
					}
					if in.Needed && reason == "" {
						reason = fmt.Sprintf("input %s comes from %s, which would run first", in.Name, file.Producer.Job)
					}
				}
				paths[i] = append(paths[i], path)
			}
		}
	}
	return paths, reason, nil
}

// standIn returns a path that lasts as long as the task.
func (t *Task) standIn(out output) (string, error) {
	if out.table != nil || out.footprint.DType != 0 {
		return t.namedStandIn(out)
	}
	f, err := namelessFile()
	if err != nil {
		return "", err
	}
	t.onClose(func() { f.Close() })
	_, err = out.encoder.Create(headerFile{f}, out.target)
	return fmt.Sprint("/dev/fd/", f.Fd()), err
}

// namedStandIn is for the formats that may be known only by their extension.
func (t *Task) namedStandIn(out output) (string, error) {
	f, err := os.CreateTemp("", "gemmbatch-*"+out.extension())
	if err != nil {
		return "", err
	}
	t.onClose(func() { _ = os.Remove(f.Name()) }) // it is tiny
	defer f.Close()
	if out.table == nil {
		out.target.Distances = false // they are no part of the matrix that is read
		_, err = out.encoder.Create(headerFile{f}, out.target)
		return f.Name(), err
	}
	return f.Name(), appended.Sample(headerFile{f}, out.table.Writer, out.target.Schema.Fields)
}

type headerFile struct{ *os.File }

func (headerFile) WriteBack(_, _ int64) {}

// rename gives the files in an error the names that the user knows.
func (s standIns) rename(err error) error {
	if located, ok := errors.AsType[*jobs.Error](err); ok && len(s) > 0 {
		var pairs []string
		for _, path := range slices.Backward(slices.Sorted(maps.Keys(s))) { // so that none is taken for the start of another
			if pairs = append(pairs, path, s[path].realPath); s[path].filtered {
				located.Fix = s[path].realPath + " is not made yet, and this plan takes its where to keep every row: run its job first"
			}
		}
		if text := strings.NewReplacer(pairs...).Replace(located.Err.Error()); text != located.Err.Error() {
			located.Err = errors.New(text)
		}
	}
	return err
}
