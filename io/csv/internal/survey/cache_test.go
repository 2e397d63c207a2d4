package survey

import "testing"

func TestCacheIsBoundedAndKeepsTheLargeFiles(t *testing.T) {
	var c cache
	large := key{inode: 1, size: 1 << 30}
	c.add(large, &Table{TextBytes: large.size})
	for inode := range uint64(20_000) {
		c.add(key{inode: 2 + inode, size: leastCached}, &Table{TextBytes: leastCached})
	}
	if c.bytes > cacheBytes || len(c.entries) < 1000 || c.find(large) == nil {
		t.Errorf("%d entries take %d bytes; that of the large file is %v", len(c.entries), c.bytes, c.find(large))
	}
}
