package body

import "unsafe"

// Survey finds how much memory decoding takes. That depends on a frame's span:
// the block size of LZ4, the window of ZSTD. A file has one writer, so the frame
// of its largest buffer speaks for the rest.
type Survey struct {
	largest [ZSTD + 1]Buffer
	spans   [ZSTD + 1]int64 // 0 until the largest is measured
}

// usualSpan is the most that writers use unless told otherwise.
func usualSpan(c Codec) int64 { return [...]int64{LZ4: 4 << 20, ZSTD: 8 << 20}[c] }

// Add notes a buffer that will be read.
func (s *Survey) Add(b Buffer) {
	if b.Size > s.largest[b.Codec].Size {
		s.largest[b.Codec], s.spans[b.Codec] = b, 0
	}
}

// Note is Add, and keeps the largest size among buffers of one kind, for CursorBytes.
func (s *Survey) Note(b Buffer, largest *int64) {
	s.Add(b)
	*largest = max(*largest, b.Size)
}

// Measure reads the frame headers that the buffers added so far call for.
func (s *Survey) Measure(w *Workspace) error {
	for _, codec := range []Codec{LZ4, ZSTD} {
		if b := s.largest[codec]; b.Size > 0 && s.spans[codec] == 0 {
			span, err := w.span(b)
			if err != nil {
				return err
			}
			s.spans[codec] = span
		}
	}
	return nil
}

func (w *Workspace) span(b Buffer) (int64, error) {
	size, head, err := w.readHead(w.file, b)
	switch {
	case err != nil:
		return 0, err
	case size == storedRaw:
		return min(usualSpan(b.Codec), 2*b.Size), nil
	case b.Codec == LZ4:
		h, err := parseLZ4Header(head)
		return h.maxBlock, err
	default:
		return zstdWindow(head)
	}
}

// WorkspaceBytes bounds the memory of a Workspace.
func (s *Survey) WorkspaceBytes() int64 {
	input := min(lz4Reach+s.spans[LZ4], s.largest[LZ4].Size)
	size := s.largest[ZSTD].Size
	if size == 0 {
		return withSlack(input)
	}
	return withSlack(max(input, min(size, zstdDirectBytes))) + zstdDecoderBytes
}

// CursorBytes bounds the memory of a Cursor whose buffers decode to at most size bytes.
func (s *Survey) CursorBytes(size int64) int64 {
	bytes := int64(unsafe.Sizeof(Cursor{}))
	if size == 0 {
		return bytes
	}
	if s.spans[LZ4] > 0 {
		bytes += withSlack(min(size, lz4Reach+s.spans[LZ4]))
	}
	if s.spans[ZSTD] > 0 {
		bytes += withSlack(min(size, zstdKeptBytes))
		if size > zstdKeptBytes {
			bytes += s.spans[ZSTD] + zstdDecoderBytes
		}
	}
	return bytes
}

// withSlack allows for what resized adds, and for padding and headers.
func withSlack(n int64) int64 { return n + n/8 + 128 }
