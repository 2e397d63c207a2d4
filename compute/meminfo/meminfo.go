// Package meminfo reads the amounts of memory that Linux lists under /proc.
package meminfo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Available is the bytes that programs could take without swapping, which counts most of the
// page cache. It looks for proc in root.
func Available(root string) int64 { return Read(filepath.Join(root, "proc/meminfo"), "MemAvailable:") }

// Read is the bytes of a line such as "VmHWM: 12 kB". It is 0 if there is none.
func Read(path, label string) int64 {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), label)
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}
