package values

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// indexed is indices into a dictionary, whose entries are cells already.
type indexed struct {
	place
	runs    Runs
	entries *table.Cells
	size    int
}

func newIndexed(p place, entries *table.Cells, size int) (Decoder, error) {
	width, err := p.from.View(p.at, 1)
	switch {
	case err != nil:
		return nil, err
	case width[0] > 32:
		return nil, body.ErrDamaged
	}
	return &indexed{p, NewRuns(p.at+1, p.from.Size(), int(width[0])), entries, size}, nil
}

func (d *indexed) Skip(n int) error { return d.runs.Skip(d.from, n) }

func (d *indexed) Read(dst *table.Cells, n, most int) (done int, err error) {
	for done < n {
		before, indices := d.runs, d.scratch.indices[:min(n-done, Batch)]
		if err := d.runs.Read(d.from, indices, d.scratch); err != nil {
			return 0, err
		}
		taken, ok := len(indices), false
		if d.size > 0 {
			ok = gatherFixed(extend(dst, taken*d.size), d.entries.Data, indices, d.size)
		} else {
			taken, ok = gatherBytes(dst, d.entries, indices, most)
		}
		if !ok {
			return 0, body.ErrDamaged
		}
		if done += taken; d.size == 0 && len(dst.Data) >= most {
			d.runs = before
			return done, d.Skip(taken)
		}
	}
	return n, nil
}

// gatherFixed is false if an index lies outside the entries.
func gatherFixed(dst, entries []byte, indices []int32, size int) bool {
	switch size {
	case 1:
		return gather(dst, entries, indices)
	case 2:
		return gather(matrix.Elements[uint16](dst), matrix.Elements[uint16](entries), indices)
	case 4:
		return gather(matrix.Elements[uint32](dst), matrix.Elements[uint32](entries), indices)
	case 8:
		return gather(matrix.Elements[uint64](dst), matrix.Elements[uint64](entries), indices)
	}
	for i, index := range indices {
		if uint(index) >= uint(len(entries)/size) {
			return false
		}
		copy(dst[i*size:][:size], entries[int(index)*size:])
	}
	return true
}

func gather[T matrix.Number](dst, entries []T, indices []int32) bool {
	dst = dst[:len(indices)]
	for i, index := range indices {
		if uint(index) >= uint(len(entries)) {
			return false
		}
		dst[i] = entries[index]
	}
	return true
}

func gatherBytes(dst, entries *table.Cells, indices []int32, most int) (taken int, ok bool) {
	for i, index := range indices {
		if uint(index) >= uint(len(entries.Ends)) {
			return 0, false
		}
		dst.Data = append(dst.Data, entries.Value(int(index), 0)...)
		if dst.Ends = append(dst.Ends, uint32(len(dst.Data))); len(dst.Data) >= most {
			return i + 1, true
		}
	}
	return len(indices), true
}
