package encode

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Levels are stored after their length, as runs of one level and stretches that are bit-packed.

func appendRun(dst []byte, level byte, count int) []byte {
	return append(binary.AppendUvarint(dst, uint64(count)<<1), level)
}

// appendPacked adds a stretch of that many levels of that many bits, all of which are set, and gives their bytes.
func appendPacked(dst []byte, count, width int) (longer, packed []byte) {
	groups := (count + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	longer = slices.Grow(dst, groups*width)[:len(dst)+groups*width]
	packed = longer[len(dst):]
	for i := range packed {
		packed[i] = 0xff
	}
	return longer, packed
}

// withLength appends what add does, after its length.
func withLength(dst []byte, add func([]byte) []byte) []byte {
	start := len(dst) + lengthBytes
	dst = add(binary.LittleEndian.AppendUint32(dst, 0))
	binary.LittleEndian.PutUint32(dst[start-lengthBytes:], uint32(len(dst)-start))
	return dst
}

// appendRepetitions adds a 0 for the start of each list, and a 1 for each other item.
func (c *column) appendRepetitions(dst []byte, rows int) []byte {
	const longList = 64 // two runs are shorter than its bits
	switch {
	case c.width <= 1:
		return appendRun(dst, 0, rows)
	case c.width >= longList:
		for range rows {
			dst = appendRun(appendRun(dst, 0, 1), 1, c.width-1)
		}
		return dst
	}
	dst, packed := appendPacked(dst, rows*c.width, 1)
	for bit := 0; bit < rows*c.width; bit += c.width {
		packed[bit/8] &^= 1 << (bit % 8)
	}
	return dst
}

// appendDefinitions adds the level of each slot. That of a null is a value's without its lowest bit.
func (c *column) appendDefinitions(dst []byte, s stretch, rows, nulls int) []byte {
	const emptyList = 1
	switch slots := c.slots(rows); {
	case c.width == 0:
		return appendRun(dst, emptyList, slots)
	case nulls == 0:
		return appendRun(dst, c.defined(), slots)
	case nulls == slots:
		return appendRun(dst, c.defined()-1, slots)
	}
	width := bits.Len8(c.defined())
	dst, packed := appendPacked(dst, s.end-s.start, width)
	for i, null := range s.Null[s.start:s.end] {
		if null {
			packed[i*width/8] &^= 1 << (i * width % 8)
		}
	}
	return dst
}
