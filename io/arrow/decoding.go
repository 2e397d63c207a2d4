package arrow

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
)

const (
	// heldBytes is the most of a dictionary that a reader holds. Of a larger one it fetches
	// the entries that the rows at hand need.
	heldBytes = 4 << 20
	// entryBytes is what an entry takes in cells beside its data.
	entryBytes = 4 + 1
	// mostIndices are read at a time.
	mostIndices = 16 << 10
)

// decoding reads a dictionary-encoded column as the values that its indices stand for.
type decoding struct {
	editions         []stretch
	indices, entries seriesReader

	// piece has an index into held for each of some rows from pieceRow on. It is at most pieceRows long.
	piece               table.Cells
	pieceRow, pieceRows int
	held                table.Cells
	whole               *stretch // the edition, if all of it is held
	distinct            []int64
}

func (e *stretch) heldBytes() int64 { return e.bytes + int64(e.length)*entryBytes }

// decodingBytes bounds the memory of a decoding, beside its readers.
func (c *carried) decodingBytes() int64 {
	var largest int64
	for _, e := range c.editions {
		largest = max(largest, e.heldBytes())
	}
	return 2 * (min(largest, heldBytes) + mostIndices*(8+1+8)) // in lists that grow by copying
}

func (d *decoding) readSome(dst *table.Cells, row, count, most int) (done int, err error) {
	if row < d.pieceRow || row >= d.pieceRow+d.piece.Len(8) {
		if err := d.readPiece(row, count); err != nil {
			d.piece.Reset()
			return 0, err
		}
	}
	first, size := row-d.pieceRow, table.Size(d.entries.storage.Type)
	indices := matrix.Elements[int64](d.piece.Data)[first:]
	for ; done < min(count, len(indices)) && (done == 0 || len(dst.Data) < most); done++ {
		if at := int(indices[done]); d.piece.IsNull(first+done) || d.held.IsNull(at) {
			dst.AppendNull(size)
		} else {
			dst.Append(d.held.Value(at, size), size)
		}
	}
	return done, nil
}

// readPiece reads some indices, all of one batch, and holds their entries.
func (d *decoding) readPiece(row, count int) error {
	d.pieceRow = row
	d.piece.Reset()
	n, err := d.indices.readSome(&d.piece, row, min(count, d.pieceRows), math.MaxInt32)
	if err != nil {
		return err
	}
	edition := new(stretch)
	if len(d.editions) > 0 {
		later := sort.Search(len(d.editions), func(i int) bool { return d.editions[i].start > d.indices.walk.batch.Start })
		edition = &d.editions[max(later-1, 0)]
	}
	for i, index := range matrix.Elements[int64](d.piece.Data) {
		if !d.piece.IsNull(i) && (index < 0 || index >= int64(edition.length)) {
			return errIndex(index, int64(edition.length))
		}
	}
	if fits, err := d.holdWhole(edition); err != nil || fits {
		return err
	}
	if fits, err := d.holdNeeded(edition); err != nil || fits {
		return err
	}
	d.pieceRows = n / 2
	return d.readPiece(row, count)
}

func errIndex(index, entries int64) error {
	return fmt.Errorf("the index %d is outside its dictionary of %d entries", index, entries)
}

func (d *decoding) holdWhole(e *stretch) (fits bool, err error) {
	if d.whole == e || e.heldBytes() > heldBytes {
		return d.whole == e, nil
	}
	d.whole = nil
	d.held.Reset()
	n, err := readCells(&d.entries, &d.held, e.first, e.length, heldBytes)
	if err != nil || n < e.length { // views may share their bytes
		return false, err
	}
	d.whole = e
	return true, nil
}

// holdNeeded holds the entries of the piece's indices, and renumbers those. One always fits.
func (d *decoding) holdNeeded(e *stretch) (fits bool, err error) {
	indices := matrix.Elements[int64](d.piece.Data)
	d.whole, d.distinct = nil, d.distinct[:0]
	for i, index := range indices {
		if !d.piece.IsNull(i) {
			d.distinct = append(d.distinct, index)
		}
	}
	slices.Sort(d.distinct)
	d.distinct = slices.Compact(d.distinct)
	d.held.Reset()
	for _, index := range d.distinct {
		if len(d.held.Data) >= heldBytes {
			return false, nil
		}
		if _, err := d.entries.readSome(&d.held, e.first+int(index), 1, heldBytes); err != nil {
			return false, err
		}
	}
	for i, index := range indices {
		at, _ := slices.BinarySearch(d.distinct, index)
		indices[i] = int64(at)
	}
	return true, nil
}
