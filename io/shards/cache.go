package shards

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/pagecache"
)

// openShardBytes bounds the bookkeeping of one open shard.
const openShardBytes = 4 << 10

// openShard is a shard that at least one reader is on. They share its metadata
// and its descriptor, which may be taken away between reads.
type openShard struct {
	index int

	// Guarded by the cache's lock.
	readers, reading int
	entitled         bool // to a descriptor

	// Set by prepare, and safe to use while the shard is pinned.
	mu     sync.Mutex
	file   file
	source matio.Source
	how    recasting
}

// prepare gives a pinned shard its descriptor and its source, if it lacks them.
func (o *openShard) prepare(s *stack) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file.File == nil {
		f, err := s.reopen(o.index)
		if err != nil {
			return err
		}
		o.file.File, o.file.version = f.File, f.version
	}
	if o.source == nil {
		source, err := s.decode(o.index, &o.file)
		if err != nil {
			return err
		}
		o.source, o.how = source, newRecasting(s.paths[o.index], source.Header(), s.header, s.selection.Rules)
		o.file.startReading(s.bytes)
	}
	return nil
}

func (o *openShard) closeFile() {
	if o.file.File != nil {
		o.file.Close() // it was only read
		o.file.File = nil
	}
}

func (o *openShard) close() error {
	defer o.closeFile()
	if o.source == nil {
		return nil
	}
	return o.source.Close()
}

// cache holds a stack's open shards, and rations their descriptors.
type cache struct {
	mu          sync.Mutex
	freed       sync.Cond
	open        map[int]*openShard
	descriptors int // not given out
	unfinished  int // the first shard that readers have never left
}

// newCache takes an eighth of the process's descriptors, as a job has several inputs.
func newCache() *cache {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // zero is a safe answer
	c := &cache{open: map[int]*openShard{}, descriptors: int(min(max(limit.Cur/8, 2), 1024))}
	c.freed.L = &c.mu
	return c
}

// join puts a reader on a shard until it leaves.
func (c *cache) join(index int) *openShard {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.open[index]
	if o == nil {
		o = &openShard{index: index}
		c.open[index] = o
	}
	o.readers++
	return o
}

func (c *cache) leave(o *openShard) error {
	c.mu.Lock()
	o.readers--
	last := o.readers == 0 && c.open[o.index] == o
	firstPass := o.index >= c.unfinished
	if last {
		delete(c.open, o.index)
		c.unfinished = max(c.unfinished, o.index+1)
	}
	c.mu.Unlock()
	if !last {
		return nil
	}
	if firstPass && o.file.trail != nil && o.file.File != nil {
		pagecache.Drop(&o.file, 0, 0) // the end of its trail
	}
	err := o.close()
	if o.entitled {
		c.mu.Lock()
		c.descriptors++
		c.mu.Unlock()
		c.freed.Broadcast()
	}
	return err
}

// pin entitles a shard to a descriptor for one read, waiting if all are in use.
func (c *cache) pin(o *openShard) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !o.entitled {
		if c.descriptors == 0 && !c.reclaim() {
			c.freed.Wait()
			continue
		}
		c.descriptors--
		o.entitled = true
	}
	o.reading++
}

// reclaim takes the descriptor of a shard that is not being read, if there is one.
func (c *cache) reclaim() bool {
	for _, o := range c.open {
		if o.entitled && o.reading == 0 {
			o.closeFile()
			o.entitled = false
			c.descriptors++
			return true
		}
	}
	return false
}

func (c *cache) unpin(o *openShard) {
	c.mu.Lock()
	o.reading--
	c.mu.Unlock()
	c.freed.Broadcast()
}

// close closes the shards that readers are still on.
func (c *cache) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, o := range c.open {
		err = errors.Join(err, o.close())
	}
	clear(c.open)
	return err
}
