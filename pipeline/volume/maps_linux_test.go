package volume

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gemmbatch/gemmbatch/bench/expect"
)

func TestOnlyAFileWithAWriterIsWrittenBack(t *testing.T) {
	dir := t.TempDir()
	paths := make([]string, 3*leastShare+1)
	for i := range paths {
		paths[i] = filepath.Join(dir, fmt.Sprint(i))
		expect.NoError(t, os.WriteFile(paths[i], []byte("just written"), 0o644))
	}
	if FlushMaps(paths, 0) {
		t.Fatal("waited for the disk, though the files are closed")
	}
	for _, i := range []int{0, leastShare, len(paths) - 1} {
		f, err := os.OpenFile(paths[i], os.O_RDWR, 0)
		expect.NoError(t, err)
		if !FlushMaps(paths, 0) {
			t.Errorf("overlooked the writer of file %d", i)
		}
		f.Close()
	}
}
