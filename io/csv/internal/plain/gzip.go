package plain

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	matio "github.com/gemmbatch/gemmbatch/io"
)

const (
	// A file has at most mostResumes, leastGap or more compressed bytes apart.
	mostResumes, leastGap = 32, 256 << 10
	resumeBytes           = 32<<10 + 128
	packedBufferBytes     = 64 << 10
)

// Resume is the start of a gzip member, or else a block's end inside the first one,
// with the text before it that later blocks may copy.
type Resume struct{ at flate.InflateCheckpoint }

// Offset is its place in the text.
func (r Resume) Offset() int64 { return r.at.UncompressedOffset }

// ResumeBytes bounds the memory of the Resumes of a file of that size.
func (e *Encoding) ResumeBytes(size int64) int64 {
	if !e.Gzip {
		return 0
	}
	return min(mostResumes, size/leastGap) * resumeBytes
}

// KeptBytes is the memory of the Resumes that there are.
func (e *Encoding) KeptBytes() (bytes int64) {
	for _, r := range e.Resumes {
		bytes += 128 + int64(len(r.at.Window))
	}
	return bytes
}

// gunzip joins the members of a gzip file. The library's own reader cannot start inside one.
type gunzip struct {
	file    *io.SectionReader
	packed  *bufio.Reader
	headers gzip.Reader
	// inflater is in a member if inside is set, and has been since its start if whole is.
	inflater      io.ReadCloser
	inside, whole bool
	sum, size     uint32 // of the member so far
	offset        int64
	err           error
	// found, unless nil, gathers the resumes.
	found *[]Resume
}

func (z *gunzip) restart(f matio.Input, from Resume) {
	z.file = io.NewSectionReader(f, 0, f.Size())
	_, z.err = z.file.Seek(from.at.CompressedOffset, io.SeekStart)
	if z.packed == nil {
		z.packed = bufio.NewReaderSize(nil, int(min(packedBufferBytes, f.Size())))
	}
	z.packed.Reset(z.file)
	z.offset, z.inside, z.whole = from.Offset(), from.at.Window != nil, false
	if z.inside {
		z.inflater = flate.NewReaderOpts(z.packed, flate.WithResumeFrom(from.at))
	}
}

func (z *gunzip) Read(b []byte) (n int, _ error) {
	for n == 0 && z.err == nil {
		if !z.inside {
			z.err = z.enter()
			continue
		}
		n, z.err = z.inflater.Read(b)
		z.sum, z.size, z.offset = crc32.Update(z.sum, crc32.IEEETable, b[:n]), z.size+uint32(n), z.offset+int64(n)
		if errors.Is(z.err, io.EOF) {
			z.err = z.leave()
		}
	}
	return n, explain(z.err)
}

// enter reads a member's header. It gives io.EOF if there is no other.
func (z *gunzip) enter() error {
	read, _ := z.file.Seek(0, io.SeekCurrent)
	start := read - int64(z.packed.Buffered())
	if err := z.headers.Reset(z.packed); err != nil {
		return err
	}
	z.inside, z.whole, z.sum, z.size = true, true, 0, 0
	z.note(flate.InflateCheckpoint{UncompressedOffset: z.offset, CompressedOffset: start})
	switch header, _ := z.file.Seek(0, io.SeekCurrent); {
	case start == 0 && z.found != nil:
		header -= int64(z.packed.Buffered())
		z.inflater = flate.NewReaderOpts(z.packed, flate.WithEobCallback(func(at flate.InflateCheckpoint) {
			if at.CompressedOffset += header; !at.Final && len(at.Window) > 0 {
				z.note(at)
			}
		}))
	case z.inflater == nil:
		z.inflater = flate.NewReader(z.packed)
	default:
		return z.inflater.(flate.Resetter).Reset(z.packed, nil)
	}
	return nil
}

// leave reads a member's trailer.
func (z *gunzip) leave() error {
	var trailer [8]byte
	z.inside = false
	switch _, err := io.ReadFull(z.packed, trailer[:]); {
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	case err != nil:
		return err
	case z.whole && binary.LittleEndian.Uint64(trailer[:]) != uint64(z.size)<<32|uint64(z.sum):
		return gzip.ErrChecksum
	}
	return nil
}

// note keeps a resume if it is far enough from the last.
func (z *gunzip) note(at flate.InflateCheckpoint) {
	if z.found == nil {
		return
	}
	var last Resume
	if n := len(*z.found); n > 0 {
		last = (*z.found)[n-1]
	}
	if at.CompressedOffset-last.at.CompressedOffset > max(leastGap, z.file.Size()/mostResumes) {
		at.Window = bytes.Clone(at.Window)
		*z.found = append(*z.found, Resume{at})
	}
}

func explain(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip data ends early: the file was cut short")
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the gzip data is damaged: %w", err)
	}
	return err
}
