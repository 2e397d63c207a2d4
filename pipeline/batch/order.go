package batch

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/jobs"
)

// Order lists the sources' runs. It keeps the order given, except that it brings each run's
// producers forward to just before it, and takes a file that is named twice once. It refuses
// two runs that write one file, and runs that need each other, with a *jobs.Error.
func Order(sources []*Source) ([]*Entry, error) {
	drafts, err := draftAll(distinct(sources))
	if err != nil {
		return nil, err
	} else if len(drafts) == 1 {
		return []*Entry{drafts[0].entry}, nil
	}
	all, err := listOutputs(drafts)
	if err != nil {
		return nil, err
	}
	for i, d := range drafts {
		d.entry.position = int32(i)
	}
	for i, d := range drafts {
		d.findNeeds(all, drafts[max(i-1, 0)])
	}
	s := sorter{progress: make([]progress, len(drafts))}
	for _, d := range drafts {
		if err := s.place(d.entry); err != nil {
			return nil, err
		}
	}
	return s.order, nil
}

func distinct(sources []*Source) []*Source {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(sources), func(s *Source) bool {
		if s.Template == nil {
			return false
		}
		path := filepath.Join(s.Template.Dir(), filepath.Base(s.File))
		again := seen[path]
		seen[path] = true
		return again
	})
}

// findNeeds notes the producers of each pattern, or takes them from the draft before if that has
// the same. A job that reads its own output is left for the runner to refuse.
func (d *draft) findNeeds(all *outputs, before *draft) {
	e := d.entry
	for i := range d.reads {
		r := &d.reads[i]
		if before != d && before.entry.Source == e.Source && i < len(before.reads) && before.reads[i].pattern == r.pattern && !before.reads[i].own {
			r.need = before.reads[i].need
		} else {
			r.find(all, e)
		}
		if r.need != nil && !slices.Contains(r.need.producers, e) {
			e.needs, e.outputs = append(e.needs, r.need), all
		}
	}
	slices.SortFunc(e.needs, func(a, b *need) int { return inOrderGiven(a.producers[0], b.producers[0]) })
}

func (r *read) find(all *outputs, reader *Entry) {
	var producers []*Entry
	for _, out := range all.match(reader.Template.Dir(), r.pattern) {
		if out != nil && out.entry != reader {
			producers, out.entry.needed = append(producers, out.entry), true
		}
		r.own = r.own || out != nil && out.entry == reader
	}
	if slices.SortFunc(producers, inOrderGiven); producers != nil {
		r.need = &need{input: r.input, producers: slices.Compact(producers)}
	}
}

func inOrderGiven(a, b *Entry) int { return int(a.position - b.position) }

type progress uint8

const (
	unplaced progress = iota
	placing           // its producers
	placed
)

type sorter struct {
	order    []*Entry
	progress []progress // by position
	trail    []link     // that led to the entry being placed
}

// link is an input that one producer writes to.
type link struct {
	input    string
	producer *Entry
}

func (s *sorter) place(e *Entry) error {
	switch s.progress[e.position] {
	case placed:
		return nil
	case placing:
		return s.cycle(e)
	case unplaced:
		s.progress[e.position] = placing
	}
	for _, n := range e.needs {
		for i := 0; !n.placed && i < len(n.producers); i++ {
			s.trail = append(s.trail, link{n.input, n.producers[i]})
			if err := s.place(n.producers[i]); err != nil {
				return err
			}
			s.trail = s.trail[:len(s.trail)-1]
		}
		n.placed = true
	}
	s.progress[e.position], s.order = placed, append(s.order, e)
	return nil
}

// cycle describes the part of the trail that leads from e back to it.
func (s *sorter) cycle(e *Entry) error {
	start := 1 + slices.IndexFunc(s.trail[:len(s.trail)-1], func(l link) bool { return l.producer == e })
	var links []string
	for _, l := range s.trail[start:] {
		links = append(links, fmt.Sprintf("%s reads %s from %s", e, l.input, l.producer))
		e = l.producer
	}
	return cycleError(strings.Join(links, ", and "))
}

func cycleError(how string) error {
	return &jobs.Error{
		Err: errors.New("the jobs form a cycle, so none can run first: " + how),
		Fix: "if one is meant to read what the last run left, run them with separate commands",
	}
}
