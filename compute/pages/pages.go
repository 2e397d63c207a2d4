// Package pages takes memory from the system, outside the Go heap.
package pages

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Huge is the size of a huge page.
const Huge = 2 << 20

// Mapping is anonymous memory, which costs nothing until it is touched.
type Mapping struct {
	Bytes []byte
	whole []byte
}

// Map puts huge pages only where they lie wholly inside the bytes asked
// for, so no more than those bytes ever become resident.
func Map(bytes int, huge bool) (Mapping, error) {
	slack := 0
	if huge {
		slack = Huge
	}
	whole, err := unix.Mmap(-1, 0, bytes+slack, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return Mapping{}, fmt.Errorf("reserving %d bytes of memory: %w", bytes, err)
	}
	start, hugeBytes := 0, 0
	if huge {
		start, hugeBytes = int(-uintptr(unsafe.Pointer(&whole[0]))%Huge), bytes-bytes%Huge
	}
	advisePages(whole[start:][:hugeBytes], whole[start+hugeBytes:])
	return Mapping{whole[start:][:bytes:bytes], whole}, nil
}

// Free gives the memory back.
func (m Mapping) Free() error { return unix.Munmap(m.whole) }
