// Package appended puts the head and the tail around the chunks of a file that is written row by row.
package appended

import (
	"bufio"
	"cmp"
	"io"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Begin writes the head. The sink takes the chunks, as parts of one row of bytes.
func Begin(f matio.File, w table.Writer) (matio.Sink, error) {
	head := w.Head()
	_, err := f.WriteAt(head, 0)
	return sink{f, int64(len(head))}, err
}

type sink struct {
	file  matio.File
	start int64
}

func (s sink) Write(src matrix.View, _, col int) error {
	_, err := s.file.WriteAt(src.Data[:src.Cols], s.start+int64(col))
	return err
}

func (s sink) Settle(r matrix.Rect) { s.file.WriteBack(s.start+int64(r.Col), int64(r.Cols)) }

// End writes the tail after that many bytes of chunks, and returns the size of the file.
func End(f matio.File, w table.Writer, chunks int64) (size int64, err error) {
	end := int64(len(w.Head())) + chunks
	tail := io.NewOffsetWriter(f, end)
	out := bufio.NewWriterSize(tail, 64<<10)
	if err := cmp.Or(w.Tail(out, f, end), out.Flush()); err != nil {
		return 0, err
	}
	length, _ := tail.Seek(0, io.SeekCurrent) // this cannot fail
	return end + length, f.Truncate(end + length)
}

// Sample writes a whole file with one row, of zeros and of some text.
func Sample(f matio.File, w table.Writer, fields []table.Field) error {
	cells := make([]table.Cells, len(fields))
	for i, field := range fields {
		size := table.Size(field.Type)
		value := make([]byte, size)
		if size == 0 {
			value = []byte("text")
		}
		for range field.Width {
			cells[i].Append(value, size)
		}
	}
	parts, err := w.NewChunker().Chunk(1, cells)
	if err != nil {
		return err
	}
	chunk := slices.Concat(parts...)
	if _, err := f.WriteAt(slices.Concat(w.Head(), chunk), 0); err != nil {
		return err
	}
	_, err = End(f, w, int64(len(chunk)))
	return err
}
