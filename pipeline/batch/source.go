package batch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
)

// Source is a job file.
type Source struct {
	File     string
	Template *jobs.Template // nil if it cannot be read
	Err      error          // why not
	Given    jobs.Overrides

	only    *jobs.Job // if it has one run, with no settings
	outputs *outputs  // of the whole batch, if it reads any
}

// Read keeps any error for the job's turn.
func Read(file string, given jobs.Overrides) *Source {
	s := &Source{File: file, Given: given}
	s.Template, s.Err = jobs.Read(file)
	return s
}

// RunBytes is about what it takes to remember a run.
const RunBytes = 136

// Bytes is about what the entries take on the heap.
func Bytes(entries []*Entry) (bytes int64) {
	const settingBytes, outputBytes = 40, 400
	var all *outputs
	for _, e := range entries {
		if bytes += RunBytes + settingBytes*int64(len(e.Settings)); e.outputs != nil {
			all = e.outputs
		}
	}
	if all != nil {
		bytes += outputBytes * int64(len(all.at))
	}
	return bytes
}

// draft is an entry with the files that it reads and writes, until all are in order.
type draft struct {
	entry  *Entry
	writes []written
	reads  []read
}

type written struct {
	path   string // with links followed
	exists bool
}

// read is one of an input's patterns.
type read struct {
	input, pattern string
	need           *need
	own            bool // it matches an output of the same run
}

// draftAll lists the runs of each source. A pattern under each may match what another
// source will write, and so on, so it goes round until it finds no more.
func draftAll(sources []*Source) ([]*draft, error) {
	runs, drafts, folders := make([][]jobs.Run, len(sources)), make([][]*draft, len(sources)), realFolders{}
	for round := 0; ; round++ {
		var changed *Source
		for i, s := range sources {
			if round > 0 && (s.Template == nil || !s.Template.HasPatterns()) {
				continue
			}
			now, err := s.runs(func(star shards.Star) []string { return coming(star, drafts, i) })
			if err != nil {
				return nil, err
			}
			if !slices.EqualFunc(now, runs[i], sameRun) {
				runs[i], drafts[i], changed = now, s.draft(now, folders, len(sources) == 1 && len(now) == 1), s
			}
		}
		switch {
		case changed == nil, len(sources) == 1:
			return slices.Concat(drafts...), nil
		case round > len(sources):
			return nil, cycleError(fmt.Sprintf("each new run of %s leads to another", changed.File))
		}
	}
}

func sameRun(a, b jobs.Run) bool {
	return slices.Equal(a.Settings, b.Settings) && (a.Err == nil) == (b.Err == nil)
}

func (s *Source) runs(coming func(shards.Star) []string) ([]jobs.Run, error) {
	if s.Template == nil {
		return []jobs.Run{{Err: s.Err}}, nil
	}
	return s.Template.Runs(s.Given, coming)
}

// coming lists the stems of what is written by all sources but one.
func coming(star shards.Star, drafts [][]*draft, except int) (stems []string) {
	if len(drafts) == 1 {
		return nil
	}
	star.Folder = followLinks(star.Folder)
	for _, d := range slices.Concat(slices.Delete(slices.Clone(drafts), except, except+1)...) {
		for _, w := range d.writes {
			if stem, ok := star.StemOf(w.path); ok {
				stems = append(stems, stem)
			}
		}
	}
	return stems
}

// draft loads each run. If all fail alike, the fault is the file's, and one entry stands for them.
// A run that is alone in its batch has no use for its files.
func (s *Source) draft(runs []jobs.Run, folders realFolders, alone bool) []*draft {
	drafts, alike := make([]*draft, len(runs)), len(runs) > 1
	for i, run := range runs {
		e := &Entry{Source: s, Settings: run.Settings, err: run.Err}
		job, err := e.Job()
		if drafts[i], e.err = (&draft{entry: e}), err; run.Settings == nil {
			s.only = job
		}
		if first := drafts[0].entry.err; err != nil && first != nil && err.Error() == first.Error() {
			e.err = first
		} else {
			alike = false
		}
		if err == nil && !alone {
			drafts[i].list(job, folders)
		}
	}
	if alike {
		drafts[0].entry.Settings = nil
		return drafts[:1]
	}
	return drafts
}

func (d *draft) list(job *jobs.Job, folders realFolders) {
	for _, out := range job.Outputs {
		d.writes = append(d.writes, folders.locate(out.Path))
	}
	for _, in := range job.Inputs {
		for _, pattern := range in.Patterns {
			d.reads = append(d.reads, read{input: in.Name, pattern: pattern.Text})
		}
	}
}

// realFolders remembers where the links in each folder's path lead.
type realFolders map[string]string

func (known realFolders) locate(path string) written {
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&os.ModeSymlink != 0 {
		path = followLinks(path)
		return written{path, exists(path)}
	}
	folder := filepath.Dir(path)
	if known[folder] == "" {
		known[folder] = followLinks(folder)
	}
	if known[folder] != folder {
		path = filepath.Join(known[folder], filepath.Base(path))
	}
	return written{path, err == nil}
}
