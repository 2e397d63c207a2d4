package batch

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/jobs"
)

// Order keeps the order given, except that it brings each job's producers forward
// to just before it, and takes a file that is named twice once. It refuses two jobs
// that write one file, and jobs that need each other, with a *jobs.Error.
func Order(given []*Entry) ([]*Entry, error) {
	if len(given) == 1 {
		return given, nil
	}
	entries := distinct(given)
	all, err := listOutputs(entries)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		e.outputs = all
		e.findNeeds()
	}
	s := sorter{placed: map[*Entry]bool{}}
	for _, e := range entries {
		if err := s.place(e); err != nil {
			return nil, err
		}
	}
	return s.order, nil
}

func distinct(entries []*Entry) []*Entry {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
		if e.Job == nil {
			return false
		}
		path := filepath.Join(e.Job.Dir, filepath.Base(e.File))
		again := seen[path]
		seen[path] = true
		return again
	})
}

// findNeeds notes each producer once. A job that reads its own output is left for
// the runner to refuse.
func (e *Entry) findNeeds() {
	if e.Job == nil {
		return
	}
	seen := map[*Entry]bool{e: true}
	for _, in := range e.Job.Inputs {
		for _, pattern := range in.Patterns {
			for _, out := range e.outputs.match(e.Job.Dir, pattern.Text) {
				if out != nil && !seen[out.entry] {
					seen[out.entry] = true
					e.needs = append(e.needs, need{in, out.entry})
				}
			}
		}
	}
	slices.SortFunc(e.needs, func(a, b need) int { return e.outputs.position[a.producer] - e.outputs.position[b.producer] })
}

type sorter struct {
	order  []*Entry
	placed map[*Entry]bool // false while its producers are being placed
	trail  []need          // that led to the entry being placed
}

func (s *sorter) place(e *Entry) error {
	if done, seen := s.placed[e]; done {
		return nil
	} else if seen {
		return s.cycle(e)
	}
	s.placed[e] = false
	for _, n := range e.needs {
		s.trail = append(s.trail, n)
		if err := s.place(n.producer); err != nil {
			return err
		}
		s.trail = s.trail[:len(s.trail)-1]
	}
	s.placed[e], s.order = true, append(s.order, e)
	return nil
}

// cycle describes the part of the trail that leads from e back to it.
func (s *sorter) cycle(e *Entry) error {
	start := 1 + slices.IndexFunc(s.trail[:len(s.trail)-1], func(n need) bool { return n.producer == e })
	var links []string
	for _, n := range s.trail[start:] {
		links = append(links, fmt.Sprintf("%s reads %s from %s", e.File, n.input.Name, n.producer.File))
		e = n.producer
	}
	return &jobs.Error{
		Err: errors.New("the jobs form a cycle, so none can run first: " + strings.Join(links, ", and ")),
		Fix: "if one is meant to read what the last run left, run them with separate commands",
	}
}
