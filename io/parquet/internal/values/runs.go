package values

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
)

// Window reads ahead for a decoder that takes a few bytes at a time. It lasts as long as a view does.
type Window struct {
	From body.Track
	// Ahead is how much is worth reading at once.
	Ahead int

	data  []byte
	start int
}

// at gives the bytes from an offset on, at least n of them unless end comes first.
func (w *Window) at(offset, n, end int) ([]byte, error) {
	if skip := offset - w.start; skip >= 0 && skip+min(n, end-offset) <= len(w.data) && offset < end {
		return w.data[skip:min(len(w.data), end-w.start)], nil
	}
	if offset >= end {
		return nil, body.ErrDamaged
	}
	var err error
	w.start = offset
	w.data, err = w.From.View(offset, min(max(n, w.Ahead), body.ViewBytes, end-offset))
	return w.data, err
}

// uvarint reads a number, and gives the offset after it.
func (w *Window) uvarint(offset, end int) (x uint64, next int, err error) {
	b, err := w.at(offset, binary.MaxVarintLen64, end)
	if err != nil {
		return 0, 0, err
	}
	x, n := binary.Uvarint(b)
	if n <= 0 {
		return 0, 0, body.ErrDamaged
	}
	return x, offset + n, nil
}

// packed gives bit-packed numbers that lie from an offset on: the bytes from the group of
// eight that holds number first, and how many they have from first on, up to most.
func (w *Window) packed(offset, end, width, first, most int) ([]byte, int, error) {
	b, err := w.at(offset+first/8*width, width, end)
	count := min(most, len(b)*8/width-first%8)
	if err == nil && count <= 0 {
		err = body.ErrDamaged
	}
	return b, count, err
}

// unpack gives count numbers after the first skip, in room.
func unpack[T int32 | int64](room []T, packed []byte, width, skip, count int) []T {
	bitpack.Unpack(room[:skip+count], packed[:len(packed)+body.Padding], uint(width))
	return room[skip : skip+count]
}

// Runs reads small integers, stored as runs of one value and stretches that are bit-packed.
// Levels, dictionary indices and bools are. A copy keeps the place.
type Runs struct {
	next, end int // offsets
	width     int // in bits
	// The current run has count numbers, of which done are behind.
	count, done int
	value       int32
	packedAt    int // or -1
}

// NewRuns reads what lies between two offsets.
func NewRuns(start, end, width int) Runs { return Runs{next: start, end: end, width: width} }

// Run is Count numbers. They all equal Value unless Packed has them, after Skip others.
type Run struct {
	Count  int
	Value  int32
	Packed []byte
	Skip   int
}

// Peek gives at least one of the next numbers, and at most that many.
func (r *Runs) Peek(w *Window, most int) (run Run, err error) {
	for r.done == r.count {
		if err := r.start(w); err != nil {
			return run, err
		}
	}
	if run.Count, run.Value = min(most, r.count-r.done), r.value; r.packedAt >= 0 {
		run.Skip = r.done % 8
		run.Packed, run.Count, err = w.packed(r.packedAt, r.end, r.width, r.done, run.Count)
	}
	return run, err
}

// Advance passes numbers that Peek gave.
func (r *Runs) Advance(n int) { r.done += n }

func (r *Runs) start(w *Window) error {
	const longest = binary.MaxVarintLen32 + 4
	b, err := w.at(r.next, longest, r.end)
	if err != nil {
		return err
	}
	head, n := binary.Uvarint(b)
	if n <= 0 || head > math.MaxUint32 {
		return body.ErrDamaged
	}
	r.count, r.done, r.value, r.packedAt, r.next = int(head>>1), 0, 0, -1, r.next+n
	if head&1 != 0 {
		if r.width > 0 {
			r.packedAt = r.next
		}
		r.next, r.count = r.next+r.count*r.width, 8*r.count
		return nil
	}
	size := (r.width + 7) / 8
	if n+size > len(b) {
		return body.ErrDamaged
	}
	r.value, r.next = int32(binary.LittleEndian.Uint32(b[n:n+4])&(1<<(8*size)-1)), r.next+size
	return nil
}

// Unpack gives the numbers of a Packed run of at most Batch, until the scratch is used again.
func (r *Runs) Unpack(run Run, s *Scratch) []int32 {
	return unpack(s.unpacked[:], run.Packed, r.width, run.Skip, run.Count)
}

// Window suits reading that many numbers.
func (r *Runs) Window(from body.Track, count int) Window {
	const heads = 64
	return Window{From: from, Ahead: count*r.width/7 + heads}
}

// Read fills dst.
func (r *Runs) Read(from body.Track, dst []int32, s *Scratch) error {
	w := r.Window(from, len(dst))
	for len(dst) > 0 {
		run, err := r.Peek(&w, min(len(dst), Batch))
		switch {
		case err != nil:
			return err
		case run.Packed == nil:
			for i := range dst[:run.Count] {
				dst[i] = run.Value
			}
		case run.Skip == 0:
			unpack(dst, run.Packed, r.width, 0, run.Count)
		default:
			copy(dst, r.Unpack(run, s))
		}
		r.Advance(run.Count)
		dst = dst[run.Count:]
	}
	return nil
}

// Skip passes n numbers.
func (r *Runs) Skip(from body.Track, n int) error {
	w := r.Window(from, n)
	for {
		step := min(n, r.count-r.done)
		if r.done, n = r.done+step, n-step; n == 0 {
			return nil
		}
		if err := r.start(&w); err != nil {
			return err
		}
	}
}
