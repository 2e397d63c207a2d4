package direct

import (
	"slices"
	"sync"
)

// seams keeps the ends of extents that fill only part of a page, until the extent with the
// rest of the page comes. Writing them to the page cache would wait for every direct
// write to the file, and hold up the next.
type seams struct {
	mu      sync.Mutex
	waiting map[int64]seam // by the offset at which the page is cut
	free    [][]byte
}

// seam is the bytes from start to end, at their place in a page.
type seam struct {
	start, end int64
	page       []byte
}

func (s seam) bytes() []byte { return s.page[s.start%align:][:s.end-s.start] }

func newSeams(room []byte) *seams {
	return &seams{waiting: map[int64]seam{}, free: slices.Collect(slices.Chunk(room, align))}
}

// mend takes an extent's end that lies between cut and the edge of its page. It completes
// the page, or keeps the end for later, or does neither.
func (s *seams) mend(end seam, cut int64) (whole, kept bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch other, ok := s.waiting[cut]; {
	case ok && other.start != end.start:
		copy(end.page[other.start%align:], other.bytes())
		delete(s.waiting, cut)
		s.free = append(s.free, other.page)
		return true, false
	case ok: // the same bytes, written again
		return false, true
	case len(s.free) == 0:
		return false, false
	}
	waiting := seam{end.start, end.end, s.free[len(s.free)-1]}
	copy(waiting.bytes(), end.bytes())
	s.waiting[cut], s.free = waiting, s.free[:len(s.free)-1]
	return false, true
}

// drain gives up every end. No extent may be on its way.
func (s *seams) drain(write func(p []byte, offset int64)) {
	for cut, end := range s.waiting {
		write(end.bytes(), end.start)
		delete(s.waiting, cut)
		s.free = append(s.free, end.page)
	}
}
