package batch

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
)

// output is a file that an entry writes.
type output struct {
	entry  *Entry
	number int    // among the job's outputs
	path   string // with links followed
	folder place
}

// outputs finds which of a batch's outputs an input will include.
type outputs struct {
	places
	at       map[place]*output
	unmade   []*output      // those that do not exist yet
	position map[*Entry]int // in the order given
}

func listOutputs(entries []*Entry) (*outputs, error) {
	all := &outputs{places: places{}, at: map[place]*output{}, position: map[*Entry]int{}}
	for position, e := range entries {
		if all.position[e] = position; e.Job == nil {
			continue
		}
		for number, declared := range e.Job.Outputs {
			path := followLinks(declared.Path)
			out, at := &output{e, number, path, all.ofFolder(filepath.Dir(path))}, all.ofFile(path)
			if other := all.at[at]; other != nil && other.entry != e {
				return nil, &jobs.Error{
					Position: declared.At, Err: fmt.Errorf("%s and %s both write %s", other.entry.File, e.File, path),
					Fix: "give each job its own outputs, or run them with separate commands",
				}
			}
			if all.at[at] = out; !exists(path) {
				all.unmade = append(all.unmade, out)
			}
		}
	}
	return all, nil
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
			for _, out := range o.candidates(glob) {
				if !found[out] && shards.Matches("/", glob, out.path) {
					if found[out] = true; !yield(out.path, out) {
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

// candidates spares matching, which reads folders, where a glob names its one folder. Only a
// Parquet file can be further down.
func (o *outputs) candidates(glob string) []*output {
	if isGlob(filepath.Dir(glob)) || filepath.Base(glob) == "**" {
		return o.unmade
	}
	folder := o.ofFolder(filepath.Dir(glob))
	return slices.DeleteFunc(slices.Clone(o.unmade), func(out *output) bool { return out.folder != folder && !shards.IsParquetName(out.path) })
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
