package shards

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// siblings is the matio.Siblings of an input's shards. It opens none until it is
// asked, and then only as many as it takes. It passes over a shard that cannot be
// opened, which the survey reports in its turn.
type siblings struct {
	paths   []string
	formats []matio.Format
	// selection has no columns. Its Memory is for an open shard, and again for typed.
	selection matio.Selection

	mu     sync.Mutex
	typed  map[string]matio.Column // from the first seen shards
	seen   int
	bytes  int64 // of typed
	err    error // that stopped typed from growing
	widths map[string]int
}

// siblingShare is the part of an input's memory, one in so many, for each of those two.
const siblingShare = 4

func newSiblings(paths []string, sel matio.Selection, formats []matio.Format) *siblings {
	sel.Columns, sel.Exclude, sel.Shape, sel.Memory = nil, nil, nil, share(sel.Memory, siblingShare)
	return &siblings{paths: paths, formats: formats, selection: sel, typed: map[string]matio.Column{}, widths: map[string]int{}}
}

// Typed implements matio.Siblings.
func (s *siblings) Typed(c matio.Column) (matio.Column, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.err == nil && s.seen < len(s.paths) && s.typed[c.Name] == (matio.Column{}); s.seen++ {
		s.err = cmp.Or(ifTooLarge(s.learnTypes(s.paths[s.seen])), s.selection.Afford("the other shards' columns", s.bytes))
	}
	if s.err != nil {
		return c, &siblingError{s.err}
	}
	return cmp.Or(s.typed[c.Name], c), nil
}

func (s *siblings) learnTypes(path string) error {
	const entryBytes = 192 // in a map that is growing
	f, err := openFile(path)
	if err != nil {
		return err
	}
	defer f.Close()
	format, err := f.format(s.selection, s.formats)
	tables, ok := format.(matio.TableFormat)
	if !ok {
		return err
	}
	return tables.Columns(f, s.selection, func(c matio.Column) {
		if _, known := s.typed[c.Name]; known || c.Kind.Untyped() {
			return
		}
		// Once there are too many they are only counted, to say how much memory would do.
		if s.bytes += entryBytes + int64(len(c.Name)); s.selection.Allows(s.bytes) {
			c.Name = strings.Clone(c.Name)
			s.typed[c.Name] = c
		}
	})
}

// Width implements matio.Siblings. Failing a table with such lists, it goes by the
// width of a shard that has no named columns, or no rows.
func (s *siblings) Width(name string) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if width, known := s.widths[name]; known {
		return width, nil
	}
	sel, width := s.selection, 0
	sel.Columns = []string{name}
	for _, path := range s.paths {
		seen := look(path, sel, s.formats)
		if err := ifTooLarge(seen.err); err != nil {
			return 0, &siblingError{err}
		}
		h := seen.header
		if h.Rank < 2 || len(h.ColumnNames) > 0 || h.Cols == 0 {
			continue
		}
		if h.Rows > 0 && slices.Equal(h.ColumnsUsed, sel.Columns) {
			width = h.Cols
			break
		}
		if width == 0 || h.Rows > 0 {
			width = h.Cols
		}
	}
	s.widths[strings.Clone(name)] = width
	return width, nil
}

// siblingError is a *matio.MemoryError that came of opening another shard.
type siblingError struct{ error }

func (e *siblingError) Unwrap() error { return e.error }

// ifTooLarge is err if that is a *matio.MemoryError, and else nil.
func ifTooLarge(err error) error {
	if _, ok := errors.AsType[*matio.MemoryError](err); ok {
		return err
	}
	return nil
}
