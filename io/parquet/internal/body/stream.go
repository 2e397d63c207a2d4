package body

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
)

const (
	sourceBytes = 32 << 10
	// A streamed track holds trackBytes, of which ViewBytes stay when it moves on.
	trackBytes = 3 * ViewBytes
	// Any page may have a window up to toleratedWindow, which all but the "ultra" levels of
	// ZSTD keep to. A greater one has to be seen on opening.
	toleratedWindow, maxWindow = 8 << 20, 128 << 20
)

// stream is a track's decoder. Each kind is made when it is first needed.
type stream struct {
	from    io.Reader // nil unless it is under way in the current extent
	section io.SectionReader
	source  *bufio.Reader

	zstd   *zstd.Decoder
	gzip   gzip.Reader
	brotli *brotli.Reader
	lz4    lz4Reader
}

func (s *stream) start(b *Body) (err error) {
	window := max(b.window, toleratedWindow)
	if s.section = *io.NewSectionReader(b.space.file, b.Offset, int64(b.Stored)); s.source == nil {
		s.source = bufio.NewReaderSize(nil, sourceBytes)
	}
	s.source.Reset(&s.section)
	switch b.Codec {
	case format.Zstd: // without goroutines, it needs no closing
		if s.zstd == nil {
			if s.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
				return err
			}
		}
		s.from, err = s.zstd, s.zstd.ResetWithOptions(s.source, zstd.WithDecoderMaxWindow(uint64(window)), zstd.WithDecoderMaxMemory(uint64(window)))
	case format.Gzip:
		s.from, err = &s.gzip, s.gzip.Reset(s.source)
	case format.Brotli:
		if s.brotli == nil {
			s.brotli = brotli.NewReader(nil)
		}
		s.from, err = s.brotli, s.brotli.Reset(s.source)
	default:
		s.from = s.lz4.reset(s.source, b.Extent)
	}
	return err
}

func (b *Body) readStream(t *track, p []byte, offset int) error {
	if t.stream == nil {
		t.stream, t.data = new(stream), make([]byte, 0, trackBytes)
	}
	err := b.advance(t, p, offset)
	if err != nil {
		t.stream.from = nil
	}
	return codecError(err)
}

func (b *Body) advance(t *track, p []byte, offset int) error {
	s := t.stream
	if s.from == nil || offset < t.start {
		t.data, t.start = t.data[:0], 0
		if err := s.start(b); err != nil {
			return err
		}
	}
	for len(p) > 0 {
		end := t.start + len(t.data)
		if offset < end {
			n := copy(p, t.data[offset-t.start:])
			p, offset = p[n:], offset+n
			continue
		}
		if len(t.data) > trackBytes-ViewBytes/2 {
			t.data, t.start = t.data[:copy(t.data, t.data[len(t.data)-ViewBytes:])], end-ViewBytes
		}
		fresh := t.data[len(t.data):min(trackBytes, offset+len(p)-t.start)]
		if _, err := io.ReadFull(s.from, fresh); err != nil {
			return err
		}
		if t.data = t.data[:len(t.data)+len(fresh)]; end+len(fresh) == b.Size {
			if err := s.finish(); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish has the decoder reach its end, where it compares any checksum.
func (s *stream) finish() error {
	var extra [1]byte
	switch _, err := io.ReadFull(s.from, extra[:]); {
	case err == nil:
		return ErrDamaged
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

// Window is the history that decompressing an extent in sequence takes.
func (w *Workspace) Window(e Extent) (int, error) {
	if e.Codec != format.Zstd && e.Codec != format.Brotli || e.Stored == 0 {
		return 0, nil
	}
	head, err := w.fetch(e.Offset, min(e.Stored, zstd.HeaderMaxSize))
	if err != nil {
		return 0, err
	}
	if e.Codec == format.Brotli { // the first bits give 16, or 17 and up to 7 more, or less
		return 1 << (17 + int(head[0]&1)*int(head[0]>>1&7)), nil
	}
	var h zstd.Header
	if err := h.Decode(head); err != nil {
		return 0, codecError(err)
	}
	if h.SingleSegment {
		h.WindowSize = h.FrameContentSize
	}
	if h.WindowSize > maxWindow {
		return 0, fmt.Errorf("its ZSTD window is %d MiB; the limit is %d MiB", h.WindowSize>>20, maxWindow>>20)
	}
	return int(h.WindowSize), nil
}
