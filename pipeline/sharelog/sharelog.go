// Package sharelog is the file in which a share leaves its results: a sequence of
// checksummed records, each a rectangle that it wrote or a checkpoint. Only one
// process writes to a log, and it only appends.
package sharelog

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

const (
	// blockBytes bounds the elements in one record.
	blockBytes = 256 << 10
	// checkpoint is the Value of a record that is one.
	checkpoint = -1
)

// header starts a record. Bytes of payload follow, and then a CRC-32 of both.
type header struct {
	Value, Row, Col, Rows, Cols, Bytes int64
	DType                              matrix.DType
	Order                              matrix.Order
}

// Writer appends to a log, for several goroutines at once.
type Writer struct {
	mu    sync.Mutex
	file  *os.File
	end   int64
	block []byte
}

// Continue drops what follows the last intact checkpoint, and returns that
// checkpoint, or nil if there is none.
func Continue(ctx context.Context, file *os.File) (*Writer, io.Reader, error) {
	saved, end, err := Replay(ctx, file, func(int, matrix.View, matrix.Rect) error { return nil })
	if err == nil {
		err = file.Truncate(end)
	}
	return &Writer{file: file, end: end, block: newBlock()}, saved, err
}

func newBlock() []byte { return matrix.New(matrix.Uint8, 1, blockBytes, matrix.RowMajor).Data }

func (w *Writer) record(h header, parts ...[]byte) error {
	for _, part := range parts {
		h.Bytes += int64(len(part))
	}
	file, sum := io.NewOffsetWriter(w.file, w.end), crc32.NewIEEE()
	both := io.MultiWriter(file, sum)
	err := binary.Write(both, binary.LittleEndian, h)
	for _, part := range parts {
		if err == nil {
			_, err = both.Write(part)
		}
	}
	if err == nil {
		err = binary.Write(file, binary.LittleEndian, sum.Sum32())
	}
	w.end += recordBytes(h)
	return err
}

func recordBytes(h header) int64 { return int64(binary.Size(h)) + h.Bytes + crc32.Size }

// Checkpoint appends the parts, joined, and syncs the log.
func (w *Writer) Checkpoint(parts ...[]byte) error {
	w.mu.Lock()
	err := w.record(header{Value: checkpoint}, parts...)
	w.mu.Unlock()
	if err != nil {
		return err
	}
	return w.file.Sync()
}

// Sink records writes under that number.
func (w *Writer) Sink(value int) matio.Sink { return sink{w, int64(value)} }

type sink struct {
	*Writer
	value int64
}

func (sink) Settle(matrix.Rect) {}

func (s sink) Write(src matrix.View, row, col int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range src.Blocks(src.Strip(blockBytes / src.DType.Size())) {
		block := matrix.View{Layout: matrix.Dense(src.DType, r.Rows, r.Cols, src.Order), Data: s.block}
		matrix.Copy(block, src.Sub(r))
		h := header{Value: s.value, Row: int64(row + r.Row), Col: int64(col + r.Col), Rows: int64(r.Rows), Cols: int64(r.Cols), DType: src.DType, Order: src.Order}
		if err := s.record(h, s.block[:block.Span()]); err != nil {
			return err
		}
	}
	return nil
}

// Replay repeats the writes of a log, up to its end or its first damaged record.
// It returns the last checkpoint among those, or nil, and the offset after it.
func Replay(ctx context.Context, file *os.File, write func(value int, src matrix.View, at matrix.Rect) error) (saved io.Reader, end int64, err error) {
	in, block := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64)), newBlock()
	for offset := int64(0); err == nil; err = errors.Join(err, ctx.Err()) {
		h, damage := readRecord(in, block)
		if errors.Is(damage, io.EOF) || errors.Is(damage, io.ErrUnexpectedEOF) {
			break
		}
		if damage != nil {
			return nil, 0, damage
		}
		if offset += recordBytes(h); h.Value == checkpoint {
			saved, end = io.NewSectionReader(file, offset-crc32.Size-h.Bytes, h.Bytes), offset
			continue
		}
		at := matrix.Rect{Row: int(h.Row), Col: int(h.Col), Rows: int(h.Rows), Cols: int(h.Cols)}
		err = write(int(h.Value), matrix.View{Layout: matrix.Dense(h.DType, at.Rows, at.Cols, h.Order), Data: block}, at)
	}
	return saved, end, err
}

// readRecord leaves a rectangle's elements in block. A damaged record reads as the end.
func readRecord(in io.Reader, block []byte) (h header, err error) {
	sum := crc32.NewIEEE()
	summed := io.TeeReader(in, sum)
	if err := binary.Read(summed, binary.LittleEndian, &h); err != nil {
		return h, err
	}
	switch {
	case h.Value == checkpoint:
		_, err = io.CopyN(io.Discard, summed, h.Bytes)
	case h.Bytes < 0 || h.Bytes > blockBytes:
		err = io.EOF
	default:
		_, err = io.ReadFull(summed, block[:h.Bytes])
	}
	var want uint32
	if err == nil {
		err = binary.Read(in, binary.LittleEndian, &want)
	}
	if err == nil && want != sum.Sum32() {
		err = io.EOF
	}
	return h, err
}
