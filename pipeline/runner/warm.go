package runner

import (
	"context"
	"os"
	"sync"

	"github.com/gemmbatch/gemmbatch/io/pagecache"
)

const (
	// mostWarmed is about what a fast disk gives while a GPU starts.
	mostWarmed = 4 << 30
	warmStep   = 4 << 20
)

// warm has the system read the start of each input into the page cache until stop is called.
// Nothing else can be read while a GPU starts, because the plan depends on the GPU.
func (s *Survey) warm() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var inputs sync.WaitGroup
	for i, files := range s.files {
		if s.task.claim != nil && s.task.Job.Inputs[i].Needed { // a forecast reads only headers
			inputs.Go(func() { warmFiles(ctx, files, min(mostWarmed, s.task.available()/4)/int64(len(s.files))) })
		}
	}
	return func() {
		cancel()
		inputs.Wait()
	}
}

// warmFiles goes through at most that many bytes. Whoever reads the files reports their errors.
func warmFiles(ctx context.Context, paths []string, bytes int64) {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return
		}
		// Reading the last byte of each step keeps the advice from running far ahead of the disk.
		for offset := int64(0); err == nil && bytes > 0 && ctx.Err() == nil; offset, bytes = offset+warmStep, bytes-warmStep {
			pagecache.Prefetch(file, offset, warmStep)
			_, err = file.ReadAt(make([]byte, 1), max(0, offset-1))
		}
		if file.Close(); err == nil {
			return
		}
	}
}
