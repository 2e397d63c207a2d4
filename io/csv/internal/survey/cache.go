package survey

import (
	"sync"

	"golang.org/x/sys/unix"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dialect"
)

// A job opens a file for its matrix and for each column that it names, and a shard again
// whenever it is read. So surveys are kept, in what the plan leaves to the runtime.
const (
	cacheBytes = 2 << 20
	// A smaller file is surveyed in less time than it is worth.
	leastCached = 16 << 10
)

// key is a file as it is now, read in one way.
type key struct {
	device, inode     uint64
	size              int64
	modified, changed unix.Timespec
	dialect           dialect.Dialect
}

type entry struct {
	table *Table
	bytes int64
}

type cache struct {
	mu      sync.Mutex
	entries map[key]entry
	bytes   int64
}

var kept cache

// Of surveys a file, unless that has been done. It heeds the Dialect and Memory of sel,
// and whether there are Siblings.
func Of(f matio.Input, sel matio.Selection) (*Table, error) {
	k, ok := keyOf(f, sel.Dialect)
	if t := kept.find(k); ok && t != nil && (t.explored || !t.Encoding.Gzip || sel.Siblings != nil) {
		return t, nil
	}
	t, err := survey(f, sel)
	if ok && err == nil {
		kept.add(k, t)
	}
	return t, err
}

func keyOf(f matio.Input, d dialect.Dialect) (_ key, ok bool) {
	var stat unix.Stat_t
	file, ok := f.(interface{ Fstat(*unix.Stat_t) error })
	if !ok || f.Size() < leastCached || file.Fstat(&stat) != nil {
		return key{}, false
	}
	return key{widen(stat.Dev), stat.Ino, f.Size(), stat.Mtim, stat.Ctim, d}, true
}

// widen takes a device number of any system.
func widen[T int32 | uint32 | uint64](n T) uint64 { return uint64(n) }

func (c *cache) find(k key) *Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[k].table
}

func (c *cache) add(k key, t *Table) {
	e := entry{t, t.Bytes(k.size) + t.Encoding.KeptBytes()}
	if e.bytes > cacheBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(k)
	for c.bytes+e.bytes > cacheBytes {
		c.remove(c.cheapest())
	}
	if c.entries == nil {
		c.entries = map[key]entry{}
	}
	c.entries[k], c.bytes = e, c.bytes+e.bytes
}

func (c *cache) remove(k key) {
	c.bytes -= c.entries[k].bytes
	delete(c.entries, k)
}

// cheapest is the one of a few entries that saves the least scanning for its size. To drop
// the oldest would be to drop each shard just before its turn comes again.
func (c *cache) cheapest() (cheapest key) {
	const few = 8
	looked, least := 0, int64(0)
	for k, e := range c.entries {
		if worth := e.table.TextBytes / e.bytes; looked == 0 || worth < least {
			cheapest, least = k, worth
		}
		if looked++; looked == few {
			break
		}
	}
	return cheapest
}
