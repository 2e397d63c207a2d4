// Package direct writes long extents of a file past the page cache. Putting them
// through it takes a core about a second for each gigabyte, which the
// arithmetic needs.
package direct

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute/pages"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

const (
	// align suits the sectors of every disk.
	align = 4096

	leastBuffer, largestBuffer = 512 << 10, 2 << 20
	// LongExtent is the least that is worth a request to the disk of its own.
	LongExtent = 128 << 10
)

// LeastFile is the size below which a file is better left in the page cache.
const LeastFile = 16 << 20

// Size is how a Writer is provided for.
type Size struct{ Goroutines, BufferBytes int }

// SizeFor suits that many goroutines, within about that much memory. Larger
// buffers mean fewer requests.
func SizeFor(goroutines int, memory int64) Size {
	s := Size{Goroutines: goroutines}
	s.BufferBytes = int(min(max(memory/int64(s.buffers()), leastBuffer), largestBuffer)) / align * align
	return s
}

// Bytes is the most memory that the Writer takes. It lies outside the Go heap.
func (s Size) Bytes() int { return s.buffers() * s.BufferBytes }

// buffers counts one for the seams.
func (s Size) buffers() int { return 2*s.Goroutines + 4 }

// Writer gathers writes that follow one another, and sends them on in the
// background. Other writes go to the page cache. Bytes may be written again, but
// only with the values that they had.
type Writer struct {
	cached, uncached io.WriterAt
	memory           pages.Mapping
	seams            *seams
	spare            chan *extent
	sending          sync.WaitGroup
	failure          atomic.Pointer[error]
	// writing is taken by writes together, and by Flush alone.
	writing sync.RWMutex

	mu sync.Mutex
	// open has the extents that may yet go on, oldest first, and ends where the latest short writes ended.
	open []*extent
	ends []int64
}

// extent holds the bytes from start to end, in a buffer that stands for the file from base.
type extent struct {
	base, start, end int64
	buffer           []byte
	// long is set if it began with a long write. Its neighbours are then likely to be extents too.
	long bool
}

// NewWriter writes through two handles of one file, of which the second takes only aligned writes.
func NewWriter(cached, uncached io.WriterAt, size Size) (*Writer, error) {
	// In huge pages a buffer is one request to the disk, and quick to pin.
	memory, err := pages.Map(size.Bytes(), true)
	if err != nil {
		return nil, err
	}
	w := &Writer{cached: cached, uncached: uncached, memory: memory, spare: make(chan *extent, size.buffers())}
	w.open, w.ends = make([]*extent, 0, size.Goroutines+1), slices.Repeat([]int64{-1}, 2*size.Goroutines)
	w.seams = newSeams(memory.Bytes[:size.BufferBytes])
	for buffer := range slices.Chunk(memory.Bytes[size.BufferBytes:], size.BufferBytes) {
		w.spare <- &extent{buffer: buffer}
	}
	return w, nil
}

// WriteAt implements io.WriterAt. It may report the failure of an earlier write.
func (w *Writer) WriteAt(p []byte, offset int64) (int, error) {
	w.writing.RLock()
	defer w.writing.RUnlock()
	r, worthGathering := w.continued(offset, len(p))
	if !worthGathering {
		n, err := w.cached.WriteAt(p, offset)
		return n, cmp.Or(err, w.err())
	}
	for rest := p; ; {
		if r == nil {
			r = w.newExtent(offset + int64(len(p)-len(rest)))
			r.long = len(p) >= LongExtent
		}
		n := copy(r.buffer[r.end-r.base:], rest)
		if r.end, rest = r.end+int64(n), rest[n:]; len(rest) == 0 {
			break
		}
		w.send(r)
		r = nil
	}
	w.leaveOpen(r)
	return len(p), w.err()
}

// continued takes the open extent that ends at offset, if there is one.
func (w *Writer) continued(offset int64, length int) (r *extent, worthGathering bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(w.open, func(r *extent) bool { return r.end == offset }); i >= 0 {
		r = w.open[i]
		w.open = slices.Delete(w.open, i, i+1)
		return r, true
	}
	if length >= LongExtent || slices.Contains(w.ends, offset) {
		return nil, true
	}
	w.ends = append(slices.Delete(w.ends, 0, 1), offset+int64(length))
	return nil, false
}

func (w *Writer) newExtent(offset int64) *extent {
	r := <-w.spare
	r.base, r.start, r.end = offset-offset%align, offset, offset
	return r
}

func (w *Writer) leaveOpen(r *extent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.open) == cap(w.open) {
		w.send(w.open[0])
		w.open = slices.Delete(w.open, 0, 1)
	}
	w.open = append(w.open, r)
}

func (w *Writer) send(r *extent) {
	w.sending.Go(func() {
		if r.long {
			w.mendEnds(r)
		}
		part := func(start, end int64) []byte { return r.buffer[start-r.base : end-r.base] }
		first, last := round.Up(r.start, align), round.Down(r.end, align)
		if last-first < LongExtent-2*align {
			first, last = r.end, r.end
		} else if _, err := w.uncached.WriteAt(part(first, last), first); err != nil {
			// Whatever the reason that a disk refuses this way, the page cache will report it if it matters.
			first, last = r.end, r.end
		}
		w.putCached(part(r.start, first), r.start)
		w.putCached(part(last, r.end), last)
		w.spare <- r
	})
}

// mendEnds moves each end of an extent to the edge of a page, where the seams allow.
func (w *Writer) mendEnds(r *extent) {
	mend := func(cut, inner, outer int64) int64 {
		if cut == inner {
			return cut
		}
		page := r.buffer[min(inner, outer)-r.base:][:align]
		switch whole, kept := w.seams.mend(seam{min(cut, inner), max(cut, inner), page}, cut); {
		case whole:
			return outer
		case kept:
			return inner
		}
		return cut
	}
	if first, last := round.Up(r.start, align), round.Down(r.end, align); first <= last {
		r.start, r.end = mend(r.start, first, first-align), mend(r.end, last, last+align)
	}
}

func (w *Writer) putCached(p []byte, offset int64) {
	if len(p) == 0 {
		return
	}
	if _, err := w.cached.WriteAt(p, offset); err != nil {
		w.failure.CompareAndSwap(nil, &err)
	}
}

func (w *Writer) err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Flush returns when all earlier writes have reached the file. They still need a sync.
func (w *Writer) Flush() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	for _, r := range w.open {
		w.send(r)
	}
	w.open = w.open[:0]
	w.sending.Wait()
	w.seams.drain(w.putCached)
	return w.err()
}

// Close flushes the Writer and frees its buffers. Nothing may be written after it.
func (w *Writer) Close() error { return cmp.Or(w.Flush(), w.memory.Free()) }
