package values

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Conversion fills dst with the cells for some stored values of type t.
type Conversion func(dst []byte, stored *table.Cells, t *Type) error

// converted turns what a decoder gives into cells.
type converted struct {
	Decoder
	t       *Type
	scratch *Scratch
}

func (d *converted) Read(dst *table.Cells, n, _ int) (int, error) {
	stored := &d.scratch.stored
	for done := 0; done < n; {
		stored.Reset()
		count, err := d.Decoder.Read(stored, min(n-done, Batch), body.ViewBytes)
		if err == nil {
			err = d.t.Convert(extend(dst, count*d.t.Size), stored, d.t)
		}
		if done += count; err != nil {
			return 0, err
		}
	}
	return n, nil
}

// Narrow keeps the low one or two bytes of 32-bit integers.
func Narrow(dst []byte, stored *table.Cells, t *Type) error {
	if wide := matrix.Elements[int32](stored.Data); t.Size == 1 {
		narrow(dst, wide)
	} else {
		narrow(matrix.Elements[uint16](dst), wide)
	}
	return nil
}

func narrow[To, From matrix.Number](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = To(x)
	}
}

// Truth turns 32-bit integers into bools.
func Truth(dst []byte, stored *table.Cells, _ *Type) error {
	for i, x := range matrix.Elements[uint32](stored.Data) {
		dst[i] = byte(min(x, 1))
	}
	return nil
}

// Unsigned extends little-endian integers with zeros.
func Unsigned(dst []byte, stored *table.Cells, t *Type) error {
	clear(dst)
	for i := range stored.Len(t.Stored) {
		copy(dst[i*t.Size:], stored.Value(i, t.Stored))
	}
	return nil
}

// Signed extends little-endian integers with their sign.
func Signed(dst []byte, stored *table.Cells, t *Type) error {
	for i := range stored.Len(t.Stored) {
		cell := dst[i*t.Size:][:t.Size]
		extendSign(cell, copy(cell, stored.Value(i, t.Stored)))
	}
	return nil
}

// extendSign fills a cell beyond its first n bytes, and gives the byte that it used.
func extendSign(cell []byte, n int) (fill byte) {
	if n > 0 {
		fill = byte(int8(cell[n-1]) >> 7)
	}
	for i := n; i < len(cell); i++ {
		cell[i] = fill
	}
	return fill
}

var errLongDecimal = errors.New("a decimal has more digits than its type")

// BigEndian turns signed integers of any length round.
func BigEndian(dst []byte, stored *table.Cells, t *Type) error {
	for i := range stored.Len(t.Stored) {
		value, cell := stored.Value(i, t.Stored), dst[i*t.Size:][:t.Size]
		excess := max(0, len(value)-t.Size)
		n := copy(cell, value[excess:])
		slices.Reverse(cell[:n])
		fill := extendSign(cell, n)
		if slices.ContainsFunc(value[:excess], func(b byte) bool { return b != fill }) {
			return errLongDecimal
		}
	}
	return nil
}

// Instants turns INT96, which is nanoseconds within a Julian day, into units since 1970.
func Instants(unit time.Duration) Conversion {
	const epochDay = 2440588
	perDay := int64(24 * time.Hour / unit)
	return func(dst []byte, stored *table.Cells, t *Type) error {
		cells := matrix.Elements[int64](dst)
		for i := range cells {
			value := stored.Value(i, t.Stored)
			nanos, days := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))-epochDay
			// Wrapping round leaves the sum right wherever it fits, and far from its estimate elsewhere.
			cells[i] = days*perDay + nanos/int64(unit)
			if estimate := float64(days)*float64(perDay) + float64(nanos/int64(unit)); math.Abs(estimate-float64(cells[i])) > 1<<62 || nanos%int64(unit) != 0 {
				day := time.Unix(days*24*60*60, 0).UTC().Format(time.DateOnly)
				return fmt.Errorf("an INT96 time on %s does not fit in 64 bits: save the column as a timestamp in microseconds", day)
			}
		}
		return nil
	}
}
