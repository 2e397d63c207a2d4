package values

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// plain is values of one size, end to end.
type plain struct {
	place
	size int
}

func (d *plain) Read(dst *table.Cells, n, _ int) (int, error) {
	err := d.appendTo(dst, n*d.size)
	d.at += n * d.size
	return n, err
}

func (d *plain) Skip(n int) error {
	d.at += n * d.size
	return nil
}

// LengthBytes is the size of the length before a plain byte array, or before levels or bools.
const LengthBytes = 4

// plainBytes is byte arrays, each after its length.
type plainBytes struct{ place }

// view gives the bytes from the next length on, enough for about n short values.
func (d *plainBytes) view(n int) ([]byte, error) {
	const usual = 64
	return d.from.View(d.at, max(LengthBytes, min(n*usual, body.ViewBytes, d.from.Size()-d.at)))
}

func (d *plainBytes) Read(dst *table.Cells, n, most int) (done int, err error) {
	for done < n && (done == 0 || len(dst.Data) < most) {
		view, err := d.view(n - done)
		if err != nil {
			return 0, err
		}
		if length := int(binary.LittleEndian.Uint32(view)); length > len(view)-LengthBytes {
			d.at += LengthBytes
			if err := d.appendTo(dst, length); err != nil {
				return 0, err
			}
			dst.Ends, d.at, done = append(dst.Ends, uint32(len(dst.Data))), d.at+length, done+1
			continue
		}
		data, ends, at := dst.Data, dst.Ends, 0
		for done < n && at+LengthBytes <= len(view) && (done == 0 || len(data) < most) {
			end := at + LengthBytes + int(binary.LittleEndian.Uint32(view[at:]))
			if end > len(view) {
				break
			}
			data = append(data, view[at+LengthBytes:end]...)
			ends, at, done = append(ends, uint32(len(data))), end, done+1
		}
		dst.Data, dst.Ends, d.at = data, ends, d.at+at
	}
	return done, nil
}

func (d *plainBytes) Skip(n int) error {
	for n > 0 {
		view, err := d.view(n)
		if err != nil {
			return err
		}
		at := 0
		for ; n > 0 && at+LengthBytes <= len(view); n-- {
			at += LengthBytes + int(binary.LittleEndian.Uint32(view[at:]))
		}
		d.at += at
	}
	return nil
}

// bools is bits, which become a byte each.
type bools struct {
	place
	runs Runs
}

func newBools(p place, inRuns bool) *bools {
	end := p.from.Size()
	if inRuns {
		return &bools{p, NewRuns(p.at+LengthBytes, end, 1)}
	}
	return &bools{p, Runs{next: end, end: end, width: 1, count: 8 * (end - p.at), packedAt: p.at}}
}

func (d *bools) Read(dst *table.Cells, n, _ int) (int, error) {
	for done := 0; done < n; done += Batch {
		bits := d.scratch.indices[:min(n-done, Batch)]
		if err := d.runs.Read(d.from, bits, d.scratch); err != nil {
			return 0, err
		}
		out := extend(dst, len(bits))
		for i, bit := range bits {
			out[i] = byte(bit & 1)
		}
	}
	return n, nil
}

func (d *bools) Skip(n int) error { return d.runs.Skip(d.from, n) }

// split is the first bytes of count values, then their second bytes, and so on.
type split struct {
	place
	size, count, done int
}

func (d *split) Read(dst *table.Cells, n, _ int) (int, error) {
	if n > d.count-d.done {
		return 0, body.ErrDamaged
	}
	for end := d.done + n; d.done < end; {
		count := min(end-d.done, max(1, len(d.scratch.streams)/d.size))
		out, streams := extend(dst, count*d.size), d.scratch.streams[:]
		if count == 1 { // which may be longer than the scratch
			streams = out
		}
		streams = streams[:len(out)]
		for k := range d.size {
			if err := d.from.Next(k).Read(streams[k*count:][:count], d.at+k*d.count+d.done); err != nil {
				return 0, err
			}
		}
		if d.done += count; count > 1 {
			interleave(out, streams, d.size)
		}
	}
	return n, nil
}

func interleave(dst, streams []byte, size int) {
	// The library fails only for a length that the size does not divide.
	switch count := len(dst) / size; size {
	case 4:
		_, _ = new(bytestreamsplit.Encoding).DecodeFloat(matrix.Elements[float32](dst), streams)
	case 8:
		_, _ = new(bytestreamsplit.Encoding).DecodeDouble(matrix.Elements[float64](dst), streams)
	default:
		for k := range size {
			for i, b := range streams[k*count:][:count] {
				dst[i*size+k] = b
			}
		}
	}
}

func (d *split) Skip(n int) error {
	d.done += n
	return nil
}
