package race

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gemmbatch/gemmbatch/bench/report"
	"github.com/gemmbatch/gemmbatch/bench/suite"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/pagecache"
)

// limit measures how long the machine needs for the workload's arithmetic alone
// and for reading its inputs alone. Machines drift, so it does so for each workload.
func (t Track) limit(ctx context.Context, w suite.Workload) (*report.Limit, error) {
	peak, err := bestPeak(w, w.OpsType)
	if err != nil {
		// This kernel widens the type.
		if peak, err = bestPeak(w, w.OpsType.Float()); err != nil {
			return nil, err
		}
	}
	files, err := t.files(w.Job.Inputs)
	if err != nil {
		return nil, err
	}
	limit := &report.Limit{Ops: w.Ops, OpsPerSecond: peak, Cold: w.Cold}
	read, trials := func() (int64, error) { return readAll(files, w.Job.Cores()) }, 3
	if w.Cold {
		read, trials = func() (int64, error) { return readFromDisk(ctx, files) }, 1
	}
	for range trials {
		start := time.Now()
		if limit.Bytes, err = read(); err != nil {
			return nil, err
		}
		limit.BytesPerSecond = max(limit.BytesPerSecond, float64(limit.Bytes)/time.Since(start).Seconds())
	}
	return limit, nil
}

// bestPeak outlasts the spells in which a virtual machine's cores share one of the host's.
func bestPeak(w suite.Workload, dtype matrix.DType) (float64, error) {
	best := 0.0
	for range 5 {
		peak, err := cpu.Peak(dtype, w.Job.Cores(), !w.Unpaired)
		if err != nil {
			return 0, err
		}
		best = max(best, peak)
	}
	return best, nil
}

// readAll reads the files through the page cache, in pieces that stay in each
// core's own cache, and returns their size.
func readAll(paths []string, threads int) (int64, error) {
	const piece, stretch = 256 << 10, 8 << 20
	var total atomic.Int64
	buffers := make([]byte, threads*piece)
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return 0, err
		}
		var group errgroup.Group
		for i := range threads {
			group.Go(func() error {
				for start := int64(i) * stretch; ; start += int64(threads) * stretch {
					for at := start; at < start+stretch; at += piece {
						n, err := f.ReadAt(buffers[i*piece:][:piece], at)
						total.Add(int64(n))
						if errors.Is(err, io.EOF) {
							return nil
						} else if err != nil {
							return err
						}
					}
				}
			})
		}
		if err := errors.Join(group.Wait(), f.Close()); err != nil {
			return 0, err
		}
	}
	return total.Load(), nil
}

// readFromDisk reads the files past the page cache, with dd, and returns their size.
func readFromDisk(ctx context.Context, paths []string) (int64, error) {
	var total int64
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		dd := exec.CommandContext(ctx, "dd", "if="+path, "of="+os.DevNull, "bs=64M", "iflag=direct")
		if text, err := dd.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("dd: %w: %s", err, text)
		}
		total += info.Size()
	}
	return total, nil
}

// evict drops the files from the page cache.
func evict(paths []string) error {
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		pagecache.Drop(f, 0, 0)
		if err := f.Close(); err != nil {
			return err
		}
	}
	return nil
}
