package shards

import (
	"errors"
	"io"
	"sync"
)

// openShardBytes bounds the bookkeeping of one open shard.
const openShardBytes = 4 << 10

// openShard is a shard that at least one reader is on. They share what was opened of it.
type openShard[T io.Closer] struct {
	index   int
	readers int // guarded by the cache's lock

	once   sync.Once
	opened T
	err    error
}

// cache holds an input's open shards. The zero value is ready.
type cache[T io.Closer] struct {
	mu   sync.Mutex
	open map[int]*openShard[T]
}

// join puts a reader on a shard until it leaves, and opens the shard if the reader is the first.
func (c *cache[T]) join(index int, open func(index int) (T, error)) (*openShard[T], error) {
	c.mu.Lock()
	o := c.open[index]
	if o == nil {
		if o = (&openShard[T]{index: index}); c.open == nil {
			c.open = map[int]*openShard[T]{}
		}
		c.open[index] = o
	}
	o.readers++
	c.mu.Unlock()
	if o.once.Do(func() { o.opened, o.err = open(index) }); o.err != nil {
		return nil, errors.Join(o.err, c.leave(o))
	}
	return o, nil
}

func (c *cache[T]) leave(o *openShard[T]) error {
	c.mu.Lock()
	o.readers--
	last := o.readers == 0 && c.open[o.index] == o
	if last {
		delete(c.open, o.index)
	}
	c.mu.Unlock()
	if !last || o.err != nil {
		return nil
	}
	return o.opened.Close()
}

// close closes the shards that readers are still on.
func (c *cache[T]) close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.open {
		err = errors.Join(err, o.opened.Close())
	}
	clear(c.open)
	return err
}
