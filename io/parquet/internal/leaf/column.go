// Package leaf reads one column of a Parquet file from any row on.
//
// A column is taken as a sequence of elements, Width to a row. The file has a slot for each,
// except that a null or empty list has one slot for its whole row.
package leaf

import (
	"sort"
	"sync"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
)

// Column is a plain column or one of lists. Once it is sized up, goroutines may share it.
type Column struct {
	Field *meta.Field
	Type  values.Type
	// Width is 1, or the length of every list that has items. It is 0 until that is known.
	Width  int
	Chunks []Chunk

	// These come of sizing up.
	window, dictionaryBytes int
	sequential              bool
	// uneven is set once some chunk is known not to be even.
	uneven bool

	mu sync.Mutex // for the chunks' indexes
}

// Chunk is a column's part of a row group.
type Chunk struct {
	meta.Chunk
	Row, Rows int

	// sparse is set if Snappy left nearly all as it was, so that any part is cheap to reach.
	sparse bool
	index  *index
}

func (c *Column) isList() bool { return c.Field.Shape == meta.List }

// even reports whether each element of a chunk has a slot, so that a page's header tells how many it has.
func (c *Column) even(k *Chunk) bool { return k.Slots == int64(k.Rows*c.Width) }

func (c *Column) chunkAt(element int) *Chunk {
	row := element / c.Width
	return &c.Chunks[sort.Search(len(c.Chunks), func(i int) bool { return c.Chunks[i].Row > row })-1]
}

// mark is where a page starts: in the file, and among its chunk's elements.
type mark struct {
	offset  int64
	element int
}

// index is what readers have found out about a chunk, so that the next need not start from its top.
type index struct {
	marks []mark
	large map[int64]*largePage // by offset
}

// largePage is a page that takes too long to look over for every reader to do so.
type largePage struct {
	blocks body.Blocks

	mu       sync.Mutex
	verified bool
	layout   *layout
}

const (
	// markBytes is the least that a chunk holds between marks.
	markBytes = 128 << 10
	mostMarks = 1 << 12
	// The memory of an index, and of a large page in one.
	indexBytes, largePageBytes = 64, 384
)

// marks is the most that a chunk gets. A page is stored in some bytes, however large it claims to be.
func (k *Chunk) marks() int {
	const leastPage = 16
	return int(min(k.Size/markBytes, k.Stored/leastPage, mostMarks))
}

// indexBytes bounds the memory of the chunk's index.
func (k *Chunk) indexBytes() int64 {
	if k.Size < markBytes {
		return 0
	}
	return indexBytes + 16*int64(k.marks()) + k.Size/body.WholeBytes*largePageBytes + body.BlocksBytes(k.Size)
}

// indexOf needs the lock.
func (k *Chunk) indexOf() *index {
	if k.index == nil {
		k.index = &index{marks: make([]mark, 0, k.marks())}
	}
	return k.index
}

// nearest notes a page's start, and gives it or else a later one that is known and not beyond an element.
func (c *Column) nearest(k *Chunk, known mark, element int) mark {
	if k.marks() == 0 {
		return known
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	x, last := k.indexOf(), 0
	if len(x.marks) > 0 {
		last = x.marks[len(x.marks)-1].element
	}
	if known.element > last+k.Rows*c.Width/(cap(x.marks)+1) && len(x.marks) < cap(x.marks) {
		x.marks = append(x.marks, known)
	}
	if i := sort.Search(len(x.marks), func(i int) bool { return x.marks[i].element > element }); i > 0 && x.marks[i-1].offset > known.offset {
		return x.marks[i-1]
	}
	return known
}

// large is nil for a page of the usual size.
func (c *Column) large(k *Chunk, p *meta.Page) *largePage {
	if p.Size <= body.WholeBytes {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	x := k.indexOf()
	if x.large == nil {
		x.large = map[int64]*largePage{}
	}
	if x.large[p.Offset] == nil {
		x.large[p.Offset] = new(largePage)
	}
	return x.large[p.Offset]
}
