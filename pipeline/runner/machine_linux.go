package runner

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/compute/meminfo"
)

// availableMemory is what the process could take without swapping, being throttled or
// being killed.
func availableMemory() int64 { return availableIn("/", memlimit.FromCgroup) }

// availableIn looks for proc and sys in root.
func availableIn(root string, hardLimit memlimit.Provider) int64 {
	available := min(meminfo.Available(root), throttledAbove(root))
	if limit, err := hardLimit(); err == nil && limit < uint64(available) {
		return int64(limit)
	}
	return available
}

// throttledAbove is the lowest memory.high of the process's v2 cgroup and its ancestors.
func throttledAbove(root string) int64 {
	groups, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	_, group, _ := strings.Cut("\n"+string(groups), "\n0::")
	group, _, _ = strings.Cut(group, "\n")
	lowest := int64(math.MaxInt64)
	for group = filepath.Join("/", group); ; group = filepath.Dir(group) {
		text, _ := os.ReadFile(filepath.Join(root, "sys/fs/cgroup", group, "memory.high"))
		if high, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			lowest = min(lowest, high)
		}
		if group == "/" {
			return lowest
		}
	}
}

// namelessFile is an empty file in memory, where holes cost nothing.
func namelessFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("gemmbatch", unix.MFD_CLOEXEC)
	return os.NewFile(uintptr(fd), "a file in memory"), err
}

// peakMemory avoids getrusage, whose figure includes the program that started this one.
func peakMemory() int64 { return meminfo.Read("/proc/self/status", "VmHWM:") }
