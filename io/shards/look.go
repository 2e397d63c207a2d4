package shards

import (
	"errors"
	"sync"
	"sync/atomic"

	matio "github.com/gemmbatch/gemmbatch/io"
)

const (
	// surveyWorkers hides the latency of a cold disk or a network.
	surveyWorkers = 8
	// surveyBatch and surveyBytes bound the headers that are held at once, beyond one for each worker.
	surveyBatch = 256
	surveyBytes = 2 << 20
)

// sighting is the result of opening a shard.
type sighting struct {
	path    string
	header  matio.Header
	version version
	err     error
}

// bytes bounds the memory that the sighting holds.
func (s sighting) bytes() int64 { return s.header.SourceBytes }

func look(path string, sel matio.Selection, formats []matio.Format) sighting {
	s, err := openSingle(path, sel, formats)
	if err != nil {
		return sighting{path: path, err: err}
	}
	return sighting{path: path, header: s.Header(), version: s.file.version, err: s.Close()}
}

// lookAhead looks at some of the first paths, at least one, in the room that batch
// has. Its workers divide the memory among them, so a large shard may be refused.
func lookAhead[T interface{ bytes() int64 }](batch []T, paths []string, sel matio.Selection, look func(string, matio.Selection) T) []T {
	batch, sel.Memory = batch[:min(cap(batch), len(paths))], share(sel.Memory, surveyWorkers)
	var group sync.WaitGroup
	var next, taken atomic.Int64
	for range min(surveyWorkers, len(batch)) {
		group.Go(func() {
			for taken.Load() < surveyBytes {
				i := int(next.Add(1) - 1)
				if i >= len(batch) {
					return
				}
				batch[i] = look(paths[i], sel)
				taken.Add(batch[i].bytes())
			}
		})
	}
	group.Wait()
	return batch[:min(int(next.Load()), len(batch))]
}

// share is one of so many parts of an allowance, in which 0 means no bound.
func share(memory, parts int64) int64 { return (memory + parts - 1) / parts }

// unshare makes a *matio.MemoryError for one of so many parts, of what is left after
// taken, into one for the whole allowance.
func unshare(err error, parts, taken int64) error {
	if tooLarge, ok := errors.AsType[*matio.MemoryError](err); ok {
		if _, sibling := errors.AsType[*siblingError](err); sibling {
			parts = siblingShare
		}
		tooLarge.Allowance = taken + parts*tooLarge.Allowance
	}
	return err
}
