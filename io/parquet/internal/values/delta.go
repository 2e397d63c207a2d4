package values

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// deltas reads integers stored as differences. A block of them has their least, and then
// miniblocks of what they add to that, each bit-packed to its own width. A copy keeps the place.
type deltas struct {
	place
	// A block has that many miniblocks, and each of them that many numbers.
	miniblocks, each int
	// left counts the numbers to come. Unless started, the first is last.
	left    int
	last    int64
	started bool

	least  int64
	widths [mostMiniblocks]uint8
	// The place is at the start of this miniblock, of which done numbers are behind.
	miniblock, done int
}

// mostMiniblocks is far above the 4 or 8 that writers put in a block.
const mostMiniblocks = 64

func unzigzag(x uint64) int64 { return int64(x>>1) ^ -int64(x&1) }

func newDeltas(p place) (d deltas, err error) {
	const usualBytes = 32
	w := Window{From: p.from, Ahead: usualBytes}
	var head [4]uint64
	for i := range head {
		if head[i], p.at, err = w.uvarint(p.at, p.from.Size()); err != nil {
			return d, err
		}
	}
	block, miniblocks, count := head[0], head[1], head[2]
	if miniblocks == 0 || miniblocks > mostMiniblocks || block == 0 || block%(8*miniblocks) != 0 || max(block, count) > math.MaxInt32 {
		return d, body.ErrDamaged
	}
	return deltas{
		place: p, miniblocks: int(miniblocks), each: int(block / miniblocks), left: int(count), last: unzigzag(head[3]), miniblock: int(miniblocks),
	}, nil
}

// width is that of the current miniblock. It starts a block if one is due.
func (d *deltas) width(w *Window) (int, error) {
	if d.miniblock == d.miniblocks {
		least, at, err := w.uvarint(d.at, d.from.Size())
		if err != nil {
			return 0, err
		}
		widths, err := w.at(at, d.miniblocks, d.from.Size())
		if err != nil {
			return 0, err
		}
		if copy(d.widths[:d.miniblocks], widths) < d.miniblocks {
			return 0, body.ErrDamaged
		}
		d.least, d.at, d.miniblock = unzigzag(least), at+d.miniblocks, 0
	}
	if d.widths[d.miniblock] > 64 {
		return 0, body.ErrDamaged
	}
	return int(d.widths[d.miniblock]), nil
}

func (d *deltas) advance(n, width int) {
	if d.left, d.done = d.left-n, d.done+n; d.done == d.each || d.left == 0 {
		d.at, d.miniblock, d.done = d.at+d.each/8*width, d.miniblock+1, 0
	}
}

// read fills dst, of at most a Batch.
func (d *deltas) read(dst []int64) error {
	if len(dst) > d.left {
		return body.ErrDamaged
	}
	if !d.started && len(dst) > 0 {
		dst[0], dst, d.started, d.left = d.last, dst[1:], true, d.left-1
	}
	w := Window{From: d.from, Ahead: 4 * len(dst)}
	for len(dst) > 0 {
		width, err := d.width(&w)
		if err != nil {
			return err
		}
		added := d.scratch.rare.deltas[:min(len(dst), d.each-d.done)]
		if width == 0 {
			clear(added)
		} else {
			packed, count, err := w.packed(d.at, d.from.Size(), width, d.done, len(added))
			if err != nil {
				return err
			}
			added = unpack(d.scratch.rare.deltas[:], packed, width, d.done%8, count)
		}
		last := d.last
		for i, x := range added {
			last += d.least + x
			dst[i] = last
		}
		d.last, dst = last, dst[len(added):]
		d.advance(len(added), width)
	}
	return nil
}

// end is the offset after the numbers, none of which have been read.
func (d deltas) end() (int, error) {
	w := Window{From: d.from, Ahead: d.left}
	for d.left--; d.left > 0; {
		width, err := d.width(&w)
		if err != nil {
			return 0, err
		}
		d.advance(min(d.left, d.each), width)
	}
	return d.at, nil
}

// integers is deltas that are the values, of 4 or 8 bytes.
type integers struct {
	deltas
	size int
}

func newIntegers(p place, size int) (Decoder, error) {
	d, err := newDeltas(p)
	return &integers{d, size}, err
}

func (d *integers) Read(dst *table.Cells, n, _ int) (int, error) {
	for done := 0; done < n; done += Batch {
		numbers := d.scratch.rare.lengths[:min(n-done, Batch)]
		if err := d.read(numbers); err != nil {
			return 0, err
		}
		if out := extend(dst, len(numbers)*d.size); d.size == 8 {
			copy(out, matrix.Bytes(numbers))
		} else {
			narrow(matrix.Elements[int32](out), numbers)
		}
	}
	return n, nil
}

func (d *integers) Skip(n int) (err error) {
	for ; n > 0 && err == nil; n -= Batch {
		err = d.read(d.scratch.rare.lengths[:min(n, Batch)])
	}
	return err
}

// suffixes is byte arrays, end to end after all their lengths. Before those may come how
// much each shares with the start of the one before, which is then left out.
type suffixes struct {
	place
	lengths, sharing deltas
	shares           bool
	previous         table.Cells
	size             int // of every value, or 0
}

func newSuffixes(p place, shares bool, size int) (_ Decoder, err error) {
	d := &suffixes{place: p, shares: shares, size: size}
	streams := []*deltas{&d.sharing, &d.lengths}
	if !shares {
		streams = streams[1:]
	}
	for _, stream := range streams {
		if *stream, err = newDeltas(d.place); err != nil {
			return nil, err
		}
		// The next track has to pass these numbers anyway.
		scout := *stream
		scout.from = d.from.Next(1)
		if d.at, err = scout.end(); err != nil {
			return nil, err
		}
		d.from = scout.from
	}
	return d, nil
}

func (d *suffixes) Read(dst *table.Cells, n, most int) (done int, err error) {
	for done < n && err == nil && (done == 0 || d.size > 0 || len(dst.Data) < most) {
		var taken int
		taken, err = d.batch(dst, min(n-done, Batch), most)
		done += taken
	}
	return done, err
}

func (d *suffixes) Skip(n int) (err error) {
	for ; n > 0 && err == nil; n -= Batch {
		_, err = d.batch(nil, min(n, Batch), 0)
	}
	return err
}

// counts reads the lengths and the shared bytes of the next n values.
func (d *suffixes) counts(n int) (lengths, sharing []int64, err error) {
	lengths, sharing = d.scratch.rare.lengths[:n], d.scratch.rare.sharing[:n]
	if err = d.lengths.read(lengths); err == nil && d.shares {
		return lengths, sharing, d.sharing.read(sharing)
	}
	clear(sharing)
	return lengths, sharing, err
}

// batch appends up to n values to dst, or passes them all if that is nil.
func (d *suffixes) batch(dst *table.Cells, n, most int) (int, error) {
	lengthsBefore, sharingBefore := d.lengths, d.sharing
	lengths, sharing, err := d.counts(n)
	if err != nil {
		return 0, err
	}
	w, value := Window{From: d.from, Ahead: 32 * n}, &d.previous
	if dst != nil {
		value.Limit = dst.Limit
	}
	for i := range n {
		length, shared := int(int32(lengths[i])), int(int32(sharing[i]))
		if min(length, shared) < 0 || shared > len(value.Data) || length > d.from.Size()-d.at || d.size > 0 && shared+length != d.size {
			return 0, body.ErrDamaged
		}
		switch {
		case d.shares:
			value.Data = value.Data[:shared]
			if err = d.suffix(value, &w, length); dst != nil {
				dst.Data = append(dst.Data, value.Data...)
			}
		case dst != nil:
			err = d.suffix(dst, &w, length)
		}
		if d.at += length; err != nil {
			return 0, err
		}
		if dst == nil || d.size > 0 {
			continue
		}
		if dst.Ends = append(dst.Ends, uint32(len(dst.Data))); len(dst.Data) >= most {
			d.lengths, d.sharing = lengthsBefore, sharingBefore
			_, _, err = d.counts(i + 1)
			return i + 1, err
		}
	}
	return n, nil
}

// suffix appends the next bytes to the cells' Data.
func (d *suffixes) suffix(c *table.Cells, w *Window, length int) error {
	if length == 0 || length > body.ViewBytes {
		return d.appendTo(c, length)
	}
	b, err := w.at(d.at, length, d.from.Size())
	if err == nil {
		c.Data = append(c.Data, b[:length]...)
	}
	return err
}
