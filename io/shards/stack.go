package shards

import (
	"errors"
	"hash/maphash"
	"sort"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

var errChanged = errors.New("the file changed while the job was running")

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
	cache     *cache
}

func (s *stack) Header() matio.Header    { return s.header }
func (s *stack) NewReader() matio.Reader { return &stackReader{stack: s} }
func (s *stack) Close() error            { return s.cache.close() }

// end is where shard i stops.
func (s *stack) end(i int) int {
	if i+1 < len(s.shards) {
		return s.shards[i+1].start
	}
	return length(s.header.Shape)
}

// reopen opens shard i, which must be as it was when the stack was made.
func (s *stack) reopen(i int) (*file, error) {
	f, err := openFile(s.paths[i])
	if err == nil && f.version.digest(s.seed) != s.shards[i].version {
		return nil, errors.Join(matio.InFile(s.paths[i], errChanged), f.Close())
	}
	return f, err
}

// decode reads the metadata of shard i.
func (s *stack) decode(i int, f *file) (matio.Source, error) {
	sel := s.selection
	if order := s.shards[i].columns; order != asStored {
		sel.Columns, sel.Exclude = s.columns[order], nil
	}
	source, err := f.decode(sel, s.formats)
	if err != nil {
		return nil, err
	}
	// Coarse timestamps can hide a rewrite.
	if h := source.Header(); h.Rank != s.header.Rank || length(h.Shape) != s.end(i)-s.shards[i].start || h.Rank == 2 && h.Cols != s.header.Cols {
		return nil, errors.Join(matio.InFile(s.paths[i], errChanged), source.Close())
	}
	return source, nil
}

// stackReader stays on the shard that it read last, so a decoder can carry on.
type stackReader struct {
	stack    *stack
	shard    *openShard
	reader   matio.Reader // of shard, once it has been read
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

func (r *stackReader) readShard(i int, dst matrix.View, row, col int) error {
	if r.shard == nil || r.shard.index != i {
		if err := r.leave(); err != nil {
			return err
		}
		r.shard = r.stack.cache.join(i)
	}
	r.stack.cache.pin(r.shard)
	defer r.stack.cache.unpin(r.shard)
	if err := r.shard.prepare(r.stack); err != nil {
		return err
	}
	if r.reader == nil {
		r.reader = r.shard.source.NewReader()
	}
	return r.recaster.read(&r.shard.how, r.reader, dst, row, col)
}

func (r *stackReader) leave() error {
	var err error
	if r.reader != nil {
		err = r.reader.Close()
	}
	if r.shard != nil {
		err = errors.Join(err, r.stack.cache.leave(r.shard))
	}
	r.shard, r.reader = nil, nil
	return err
}

func (r *stackReader) Close() error {
	r.recaster = recaster{}
	return r.leave()
}
