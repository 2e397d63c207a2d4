package carry

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/io/table"
)

// A slot starts with the length of its value, or with null. The value follows if it fits,
// and otherwise its offset in the file.
const (
	lengthBytes, offsetBytes = 4, 8
	null                     = math.MaxUint32
)

const (
	// batchBytes is how much is copied at a time.
	batchBytes = 256 << 10
	// FillBytes bounds the memory that Fill takes besides its reader.
	FillBytes = 6 * batchBytes
)

// Slot is the bytes that a spool should take for each of that many values of a usual size.
func Slot(rows, usual int, t table.Type) int {
	const smallSpool = 1 << 20 // it can afford room for values of any likely length
	if size := table.Size(t); size > 0 {
		return lengthBytes + size
	}
	return lengthBytes + max(offsetBytes, usual+usual/4, min(16*usual+64, smallSpool/max(rows, 1)))
}

// File is where a spool keeps what is not in memory.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// Spool is a copy of a column in which any row takes one read, or two if it is unusually long.
// It is a table.Reader for any number of goroutines.
type Spool struct {
	size, slot int
	memory     []byte
	file       File
	// end is where the next long value goes.
	end atomic.Int64
}

// NewSpool has its slots in memory or, if that is empty, at the start of the file.
func NewSpool(h table.Header, slot int, memory []byte, file File) *Spool {
	s := &Spool{size: table.Size(h.Type), slot: slot, memory: memory, file: file}
	if len(memory) == 0 {
		s.end.Store(int64(h.Rows) * int64(slot))
	}
	return s
}

// Fill copies the rows from start up to end. Several goroutines may fill different rows.
// A long value may take that many spare bytes.
func (s *Spool) Fill(ctx context.Context, from table.Reader, start, end, spare int) error {
	cells := table.Cells{Limit: batchBytes + s.slot + spare}
	var slots []byte
	long := bufio.NewWriterSize(nil, batchBytes)
	for row := start; row < end && ctx.Err() == nil; {
		cells.Reset()
		count, err := from.Read(&cells, row, min(end-row, max(1, batchBytes/s.slot)), batchBytes)
		if err != nil {
			return err
		}
		if len(s.memory) > 0 {
			slots = s.memory[row*s.slot:][:count*s.slot]
		} else {
			slots = slices.Grow(slots[:0], count*s.slot)[:count*s.slot]
		}
		if err = s.encode(slots, &cells, long); err == nil && len(s.memory) == 0 {
			_, err = s.file.WriteAt(slots, int64(row)*int64(s.slot))
		}
		if row += count; err != nil {
			return err
		}
	}
	return ctx.Err()
}

// encode puts the cells in their slots, and those that are too long at the end of the file.
func (s *Spool) encode(slots []byte, cells *table.Cells, long *bufio.Writer) error {
	count, inline, longBytes := cells.Len(s.size), s.slot-lengthBytes, int64(0)
	for i := range count {
		if length := len(cells.Value(i, s.size)); length > inline {
			longBytes += int64(length)
		}
	}
	offset := s.end.Add(longBytes) - longBytes
	long.Reset(io.NewOffsetWriter(s.file, offset))
	for i := range count {
		slot, value := slots[i*s.slot:][:s.slot], cells.Value(i, s.size)
		switch binary.LittleEndian.PutUint32(slot, uint32(len(value))); {
		case cells.IsNull(i):
			binary.LittleEndian.PutUint32(slot, null)
		case len(value) <= inline:
			copy(slot[lengthBytes:], value)
		default:
			binary.LittleEndian.PutUint64(slot[lengthBytes:], uint64(offset))
			offset += int64(len(value))
			_, _ = long.Write(value) // Flush reports it
		}
	}
	return long.Flush()
}

// Read implements table.Reader.
func (s *Spool) Read(dst *table.Cells, row, count, most int) (done int, err error) {
	for ; err == nil && (done == 0 || done < count && len(dst.Data) < most); done++ {
		err = s.readOne(dst, row+done)
	}
	return done, err
}

func (s *Spool) readOne(dst *table.Cells, row int) error {
	var slot []byte
	var err error
	if len(s.memory) > 0 {
		slot = s.memory[row*s.slot:][:s.slot]
	} else if slot, err = s.readAfter(dst, int64(row)*int64(s.slot), s.slot); err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(slot)
	switch value := slot[lengthBytes:]; {
	case length == null:
		dst.AppendNull(s.size)
	case int(length) <= len(value):
		dst.Append(value[:length], s.size)
	default:
		value, err = s.readAfter(dst, int64(binary.LittleEndian.Uint64(value)), int(length))
		dst.Append(value, s.size)
	}
	return err
}

// readAfter reads from the file into the spare room of dst.
func (s *Spool) readAfter(dst *table.Cells, offset int64, length int) ([]byte, error) {
	if err := dst.Admit(length); err != nil {
		return nil, err
	}
	dst.Data = slices.Grow(dst.Data, length)
	room := dst.Data[len(dst.Data):][:length]
	_, err := s.file.ReadAt(room, offset)
	return room, err
}

// Close implements table.Reader. The file is the caller's to close.
func (*Spool) Close() error { return nil }
