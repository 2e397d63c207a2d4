package state

import (
	"cmp"
	"os"
	"slices"

	"github.com/gemmbatch/gemmbatch/io/direct"
)

// bypass is a file's way past the page cache. Its zero value is none.
type bypass struct {
	writer   *direct.Writer
	uncached *os.File
}

// bypassLargest gives one file a bypass, since the buffers count against the memory limit.
func bypassLargest(files []*file, size direct.Size) {
	f := slices.MaxFunc(files, func(a, b *file) int { return cmp.Compare(a.size, b.size) })
	if f.size < direct.LeastFile || size.Goroutines == 0 {
		return
	}
	cached, err := f.data.unpark()
	if err != nil { // writing will say so
		return
	}
	uncached, err := direct.Reopen(cached)
	if err != nil { // not every file system allows it
		return
	}
	if writer, err := direct.NewWriter(cached, uncached, size); err == nil {
		f.bypass = bypass{writer, uncached}
	} else {
		uncached.Close()
	}
}

func (b *bypass) flush() error {
	if b.writer == nil {
		return nil
	}
	return b.writer.Flush()
}

func (b *bypass) close() {
	if b.writer != nil {
		_ = b.writer.Close() // what matters has been synced
		b.uncached.Close()
		*b = bypass{}
	}
}
