package runner

import (
	"fmt"
	"os"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// availableMemory is what the process could take without swapping or being killed.
func availableMemory() int64 { return availableIn("/proc/meminfo", memlimit.FromCgroup) }

func availableIn(meminfo string, cgroup memlimit.Provider) int64 {
	available := procBytes(meminfo, "MemAvailable:")
	if limit, err := cgroup(); err == nil && limit < uint64(available) {
		return int64(limit)
	}
	return available
}

// namelessFile is an empty file in memory, where holes cost nothing.
func namelessFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("gemmbatch", unix.MFD_CLOEXEC)
	return os.NewFile(uintptr(fd), "a file in memory"), err
}

// peakMemory avoids getrusage, whose figure includes the program that started this one.
func peakMemory() int64 { return procBytes("/proc/self/status", "VmHWM:") }

// procBytes reads a line such as "VmHWM: 12 kB". It is 0 if there is none.
func procBytes(path, label string) int64 {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), label)
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}
