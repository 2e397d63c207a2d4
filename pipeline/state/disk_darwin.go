package state

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// macOS is left to manage its own cache and allocation.

func reserve(*os.File, int64) error     { return nil }
func startWriting(*os.File, span) error { return nil }
func evict(*os.File, span) error        { return nil }

func freeBytes(st *unix.Statfs_t) uint64 { return st.Bavail * uint64(st.Bsize) }

// pin fails, since a map keeps no lock on macOS.
func pin(*os.File) (unpin func(), err error) { return nil, errors.ErrUnsupported }
