package arrow

import (
	"errors"
	"slices"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
)

const (
	// markBytes is the least data between marks: small batches are found by
	// walking from a mark, and count as one chunk.
	markBytes = 64 << 10
	// walkBytes is the data that takes as long to read as a batch takes to walk past.
	walkBytes = 1 << 10
	// maxMarks bounds the index: with more batches, the marks lie further apart.
	maxMarks = 1 << 16
)

// index marks the first rows and the positions of some batches.
type index struct {
	rows      []int
	positions []message.Position
	since     int64 // bytes since the last mark
	// After each thinning, only one mark in 2^thinnings is kept.
	thinnings, offered int
}

// add is called for each batch that has rows, in order.
func (x *index) add(row int, at message.Position, bytes int64) {
	if row > 0 && x.since < markBytes {
		x.since += bytes + walkBytes
		return
	}
	x.since = bytes + walkBytes
	if x.offered++; (x.offered-1)%(1<<x.thinnings) != 0 {
		return
	}
	if len(x.rows) == maxMarks {
		for i := range maxMarks / 2 {
			x.rows[i], x.positions[i] = x.rows[2*i], x.positions[2*i]
		}
		x.rows, x.positions = x.rows[:maxMarks/2], x.positions[:maxMarks/2]
		x.thinnings++
	}
	x.rows, x.positions = append(x.rows, row), append(x.positions, at)
}

// before is the last mark at or before a row.
func (x *index) before(row int) (int, message.Position) {
	i, exact := slices.BinarySearch(x.rows, row)
	if !exact {
		i--
	}
	return x.rows[i], x.positions[i]
}

func (x *index) bytes() int64 { return 8 * int64(cap(x.rows)+cap(x.positions)) }

var errChanged = errors.New("the file changed while it was being read")

// walker holds the metadata of one batch at a time, among those whose rows an index counts.
type walker struct {
	batches *message.Batches
	index   *index
	pages   *flat.Pages
	series  message.Series

	batch message.Batch
	row   int              // the batch's first
	next  message.Position // of the batch after it
}

// seek loads the batch that holds a row.
func (w *walker) seek(row int) error {
	end := w.row + w.batch.Rows
	if w.batch.Rows == 0 || row < w.row || row > end {
		if markRow, at := w.index.before(row); w.batch.Rows == 0 || row < w.row || markRow > end {
			end, w.next = markRow, at
		}
	}
	for end <= row {
		next, more, err := w.batches.Next(w.pages, w.next, &w.batch)
		if err == nil && !more {
			err = errChanged
		}
		if err != nil {
			w.batch.Rows = 0
			return err
		}
		if w.next = next; w.batch.Series() == w.series {
			w.row, end = end, end+w.batch.Rows
		}
	}
	return nil
}
