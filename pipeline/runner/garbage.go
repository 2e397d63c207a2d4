package runner

import (
	"runtime/debug"
	"slices"
)

// Each shard that is opened or read leaves its buffers as garbage, and the collector would run after
// every few. With many it is given more slack. The heap then overshoots its limit further, and so
// that takes shardsRoom to spare.
const (
	manyShards              = 64
	shardsSlack, shardsRoom = 20 << 20, 64 << 20
)

func (s *Survey) collectsLess(spare int64) bool {
	return !s.task.runner.Guest && spare >= shardsRoom && slices.ContainsFunc(s.files, func(files []string) bool { return len(files) >= manyShards })
}

func collectLess() (restore func()) {
	before := debug.SetGCPercent(400)
	return func() { debug.SetGCPercent(before) }
}
