package arrow

import (
	"encoding/binary"
	"math/bits"
)

// eachByte has the lowest bit of each of eight bytes.
const eachByte = 0x0101010101010101

// unpackBits sets dst[i] to bit skip+i, counting from the low end of each byte.
func unpackBits(dst, packed []byte, skip int) {
	for i := 0; i < len(dst); {
		bit := skip + i
		if bit%8 != 0 || len(dst)-i < 8 {
			dst[i] = packed[bit/8] >> (bit % 8) & 1
			i++
			continue
		}
		// Byte k keeps bit k of a copy; the sum carries any such bit to the byte's top.
		spread := uint64(packed[bit/8]) * eachByte & 0x8040201008040201
		binary.LittleEndian.PutUint64(dst[i:], (spread+0x7f7f7f7f7f7f7f7f)>>7&eachByte)
		i += 8
	}
}

// packBits sets bit i of dst to flags[i] ^ flip, which are 0 or 1, and returns how many it set.
func packBits(dst, flags []byte, flip byte) (set int) {
	for i := range dst {
		var eight [8]byte
		n := copy(eight[:], flags[8*i:])
		// The product has bit 0 of byte k in bit k of its top byte.
		dst[i] = byte((binary.LittleEndian.Uint64(eight[:])^eachByte*uint64(flip))*0x0102040810204080>>56) & byte(1<<n-1)
		set += bits.OnesCount8(dst[i])
	}
	return set
}
