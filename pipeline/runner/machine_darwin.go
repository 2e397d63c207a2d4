package runner

import (
	"os"

	"golang.org/x/sys/unix"
)

// availableMemory is all of it, since macOS compresses what other programs hold.
func availableMemory() int64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	return int64(total)
}

// namelessFile is an empty file that is gone once it is closed.
func namelessFile() (*os.File, error) {
	f, err := os.CreateTemp("", "gemmbatch")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}

func peakMemory() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return usage.Maxrss
}
