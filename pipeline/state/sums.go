package state

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sync"
)

// extent is one write to a file.
type extent struct {
	offset      int64
	length, sum uint32
}

const (
	extentBytes = 16
	// logBuffer is how much of a log stays in memory. Most logs never outgrow it.
	logBuffer = 4096 * extentBytes
)

// sumLog lists a file's extents. Bytes are only ever rewritten with the values
// they had, so every entry stays true.
type sumLog struct {
	mu      sync.Mutex
	file    *handle // nil until needed
	written logMark
	pending []byte
}

// logMark identifies the start of a log.
type logMark struct {
	Bytes int64  `json:"bytes"`
	Sum   uint32 `json:"crc"`
}

func (f *file) logExtent(e extent) error {
	l := &f.sums
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = binary.LittleEndian.AppendUint64(l.pending, uint64(e.offset))
	l.pending = binary.LittleEndian.AppendUint32(l.pending, e.length)
	l.pending = binary.LittleEndian.AppendUint32(l.pending, e.sum)
	if len(l.pending) < logBuffer {
		return nil
	}
	return f.spillSums()
}

// spillSums moves the pending entries to the log's file. The caller holds the lock.
func (f *file) spillSums() error {
	l := &f.sums
	if len(l.pending) == 0 {
		return nil
	}
	if l.file == nil {
		log, err := f.ledger.create(f.kind+sumsSuffix, 0o600)
		if err != nil {
			return err
		}
		l.file = keep(log, os.O_RDWR)
	}
	if err := f.writeTo(l.file, l.pending, l.written.Bytes); err != nil {
		return err
	}
	l.written.Bytes += int64(len(l.pending))
	l.written.Sum = crc32.Update(l.written.Sum, crc32.IEEETable, l.pending)
	l.pending = l.pending[:0]
	return nil
}

// flushSums writes out the log, and returns its mark and its file if it has one.
func (f *file) flushSums() (logMark, *handle, error) {
	f.sums.mu.Lock()
	defer f.sums.mu.Unlock()
	err := f.spillSums()
	if err == nil {
		f.sums.pending = nil // a job may have finished a thousand files
	}
	return f.sums.written, f.sums.file, err
}

// reopenSums carries on from a mark. Entries beyond it get overwritten.
func (f *file) reopenSums(mark logMark) (err error) {
	f.sums.written = mark
	if mark.Bytes > 0 {
		f.sums.file, _, err = openHandle(f.ledger.path(f.kind+sumsSuffix), os.O_RDWR)
	}
	return err
}

// check reads back every extent. Nothing may be writing to the file.
func (f *file) check(ctx context.Context) error {
	l := &f.sums
	data, entries := make([]byte, maxExtent), make([]byte, logBuffer)
	var sum uint32
	for at := int64(0); at < l.written.Bytes; at += logBuffer {
		entries = entries[:min(logBuffer, l.written.Bytes-at)]
		if _, err := l.file.ReadAt(entries, at); err != nil {
			return failed("reading the checksums of", f.label, err)
		}
		sum = crc32.Update(sum, crc32.IEEETable, entries)
		if err := f.checkExtents(ctx, entries, data); err != nil {
			return err
		}
	}
	if sum != l.written.Sum {
		return failed("the checksums of", f.label, errDamaged)
	}
	return f.checkExtents(ctx, l.pending, data)
}

func (f *file) checkExtents(ctx context.Context, entries, buf []byte) error {
	for entry := range slices.Chunk(entries, extentBytes) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		e := extent{
			offset: int64(binary.LittleEndian.Uint64(entry)),
			length: binary.LittleEndian.Uint32(entry[8:]),
			sum:    binary.LittleEndian.Uint32(entry[12:]),
		}
		data := buf[:min(e.length, maxExtent)]
		if _, err := f.ReadAt(data, e.offset); err != nil {
			return err
		}
		if crc32.ChecksumIEEE(data) != e.sum {
			return fmt.Errorf("%s: the %d bytes at %d do not read back as they were written", f.label, e.length, e.offset)
		}
	}
	return nil
}
