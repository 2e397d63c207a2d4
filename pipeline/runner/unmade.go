package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"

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

// standIns are nameless files with the headers of outputs that are not made yet, and
// holes for their elements. Opened as inputs, they go through the same choice of
// columns and stacking of shards as the real files will. The map has the real
// file's path for the path of each.
type standIns map[string]string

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
					if path, err = t.standIn(file.Producer.outputs[file.Output]); err != nil {
						return nil, "", fmt.Errorf("planning from %s, which is not made yet: %w", file.Path, err)
					}
					if made[path] = file.Path; in.Needed && reason == "" {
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
	f, err := namelessFile()
	if err != nil {
		return "", err
	}
	t.onClose(func() { f.Close() })
	_, err = out.encoder.Create(headerFile{f}, out.target)
	return fmt.Sprint("/dev/fd/", f.Fd()), err
}

type headerFile struct{ *os.File }

func (headerFile) WriteBack(_, _ int64) {}

// rename gives the files in an error the names that the user knows.
func (s standIns) rename(err error) error {
	if located, ok := errors.AsType[*jobs.Error](err); ok && len(s) > 0 {
		known := func(path string) string { return cmp.Or(s[path], path) }
		located.Err = errors.New(regexp.MustCompile(`/dev/fd/\d+`).ReplaceAllStringFunc(located.Err.Error(), known))
	}
	return err
}
