package shards

import (
	"cmp"
	"errors"
	"fmt"
	"sort"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// keptReaderBytes is the most that a reader keeps for the plain shards that it is not on.
const keptReaderBytes = 4 << 20

// abreast is a source made of files side by side. Every row takes them all, so they stay open.
type abreast struct {
	header matio.Header
	panes  []pane
}

// pane is a shard of an abreast that has columns.
type pane struct {
	single     *single
	how        recasting
	start, end int // columns
	// kept is set if a reader keeps its place in the shard while it reads another.
	kept bool
}

func (a *abreast) Header() matio.Header { return a.header }

func (a *abreast) NewReader() matio.Reader {
	return &abreastReader{panes: a.panes, kept: map[int]matio.Reader{}}
}

func (a *abreast) Close() (err error) {
	for _, p := range a.panes {
		err = errors.Join(err, p.single.Close())
	}
	return err
}

func openAbreast(paths []string, sel matio.Selection, formats []matio.Format) (_ matio.Source, err error) {
	a := &abreast{header: matio.Header{SourceBytes: ListBytes(paths) + int64(len(paths))*openShardBytes}}
	if err := sel.Afford(fmt.Sprintf("%d files side by side", len(paths)), a.header.SourceBytes); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, a.Close())
		}
	}()
	var used uses
	for i, path := range paths {
		one := sel
		if sel.Memory > 0 {
			one.Memory = max(sel.Memory-a.header.SourceBytes, 1)
		}
		s, err := openSingle(path, one, formats)
		if err != nil {
			// The rest are taken to be like this one.
			return nil, unshare(err, int64(len(paths)-i), a.header.SourceBytes)
		}
		used = used.or(usesOf(s.Header()))
		if err := a.add(s); err != nil {
			return nil, matio.InFile(path, err)
		}
	}
	if err := used.check(sel); err != nil {
		return nil, matio.InFile(paths[0], err)
	}
	a.finish(sel, len(paths))
	return a, nil
}

// add takes over a shard, and checks it against those before it.
func (a *abreast) add(s *single) error {
	h, all := s.Header(), &a.header
	if len(a.panes) == 0 {
		all.Shape, all.Format, all.Key = matio.Shape{Rows: h.Rows, Rank: 2, DType: h.DType}, h.Format, h.Key
	}
	if h.Cols == 0 {
		return s.Close()
	}
	a.panes = append(a.panes, pane{single: s, start: all.Cols, end: all.Cols + h.Cols})
	switch first := a.panes[0].single.file.Name(); {
	case h.Rank < 2:
		return fmt.Errorf("it is %d-D, and only matrices can be joined side by side. To make each file a column, add to the input:\n  shape: [-1, 1]", h.Rank)
	case h.Rows != all.Rows:
		return fmt.Errorf("this shard has %d rows and %s has %d, so they cannot be joined side by side", h.Rows, first, all.Rows)
	case differ(h.RowLabels, all.RowLabels):
		return fmt.Errorf("its samples are not those of %s, in the same order, so they cannot be joined side by side", first)
	case h.Cols > matio.MaxElements-all.Cols:
		return errors.New("with this shard the input has more than 2^59 columns")
	}
	all.Cols, all.RowLabels = all.Cols+h.Cols, cmp.Or(all.RowLabels, h.RowLabels)
	all.SourceBytes += 2 * h.SourceBytes // its names are listed again
	return nil
}

func (a *abreast) finish(sel matio.Selection, files int) {
	var mix mixture
	var bytes, keptPlain, passing int64
	all := &a.header
	for i := range a.panes {
		p := &a.panes[i]
		h := p.single.Header()
		mix.add(h)
		bytes += p.single.file.Size()
		if p.kept = h.Compressed || keptPlain+h.ReaderBytes <= keptReaderBytes; !p.kept {
			passing = max(passing, h.ReaderBytes)
		} else if all.ReaderBytes += h.ReaderBytes + 64; !h.Compressed {
			keptPlain += h.ReaderBytes
		}
		// The longest chunks cost the most to enter anywhere else.
		if h.Compressed && (all.ChunkStarts == nil || len(h.ChunkStarts) < len(all.ChunkStarts)) {
			all.ChunkStarts = h.ChunkStarts
		}
	}
	all.Chunking, all.ReaderBytes = fmt.Sprintf("%d shards side by side", files), all.ReaderBytes+passing
	mix.describe(all, sel.Rules)
	a.nameColumns()
	for i := range a.panes {
		p := &a.panes[i]
		p.how = newRecasting(p.single.file.Name(), p.single.Header(), *all, sel.Rules)
		p.single.file.startReading(bytes)
	}
}

// nameColumns lists the stored columns. They say where an element is only if every shard has them.
func (a *abreast) nameColumns() {
	all, named, tables := &a.header, true, true
	var widths []int
	listed := map[matio.Omission]bool{}
	for _, p := range a.panes {
		h := p.single.Header()
		named, tables = named && len(h.ColumnNames) > 0, tables && len(h.ColumnNames)+len(h.ListWidths) > 0
		all.ColumnsUsed, widths = append(all.ColumnsUsed, h.ColumnsUsed...), append(widths, h.ListWidths...)
		for range h.ColumnNames {
			widths = append(widths, 1)
		}
		for _, omitted := range h.LeftOut {
			if !listed[omitted] {
				listed[omitted], all.LeftOut = true, append(all.LeftOut, omitted)
			}
		}
	}
	if named {
		all.ColumnNames = all.ColumnsUsed
	} else if tables {
		all.ListWidths = widths
	}
}

type abreastReader struct {
	panes []pane
	kept  map[int]matio.Reader
	// passing is of the pane with that number, which is not kept.
	passing  matio.Reader
	number   int
	recaster recaster
}

func (r *abreastReader) Read(dst matrix.View, row, col int) error {
	i := sort.Search(len(r.panes), func(i int) bool { return r.panes[i].end > col })
	for at := col; at < col+dst.Cols && !dst.Empty(); i++ {
		p := &r.panes[i]
		reader, err := r.readerOf(i)
		if err != nil {
			return err
		}
		part := dst.Sub(matrix.Rect{Col: at - col, Rows: dst.Rows, Cols: min(p.end, col+dst.Cols) - at})
		if err := r.recaster.read(&p.how, reader, part, row, at-p.start); err != nil {
			return err
		}
		at = p.end
	}
	return nil
}

func (r *abreastReader) readerOf(i int) (matio.Reader, error) {
	p := &r.panes[i]
	if p.kept {
		if r.kept[i] == nil {
			r.kept[i] = p.single.NewReader()
		}
		return r.kept[i], nil
	}
	if r.passing != nil && r.number == i {
		return r.passing, nil
	}
	err := r.closePassing()
	r.passing, r.number = p.single.NewReader(), i
	return r.passing, err
}

func (r *abreastReader) closePassing() error {
	passing := r.passing
	if r.passing = nil; passing == nil {
		return nil
	}
	return passing.Close()
}

func (r *abreastReader) Close() error {
	err := r.closePassing()
	for _, reader := range r.kept {
		err = errors.Join(err, reader.Close())
	}
	clear(r.kept)
	r.recaster = recaster{}
	return err
}
