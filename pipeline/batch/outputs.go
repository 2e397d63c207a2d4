package batch

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
)

// output is a file that an entry writes.
type output struct {
	entry  *Entry
	number int // among the job's outputs
}

// outputs finds which of a batch's outputs an input will include.
type outputs struct {
	places
	at     map[place]*output
	unmade shards.Unmade // those that do not exist yet
}

func listOutputs(drafts []*draft) (*outputs, error) {
	all := &outputs{places: places{}, at: map[place]*output{}}
	for _, d := range drafts {
		for number, written := range d.writes {
			at := all.ofResolved(written.path)
			if other := all.at[at]; other != nil && other.entry != d.entry {
				return nil, clash(other.entry, d.entry, number, written.path)
			}
			if all.at[at] = (&output{d.entry, number}); !written.exists {
				all.unmade.Add(written.path)
			}
		}
	}
	return all, nil
}

// clash is the error for an output of the second entry that the first writes too.
func clash(first, second *Entry, number int, path string) error {
	failure := &jobs.Error{
		Err: fmt.Errorf("%s and %s both write %s", first, second, path),
		Fix: "give each job its own outputs, or run them with separate commands",
	}
	if job, err := second.Job(); err == nil {
		failure.Position = job.Outputs[number].At
	}
	for i := 0; first.Source == second.Source && i < len(first.Settings); i++ {
		if first.Settings[i] != second.Settings[i] {
			failure.Fix = fmt.Sprintf("put ${%s} in the output's path", first.Settings[i].Name)
			break
		}
	}
	return failure
}

// match yields the files that a path, a folder or a glob will name once all the outputs
// exist, each with the output that it is, or nil. Those that it finds now come first.
func (o *outputs) match(dir, pattern string) iter.Seq2[string, *output] {
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(dir, pattern)
	}
	pattern = filepath.Clean(pattern)
	return func(yield func(string, *output) bool) {
		found, single := map[*output]bool{}, o.isOneFile(pattern)
		paths := []string{pattern}
		if !single {
			paths, _ = shards.Expand(pattern) // whatever is wrong, the job that reads them will say
		}
		for _, path := range paths {
			out := o.at[o.ofFile(path)]
			if found[out] = true; !yield(path, out) {
				return
			}
		}
		if single {
			return
		}
		for _, glob := range pastBrokenLinks(pattern) {
			for _, path := range o.unmade.Matching("/", glob) {
				if out := o.at[o.ofResolved(path)]; !found[out] {
					if found[out] = true; !yield(path, out) {
						return
					}
				}
			}
		}
	}
}

// isOneFile reports whether a pattern is the path of a file, now or once the outputs exist.
func (o *outputs) isOneFile(pattern string) bool {
	if info, err := os.Stat(pattern); err == nil {
		return !info.IsDir()
	}
	return (!isGlob(pattern) || isLink(pattern)) && o.at[o.ofFile(pattern)] != nil
}

// pastBrokenLinks lists a glob, and what it becomes beyond each link on its way that
// leads nowhere yet. A producer may make the folder that such a link points to.
func pastBrokenLinks(glob string) []string {
	globs := []string{glob}
	last := filepath.Dir(glob)
	if isLink(glob) {
		last = glob
	}
	for folder := last; !exists(folder) && folder != "/"; folder = filepath.Dir(folder) {
		if filepath.Base(folder) == "**" {
			continue // which follows no link
		}
		for _, path := range expand(folder) {
			if !exists(path) && isLink(path) {
				globs = append(globs, followLinks(path)+glob[len(folder):])
			}
		}
	}
	return globs
}

// expand lists a plain path whether or not it exists, and a glob's broken links with
// its files. Whatever else is wrong, the job that reads them will say.
func expand(pattern string) []string {
	if !isGlob(pattern) || isLink(pattern) {
		return []string{pattern}
	}
	paths, _ := shards.Expand(pattern)
	return paths
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
