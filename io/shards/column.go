package shards

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"sort"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// ErrNoTable is wrapped by the error for a column of a file whose format has none.
var ErrNoTable = errors.New("it is not a table")

// WithColumn is the files that make up an input's column of that name: all of them or, if they
// are side by side, the first that has it.
func WithColumn(paths []string, name string, sel matio.Selection, formats []matio.Format) []string {
	if !sel.SideBySide {
		return paths
	}
	c := column{name: name, formats: formats}
	first := slices.IndexFunc(paths, func(path string) bool {
		err := c.look(path, sel).err
		return err == nil || errors.Is(err, matio.ErrNotCarried) || ifTooLarge(err) != nil
	})
	return paths[max(first, 0):][:1]
}

// OpenColumn joins the columns of that name in an input's files, to be carried. sel is the
// input's own. It keeps paths. An error wraps matio.ErrNotCarried if the column is a list or
// has other parts.
func OpenColumn(paths []string, name string, sel matio.Selection, formats []matio.Format) (table.Column, error) {
	if err := checkCount(paths); err != nil {
		return nil, err
	}
	paths, sel.Shape = WithColumn(paths, name, sel, formats), nil
	if len(paths) > 1 {
		sel.Siblings = newSiblings(paths, sel, formats)
	}
	listed := ListBytes(paths)
	if err := sel.Afford(namesOf(len(paths)), listed); err != nil {
		return nil, err
	}
	c := &column{paths: paths, name: name, selection: sel, formats: formats, seed: maphash.MakeSeed(), shards: make([]shard, 0, len(paths))}
	c.selection.Memory = 0 // the plan allows for opening each shard again
	c.header.SourceBytes = listed
	if sel.Memory > 0 {
		sel.Memory = max(sel.Memory-listed, 1)
	}
	var kinds columnTypes
	for batch := make([]columnSighting, 0, min(surveyBatch, len(paths))); len(c.shards) < len(paths); clear(batch) {
		batch = lookAhead(batch, paths[len(c.shards):], sel, c.look)
		for _, seen := range batch {
			if ifTooLarge(seen.err) != nil {
				seen = c.look(seen.path, sel)
			}
			if err := c.add(seen, &kinds); err != nil {
				return nil, unshare(err, 1, listed)
			}
		}
	}
	var err error
	if c.header.Type, err = kinds.joined(); err != nil {
		return nil, err
	}
	if size := table.Size(c.header.Type); size > 0 {
		c.header.Bytes = int64(min(float64(c.header.Rows)*float64(size), math.MaxInt64/2))
	}
	if c.header.ReaderBytes += openShardBytes; len(paths) > 1 {
		c.header.ReaderBytes += recastBytes
	}
	return c, nil
}

// column is a table.Column made of several files, each opened while it is being read.
type column struct {
	header    table.Header
	paths     []string
	shards    []shard
	name      string
	selection matio.Selection
	formats   []matio.Format
	seed      maphash.Seed
	cache     cache[*openColumn]
}

func (c *column) Header() table.Header    { return c.header }
func (c *column) NewReader() table.Reader { return &columnReader{column: c} }
func (c *column) Close() error            { return c.cache.close() }

// openColumn is one file's column, and owns the file.
type openColumn struct {
	table.Column
	file *file
}

func (o *openColumn) Close() error { return errors.Join(o.Column.Close(), o.file.Close()) }

func (c *column) open(f *file, sel matio.Selection) (*openColumn, error) {
	format, err := f.format(sel, c.formats)
	var opened table.Column
	if carrying, ok := format.(matio.CarryingFormat); ok {
		opened, err = carrying.OpenColumn(f, c.name, sel)
	} else if err == nil {
		err = matio.InFile(f.Name(), fmt.Errorf("%w, so it has no column %q: take columns by number, as in X[:, 0]", ErrNoTable, c.name))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &openColumn{opened, f}, nil
}

// columnSighting is the result of opening a shard's column.
type columnSighting struct {
	path    string
	header  table.Header
	version version
	err     error
	// empty is set if err need not count, because the shard has no rows.
	empty bool
}

func (columnSighting) bytes() int64 { return 0 }

func (c *column) look(path string, sel matio.Selection) columnSighting {
	f, err := openFile(path)
	if err != nil {
		return columnSighting{path: path, err: err}
	}
	seen := columnSighting{path: path, version: f.version}
	opened, err := c.open(f, sel)
	if err == nil {
		seen.header, seen.err = opened.Header(), opened.Close()
	} else if seen.err = err; ifTooLarge(err) == nil {
		sel.Columns, sel.Exclude = []string{c.name}, nil
		whole := look(path, sel, c.formats)
		seen.empty = whole.err == nil && length(whole.header.Shape) == 0
	}
	return seen
}

func (c *column) add(seen columnSighting, kinds *columnTypes) error {
	all, h := &c.header, seen.header
	if seen.err != nil && !seen.empty {
		return seen.err
	}
	if h.Rows > math.MaxInt64-all.Rows {
		return matio.InFile(seen.path, errTooLong)
	}
	c.shards = append(c.shards, shard{start: all.Rows, version: seen.version.digest(c.seed)})
	all.Rows, all.Bytes = all.Rows+h.Rows, min(all.Bytes+h.Bytes, math.MaxInt64/2)
	all.ReaderBytes = max(all.ReaderBytes, h.SourceBytes+h.ReaderBytes)
	return kinds.add(seen, c.name)
}

// reopen opens the column of shard i, which must be as it was.
func (c *column) reopen(i int) (*openColumn, error) {
	f, err := reopenFile(c.paths[i], c.shards[i].version, c.seed)
	if err != nil {
		return nil, err
	}
	opened, err := c.open(f, c.selection)
	if err != nil {
		return nil, err
	}
	// Coarse timestamps can hide a rewrite.
	if h := opened.Header(); h.Rows != end(c.shards, i, c.header.Rows)-c.shards[i].start || !holds(c.header.Type, h.Type) {
		return nil, errors.Join(matio.InFile(f.Name(), errChanged), opened.Close())
	}
	return opened, nil
}

// columnReader stays on the shard that it read last, so a decoder can carry on.
type columnReader struct {
	column *column
	shard  *openShard[*openColumn]
	reader table.Reader // of shard
	stored table.Cells  // in the shard's own type, if that is narrower
}

func (r *columnReader) Read(dst *table.Cells, row, count, most int) (done int, err error) {
	c := r.column
	for done < count && (done == 0 || len(dst.Data) < most) {
		i := sort.Search(len(c.shards), func(i int) bool { return end(c.shards, i, c.header.Rows) > row+done })
		if err := r.goTo(i); err != nil {
			return 0, err
		}
		n, err := r.readShard(dst, row+done-c.shards[i].start, min(count-done, end(c.shards, i, c.header.Rows)-row-done), most)
		if err != nil {
			return 0, err
		}
		done += n
	}
	return done, nil
}

func (r *columnReader) goTo(i int) (err error) {
	if r.shard != nil && r.shard.index == i {
		return nil
	}
	if err := r.Close(); err != nil {
		return err
	}
	if r.shard, err = r.column.cache.join(i, r.column.reopen); err == nil {
		r.reader = r.shard.opened.NewReader()
	}
	return err
}

func (r *columnReader) Close() error {
	if r.shard == nil {
		return nil
	}
	err := errors.Join(r.reader.Close(), r.column.cache.leave(r.shard))
	r.shard, r.reader = nil, nil
	return err
}
