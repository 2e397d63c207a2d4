package arrow

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/table"
)

const (
	// maxValueBytes keeps a damaged length from taking all the memory.
	maxValueBytes = 64 << 20
	// runValues are read at a time. Their views fill half a window.
	runValues = body.WindowBytes / message.ViewBytes / 2
	// inlineBytes is the longest value that lies within its view.
	inlineBytes = 12
	// mostRequests is how many long values are put in order before the heaps are read.
	mostRequests = 32 << 10
)

var (
	errLongValue = fmt.Errorf("a value is longer than the limit of %d MiB", maxValueBytes>>20)
	errOutside   = fmt.Errorf("%w: a value lies outside its batch", flat.ErrDamaged)
)

// seriesReader reads the values of a series as cells, for one goroutine.
type seriesReader struct {
	field       *message.Field
	storage     message.Storage
	space       *body.Workspace
	walk        walker
	largestHeap int64

	// values are those of the batch whose body starts at located.
	values  message.Values
	located int64
	// heap is the one numbered heapNumber, unless that is -1.
	heap       body.Buffer
	heapNumber int32

	validity, data, heapBytes body.Window
	requests                  []request
}

// request is a long value that a view points to, and the room that it has in the cells.
type request struct {
	heap, offset, length int32
	at                   uint32
}

func (r *seriesReader) readSome(dst *table.Cells, row, count, most int) (done int, err error) {
	if err := r.locate(row); err != nil {
		return 0, err
	}
	first, size := row-r.walk.row, table.Size(r.storage.Type)
	count, r.requests = min(count, r.walk.batch.Rows-first), r.requests[:0]
	if size > 0 {
		count = min(count, max(1, (most-len(dst.Data)+size-1)/size))
	}
	for done < count && (done == 0 || len(dst.Data) < most) && len(r.requests) <= mostRequests-runValues {
		n, valid, err := r.run(first+done, min(count-done, runValues))
		if err == nil && valid {
			n, err = r.appendValid(dst, first+done, n, most)
		}
		if err != nil {
			return 0, err
		}
		if !valid {
			for range n {
				dst.AppendNull(size)
			}
		} else if len(dst.Null) > 0 {
			dst.Null = append(dst.Null, make([]bool, n)...)
		}
		done += n
	}
	return done, r.fulfil(dst)
}

// locate goes to the batch that holds a row.
func (r *seriesReader) locate(row int) (err error) {
	if err := r.walk.seek(row); err != nil || r.located == r.walk.batch.Start {
		return err
	}
	if r.values, err = r.walk.batch.Values(r.field, r.storage); err == nil {
		r.located, r.heapNumber = r.walk.batch.Start, -1
	}
	return err
}

// run is how many of the count values from first on are alike in being valid or null.
func (r *seriesReader) run(first, count int) (n int, valid bool, err error) {
	if v := &r.values; v.Nulls == 0 || v.Nulls == v.Len {
		return count, v.Nulls == 0, nil
	}
	skip := first % 8
	bits, err := r.validity.On(r.space, r.values.Validity, 0).Peek(int64(first/8), (skip+count+7)/8)
	if err != nil {
		return 0, false, err
	}
	bit := func(i int) byte { return bits[(skip+i)/8] >> ((skip + i) % 8) & 1 }
	for n = 1; n < count && bit(n) == bit(0); {
		n++
	}
	return n, bit(0) == 1, nil
}

// appendValid adds at least one of count values, none of them null.
func (r *seriesReader) appendValid(dst *table.Cells, first, count, most int) (int, error) {
	s := r.storage
	data := r.data.On(r.space, r.values.Data, s.Word)
	switch s.Form {
	case message.Bits:
		bits, err := data.Peek(int64(first/8), (first%8+count+7)/8)
		if err == nil {
			unpackBits(extend(dst, count), bits, first%8)
		}
		return count, err
	case message.Offsets:
		offsets, err := data.Peek(int64(first*s.Size), (count+1)*s.Size)
		if err != nil {
			return 0, err
		}
		return r.appendBetween(dst, offsets, most)
	case message.Views:
		views, err := data.Peek(int64(first*s.Size), count*s.Size)
		if err != nil {
			return 0, err
		}
		return r.appendViewed(dst, views, most)
	default:
		cells := extend(dst, count*table.Size(s.Type))
		err := data.Read(cells[:count*s.Size], int64(first*s.Size))
		normalise(cells, s)
		return count, err
	}
}

// extend makes room for more data, and returns that.
func extend(dst *table.Cells, bytes int) []byte {
	before := len(dst.Data)
	dst.Data = slices.Grow(dst.Data, bytes)[:before+bytes]
	return dst.Data[before:]
}

// normalise makes cells of the stored values at their start.
func normalise(cells []byte, s message.Storage) {
	if s.Type.ID() == arrow.BOOL { // a byte each, and true unless 0
		for i, b := range cells {
			cells[i] = min(b, 1)
		}
	}
	size := table.Size(s.Type)
	for i := len(cells)/size - 1; i >= 0 && size > s.Size; i-- {
		cell, sign := cells[i*size:][:size], byte(0)
		if copy(cell, cells[i*s.Size:][:s.Size]); !s.Unsigned {
			sign = byte(int8(cell[s.Size-1]) >> 7)
		}
		for j := s.Size; j < size; j++ {
			cell[j] = sign
		}
	}
}

// appendBetween adds at least one of the values that lie between offsets.
func (r *seriesReader) appendBetween(dst *table.Cells, offsets []byte, most int) (n int, err error) {
	if err := r.findHeap(0); err != nil {
		return 0, err
	}
	size := r.storage.Size
	start := flat.Signed(offsets, size)
	last, end := start, len(dst.Data)
	for offsets = offsets[size:]; len(offsets) > 0 && (n == 0 || end < most); offsets, n = offsets[size:], n+1 {
		next := flat.Signed(offsets, size)
		if last < 0 || next < last || next > r.heap.Size {
			return 0, errOutside
		}
		if next-last > maxValueBytes {
			return 0, errLongValue
		}
		end, last = end+int(next-last), next
		dst.Ends = append(dst.Ends, uint32(end))
	}
	if err := dst.Admit(int(last - start)); err != nil {
		return 0, err
	}
	return n, r.heapBytes.On(r.space, r.heap, 0).Read(extend(dst, int(last-start)), start)
}

// appendViewed adds at least one of the values that have these views. It only requests the long ones.
func (r *seriesReader) appendViewed(dst *table.Cells, views []byte, most int) (n int, err error) {
	if r.requests == nil {
		r.requests = make([]request, 0, mostRequests)
	}
	for ; len(views) > 0 && (n == 0 || len(dst.Data) < most); views, n = views[message.ViewBytes:], n+1 {
		word := func(i int) int32 { return int32(binary.LittleEndian.Uint32(views[4*i:])) }
		switch length := word(0); {
		case length < 0:
			return 0, errOutside
		case length > maxValueBytes:
			return 0, errLongValue
		case length <= inlineBytes:
			dst.Data = append(dst.Data, views[4:4+length]...)
		case int64(length) > r.largestHeap:
			return 0, errOutside
		default:
			if err := dst.Admit(int(length)); err != nil {
				return 0, err
			}
			r.requests = append(r.requests, request{heap: word(2), offset: word(3), length: length, at: uint32(len(dst.Data))})
			extend(dst, int(length))
		}
		dst.Ends = append(dst.Ends, uint32(len(dst.Data)))
	}
	return n, nil
}

// fulfil reads the requested values in the order of the heaps. Sorting a table leaves its
// views pointing back and forth, and a compressed heap can only be read forwards.
func (r *seriesReader) fulfil(dst *table.Cells) error {
	slices.SortFunc(r.requests, func(a, b request) int { return cmp.Or(cmp.Compare(a.heap, b.heap), cmp.Compare(a.offset, b.offset)) })
	for _, q := range r.requests {
		if err := r.findHeap(q.heap); err != nil {
			return err
		}
		if q.offset < 0 || int64(q.offset)+int64(q.length) > r.heap.Size {
			return errOutside
		}
		if err := r.heapBytes.On(r.space, r.heap, 0).Read(dst.Data[q.at:][:q.length], int64(q.offset)); err != nil {
			return err
		}
	}
	return nil
}

func (r *seriesReader) findHeap(number int32) error {
	if number == r.heapNumber && number >= 0 {
		return nil
	}
	heap, err := r.walk.batch.Heap(&r.values, int(number), r.space)
	if err == nil {
		r.heap, r.heapNumber = heap, number
	}
	return err
}
