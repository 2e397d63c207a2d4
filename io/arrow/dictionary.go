package arrow

import (
	"fmt"
	"math"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

const (
	// maxEntries bounds a dictionary, which is loaded in memory while it is in use.
	maxEntries = 1 << 26
	// partBytes is what is kept of each dictionary batch, in lists that grow by copying.
	partBytes = 2 * int64(unsafe.Sizeof(edition{})+unsafe.Sizeof(message.Array{}))
)

var errDictionaryTwice = fmt.Errorf("%w: a dictionary is given twice", flat.ErrDamaged)

// dictionary is the numbers that a column's indices stand for.
type dictionary struct {
	numbers  *message.Type
	nullable bool // some entry or index is null
	editions []edition
	// refused is set once an entry has been refused, and +Inf stands in its place.
	refused atomic.Bool

	// A dictionary that is never replaced is loaded once for all readers.
	once   sync.Once
	shared matrix.View
	err    error
}

// edition is a dictionary until it is replaced. Deltas only append, so its last
// state serves all of its batches.
type edition struct {
	start int64 // batches that lie after this offset use it
	parts []message.Array
	size  int
}

func (d *dictionary) add(b *message.Batch, entries message.Array, stream bool) error {
	if !b.IsDelta || len(d.editions) == 0 {
		if !stream && len(d.editions) > 0 {
			return errDictionaryTwice
		}
		d.editions = append(d.editions, edition{start: b.Start})
	}
	e := &d.editions[len(d.editions)-1]
	e.parts, e.size = append(e.parts, entries), e.size+entries.Len
	d.nullable = d.nullable || entries.Nulls > 0
	if e.size > maxEntries {
		return fmt.Errorf("a dictionary has more than %d entries; save the column without dictionary encoding", maxEntries)
	}
	return nil
}

func (d *dictionary) noteUse(c *column, indices message.Array) error {
	d.nullable = d.nullable || indices.Nulls > 0
	if len(d.editions) == 0 && indices.Nulls < indices.Len {
		return fmt.Errorf("%w: column %q has no dictionary", flat.ErrDamaged, c.field.Name)
	}
	return nil
}

// heldType is the type of the entries in memory.
func (t *tableSource) heldType(d *dictionary) matrix.DType {
	stored := d.numbers.Number
	if d.nullable || t.converters[stored] != nil {
		return stored.DType().Float()
	}
	return stored.DType()
}

// dictionaryOf is nil unless the column's numbers are dictionary-encoded.
func (t *tableSource) dictionaryOf(c *column) *dictionary {
	if c.field.Type.Index == 0 || c.field.Type.Untyped() {
		return nil
	}
	return t.dictionaries[c.field.Type.Dictionary]
}

// bytes bounds the memory that the source holds, and what each reader adds.
func (d *dictionary) bytes(loaded matrix.DType) (shared, each int64) {
	for _, e := range d.editions {
		shared += int64(len(e.parts)) * partBytes
		each = max(each, int64(e.size+1)*int64(loaded.Size()))
	}
	if len(d.editions) <= 1 {
		return shared + each, 0
	}
	return shared, each
}

// lookup presents a dictionary-encoded array as the numbers that it stands for.
type lookup struct {
	reader *reader
	// entries is one row. Its last element follows the dictionary's own, and is what a null reads as.
	entries           matrix.View
	indexType         matrix.DType
	indices, validity *body.Cursor // validity is nil without nulls

	loaded  map[*dictionary]*loadedEdition
	loading [2]body.Cursor
	dense   dense.Reader
	piece   [pieceItems]int64
}

type loadedEdition struct {
	edition *edition
	entries matrix.View
}

// prepare points the lookup at an array of the reader's current batch.
func (l *lookup) prepare(r *reader, c *column, at *cursors, indices *message.Array) error {
	l.reader, l.indexType, l.indices, l.validity = r, c.field.Type.Index, &at.items, nil
	if indices.Nulls > 0 {
		l.validity = at.itemValidity.On(r.space, indices.Validity)
	}
	d := r.table.dictionaryOf(c)
	if len(d.editions) <= 1 {
		d.once.Do(func() {
			var only edition
			if len(d.editions) == 1 {
				only = d.editions[0]
			}
			d.shared, d.err = l.load(d, &only, nil)
		})
		l.entries = d.shared
		return d.err
	}

	later := sort.Search(len(d.editions), func(i int) bool { return d.editions[i].start > r.walk.batch.Start })
	current := &d.editions[max(later-1, 0)]
	if l.loaded == nil {
		l.loaded = map[*dictionary]*loadedEdition{}
	}
	loaded := l.loaded[d]
	if loaded == nil {
		_, longest := d.bytes(r.table.heldType(d))
		loaded = &loadedEdition{entries: matrix.View{Data: matrix.Bytes(make([]uint64, (longest+7)/8))}}
		l.loaded[d] = loaded
	}
	if loaded.edition != current {
		loaded.edition = nil
		entries, err := l.load(d, current, loaded.entries.Data)
		if err != nil {
			return err
		}
		loaded.edition, loaded.entries = current, entries
	}
	l.entries = loaded.entries
	return nil
}

// load reads an edition into memory, which it allocates if that is nil.
func (l *lookup) load(d *dictionary, e *edition, memory []byte) (matrix.View, error) {
	r := l.reader
	entries := matrix.View{Layout: matrix.Dense(r.table.heldType(d), 1, e.size+1, matrix.RowMajor), Data: memory}
	if memory == nil {
		entries = matrix.New(entries.DType, 1, entries.Cols, entries.Order)
	}
	done := 0
	for _, part := range e.parts {
		dst := entries.Sub(matrix.Rect{Col: done, Rows: 1, Cols: part.Len})
		done += part.Len
		if dst.Empty() {
			continue
		}
		err := r.numbers(d.numbers, l.loading[0].On(r.space, part.Data)).readRow(&l.dense, dst, 0)
		if r.converting.refused != nil {
			d.refused.Store(true)
		}
		if err == nil && part.Nulls > 0 {
			err = r.blankNullItems(l.loading[1].On(r.space, part.Validity), dst, 0, dst.Cols)
		}
		if err != nil {
			return matrix.View{}, err
		}
	}
	matrix.Fill(entries.Sub(matrix.Rect{Col: done, Rows: 1, Cols: 1}), math.NaN())
	return entries, nil
}

// ReadAt takes whole elements.
func (l *lookup) ReadAt(p []byte, offset int64) (int, error) {
	size := l.entries.DType.Size()
	for done := 0; done < len(p); {
		indices := l.piece[:min((len(p)-done)/size, len(l.piece))]
		if err := l.readIndices(indices, int(offset+int64(done))/size); err != nil {
			return done, err
		}
		switch size {
		case 1:
			gather[uint8](p[done:], l.entries.Data, indices)
		case 2:
			gather[uint16](p[done:], l.entries.Data, indices)
		case 4:
			gather[uint32](p[done:], l.entries.Data, indices)
		default:
			gather[uint64](p[done:], l.entries.Data, indices)
		}
		done += len(indices) * size
	}
	return len(p), nil
}

// readIndices gives indices that all lie within the entries.
func (l *lookup) readIndices(indices []int64, first int) error {
	r := l.reader
	stored := sequence{from: l.indices, dtype: l.indexType, swapped: r.table.bigEndian}
	if err := stored.readRow(&l.dense, integers(indices), first); err != nil {
		return err
	}
	var valid []byte
	if l.validity != nil {
		valid = r.itemMask[:len(indices)]
		if _, err := r.bits.on(l.validity).ReadAt(valid, int64(first)); err != nil {
			return err
		}
	}
	null := int64(l.entries.Cols - 1)
	for i, index := range indices {
		if valid != nil && valid[i] == 0 {
			indices[i] = null
		} else if index < 0 || index >= null {
			return errIndex(index, null)
		}
	}
	return nil
}

func gather[T matrix.Number](dst, entries []byte, indices []int64) {
	to, from := matrix.Elements[T](dst)[:len(indices)], matrix.Elements[T](entries)
	for i, index := range indices {
		to[i] = from[index]
	}
}
