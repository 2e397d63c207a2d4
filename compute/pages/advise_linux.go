package pages

import "golang.org/x/sys/unix"

// advisePages ignores errors: a kernel without huge pages refuses both hints.
func advisePages(huge, small []byte) {
	_ = unix.Madvise(huge, unix.MADV_HUGEPAGE)
	_ = unix.Madvise(small, unix.MADV_NOHUGEPAGE)
}

// Populate takes all the pages in one call, which is cheaper than a fault for
// each. A kernel that refuses leaves them to the faults.
func Populate(memory []byte) { _ = unix.Madvise(memory, unix.MADV_POPULATE_WRITE) }
