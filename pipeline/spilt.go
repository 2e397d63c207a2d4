package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// spilt is a collector's temporary file, in which all batches have the same size. A batch is
// its starts, and then its sorted columns.
type spilt struct {
	file TemporaryFile
	// counts has the matches of each row of the band, in all batches.
	counts []int64
	buffer []byte
}

// offset is where a batch has a row of a column. Column -1 is the starts.
func (c *collector) offset(batch, column, row int) int64 {
	starts := 8 * (c.band.Len + 1)
	offset := int64(batch) * int64(starts+c.capacity()*c.table.MatchBytes())
	if column < 0 {
		return offset + int64(8*row)
	}
	for _, before := range c.columns[:column] {
		offset += int64(before.Span())
	}
	return offset + int64(starts+row*c.columns[column].DType.Size())
}

// spill moves the matches in memory to the file.
func (c *collector) spill() (err error) {
	s, batch := &c.spilt, c.head.batches()
	if s.file == nil {
		if s.file, err = c.open(); err != nil {
			return err
		}
		s.buffer = matrix.New(matrix.Uint8, 1, program.WriteBytes, matrix.RowMajor).Data
	}
	if c.sort(c.band); batch == 0 {
		s.counts = slices.Grow(s.counts[:0], c.band.Len)[:c.band.Len]
		clear(s.counts)
	}
	for i := range s.counts {
		s.counts[i] += c.starts[i+1] - c.starts[i]
	}
	_, err = s.file.WriteAt(matrix.Bytes(c.starts), c.offset(batch, -1, 0))
	for i, column := range c.columns {
		for done := 0; done < len(c.order) && err == nil; {
			count := min(len(c.order)-done, len(s.buffer)/column.DType.Size())
			sorted := rowsOf(matrix.View{Layout: column.Layout, Data: s.buffer}, 0, count)
			matrix.Gather(sorted, column, c.order[done:][:count], 0)
			_, err = s.file.WriteAt(sorted.Data, c.offset(batch, i, done))
			done += count
		}
	}
	if *c.head = (bandHead{0, int64(batch + 1)}); err != nil {
		return fmt.Errorf("setting its rows aside to put them in order: %w", err)
	}
	return nil
}

// merge reads back as many rows of the mask at a time as memory holds, and appends their matches.
func (c *collector) merge(ctx context.Context) error {
	for first, end := 0, 0; first < c.band.Len; first = end {
		for count := int64(0); end < c.band.Len && (end == first || count+c.spilt.counts[end] <= int64(c.capacity())); end++ {
			count += c.spilt.counts[end]
		}
		span := program.Span{Start: c.band.Start + first, Len: end - first}
		for batch := range c.head.batches() {
			if err := c.readBack(ctx, batch, span); err != nil {
				return err
			}
		}
		if err := c.emit(ctx, span); err != nil {
			return err
		}
	}
	return nil
}

// readBack adds a batch's matches in those rows of the mask to the ones in memory.
func (c *collector) readBack(ctx context.Context, batch int, span program.Span) error {
	var ends [2]int64
	for i, row := range [...]int{span.Start, span.End()} {
		if _, err := c.spilt.file.ReadAt(matrix.Bytes(ends[i:][:1]), c.offset(batch, -1, row-c.band.Start)); err != nil {
			return err
		}
	}
	count := int(ends[1] - ends[0])
	if c.head.count()+count > c.capacity() { // it is a single row, whose parts are in order
		if err := c.emit(ctx, span); err != nil {
			return err
		}
	}
	for i := 0; count > 0 && i < len(c.columns); i++ {
		if _, err := c.spilt.file.ReadAt(rowsOf(c.columns[i], c.head.count(), count).Data, c.offset(batch, i, int(ends[0]))); err != nil {
			return err
		}
	}
	c.head[0] += int64(count)
	return ctx.Err()
}
