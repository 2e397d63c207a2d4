package shards

import (
	"errors"
	"hash/maphash"
	"sort"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/pagecache"
)

// columnOrder says which names put a shard's columns in the stack's order.
type columnOrder uint8

const (
	asStored columnOrder = iota
	likeFirstTable
	likeFirstList
)

// shard is all that is kept of a file that is not being read.
type shard struct {
	start   int // its first row, or element of a vector
	version uint64
	columns columnOrder
}

// stack is a source made of several files, each opened while it is being read.
type stack struct {
	header    matio.Header
	paths     []string
	shards    []shard
	bytes     int64 // of all the files
	selection matio.Selection
	columns   [likeFirstList + 1][]string
	formats   []matio.Format
	seed      maphash.Seed
	cache     cache[*openSource]
	// unfinished is the first shard that readers have never left.
	unfinished atomic.Int64
}

func (s *stack) Header() matio.Header    { return s.header }
func (s *stack) NewReader() matio.Reader { return &stackReader{stack: s} }
func (s *stack) Close() error            { return s.cache.close() }

// end is where shard i stops, of shards that are so long in all.
func end(shards []shard, i, length int) int {
	if i+1 < len(shards) {
		return shards[i+1].start
	}
	return length
}

func (s *stack) end(i int) int { return end(s.shards, i, length(s.header.Shape)) }

// openSource is a shard of a stack while it is being read.
type openSource struct {
	single single
	how    recasting
	stack  *stack
	index  int64
}

func (o *openSource) Close() error {
	if front := o.stack.unfinished.Load(); o.single.file.trail != nil && o.index >= front {
		o.stack.unfinished.CompareAndSwap(front, o.index+1)
		pagecache.Drop(o.single.file, 0, 0) // the end of its trail
	}
	return o.single.Close()
}

// reopen opens shard i, which must be as it was when the stack was made.
func (s *stack) reopen(i int) (*openSource, error) {
	f, err := reopenFile(s.paths[i], s.shards[i].version, s.seed)
	if err != nil {
		return nil, err
	}
	sel := s.selection
	if order := s.shards[i].columns; order != asStored {
		sel.Columns, sel.Exclude = s.columns[order], nil
	}
	source, err := f.decode(sel, s.formats)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	h := source.Header()
	o := &openSource{single: single{source, f}, how: newRecasting(f.Name(), h, s.header, sel.Rules), stack: s, index: int64(i)}
	// Coarse timestamps can hide a rewrite.
	if h.Rank != s.header.Rank || length(h.Shape) != s.end(i)-s.shards[i].start || h.Rank == 2 && h.Cols != s.header.Cols {
		return nil, errors.Join(matio.InFile(f.Name(), errChanged), o.Close())
	}
	f.startReading(s.bytes)
	return o, nil
}

// stackReader stays on the shard that it read last, so a decoder can carry on.
type stackReader struct {
	stack    *stack
	shard    *openShard[*openSource]
	reader   matio.Reader // of shard
	recaster recaster
}

func (r *stackReader) Read(dst matrix.View, row, col int) error {
	if dst.Empty() {
		return nil
	}
	s := r.stack
	first, count := row, dst.Rows
	if s.header.Rank == 1 {
		first, count = col, dst.Cols
	}
	for at := first; at < first+count; {
		i := sort.Search(len(s.shards), func(i int) bool { return s.end(i) > at })
		n, within := min(s.end(i), first+count)-at, at-s.shards[i].start
		var err error
		if s.header.Rank == 1 {
			err = r.readShard(i, dst.Sub(matrix.Rect{Col: at - first, Rows: 1, Cols: n}), 0, within)
		} else {
			err = r.readShard(i, dst.Sub(matrix.Rect{Row: at - first, Rows: n, Cols: dst.Cols}), within, col)
		}
		if err != nil {
			return err
		}
		at += n
	}
	return nil
}

func (r *stackReader) readShard(i int, dst matrix.View, row, col int) (err error) {
	if r.shard == nil || r.shard.index != i {
		if err := r.leave(); err != nil {
			return err
		}
		if r.shard, err = r.stack.cache.join(i, r.stack.reopen); err != nil {
			return err
		}
		r.reader = r.shard.opened.single.NewReader()
	}
	return r.recaster.read(&r.shard.opened.how, r.reader, dst, row, col)
}

func (r *stackReader) leave() error {
	if r.shard == nil {
		return nil
	}
	err := errors.Join(r.reader.Close(), r.stack.cache.leave(r.shard))
	r.shard, r.reader = nil, nil
	return err
}

func (r *stackReader) Close() error {
	r.recaster = recaster{}
	return r.leave()
}
